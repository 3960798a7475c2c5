"""Whether an audio file holds what its header says. libsndfile reads the shorter of the two, silently."""

import io
import os
import re
import struct
from pathlib import Path
from typing import BinaryIO

from adaptbench.base import InputError

CUT_SHORT = (
    "Cut short: its header promises more audio than it holds. Copy it again; or, to use what is there, "
    "convert it: ffmpeg -i IN OUT.wav"
)
_OVERLONG = (
    "It holds more than its header says, as when a recorder is stopped abruptly. Convert it: "
    "ffmpeg -ignore_length 1 -i IN OUT.wav"
)
# What libsndfile logs of AIFF, AU, W64 and RF64 files.
_LOGGED_SIZES = re.compile(r"(?:SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)")
_SPHERE_COUNT = re.compile(rb"\nsample_count -i (\d+)")
_CHUNK_NAME = re.compile(rb"[ -~]{4}")
# Some writers count their header among the data, or leave a tag after the last chunk.
_SLACK_BYTES = 128


def mended_wav(file: BinaryIO) -> BinaryIO | None:
    """Refuses a RIFF file whose data is not as long as it says. Gives a copy if it says 0, for unknown."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    layout = "<4sI" if file.read(4) == b"RIFF" else ">4sI"
    place, data = 12, None
    while place + 8 <= size:
        file.seek(place)
        name, length = struct.unpack(layout, file.read(8))
        if name == b"data" and data is None:
            if _means_unknown(length):
                return None
            if place + 8 + length > size + _SLACK_BYTES:
                raise InputError(CUT_SHORT)
            data = place, length
        elif name == b"RIFF" or not _CHUNK_NAME.fullmatch(name) or place + 8 + length > size:
            break
        place += 8 + length
        if length % 2:  # not every writer pads a chunk to an even length
            file.seek(place)
            place += file.read(1) == b"\0"
    file.seek(place)
    if data is None or size - place <= _SLACK_BYTES:
        return None
    if (rest := file.read()).startswith((b"ID3", b"LIST", b"id3 ")) or not rest.strip(b"\0"):
        return None
    if data[1]:
        raise InputError(_OVERLONG)
    file.seek(0)
    return io.BytesIO(file.read(data[0] + 4) + b"\xff" * 4 + file.read()[4:])


def require_whole(path: Path, header: bytes, log: str, frames: int) -> None:
    """For containers other than RIFF, from their first bytes and what libsndfile found."""
    if header.startswith(b"NIST_1A"):
        cut = any(int(count) > frames for count in _SPHERE_COUNT.findall(header))
    elif header.startswith(b"OggS"):
        cut = "Junk after the last page" in log and _ends_within_a_page(path.read_bytes())
    else:
        sizes = [(int(said), int(found)) for said, found in _LOGGED_SIZES.findall(log)]
        cut = any(said > found + _SLACK_BYTES and not _means_unknown(said) for said, found in sizes)
    if cut:
        raise InputError(CUT_SHORT)


def _ends_within_a_page(ogg: bytes) -> bool:
    """Ogg states no length, but a recording that merely stopped still ends with a whole page."""
    if ogg.count(b"OggS\0\2") > 1:
        raise InputError("It holds several Ogg streams. Convert it: ffmpeg -i IN OUT.wav")
    page = ogg[ogg.rfind(b"OggS\0") :]
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])


def _means_unknown(size: int) -> bool:
    """A program that writes to a pipe gives a size at or near the largest that the field can hold."""
    return 0x7F000000 <= size <= 0x80001000 or 0xFFFF0000 <= size <= 0xFFFFFFFF or size >= 1 << 62
