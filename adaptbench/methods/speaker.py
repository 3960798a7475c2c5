"""An adapted speaker."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from adaptbench.base import State, Stored
from adaptbench.data import Speech


@dataclass(frozen=True, eq=False)
class FeatureTransform(Stored, ABC):
    """Moves a speaker's features towards the model. It keeps the frames' number and marks."""

    @abstractmethod
    def apply(self, speech: Speech) -> Speech: ...

    @property
    def log_jacobian(self) -> float:
        """Added to each frame's log-likelihood, to make it a density of the original features."""
        return 0.0


@dataclass(frozen=True, eq=False)
class Speaker(Stored):
    """What scoring uses, and what the next update needs."""

    model: Any
    """Of the kind that the `Model` trained. Arrays that it shares with that one are not stored again."""
    state: State = None
    """The adaptation's own memory; None before the first session."""
    transforms: tuple[FeatureTransform, ...] = ()
    """Applied in order to the speaker's features, before the model sees them."""

    def transformed(self, speech: Speech) -> Speech:
        for transform in self.transforms:
            speech = transform.apply(speech)
        return speech

    @property
    def log_jacobian(self) -> float:
        return sum(transform.log_jacobian for transform in self.transforms)
