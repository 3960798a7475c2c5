"""Perceptual linear prediction."""

import numpy as np
from pydantic import Field

from adaptbench import Audio, Features, Floats, State
from adaptbench.base import blocks
from adaptbench.toolkit.dsp import all_pole_cepstra, levinson, warped_bins
from adaptbench_plugins.frontends.framed import WARP, Framed, band_powers
from adaptbench_plugins.frontends.rasta import POLE, rasta_filter

_BLOCK = 2048


class Plp(Framed):
    """Perceptual linear prediction (Hermansky, 1990): cepstra of an all-pole fit to an auditory spectrum.

    Critical bands about a Bark apart are weighted for equal loudness and compressed by a cube root.
    c0 is the logarithm of the fit's error, and alone follows the gain. There is no lifter. The fit
    smooths detail away, so a low order hides much of the speaker. It is not linear in log spectra.
    """

    preemphasis: float = Field(0, ge=0, le=1, description="None by default: equal loudness does its job.")
    ceps: int = Field(13, ge=2, le=64, description="Cepstra, counting c0.")
    order: int = Field(12, ge=1, le=24, description="Poles of the fit.")
    warp: float = WARP

    def process(self, audio: Audio, learned: State = None) -> Features:
        framing = self.framing(audio.rate)
        top = _bark(audio.rate / 2)
        centres = np.linspace(0, top, max(int(np.ceil(top)), self.order) + 1)
        hertz, widths = warped_bins(audio.rate, framing.fft_size, self.warp)
        above = _bark(hertz)[:, None] - centres[1:-1]
        bank = 10 ** np.minimum(0, np.minimum(above + 0.5, -2.5 * (above - 0.5)))
        measure = band_powers(bank * widths[:, None])
        bands = framing.extract(audio, lambda frames: np.log(measure(frames)), framing.fft_size)
        log_bands = self._filtered(bands)

        squared = (600 * np.sinh(centres[1:-1] / 6)) ** 2
        loudness = (squared / (squared + 1.6e5)) ** 2 * (squared + 1.44e6) / (squared + 9.61e6)
        # The bands at 0 and half the rate would be cut in half, so they repeat their neighbours.
        ends_repeated = np.pad(np.diag(np.cbrt(loudness)), ((1, 1), (0, 0)), mode="edge")
        to_lags = np.fft.irfft(ends_repeated, axis=0)[: self.order + 1]
        frames = np.empty((len(log_bands), self.ceps), np.float32)
        for block in blocks(len(frames), _BLOCK):
            predictor, error = levinson(to_lags @ np.exp(log_bands[block].T / 3))
            frames[block, 0] = np.log(error)
            frames[block, 1:] = all_pole_cepstra(predictor, self.ceps - 1).T
        return bands.with_frames(frames)

    def _filtered(self, log_bands: Features) -> Floats:
        return log_bands.frames


class RastaPlp(Plp):
    """`plp` with the filter of `rasta` on the log critical bands (Hermansky and Morgan, 1994).

    A fixed channel and the gain both vanish, and so does the speaker's mean spectrum.
    """

    pole: float = POLE

    def _filtered(self, log_bands: Features) -> Floats:
        return rasta_filter(log_bands.frames, log_bands.offsets, self.pole)


def _bark(hertz: Floats | float) -> Floats:
    return np.asarray(6 * np.arcsinh(np.divide(hertz, 600)))
