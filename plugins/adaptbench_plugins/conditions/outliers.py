"""Outliers among the feature frames."""

from typing import Literal

import numpy as np
from pydantic import Field

from adaptbench import Condition, Draws, Features


class Outliers(Condition):
    """Replaces each frame, with probability `fraction`, by a draw from `N(0, variance·I)`.

    This is the corruption of Rheem, Lee and Lee. In raw units it is enormous for LPC cepstra and
    mild for MFCCs. To compare front-ends use `scale = "spread"`, which draws about the mean of the
    utterance's speech, in units of each column's standard deviation there.
    """

    fraction: float = Field(0.05, ge=0, le=1, description="The share of frames replaced.")
    variance: float = Field(5, gt=0, description="Of the draws, in the units of `scale`.")
    scale: Literal["raw", "spread"] = Field("raw", description="The units of the draws.")

    def corrupt_features(self, features: Features, draws: Draws) -> Features:
        corrupted = features.frames.copy()
        for number, frames in enumerate(features):
            rows = slice(*features.offsets[number : number + 2])
            rng = draws.rng(number)
            hit = rng.random(len(frames)) < self.fraction
            values = np.sqrt(self.variance) * rng.standard_normal((hit.sum(), features.dimension))
            if self.scale == "spread" and hit.any():
                marked = features.speech[rows]
                speech = frames[marked] if marked.any() else frames
                values = speech.mean(axis=0) + speech.std(axis=0) * values
            corrupted[rows][hit] = values
        return features.with_frames(corrupted)
