"""Listing files, telling whether they have changed, and writing them whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import xxhash

from adaptbench.base.errors import StorageError


class Stamp(NamedTuple):
    """What any edit to a file changes, even one that is undone."""

    size: int
    modified_ns: int
    changed_ns: int
    inode: int


def stamp_of(path: str | Path) -> Stamp | None:
    try:
        status = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return None
    # On Windows, ctime is when the file was made.
    changed = max(status.st_ctime_ns, status.st_mtime_ns) if os.name == "nt" else status.st_ctime_ns
    return Stamp(status.st_size, status.st_mtime_ns, changed, status.st_ino)


def file_digest(path: Path) -> str:
    digest = xxhash.xxh3_128()
    with path.open("rb") as stream:
        while chunk := stream.read(1 << 22):
            digest.update(chunk)
    return digest.hexdigest()


def files_under(
    folder: Path, hidden: tuple[str, ...] = (), above: tuple[str, ...] = ()
) -> Iterator[tuple[str, Path]]:
    """Each file's name within `folder`, and its path, through links. `hidden` are prefixes to skip."""
    real = os.path.realpath(folder)
    if real in above:  # a link back up the tree
        return
    with os.scandir(folder) as scan:
        entries = [entry for entry in scan if not entry.name.startswith(hidden)]
    for entry in entries:
        if entry.is_dir():
            for name, path in files_under(folder / entry.name, hidden, (*above, real)):
                yield f"{entry.name}/{name}", path
        else:
            yield entry.name, folder / entry.name


def files_of(path: Path) -> dict[str, Path]:
    """By name and in order, the files in a folder; or a file itself, with no name."""
    listed = sorted(files_under(path, ("__pycache__",))) if path.is_dir() else [("", path)]
    return {name: file for name, file in listed if file.is_file()}


def content_digest(files: Mapping[str, Path]) -> str:
    """Of what `files_of` gave. It does not depend on where they lie."""
    digests = [(name, file_digest(file)) for name, file in files.items()]
    return xxhash.xxh3_128_hexdigest(ascii(digests).encode())


@contextmanager
def replaced_whole(path: Path) -> Iterator[BinaryIO]:
    """A file to write. Readers see the earlier one or the whole new one, never a part."""
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    """Write a file that the user named. If that fails, what was there is unharmed."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a terminal
            path.write_bytes(content)
            return
        with replaced_whole(path.resolve()) as file:
            file.write(content)
            if path.exists():
                shutil.copymode(path, file.name)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from error
