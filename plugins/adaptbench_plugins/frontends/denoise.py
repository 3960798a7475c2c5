"""Removing steady noise from the spectrum."""

from abc import abstractmethod

import numpy as np
from pydantic import Field

from adaptbench import AudioStep, Floats, Ints
from adaptbench.toolkit.dsp import istft, stft, stft_size

_SILENT_BELOW_PEAK = 1e-10


def quiet_frames(power: Floats, share: float) -> Ints:
    """The quietest `share` of the frames of an `stft`'s power, digital silence apart."""
    levels = power[1:-2].sum(axis=1)  # the others reach past the ends, and seem quiet for that reason
    audible = np.flatnonzero(levels > _SILENT_BELOW_PEAK * levels.max(initial=0))
    return 1 + audible[np.argsort(levels[audible])[: max(round(share * len(audible)), 1)]]


class _Denoiser(AudioStep):
    """Scales each cell of the short-time spectrum, given the noise in the utterance's quietest frames."""

    quiet: float = Field(0.2, gt=0, le=1, description="The share of frames taken to be noise alone.")

    @abstractmethod
    def gains(self, snr: Floats) -> Floats:
        """Amplitude gains, from each cell's power over the noise's; both (frames, bins)."""

    def process_utterance(self, samples: Floats, rate: int) -> Floats:
        spectra = stft(samples, stft_size(rate))
        power = np.square(np.abs(spectra))
        quiet = quiet_frames(power, self.quiet)
        if len(quiet) == 0:
            return samples
        noise = power[quiet].mean(axis=0)
        noise += _SILENT_BELOW_PEAK * noise.mean() + np.finfo(np.float32).tiny
        return istft(spectra * self.gains(np.maximum(power / noise, _SILENT_BELOW_PEAK)), len(samples))


class SpectralSubtraction(_Denoiser):
    """Subtracts the noise's power spectrum: `max(P - factor·N, floor·N)`, keeping the phase.

    After Boll (1979), with the over-subtraction and floor of Berouti, Schwartz and Makhoul (1979).
    `N` is the mean of the quietest frames, so the noise must be steady and the clip needs a pause: in a
    trimmed clip those frames are speech.
    Subtracting from clean training speech too gains little, and can do harm.
    """

    factor: float = Field(2, ge=0, le=10, description="Over-subtraction.")
    floor: float = Field(0.1, ge=0, le=1, description="What is always left, as a share of the noise.")

    def gains(self, snr: Floats) -> Floats:
        return np.asarray(np.sqrt(np.maximum(snr - self.factor, self.floor) / snr))


class Wiener(_Denoiser):
    """Scales each cell by `ξ / (1 + ξ)`, where `ξ` is the speech's power over the noise's.

    `ξ` is decision-directed (Ephraim and Malah, 1984): `memory` times the last frame's cleaned power,
    plus the rest times this frame's excess over the noise. That leaves less musical noise than
    subtraction, and smears onsets. The noise is found as in `spectral-subtraction`, with the same limits.
    """

    memory: float = Field(0.9, ge=0, lt=1, description="Weight of the last frame.")
    floor_db: float = Field(-15, ge=-60, le=0, description="The least gain.")

    def gains(self, snr: Floats) -> Floats:
        fresh = (1 - self.memory) * np.maximum(snr - 1, 0)
        gains = np.empty_like(snr)
        cleaned = np.zeros_like(snr[0])
        for frame in range(len(snr)):
            prior = self.memory * cleaned + fresh[frame]
            gains[frame] = prior / (1 + prior)
            cleaned = gains[frame] ** 2 * snr[frame]
        return np.maximum(gains, 10 ** (self.floor_db / 20))
