"""The short-time Fourier transform and its inverse, and convolution."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from adaptbench.base import Floats


def unit_rfft(samples: Floats, size: int | None = None) -> NDArray[np.complex64]:
    """The real FFT of float32 samples, divided by its size.

    Unscaled, numpy's works in float64 and is several times slower. scipy's takes 0.3 s to import.
    """
    return np.asarray(np.fft.rfft(samples, size, norm="forward"), np.complex64)


def stft_size(rate: int, milliseconds: float = 32) -> int:
    """The power of two nearest to so long a frame."""
    return 1 << round(float(np.log2(rate * milliseconds / 1000)))


def stft(samples: Floats, size: int) -> NDArray[np.complex64]:
    """(..., frames, bins) under a sine window, overlapped by half. Frame `t` is centred on `t·size/2`."""
    hop, length = size // 2, samples.shape[-1]
    padded = np.zeros((*samples.shape[:-1], (-(-length // hop) + 2) * hop), np.float32)
    padded[..., hop : hop + length] = samples
    halves = padded.reshape(*samples.shape[:-1], -1, hop)
    frames = np.concatenate([halves[..., :-1, :], halves[..., 1:, :]], axis=-1)
    return unit_rfft(frames * (size * _window(size)))


def istft(spectra: NDArray[np.complex64], length: int) -> Floats:
    """The `length` samples whose `stft` is nearest to `spectra`."""
    hop = spectra.shape[-1] - 1
    frames = np.fft.irfft(spectra) * _window(2 * hop)
    halves = frames[..., :-1, hop:] + frames[..., 1:, :hop]
    return np.asarray(halves.reshape(*spectra.shape[:-2], -1)[..., :length], np.float32)


def convolve(samples: Floats, response: Floats, delay: int = 0) -> Floats:
    """`samples` through `response`, moved `delay` samples earlier and cut to their old length.

    Both have time on their last axis; the other axes broadcast.
    """
    length = samples.shape[-1]
    response = response[..., : length + delay + 1].astype(np.float32)
    size = _fast_size(length + max(response.shape[-1], delay))
    filtered = np.fft.irfft(unit_rfft(samples, size) * unit_rfft(response * float(size) ** 2, size), size)
    return np.asarray(filtered[..., delay : delay + length], np.float32)


def _fast_size(least: int) -> int:
    """An FFT size that is a small product of twos, threes and fives."""
    return min(odd << ((least - 1) // odd).bit_length() for odd in (1, 3, 5, 9, 15))


@cache
def _window(size: int) -> Floats:
    return np.sin(np.pi * (np.arange(size) + 0.5) / size).astype(np.float32)
