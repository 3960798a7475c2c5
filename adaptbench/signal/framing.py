"""Cutting a batch of audio into windowed frames, a cache-sized block at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from adaptbench.base import Floats, Ints, Mask, blocks, offsets_of, owners
from adaptbench.signal.audio import Audio
from adaptbench.signal.features import Features

_BLOCK_SAMPLES = 1 << 16
_SILENT_BELOW_PEAK = 1e-10  # 100 dB: what rounding leaves of digital silence after a filter
_CONSTANT_BELOW = 1e-5  # a variance this far under the mean square is float32 rounding


@dataclass(frozen=True)
class Framing:
    """Whole frames only, each without its mean, pre-emphasised and Hamming-windowed, as in Kaldi."""

    length: int
    hop: int
    preemphasis: float = 0.97

    @classmethod
    def at(cls, rate: int, frame_ms: float = 25, hop_ms: float = 10, preemphasis: float = 0.97) -> Self:
        return cls(int(rate * frame_ms / 1000), int(rate * hop_ms / 1000), preemphasis)

    @property
    def fft_size(self) -> int:
        return 1 << (self.length - 1).bit_length()

    def extract(self, audio: Audio, analyse: Callable[[Floats], Floats], width: int) -> Features:
        """Features from `analyse`, which maps (frames, `width`) zero-padded frames to a row each.

        Digital silence is marked, and takes the values of the nearest audible frame so that it
        puts no step into filters along time.
        """
        offsets = offsets_of(np.maximum((audio.lengths - self.length) // self.hop + 1, 0))
        owner = owners(offsets)
        starts = audio.offsets[owner] + (np.arange(len(owner)) - offsets[owner]) * self.hop
        dimension = analyse(np.zeros((1, width), np.float32)).shape[1]
        values = np.empty((len(starts), dimension), np.float32)
        power = np.empty(len(starts), np.float32)
        window = np.pad(np.hamming(self.length), (0, width - self.length)).astype(np.float32)
        for block in blocks(len(starts), max(_BLOCK_SAMPLES // width, 16)):
            frames, power[block] = self._cut(audio.mono, starts[block], window)
            values[block] = analyse(frames)

        peak = np.zeros(len(audio), np.float32)
        np.maximum.at(peak, owner, power)
        audible = power > _SILENT_BELOW_PEAK * peak[owner]
        _fill_silence(values, audible, owner)
        energy_db = 10 * np.log10(power, where=audible, out=np.full_like(power, -np.inf))
        return Features(values, offsets, audible, energy_db)

    def _cut(self, samples: Floats, starts: Ints, window: Floats) -> tuple[Floats, Floats]:
        """Windowed frames, and the variance of each before pre-emphasis."""
        span = samples[starts[0] : starts[-1] + self.length]
        starts = starts - starts[0]
        raw = sliding_window_view(span, self.length)[starts]
        mean = raw @ np.full(self.length, 1 / self.length, np.float32)
        square = np.vecdot(raw, raw) / self.length
        variance = square - mean * mean
        variance[variance <= _CONSTANT_BELOW * square] = 0

        emphasised = np.zeros(len(span) + len(window), np.float32)
        np.subtract(span[1:], self.preemphasis * span[:-1], out=emphasised[1 : len(span)])
        frames = sliding_window_view(emphasised, len(window))[starts]
        frames[:, 0] = (1 - self.preemphasis) * raw[:, 0]
        frames -= (1 - self.preemphasis) * mean[:, None]
        frames *= window
        return frames, variance


def _fill_silence(values: Floats, audible: Mask, owner: Ints) -> None:
    silent, heard = np.flatnonzero(~audible), np.flatnonzero(audible)
    values[silent] = 0
    if len(silent) and len(heard):
        after = np.searchsorted(heard, silent)
        neighbours = heard[np.clip([after - 1, after], 0, len(heard) - 1)]
        distance = np.where(owner[neighbours] == owner[silent], abs(neighbours - silent), np.inf)
        nearest = np.where(distance[0] <= distance[1], *neighbours)
        found = np.isfinite(distance.min(axis=0))
        values[silent[found]] = values[nearest[found]]
