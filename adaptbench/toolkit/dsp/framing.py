"""Cutting a batch of audio into windowed frames, a cache-sized block at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from adaptbench.base import Floats, Ints, Mask, blocks, offsets_of, owners
from adaptbench.data import Audio, Features

_BLOCK_SAMPLES = 1 << 17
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
        mean, square = np.empty((2, len(starts)), np.float32)
        window = np.pad(np.hamming(self.length), (0, width - self.length)).astype(np.float32)
        size = max(_BLOCK_SAMPLES // width, 16)
        windows = np.tile(window, (min(size, len(starts)), 1))  # one long product beats many short ones
        for block in blocks(len(starts), size):
            frames, mean[block], square[block] = self._cut(audio.mono, starts[block], width)
            frames *= windows[: len(frames)]
            values[block] = analyse(frames)

        power = square - mean * mean
        power[power <= _CONSTANT_BELOW * square] = 0
        peak = np.zeros(len(audio), np.float32)
        np.maximum.at(peak, owner, power)
        audible = power > _SILENT_BELOW_PEAK * peak[owner]
        _fill_silence(values, audible, owner)
        energy_db = 10 * np.log10(power, where=audible, out=np.full_like(power, -np.inf))
        return Features(values, offsets, audible, energy_db)

    def _cut(self, samples: Floats, starts: Ints, width: int) -> tuple[Floats, Floats, Floats]:
        """Centred, pre-emphasised frames, and the mean and mean square that each had before."""
        span = np.ascontiguousarray(samples[starts[0] : starts[-1] + self.length], np.float32)
        starts = starts - starts[0]
        raw = _rows(span, starts, self.length)
        mean = raw @ np.full(self.length, 1 / self.length, np.float32)

        emphasised = np.zeros(len(span) + width, np.float32)
        np.subtract(span[1:], self.preemphasis * span[:-1], out=emphasised[1 : len(span)])
        frames = _rows(emphasised, starts, width)
        frames[:, 0] = (1 - self.preemphasis) * raw[:, 0]
        frames -= (1 - self.preemphasis) * mean[:, None]
        return frames, mean, np.vecdot(raw, raw) / self.length


def _rows(samples: Floats, starts: Ints, width: int) -> Floats:
    """As `sliding_window_view(samples, width)[starts]`, whose checks cost more than the copy."""
    shape = (len(samples) - width + 1, width)
    return np.asarray(np.ndarray(shape, samples.dtype, samples.data, strides=2 * samples.strides)[starts])


def _fill_silence(values: Floats, audible: Mask, owner: Ints) -> None:
    silent, sounding = np.flatnonzero(~audible), np.flatnonzero(audible)
    values[silent] = 0
    if len(silent) and len(sounding):
        after = np.searchsorted(sounding, silent)
        neighbours = sounding[np.clip([after - 1, after], 0, len(sounding) - 1)]
        distance = np.where(owner[neighbours] == owner[silent], abs(neighbours - silent), np.inf)
        nearest = np.where(distance[0] <= distance[1], *neighbours)
        found = np.isfinite(distance.min(axis=0))
        values[silent[found]] = values[nearest[found]]
