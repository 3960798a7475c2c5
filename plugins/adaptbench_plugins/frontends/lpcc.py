"""Cepstra of a linear predictor."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from adaptbench import Audio, Features, Floats, State
from adaptbench.base import blocks
from adaptbench.toolkit.dsp import all_pole_cepstra, levinson
from adaptbench_plugins.frontends.framed import TINY, Framed

_WHITE_FLOOR = 1e-5  # above float32 rounding, so that the predictor of a pure tone is stable
_BLOCK = 2048


class Lpcc(Framed):
    """Log energy, then the cepstra of an all-pole model of each frame (Atal, 1974).

    The predictor comes from the autocorrelation method, with a white floor 50 dB under the
    pre-emphasised frame. The energy is that frame's too. An all-pole model follows the peaks of the
    spectrum, and fits noisy speech badly.
    """

    ceps: int = Field(15, ge=1, le=64, description="Cepstra, not counting the energy.")
    order: int = Field(15, ge=1, le=64, description="Poles of the predictor.")

    def process(self, audio: Audio, learned: State = None) -> Features:
        framing = self.framing(audio.rate)
        lags = framing.extract(audio, self._autocorrelation, framing.length + self.order)
        frames = np.empty((len(lags.frames), 1 + self.ceps), np.float32)
        for block in blocks(len(frames), _BLOCK):
            own = lags.frames[block].T.astype(np.float64, order="C")
            own[0] = own[0] * (1 + _WHITE_FLOOR) + TINY
            frames[block, 0] = np.log(own[0])
            frames[block, 1:] = all_pole_cepstra(levinson(own)[0], self.ceps).T
        return lags.with_frames(frames)

    def _autocorrelation(self, frames: Floats) -> Floats:
        shifted = sliding_window_view(frames, frames.shape[1] - self.order, axis=1)
        return np.asarray(np.vecdot(shifted, shifted[:, :1]))
