"""Removing steady noise from the spectrum."""

from abc import abstractmethod

import numpy as np
from pydantic import Field

from adaptbench import AudioStep, Floats, istft, stft, stft_size

_SILENT_BELOW_PEAK = 1e-10


class _Denoiser(AudioStep):
    """Scales each cell of the short-time spectrum, given the noise in the utterance's quietest frames."""

    quiet: float = Field(0.2, gt=0, le=1, description="The share of frames taken to be noise alone.")

    @abstractmethod
    def gains(self, snr: Floats) -> Floats:
        """Amplitude gains, from each cell's power over the noise's; both (frames, bins)."""

    def process_utterance(self, samples: Floats, rate: int) -> Floats:
        spectra = stft(samples, stft_size(rate))
        power = np.square(np.abs(spectra), dtype=np.float64)
        whole = power[1:-2]  # the others reach past the ends, and seem quiet for that reason
        levels = whole.sum(axis=1)
        audible = np.flatnonzero(levels > _SILENT_BELOW_PEAK * levels.max(initial=0))
        if len(audible) == 0:
            return samples
        quietest = audible[np.argsort(levels[audible])[: max(round(self.quiet * len(audible)), 1)]]
        noise = whole[quietest].mean(axis=0)
        snr = np.maximum(power / (noise + _SILENT_BELOW_PEAK * noise.mean()), _SILENT_BELOW_PEAK)
        return istft(spectra * self.gains(snr).astype(np.float32), len(samples))


class SpectralSubtraction(_Denoiser):
    """Subtracts the noise's power spectrum: `max(P - factor·N, floor·N)`, keeping the phase.

    After Boll (1979), with the over-subtraction and floor of Berouti, Schwartz and Makhoul (1979).
    `N` is the mean of the quietest frames, so the noise must be steady and the clip needs a pause: in a
    trimmed clip those frames are speech. What is left is distorted, so apply it in training too.
    """

    factor: float = Field(2, ge=0, le=10, description="Over-subtraction.")
    floor: float = Field(0.1, ge=0, le=1, description="What is always left, as a share of the noise.")

    def gains(self, snr: Floats) -> Floats:
        return np.asarray(np.sqrt(np.maximum(snr - self.factor, self.floor) / snr))
