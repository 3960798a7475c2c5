"""One file for one `State`: checksummed, memory-mapped, written atomically, free of pickles.

Layout: 8 magic bytes; the XXH3-64 of all that follows; the header's length (both little-endian
64-bit); a JSON header; then each array's bytes, starting on a multiple of 64.
"""

import json
import math
import mmap
import struct
import uuid
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from adaptbench.base.stored import State, flatten, rebuild

_MAGIC = b"ADBENCH1"
_PREFIX = struct.Struct("<8sQQ")
_CHECKED_FROM = 16
_ALIGNMENT = 64
# Below this a mapping saves no memory, and each one holds a file descriptor open.
_MAP_FROM_BYTES = 1 << 20


class DamagedArchive(Exception):
    """The file is empty, cut short, altered or of another kind."""


def write_archive(path: Path, state: State) -> None:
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
    checksum = xxhash.xxh3_64()
    for piece in pieces:
        checksum.update(piece)

    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.writelines([_MAGIC, struct.pack("<Q", checksum.intdigest()), *pieces])
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_archive(path: Path, verify: bool = True) -> State:
    """The stored value. Its arrays are read-only, so no method can change another's input."""
    return rebuild(*read_flattened(path, verify))


def read_flattened(path: Path, verify: bool = True) -> tuple[Any, list[NDArray[Any]]]:
    """What `flatten` gave for the stored value, before any class is built."""
    with path.open("rb") as file:
        small = path.stat().st_size < _MAP_FROM_BYTES
        data = memoryview(file.read() if small else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    if len(data) < _PREFIX.size:
        raise DamagedArchive(path)
    magic, checksum, header_length = _PREFIX.unpack_from(data)
    if magic != _MAGIC or (verify and checksum != xxhash.xxh3_64_intdigest(data[_CHECKED_FROM:])):
        raise DamagedArchive(path)

    position = _PREFIX.size + header_length
    header = json.loads(bytes(data[_PREFIX.size : position]))
    arrays = []
    for dtype, shape in header["arrays"]:
        position += -position % _ALIGNMENT
        arrays.append(np.frombuffer(data, dtype, math.prod(shape), position).reshape(shape))
        position += arrays[-1].nbytes
    return header["tree"], arrays
