"""The background speakers: the only speech that a method may learn from in advance."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from adaptbench.base import Floats, Unsuitable, seeded
from adaptbench.data import Audio, Speech

if TYPE_CHECKING:
    from adaptbench.methods.condition import Condition
    from adaptbench.methods.model import Model


T = TypeVar("T")


class Background(ABC):
    """Supplies earlier work on the background speakers. Within a run, each request is cached.

    A front-end step sees features from the steps before it; other methods see the whole front-end's.
    """

    seed: int

    @abstractmethod
    def speakers(self) -> Sequence[Sequence[Speech]]:
        """Each speaker's sessions in order, labelled with their words where the corpus has them."""

    def each_session(self) -> Iterator[Speech]:
        """One at a time, so that a large background need not fit in memory."""
        return (session for sessions in self.speakers() for session in sessions)

    def speech(self) -> Speech:
        """All of it as one batch, speaker by speaker."""
        return Speech.join(list(self.each_session()))

    def frames(self) -> Floats:
        """Every frame that is marked as speech."""
        features = self.speech().features
        if not features.speech.any():
            raise Unsuitable("The front-end found no speech from any background speaker.")
        return np.asarray(features.frames[features.speech])

    def supplied(self, kind: type[T]) -> T | None:
        """Something of the task's that the method `requires`, such as `DevSpeakers`; None if it has none."""
        return None

    def audio(self) -> Audio:
        """The recordings before any condition or front-end, in the order of `speech`."""
        raise Unsuitable("This background has no audio.")

    def under(self, condition: "Condition") -> "Background":
        """The same speakers under one more condition, as multi-style training needs."""
        raise Unsuitable("This background has no audio to corrupt.")

    def trained(self, model: "Model") -> Any:
        """`model` trained on this background."""
        return model.train(self)

    def rng(self, purpose: str) -> np.random.Generator:
        return seeded(self.seed, "background", purpose)


@dataclass(frozen=True)
class BackgroundInMemory(Background):
    """A background made of your own arrays, for using methods outside a run."""

    sessions: Sequence[Sequence[Speech]]
    recordings: Audio | None = None
    seed: int = 1
    supplies: Sequence[object] = ()

    def speakers(self) -> Sequence[Sequence[Speech]]:
        return self.sessions

    def supplied(self, kind: type[T]) -> T | None:
        return next((each for each in self.supplies if isinstance(each, kind)), None)

    def audio(self) -> Audio:
        return super().audio() if self.recordings is None else self.recordings
