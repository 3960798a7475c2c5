"""What the cepstral extractors share."""

from abc import ABC
from collections.abc import Callable

import numpy as np
from pydantic import Field

from adaptbench import Description, Extractor, Floats
from adaptbench.toolkit.dsp import Framing, unit_rfft

TINY = 1e-36
"""Keeps the logarithm of digital silence finite, and is lost in anything audible."""

WARP: float = Field(1, ge=0.5, le=2, description="Frequencies are divided by it: above 1 for a child.")


class Framed(Extractor, ABC):
    frame_ms: float = Field(25, ge=5, le=100, description="Length of a frame.")
    hop_ms: float = Field(10, ge=1, le=100, description="Time from one frame to the next.")
    preemphasis: float = Field(0.97, ge=0, le=1, description="`a` in `x[n] - a·x[n-1]`.")

    def framing(self, rate: int) -> Framing:
        return Framing.at(rate, self.frame_ms, self.hop_ms, self.preemphasis)

    def describe(self, rate: int) -> Description:
        return Description(frame_rate=rate / self.framing(rate).hop, level_column=0)


def band_powers(bank: Floats) -> Callable[[Floats], Floats]:
    """A function from windowed frames to their power in each band of a (bins, bands) filter bank."""
    fft_size = 2 * (len(bank) - 1)
    # Every band leaks in a little of the whole spectrum: a floor that follows the gain, at no cost.
    # Each row stands twice, to sum squared real and imaginary parts in the same product.
    weights = np.repeat((bank + 1e-12) * fft_size**2, 2, axis=0).astype(np.float32)

    def measure(frames: Floats) -> Floats:
        parts = unit_rfft(frames).view(np.float32)
        return np.asarray(np.square(parts, out=parts) @ weights + TINY)

    return measure
