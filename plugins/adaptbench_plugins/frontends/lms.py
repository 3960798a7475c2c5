"""Echo cancellation."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from adaptbench import Audio, AudioStep, Floats, State
from adaptbench.base import blocks
from adaptbench.methods import Signal
from adaptbench.toolkit.dsp import stft_size

_BLOCK_MS = 16
_TOGETHER = 32
_ERROR_MEMORY = 0.7
_TINY = 1e-30


class Lms(AudioStep):
    """Subtracts the loudspeaker's echo, predicted from the far-end signal by a normalised LMS filter.

    The filter is split into blocks of 16 ms and adapted in the frequency domain (Soo and Pang, 1990),
    where each bin has its own normalisation: `W += step·X*·E / (Σ|X|² + caution·Σ|E|²/g)`. `g` is the
    microphone's energy so far over the far end's. The error's term slows the filter down while the user
    speaks, which would otherwise wreck it. It is causal, and starts from nothing in each utterance, so
    it needs a second or two of far-end sound. With no far-end signal, audio passes through.
    """

    needs: ClassVar[tuple[Signal, ...]] = ("the far-end signal",)
    drops: ClassVar[tuple[Signal, ...]] = ()

    tail_ms: float = Field(96, ge=1, le=1000, description="Length of the filter.")
    step: float = Field(1, gt=0, le=1, description="Size of an update.")
    caution: float = Field(6, ge=0.01, le=1000, description="How much a large error slows the filter.")

    def process(self, audio: Audio, learned: State = None) -> Audio:
        if audio.far_end is None:
            return audio
        size = stft_size(audio.rate, _BLOCK_MS)
        partitions = int(np.ceil(self.tail_ms / 1000 * audio.rate / size))
        cleaned = np.empty_like(audio.samples)
        by_length = np.argsort(audio.lengths)
        for group in blocks(len(audio), _TOGETHER):
            starts, lengths = audio.offsets[by_length[group]], audio.lengths[by_length[group]]
            times = np.arange(-(-lengths.max() // size) * size)
            inside = times < lengths[:, None]
            rows = (starts[:, None] + times)[inside]
            played, recorded = np.zeros((2, *inside.shape), np.float32)
            played[inside] = audio.far_end[rows]
            for microphone, output in zip(audio.samples, cleaned, strict=True):
                recorded[inside] = microphone[rows]
                output[rows] = self._cancel(recorded, played, size, partitions)[inside]
        return audio.with_samples(cleaned)

    def _cancel(self, recorded: Floats, played: Floats, size: int, partitions: int) -> Floats:
        """Filters (utterances, samples) side by side, by overlap-save."""
        from scipy.fft import irfft, rfft

        weights = np.zeros((partitions, len(recorded), size + 1), np.complex64)
        history = np.zeros_like(weights)
        error_power = np.zeros(weights.shape[1:], np.float32)
        energies = np.full((2, len(recorded), 1), _TINY)
        delayed = np.pad(played, ((0, 0), (size, 0)))
        late_half = np.zeros((len(recorded), 2 * size), np.float32)
        errors = np.empty_like(recorded)
        for block in blocks(recorded.shape[1], size):
            history = np.roll(history, 1, axis=0)
            history[0] = rfft(delayed[:, block.start : block.stop + size])
            errors[:, block] = recorded[:, block] - irfft((weights * history).sum(axis=0))[:, size:]
            late_half[:, size:] = errors[:, block]
            error = rfft(late_half)

            energies += [np.square(each[:, block]).sum(axis=1, keepdims=True) for each in (played, recorded)]
            error_power += (1 - _ERROR_MEMORY) * (abs(error) ** 2 - error_power)
            brake = self.caution * partitions * error_power * (energies[0] / energies[1])
            norm = (abs(history) ** 2).sum(axis=0) + brake + _TINY
            update = irfft(history.conj() * (self.step * error / norm).astype(np.complex64))
            weights += rfft(update[..., :size], 2 * size)
        return errors


class ListenAfter(AudioStep):
    """Drops the start of an utterance during which a loudspeaker plays, as a dialogue system would.

    Until `lms` has converged its output still holds the far end's words, and a recogniser takes them for
    the user's. Put this after it, and in the uncompensated system too. Whatever the user says that early
    is lost. An utterance with no far-end sound is left whole.
    """

    needs: ClassVar[tuple[Signal, ...]] = ("the far-end signal",)
    drops: ClassVar[tuple[Signal, ...]] = ()

    seconds: float = Field(2, gt=0, le=30, description="How much is dropped.")

    def process(self, audio: Audio, learned: State = None) -> Audio:
        if audio.far_end is None:
            return audio
        played = np.split(audio.far_end, audio.offsets[1:-1])
        starts = [round(self.seconds * audio.rate) if each.any() else 0 for each in played]
        kept = audio.with_clips([audio.channels(number)[:, start:] for number, start in enumerate(starts)])
        far_end = np.concatenate([each[start:] for each, start in zip(played, starts, strict=True)])
        return replace(kept, far_end=far_end)
