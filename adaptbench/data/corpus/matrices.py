"""Ready-made features: NumPy files, Kaldi archives and HTK files. None of them can run code."""

import re
import struct
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from adaptbench.base import Floats, InputError
from adaptbench.data.corpus.utterance import Ranges

MATRIX_SUFFIXES = frozenset({".npy", ".htk", ".mfc", ".mfcc", ".plp", ".fbk"})

_HTK_COMPRESSED, _HTK_CHECKSUM, _HTK_BASE_KIND = 0o2000, 0o10000, 0o77
_HTK_INTEGER_KINDS = (0, 5, 10)  # WAVEFORM, IREFC and DISCRETE
_RANGES = re.compile(r"(.+)\[((?:\d+:\d+|:)?)(?:,(\d+:\d+|:))?\]")
# Kaldi lets a range overrun by so many rows, since frames at the edges are lost.
_OVERRUN_ROWS = 3


def split_position(location: str) -> tuple[str, int | None]:
    """`feats.ark:17` as the file and the position in it."""
    match = re.fullmatch(r"(.+):([0-9]+)", location)
    return (match[1], int(match[2])) if match else (location, None)


def split_ranges(location: str) -> tuple[str, Ranges]:
    """`feats.ark:17[0:20]` or `[0:20,0:12]` as the place and the ranges. Both ends count, as in Kaldi."""
    if not (match := _RANGES.fullmatch(location)):
        return location, ()
    ends = ((text or ":").split(":") for text in match.groups()[1:])
    return match[1], tuple((int(first), int(last)) if first else None for first, last in ends)


def cut(matrix: Floats, ranges: Ranges) -> Floats:
    if not ranges:
        return matrix
    if len(matrix) == 1 and not any(ranges[1:]):  # a vector's only range is of its numbers
        ranges = (None, ranges[0])
    for ends, limit in zip(ranges, (len(matrix) + _OVERRUN_ROWS, matrix.shape[1]), strict=False):
        if ends and not ends[0] <= ends[1] < limit:
            raise InputError("Its range lies outside the matrix. Rows and columns are counted from 0.")
    return np.ascontiguousarray(matrix[tuple(slice(e[0], e[1] + 1) if e else slice(None) for e in ranges)])


def read_matrix(path: Path, position: int | None = None) -> Floats:
    """Float32 (frames, dimensions). A vector is one frame."""
    if path.suffix.lower() == ".npy":
        matrix = _read_numpy(path, position)
    else:
        try:
            with path.open("rb") as file:
                matrix = _read_htk(file) if position is None else _read_kaldi(file, position)
        except (ValueError, struct.error):
            kind = "an HTK feature file" if position is None else "a Kaldi matrix or vector at that position"
            raise InputError(f"Cut short, or not {kind}.") from None
    with np.errstate(over="ignore"):
        return np.array(matrix, np.float32, order="C", ndmin=2)


def _read_numpy(path: Path, row: int | None) -> NDArray[Any]:
    try:
        array: NDArray[Any] = np.lib.format.open_memmap(path, "r")
    except ValueError:
        raise InputError("Cut short, or not an array of numbers. Pickled objects are never loaded.") from None
    if row is not None:
        if array.ndim < 2 or row >= len(array):
            raise InputError("The array has no such row. Rows are counted from 0.")
        array = array[row]
    if array.ndim == 3 and len(array) == 1:  # a batch of one, as neural toolkits return
        array = array[0]
    if array.ndim not in (1, 2) or array.dtype.kind not in "fiu":
        raise InputError("It must hold real numbers: a vector, or a matrix of (frames, dimensions).")
    return array


def _numbers(file: BinaryIO, dtype: str, *shape: int) -> NDArray[Any]:
    size = np.dtype(dtype).itemsize * int(np.prod(shape, dtype=object))
    if not 0 <= size <= Path(file.name).stat().st_size:
        raise ValueError(shape)
    return np.frombuffer(file.read(size), dtype).reshape(shape)


def _read_htk(file: BinaryIO) -> NDArray[Any]:
    frames, _, frame_bytes, kind = struct.unpack(">iihH", file.read(12))
    if kind & _HTK_BASE_KIND in _HTK_INTEGER_KINDS:
        raise ValueError(kind)
    if kind & _HTK_COMPRESSED:  # the scale and the bias count as four frames
        scale, bias = _numbers(file, ">f4", 2, frame_bytes // 2)
        matrix = (_numbers(file, ">i2", frames - 4, frame_bytes // 2) + bias) / scale
    else:
        matrix = _numbers(file, ">f4", frames, frame_bytes // 4)
    if len(file.read()) > (2 if kind & _HTK_CHECKSUM else 0):
        raise ValueError(frames)
    return np.asarray(matrix)


def _read_kaldi(file: BinaryIO, position: int) -> NDArray[Any]:
    file.seek(position)
    if file.read(2) != b"\0B":
        file.seek(position)
        return _read_kaldi_text(file)
    kind = file.read(3)
    if kind in (b"FV ", b"DV ", b"FM ", b"DM "):
        shape = [struct.unpack("<xi", file.read(5))[0] for _ in range(2 if b"M" in kind else 1)]
        return _numbers(file, "<f4" if b"F" in kind else "<f8", *shape)
    if kind not in (b"CM ", b"CM2", b"CM3"):
        raise ValueError(kind)
    file.read(kind != b"CM ")  # the space that ends the token
    lowest, span, rows, columns = struct.unpack("<ffii", file.read(16))
    if kind != b"CM ":
        codes = _numbers(file, "<u2" if kind == b"CM2" else "u1", rows, columns)
        return np.asarray(lowest + codes * (span / np.iinfo(codes.dtype).max))
    # Each column is coded in bytes, piecewise linearly between its own four quartile points.
    quartiles = lowest + _numbers(file, "<u2", columns, 4) * (span / 65535)
    coded = zip(_numbers(file, "u1", columns, rows), quartiles, strict=True)
    return np.transpose([np.interp(codes, [0, 64, 192, 255], points) for codes, points in coded])


def _read_kaldi_text(file: BinaryIO) -> NDArray[Any]:
    lines = [file.readline().lstrip()]
    if not lines[0].startswith(b"["):
        raise ValueError(lines[0])
    while b"]" not in lines[-1]:
        lines.append(file.readline())
        if not lines[-1]:
            raise ValueError("no closing bracket")
    return np.array([row for line in lines if (row := line.strip(b"[] \t\r\n").split())], float)
