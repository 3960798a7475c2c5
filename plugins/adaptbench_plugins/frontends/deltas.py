"""Giving a frame its context in time."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from adaptbench import Description, Features, FeatureStep, State, Unsuitable, deltas


class _AlongTime(FeatureStep):
    """A step that needs a sequence of frames."""

    def describe(self, before: Description) -> Description:
        if before.embedding:
            raise Unsuitable(f"{self.name} works along time, but these features are one vector an utterance.")
        return replace(before, dct=None)


class Deltas(_AlongTime):
    """Appends time derivatives: `d[t] = Σ k·(x[t+k] - x[t-k]) / (2·Σ k²)` (Furui, 1986).

    Each order is the slope of the one before. The first and last frames of an utterance are repeated.
    """

    order: int = Field(1, ge=1, le=3, description="1 adds deltas; 2 adds accelerations too.")
    window: int = Field(2, ge=1, le=10, description="Frames on each side.")

    def describe(self, before: Description) -> Description:
        super().describe(before)
        if before.delta_orders:
            raise Unsuitable(
                "These features have deltas already. Use one `deltas` step with a higher `order`."
            )
        return replace(before, delta_orders=self.order, delta_window=self.window)

    def process(self, features: Features, learned: State = None) -> Features:
        columns = [features.frames]
        for _ in range(self.order):
            columns.append(deltas(columns[-1], features.offsets, self.window))
        return features.with_frames(np.hstack(columns))
