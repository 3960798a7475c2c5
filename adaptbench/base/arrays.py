"""Utterances travel as one contiguous array; utterance `i` is rows `offsets[i]:offsets[i + 1]`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Seconds: TypeAlias = float
Table: TypeAlias = Mapping[str, NDArray[Any]]
"""Columns of one length."""


def offsets_of(lengths: Sequence[int] | Ints) -> Ints:
    """Offsets of utterances with these lengths."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    offsets[1:] = np.cumsum(lengths)
    return offsets


def owners(offsets: Ints) -> Ints:
    """The utterance that each row belongs to."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def rows_of(offsets: Ints, utterances: Sequence[int] | Ints) -> tuple[Ints, Ints]:
    """The rows of the chosen utterances, and the offsets they have once gathered."""
    chosen = np.asarray(utterances, np.int64)
    lengths = offsets[chosen + 1] - offsets[chosen]
    gathered = offsets_of(lengths)
    return np.arange(gathered[-1]) + np.repeat(offsets[chosen] - gathered[:-1], lengths), gathered


def rows_in(spans: Ints) -> tuple[Ints, Ints]:
    """As `rows_of`, for stretches that are given by their first and end rows, (stretches, 2)."""
    return rows_of(spans.ravel(), np.arange(0, spans.size, 2))


def sum_by_utterance(values: NDArray[Any], offsets: Ints, axis: int = 0) -> Floats:
    """Float64 sums of each utterance's stretch of `axis`; 0 for an empty utterance."""
    filled = np.diff(offsets) > 0
    shape = list(values.shape)
    shape[axis] = len(filled)
    sums = np.zeros(shape)
    if filled.any():
        partial = np.add.reduceat(values, offsets[:-1][filled], axis=axis, dtype=np.float64)
        np.moveaxis(sums, axis, 0)[filled] = np.moveaxis(partial, axis, 0)
    return sums


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view that cannot be written to, so that no method can change what another will be given."""
    if array.flags.writeable:
        array = array.view()
        array.flags.writeable = False
    return array


def blocks(count: int, size: int) -> Iterator[slice]:
    """Slices of at most `size` that cover `range(count)`."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def ragged(values: NDArray[Any], offsets: Ints) -> NDArray[np.object_]:
    """A column of a `Table` with an array in each row, such as a confidence for each of its words."""
    rows = (values[start:end] for start, end in pairwise(offsets.tolist()))
    return np.fromiter(rows, object, len(offsets) - 1)


def is_ragged(value: object) -> bool:
    return (
        isinstance(value, np.ndarray)
        and value.dtype == object
        and value.shape == (value.size or None,)
        and all(isinstance(row, np.ndarray) and row.ndim for row in value)
    )


def joined_tables(tables: Sequence[Table]) -> Table:
    """One below the other."""
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
