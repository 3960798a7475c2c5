"""Feature warping."""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from adaptbench import Features, State
from adaptbench.base import blocks
from adaptbench_plugins.frontends.deltas import AlongTime

_BLOCK = 64


class FeatureWarping(AlongTime):
    """Maps each value, by its rank in a sliding window, onto a standard normal distribution.

    After Pelecanos and Sridharan (2001). It undoes any slowly changing distortion that keeps a column's
    order. The window holds frames marked as speech, and stops at the ends of the utterance. A value
    with `r` below it among `n`, ties counting half, becomes `Φ⁻¹((r + ½) / (n + 1))`. In an utterance
    shorter than the window, the word's own distribution is warped away too.
    """

    seconds: float = Field(3, ge=0.1, le=60, description="Length of the window.")

    def process(self, features: Features, learned: State = None) -> Features:
        from scipy.special import ndtri

        longest = max(round(self.seconds * features.description.frame_rate), 1)
        warped = np.zeros_like(features.frames)
        for first, end in pairwise(features.offsets):
            frames, marked = features.frames[first:end], features.speech[first:end]
            if not (size := min(longest, int(marked.sum()))):
                continue
            windows = sliding_window_view(frames[marked], (size, features.dimension))[:, 0]
            starts = np.clip(np.cumsum(marked) - 1 - size // 2, 0, len(windows) - 1)
            normal = ndtri(np.arange(1, 2 * size + 2) / (2 * size + 2))
            for block in blocks(len(frames), _BLOCK):
                around, own = windows[starts[block]], frames[block, None]
                half_ranks = (around < own).view(np.uint8) + (around <= own).view(np.uint8)
                warped[first:end][block] = normal[half_ranks.sum(axis=1, dtype=np.int32)]
        return features.with_frames(warped)
