"""A front-end at work outside a run, on audio in memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from adaptbench.base import Floats, State
from adaptbench.data import Audio, Features, Speech, Words
from adaptbench.engine.feature_pipeline import processed, with_extractor_changed
from adaptbench.engine.graph import Stage
from adaptbench.methods import FrontEndChain, Role


@dataclass(frozen=True, eq=False)
class FittedFrontEnd:
    frontend: FrontEndChain
    learned: Sequence[State]
    """An entry for each step."""

    def features(
        self, batch: Audio | Features, role: Role, labels: tuple[Words, ...] | None = None
    ) -> Speech:
        """As in a run: the batch is one session, except that test utterances each stand alone."""
        steps = [pair for pair in zip(self.frontend.steps, self.learned, strict=True) if role in pair[0].on]
        sessions = None if role == "test" else np.zeros(len(batch), np.int64)

        def extract(changes: Mapping[str, Any]) -> Any:
            return processed(batch, with_extractor_changed(steps, changes), sessions)

        return Speech(processed(batch, steps, sessions), labels, extract=extract)

    def signature(self, rate: int) -> Floats | None:
        """What it makes of a fixed sound: other code under the same names gives other numbers."""
        time = np.arange(rate)
        hiss = np.sin(time**2 * 0.7 % (2 * np.pi))  # broadband, and no generator's stream can change it
        sound = hiss * (0.002 + 0.1 * np.sin(np.pi * time / rate) ** 4)
        try:
            features = self.features(Audio.of([sound], rate), "test").features
        except Exception:  # as when it needs several microphones: no reason to fail a cell
            return None
        return np.column_stack([features.frames, features.speech])[::4]


def signature(frontend: FrontEndChain, fits: Sequence[Stage[State] | None], rate: int) -> Floats | None:
    return FittedFrontEnd(frontend, [fit and fit.value() for fit in fits]).signature(rate)
