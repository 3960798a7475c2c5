"""One file for one `State`: checksummed, memory-mapped, written atomically, free of pickles.

Layout: 8 magic bytes; the XXH3-64 of all that follows; the header's length (both little-endian
64-bit); a JSON header; then each array's bytes, starting on a multiple of 64; then any label.
"""

import json
import math
import mmap
import struct
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from adaptbench.base.files import replaced_whole
from adaptbench.base.stored import State, flatten, rebuild

_MAGIC = b"ADBENCH1"
_PREFIX = struct.Struct("<8sQQ")
_CHECKED_FROM = 16
_ALIGNMENT = 64
# Below this a mapping saves no memory, and each one holds a file descriptor open.
_MAP_FROM_BYTES = 1 << 20


class DamagedArchive(Exception):
    """The file is empty, cut short, altered or of another kind."""


def write_archive(path: Path, state: State, label: bytes = b"") -> None:
    """Readers see the earlier file or the whole new one, never a part."""
    tree, arrays = flatten(state)
    header = json.dumps(
        {"tree": tree, "arrays": [(array.dtype.str, array.shape) for array in arrays]}
    ).encode()
    pieces: list[bytes | memoryview] = [struct.pack("<Q", len(header)), header]
    position = _PREFIX.size + len(header)
    for array in arrays:
        padding = -position % _ALIGNMENT
        pieces += [bytes(padding), np.ascontiguousarray(array).reshape(-1).view(np.uint8).data]
        position += padding + array.nbytes
    pieces.append(label)
    checksum = xxhash.xxh3_64()
    for piece in pieces:
        checksum.update(piece)

    with replaced_whole(path) as file:
        file.writelines([_MAGIC, struct.pack("<Q", checksum.intdigest()), *pieces])


def read_archive(path: Path, verify: bool = True) -> State:
    """The stored value. Its arrays are read-only, so no method can change another's input."""
    return rebuild(*read_flattened(path, verify))


def read_flattened(path: Path, verify: bool = True) -> tuple[Any, list[NDArray[Any]]]:
    """What `flatten` gave for the stored value, before any class is built."""
    return unpack(read_bytes(path, verify))


def read_bytes(path: Path, verify: bool = True) -> memoryview:
    with path.open("rb") as file:
        small = path.stat().st_size < _MAP_FROM_BYTES
        data = memoryview(file.read() if small else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    if len(data) < _PREFIX.size:
        raise DamagedArchive(path)
    magic, checksum, _ = _PREFIX.unpack_from(data)
    if magic != _MAGIC or (verify and checksum != xxhash.xxh3_64_intdigest(data[_CHECKED_FROM:])):
        raise DamagedArchive(path)
    return data


def unpack(data: memoryview) -> tuple[Any, list[NDArray[Any]]]:
    position = _PREFIX.size + _PREFIX.unpack_from(data)[2]
    header = json.loads(bytes(data[_PREFIX.size : position]))
    arrays = []
    for dtype, shape in header["arrays"]:
        position += -position % _ALIGNMENT
        arrays.append(np.frombuffer(data, dtype, math.prod(shape), position).reshape(shape))
        position += arrays[-1].nbytes
    return header["tree"], arrays
