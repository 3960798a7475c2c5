"""Making one signal of several microphones, knowing neither their places nor the speaker's."""

from abc import abstractmethod
from typing import ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from adaptbench import Audio, AudioStep, Floats, State
from adaptbench.methods import Signal
from adaptbench.toolkit.dsp import istft, stft, stft_size
from adaptbench_plugins.frontends.denoise import quiet_frames

Spectra: TypeAlias = NDArray[np.complexfloating]

_LOADING = 1e-3
_LONGEST_DELAY_SECONDS = 0.0015  # sound crosses half a metre
_DELAY_STEPS = 8  # a sample
_LEAST_LEVEL = 0.01  # of the mean: unbounded, the likelihood is won by silencing a few frames


class _Combiner(AudioStep):
    """One microphone, or too little sound to learn from, passes through."""

    needs: ClassVar[tuple[Signal, ...]] = ("the other microphones",)

    frame_ms: float = Field(64, ge=8, le=512, description="Length of a frame, to the nearest power of two.")

    @abstractmethod
    def combine(self, spectra: Spectra, rate: int) -> Spectra:
        """(frames, bins) from (microphones, frames, bins)."""

    def process(self, audio: Audio, learned: State = None) -> Audio:
        if len(audio.samples) == 1:
            return audio
        size = stft_size(audio.rate, self.frame_ms)
        clips = []
        for number, first in enumerate(audio):
            spectra = stft(audio.channels(number), size).astype(np.complex128)
            if len(quiet_frames(abs(spectra[0]) ** 2, 1)) <= len(spectra):
                clips.append(first)
            else:
                clips.append(istft(self.combine(spectra, audio.rate).astype(np.complex64), len(first)))
        return audio.with_clips(clips)


class Beamform(_Combiner):
    """Steers the microphones at the speaker, who is whatever the quietest frames lack.

    `delay-and-sum` averages them, each moved by the peak of its phase-transformed cross-correlation
    with the first, once the noise's is subtracted. `mvdr` passes the speech as the first microphone gets
    it with the least noise: `w = N⁻¹h / (hᴴN⁻¹h)`, where `N` is the noise's covariance and `h` comes
    from the principal generalised eigenvector. Both need a pause in the clip and a steady noise; neither
    can tell a competing talker from the speaker. Noise louder than the speech hides the pauses.
    """

    method: Literal["mvdr", "delay-and-sum"] = Field("mvdr", description="How the weights are chosen.")
    quiet: float = Field(0.2, gt=0, lt=1, description="The share of frames taken to be noise alone.")

    def combine(self, spectra: Spectra, rate: int) -> Spectra:
        quiet = quiet_frames(_relative(np.mean(abs(spectra) ** 2, axis=0)), self.quiet)
        whole, noise = _covariances(spectra), _covariances(spectra[:, quiet])
        weights = _mvdr(whole, noise) if self.method == "mvdr" else _delay_and_sum(whole, noise, rate)
        return _summed(spectra, weights)


class SourceSeparation(_Combiner):
    """Blind separation of one source from the rest, by independent vector extraction.

    The source is Gaussian, with a level `r[t]` that varies in time and is shared by all frequencies; the
    rest is steady (FIVE: Scheibler and Ono, 2019). Each iteration takes `r` from the last output, and
    finds the weights of `mvdr` with `N = Σ x·xᴴ/r / Σ 1/r`. So it picks the most intermittent source: a
    speaker starts and stops, and noise goes on. Against another talker that is a guess. `r` has a floor,
    for want of which pyroomacoustics' Gaussian AuxIVA meets singular matrices on short clips.
    """

    iterations: int = Field(4, ge=1, le=200, description="Updates of the weights.")

    def combine(self, spectra: Spectra, rate: int) -> Spectra:
        whole, source = _covariances(spectra), spectra[0]
        for _ in range(self.iterations):
            trust = 1 / np.maximum(_relative(abs(source) ** 2).mean(axis=1, keepdims=True), _LEAST_LEVEL)
            source = _summed(spectra, _mvdr(whole, _covariances(spectra * np.sqrt(trust / trust.mean()))))
        return np.asarray(source)


def _relative(power: Floats) -> Floats:
    """Each bin over its mean, or the level of a rumbling noise alone would decide which frames are quiet."""
    return np.asarray(power / np.maximum(power.mean(axis=0), np.finfo(float).tiny))


def _summed(spectra: Spectra, weights: Spectra) -> Spectra:
    return np.asarray(np.einsum("bm,mtb->tb", weights.conj(), spectra))


def _covariances(spectra: Spectra) -> Spectra:
    by_bin = spectra.transpose(2, 0, 1)
    return np.asarray(by_bin @ by_bin.conj().mT / spectra.shape[1])


def _mvdr(whole: Spectra, noise: Spectra) -> Spectra:
    """(bins, microphones) weights."""
    level = noise.diagonal(axis1=1, axis2=2).real.mean(axis=1)
    loading = _LOADING * (level + _LOADING**2 * level.mean())
    colour = np.linalg.cholesky(noise + loading[:, None, None] * np.eye(noise.shape[1]))
    whiten = np.linalg.inv(colour)
    principal = np.linalg.eigh(whiten @ whole @ whiten.conj().mT)[1][:, :, -1:]
    # With h = colour·principal over its first entry, the formula comes down to this.
    return np.asarray((whiten.conj().mT @ principal)[:, :, 0] * (colour @ principal)[:, :1, 0].conj())


def _delay_and_sum(whole: Spectra, noise: Spectra, rate: int) -> Spectra:
    """(bins, microphones) weights."""
    speech = whole[:, :, 0] - noise[:, :, 0]
    share = np.maximum(speech[:, :1].real, 0) / np.maximum(whole[:, :1, 0].real, np.finfo(float).tiny)
    size = 2 * (len(whole) - 1)
    correlation = np.fft.irfft(share**2 * np.exp(1j * np.angle(speech)), _DELAY_STEPS * size, axis=0)
    reach = round(_LONGEST_DELAY_SECONDS * rate * _DELAY_STEPS)
    lags = np.arange(-reach, reach + 1)
    delays = lags[correlation[lags].argmax(axis=0)] / _DELAY_STEPS
    return np.asarray(np.exp(-2j * np.pi * np.outer(np.fft.rfftfreq(size), delays)) / len(delays))
