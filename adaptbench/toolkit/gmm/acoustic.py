"""What adaptation needs of a model, so that each method is written once for every task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol, Self, TypeAlias, runtime_checkable

import numpy as np

from adaptbench.base import Floats, Unsuitable
from adaptbench.data import Speech
from adaptbench.methods import Background, Model, TrainedModel
from adaptbench.toolkit.gmm.gaussians import Covariance, Gaussians
from adaptbench.toolkit.gmm.statistics import Statistics

Weigh: TypeAlias = Callable[[Floats], Floats]
"""From all frames' log-likelihoods to their weights."""


@dataclass(frozen=True, eq=False)
class AcousticModel(TrainedModel, ABC):
    """Gaussians, and a way to align frames with them. Per-frame results follow `select(speech)`."""

    needed_as: ClassVar[str] = "a model made of Gaussians"

    gaussians: Gaussians

    @classmethod
    def required(cls, model: TrainedModel) -> Self:
        """`model`, for a method that works on this kind alone."""
        if not isinstance(model, cls):
            raise Unsuitable(f"This method needs {cls.needed_as}, but the model is a {type(model).__name__}.")
        return model

    @property
    def dimension(self) -> int:
        return self.gaussians.dimension

    def is_sound(self) -> bool:
        own = self.gaussians
        return all(np.isfinite(values).all() for values in (own.weights, own.means, own.covariances))

    def with_gaussians(self, gaussians: Gaussians) -> Self:
        return replace(self, gaussians=gaussians)

    def with_means(self, means: Floats) -> Self:
        return self.with_gaussians(self.gaussians.with_means(means))

    @abstractmethod
    def log_likelihoods(self, speech: Speech) -> Floats:
        """Each frame's log-likelihood, given the labels if the model uses them."""

    @abstractmethod
    def statistics(self, speech: Speech, second: Covariance | None = None) -> Statistics:
        """Statistics weighted by `speech.weights`; `second` asks for second-order ones of that type."""

    def expected(self, speech: Speech, second: Covariance | None) -> tuple[Statistics, Floats]:
        """EM's first step: `statistics`, and counts for any transitions. Both add up over speech."""
        return self.statistics(speech, second), np.zeros(0)

    def maximised(self, statistics: Statistics, transitions: Floats) -> Self:
        """EM's second step: the likeliest model, given what was `expected`."""
        return self.with_gaussians(self.gaussians.estimated(statistics))

    @abstractmethod
    def fresh(self, speech: Speech, components: int, rng: np.random.Generator) -> Self:
        """An untrained model of this kind, from which `trained` can fit one speaker's speech.

        `components` is a wish: a model whose structure is fixed may return itself.
        """

    def trained(
        self, speech: Speech, iterations: int, weigh: Weigh | None = None, prior: Statistics | None = None
    ) -> tuple[Self, Statistics]:
        """EM from this model, and its last statistics.

        `weigh` reweights the frames every iteration. `prior` joins the statistics in every estimate.
        """
        model, speech = self, self.select(speech)
        for _ in range(iterations):
            weighted = speech if weigh is None else speech.weighted(weigh(model.log_likelihoods(speech)))
            statistics = model.statistics(weighted, model.gaussians.covariance)
            model = model.with_gaussians(model.gaussians.estimated(statistics + prior))
        return model, statistics

    def log_likelihood_ratios(self, models: Sequence[Self], speech: Speech, top: int | None = None) -> Floats:
        """(models, frames): each model's log-likelihoods less this one's.

        `top` allows a model to use only that many of its likeliest Gaussians for each frame.
        """
        return np.stack([model.log_likelihoods(speech) for model in models]) - self.log_likelihoods(speech)


@runtime_checkable
class TrainedByEm(Protocol):
    """A model method whose last EM iterations another method may replace by its own."""

    @property
    def last_iterations(self) -> int:
        """How many plain EM iterations on its `training_data` end the training."""

    def stopped_early(self, background: Background, iterations: int) -> AcousticModel:
        """`train` without so many of its `last_iterations`."""


def last_iterations(model: Model) -> int:
    return model.last_iterations if isinstance(model, TrainedByEm) else 0
