"""Giving a frame its context in time."""

from abc import ABC
from dataclasses import replace

import numpy as np
from pydantic import Field

from adaptbench import Description, Features, FeatureStep, State, Unsuitable
from adaptbench.toolkit.dsp import deltas, neighbours


class AlongTime(FeatureStep, ABC):
    """A step that needs a sequence of frames."""

    def describe(self, before: Description) -> Description:
        if before.embedding:
            raise Unsuitable(f"{self.name} works along time, but these features are one vector an utterance.")
        return replace(before, dct=None)


class Deltas(AlongTime):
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


class Splice(AlongTime):
    """Puts each frame's neighbours beside it, earliest first; the ends of an utterance are repeated.

    The columns are then many and strongly correlated: follow it with `lda` or `pca`.
    """

    context: int = Field(3, ge=1, le=20, description="Frames on each side.")

    def describe(self, before: Description) -> Description:
        return super().describe(before).opaque()

    def process(self, features: Features, learned: State = None) -> Features:
        rows = neighbours(features.offsets, np.arange(-self.context, self.context + 1))
        spliced = features.frames.take(rows.T, axis=0)
        return features.with_frames(spliced.reshape(len(spliced), len(rows) * features.dimension))
