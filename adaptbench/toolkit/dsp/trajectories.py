"""Filters and statistics along time, over a whole batch, that never reach across utterances."""

import numpy as np

from adaptbench.base import Floats, Ints, Mask, owners

_NEGLIGIBLE = 1e-7


def neighbours(offsets: Ints, shifts: Ints) -> Ints:
    """(shifts, rows): the row so many frames later, or the utterance's first or last."""
    owner = owners(offsets)
    rows = np.arange(len(owner)) + shifts[:, None]
    return np.asarray(np.clip(rows, offsets[owner], offsets[owner + 1] - 1))


def delta_weights(window: int = 2) -> Floats:
    """The weights of frames `-window..window` in a least-squares slope."""
    shifts = np.arange(-window, window + 1)
    return np.asarray(shifts / (shifts @ shifts))


def deltas(frames: Floats, offsets: Ints, window: int = 2) -> Floats:
    """The slope of each column per frame. An utterance's first and last frames are repeated."""
    rows = neighbours(offsets, np.arange(-window, window + 1))
    slope = np.zeros_like(frames)
    for shift, weight in enumerate(delta_weights(window)[window + 1 :].tolist(), 1):
        slope += weight * (frames.take(rows[window + shift], 0) - frames.take(rows[window - shift], 0))
    return slope


def leaky_sum(frames: Floats, offsets: Ints, pole: float) -> Floats:
    """`y[t] = pole·y[t-1] + x[t]` from rest in each utterance, in a logarithmic number of passes."""
    position = np.arange(len(frames)) - offsets[owners(offsets)]
    total = frames.copy()
    shift = 1
    while shift <= position.max(initial=0) and pole**shift > _NEGLIGIBLE:
        weights = (pole**shift * (position[shift:, None] >= shift)).astype(total.dtype)
        total[shift:] += weights * total[:-shift]
        shift *= 2
    return total


def sorted_by_utterance(values: Floats, offsets: Ints, kept: Mask) -> tuple[Floats, Ints]:
    """The `kept` values, rising within each utterance, and their offsets."""
    rows = np.flatnonzero(kept)
    order = np.lexsort((values[rows], owners(offsets)[rows]))
    return values[rows[order]], np.searchsorted(rows, offsets)
