"""Voice activity detection."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from adaptbench import Description, Features, FeatureStep, State
from adaptbench.toolkit.dsp import sorted_by_utterance

_FLOOR_QUANTILE = 0.1
_CLICK_SECONDS = 0.04


class Vad(FeatureStep):
    """Marks as speech the frames that are near the utterance's peak and clear of its noise floor.

    The threshold is `max(peak - range_db, floor + min(margin_db, (peak - floor) / 2))`. The floor is
    the level of the quietest tenth, and the peak passes over the loudest 40 ms, which may be a click.
    No frame is removed. Energy cannot tell speech from a burst of noise, and in a clip of noise
    alone it marks the louder part. Features that come without their frames' levels, as ready-made ones and
    `hidden-states` do, all stay marked.
    """

    range_db: float = Field(30, gt=0, le=100, description="How far under the peak speech may lie.")
    margin_db: float = Field(3, ge=0, le=40, description="How far over the noise floor it must lie.")

    def describe(self, before: Description) -> Description:
        return before

    def process(self, features: Features, learned: State = None) -> Features:
        levels, offsets = sorted_by_utterance(features.energy_db, features.offsets, features.audible)
        if len(levels) == 0:
            return features
        last = np.diff(offsets) - 1
        clicks = np.minimum(round(_CLICK_SECONDS * features.description.frame_rate), last // 4)
        floor = levels.take(offsets[:-1] + (_FLOOR_QUANTILE * last).astype(int), mode="clip")
        peak = levels.take(offsets[:-1] + last - clicks, mode="clip")
        threshold = np.maximum(peak - self.range_db, floor + np.minimum(self.margin_db, (peak - floor) / 2))
        loud = features.energy_db >= np.repeat(threshold, features.lengths)
        return replace(features, speech=features.speech & loud)
