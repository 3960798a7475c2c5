"""Cutting audio that is too long for a network to take at once."""

from collections.abc import Iterator

import numpy as np

from adaptbench.base import Floats, Seconds

USUAL_WINDOW_SECONDS = 40.0
"""For a network with no limit of its own: attention's memory grows with the square of the length."""

_PAUSE_SECONDS = 0.1


def windows(samples: Floats, rate: float, longest: Seconds) -> Iterator[tuple[int, Floats]]:
    """Each piece, after its first sample's number. It ends in the quietest 0.1 s of a window's last third."""
    window, pause, start = int(longest * rate), int(_PAUSE_SECONDS * rate), 0
    while len(samples) - start > window:
        count = window // 3 // pause
        first = start + window - count * pause
        powers = np.square(samples[first : start + window]).reshape(count, pause).sum(axis=1)
        end = first + int(powers.argmin()) * pause + pause // 2
        yield start, samples[start:end]
        start = end
    if len(samples):
        yield start, samples[start:]
