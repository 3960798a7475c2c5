"""Filter banks, the cosine transform and linear prediction."""

import numpy as np

from adaptbench.base import Floats

_WARP_KNEE = 0.85


def mel(hertz: Floats | float) -> Floats:
    return np.asarray(1127 * np.log1p(np.divide(hertz, 700)))


def warped_bins(rate: int, fft_size: int, warp: float) -> tuple[Floats, Floats]:
    """Each FFT bin's frequency once divided by `warp`, and its new width in bins.

    Above a knee the map runs straight to the Nyquist frequency, so that no band is lost or left empty.
    """
    nyquist = rate / 2
    knee = _WARP_KNEE * nyquist * min(warp, 1)
    hertz = np.interp(np.fft.rfftfreq(fft_size, 1 / rate), [0, knee, nyquist], [0, knee / warp, nyquist])
    return hertz, np.gradient(hertz) * fft_size / rate


def mel_bank(rate: int, fft_size: int, bands: int, low_hz: float, high_hz: float, warp: float = 1) -> Floats:
    """(bins, bands) triangles of height 1, evenly spaced in mel. A flat spectrum is the same at any warp."""
    hertz, widths = warped_bins(rate, fft_size, warp)
    edges, spacing = np.linspace(mel(low_hz), mel(high_hz), bands + 2, retstep=True)
    triangles = np.maximum(1 - abs(mel(hertz)[:, None] - edges[1:-1]) / spacing, 0)
    return np.asarray(triangles * widths[:, None])


def dct_matrix(ceps: int, bands: int) -> Floats:
    """The first `ceps` rows of the orthonormal DCT-II."""
    matrix = np.sqrt(2 / bands) * np.cos(np.pi / bands * np.outer(np.arange(ceps), np.arange(bands) + 0.5))
    matrix[0] /= np.sqrt(2)
    return np.asarray(matrix)


def levinson(autocorrelation: Floats) -> tuple[Floats, Floats]:
    """From (order + 1, frames) lags: `a` (order, frames) in `x[n] ≈ Σ a[k]·x[n-1-k]`, and the error."""
    lags = np.ascontiguousarray(autocorrelation, np.float64)
    predictor = np.zeros_like(lags[1:])
    error = lags[0].copy()
    for step in range(len(predictor)):
        known = predictor[:step]
        reflection = (lags[step + 1] - np.einsum("kn,kn->n", known, lags[step:0:-1])) / error
        known -= reflection * known[::-1]
        predictor[step] = reflection
        error *= 1 - reflection * reflection
    return predictor, error


def all_pole_cepstra(predictor: Floats, count: int) -> Floats:
    """Cepstra 1..`count`, (count, frames), of the filter `1 / (1 - Σ a[k]·z^-(k+1))`."""
    numbers = np.arange(1, count + 1)
    scaled = np.zeros((count, predictor.shape[1]))  # n·c[n], whose recursion is a plain convolution
    for step in range(count):
        reach = min(step, len(predictor))
        scaled[step] = np.einsum("kn,kn->n", predictor[:reach], scaled[step - reach : step][::-1])
        if step < len(predictor):
            scaled[step] += (step + 1) * predictor[step]
    return scaled / numbers[:, None]
