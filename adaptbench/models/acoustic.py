"""What adaptation needs of a model, so that each method is written once for every task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from adaptbench.base import Floats, Stored
from adaptbench.models.gaussians import Covariance, Gaussians
from adaptbench.models.statistics import Statistics
from adaptbench.signal import Speech

Weigh: TypeAlias = Callable[[Floats], Floats]
"""From all frames' log-likelihoods to their weights."""


@dataclass(frozen=True, eq=False)
class AcousticModel(Stored, ABC):
    """Gaussians, and a way to align frames with them. Per-frame results follow `select(speech)`."""

    gaussians: Gaussians

    def with_gaussians(self, gaussians: Gaussians) -> Self:
        return replace(self, gaussians=gaussians)

    def with_means(self, means: Floats) -> Self:
        return self.with_gaussians(self.gaussians.with_means(means))

    def select(self, speech: Speech) -> Speech:
        """The frames that this kind of model describes: by default, those marked as speech."""
        return speech.only(speech.features.speech)

    def spoken(self, speech: Speech) -> Speech:
        """Without the utterances in which `select` finds nothing."""
        return speech.take(np.flatnonzero(self.select(speech).features.lengths))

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
