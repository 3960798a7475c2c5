"""Recognising one recording after it was cut, scaled, resampled or encoded again.

A fingerprint describes the waveform around one of a clip's peaks, so it moves with the audio and ignores its
gain. Alike fingerprints only propose a pair of clips; `is_copy` decides from their samples.
"""

from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from adaptbench.base import Floats, Ints, Seconds
from adaptbench.data.corpus.recordings import Recording

Fingerprints: TypeAlias = NDArray[np.uint64]
"""(peaks, 2): 128 bits each."""

NO_FINGERPRINTS: Fingerprints = np.zeros((0, 2), np.uint64)

_BITS = 128
_BLOCK_SECONDS = 0.2
_REACH_SECONDS = 0.12
_LOUD = 0.4
_ORDERS = 8
_MOST_UNLIKE_BITS = 16
# Telephone speech keeps this band, and so does any encoder.
_BAND_HZ = (200, 3400)
_COMPARED_RATE = 8000
_FRAME = 256
_LOUD_FRAME_DB = 30
# A click can be louder than all the speech, so levels are judged against a later frame in order of level.
_CLICK_FRAMES = 4
# Two takes of one word have reached 0.28. MP3 at 16 kbit/s gives 0.54 or more, and GSM about 0.5.
_LEAST_AGREEMENT = 0.42
_LEAST_CORRELATION = 0.7


def overlap_counts(shared: Seconds, shorter: Seconds) -> bool:
    """Neighbouring segments often share a margin of silence. More than that is shared speech."""
    return shared > min(0.25, shorter / 2)


def fingerprints(samples: Floats, rate: int) -> Fingerprints:
    """For the highest and the lowest sample of each loud block: which of two samples near it is greater."""
    first, size, starts = _blocks(len(samples), rate)
    blocks = samples[first : first + size * starts.shape[1]].reshape(-1, size)
    peaks = np.empty_like(starts)
    blocks.argmax(1, peaks[0])
    blocks.argmin(1, peaks[1])
    peaks += starts
    heights = abs(samples[peaks])
    loud = peaks[heights >= _LOUD * heights.item(heights.argmax())]
    around = samples.take(loud[:, None] + _offsets(rate), mode="clip")
    return np.packbits(around[:, 1:] > around[:, :-1]).view(np.uint64).reshape(-1, 2)


@lru_cache(maxsize=1024)
def _blocks(length: int, rate: int) -> tuple[int, int, Ints]:
    """Where the first starts, their size, and twice over where each starts."""
    # Near an end many of the samples are missing, and fingerprints would be alike for that reason.
    margin = min(round(_REACH_SECONDS * rate), length // 8)
    count = max(round((length - 2 * margin) / (_BLOCK_SECONDS * rate)), 1)
    size = (length - 2 * margin) // count
    return margin, size, np.array([range(margin, margin + count * size, size)] * 2, np.intp)


@lru_cache
def _offsets(rate: int) -> Ints:
    # Squares modulo a prime lie irregularly, so that no pitch falls in step with them.
    places = (np.arange(_BITS + 1) + 40) ** 2 * 37 % 641 / 320 - 1
    return np.round(places * _REACH_SECONDS * rate).astype(np.int64)


def alike_pairs(prints: Fingerprints, owners: Ints) -> Ints:
    """(pairs, 2): owners of nearly equal fingerprints, the lesser first.

    Only neighbours in a few sorted orders are compared, so the cost grows in step with the corpus.
    """
    # With its first bit cleared, a fingerprint is the same when the microphone's polarity is reversed.
    prints = prints ^ np.where(prints[:, :1] & np.uint64(1), ~np.uint64(0), np.uint64(0))
    halves = np.ascontiguousarray(prints.T)
    row_bits = np.uint64(len(prints).bit_length())
    rows, found = np.arange(len(prints), dtype=np.uint64), []
    for number in range(_ORDERS):
        half, turn = halves[number % 2], np.uint64(1 + number // 2 * 128 // _ORDERS)
        keys = (half << turn | half >> np.uint64(64) - turn) >> row_bits << row_bits | rows
        keys.sort()
        order = (keys & (np.uint64(1) << row_bits) - np.uint64(1)).view(np.int64)
        low, high = (np.bitwise_count(each[1:] ^ each[:-1]) for each in halves.take(order, axis=1))
        near = np.flatnonzero(low + high <= _MOST_UNLIKE_BITS)
        found.append(owners[order[np.column_stack([near, near + 1])]])
    pairs = np.sort(np.concatenate(found), axis=1)
    return np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0)


def is_copy(one: Recording, other: Recording) -> bool:
    """Whether the two, once aligned, have the same waveform wherever they overlap.

    Their phases must agree, with every frequency of every loud frame counted alike, as in the phase transform
    of Knapp and Carter (1976). Two takes of one word fail that even if their loudest vowels happen to match.
    They must also correlate, which different speech over the same noise does not.
    """
    first, second = _narrowed(one), _narrowed(other)
    size = 1 << (len(first) + len(second)).bit_length()
    cross = np.fft.rfft(first, size) * np.fft.rfft(second, size).conj()
    lag = int(np.abs(np.fft.irfft(_phases(_in_band(cross)))).argmax())
    lag -= size if lag >= len(first) else 0
    shared = min(len(first) - max(lag, 0), len(second) - max(-lag, 0))
    shorter = min(len(first), len(second))
    if shared < _FRAME or not overlap_counts(shared / _COMPARED_RATE, shorter / _COMPARED_RATE):
        return False
    starts = np.arange(0, shared - _FRAME + 1, _FRAME // 2)[:, None] + np.arange(_FRAME)
    frames = np.array([first[starts + max(lag, 0)], second[starts + max(-lag, 0)]]) * np.hanning(_FRAME)
    levels = np.vecdot(frames, frames).max(axis=0)
    loud = np.sort(levels)[-_CLICK_FRAMES:][0] * 10 ** (-_LOUD_FRAME_DB / 10)
    spectra = _in_band(np.fft.rfft(frames[:, levels >= loud]))
    cross = spectra[0] * spectra[1].conj()
    # The lag is whole samples; what is left of it turns the phase in proportion to the frequency.
    turns = np.exp(1j * np.outer(np.linspace(-0.5, 0.5, 5), np.linspace(0, np.pi, cross.shape[1])))
    agreement, correlation = (np.abs(turns @ each.sum(axis=0)).max() for each in (_phases(cross), cross))
    return bool(
        agreement > _LEAST_AGREEMENT * np.count_nonzero(spectra[0] + spectra[1])
        and correlation > _LEAST_CORRELATION * np.linalg.norm(spectra[0]) * np.linalg.norm(spectra[1])
    )


def _narrowed(recording: Recording) -> Floats:
    import soxr

    samples = recording.data - recording.data.mean()
    return np.asarray(soxr.resample(samples / np.abs(samples).max(), recording.rate, _COMPARED_RATE))


def _in_band(spectra: NDArray[Any]) -> NDArray[Any]:
    hertz = np.linspace(0, _COMPARED_RATE / 2, spectra.shape[-1])
    return np.asarray(spectra * ((hertz >= _BAND_HZ[0]) & (hertz <= _BAND_HZ[1])))


def _phases(spectra: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(spectra / np.maximum(np.abs(spectra), 1e-30))
