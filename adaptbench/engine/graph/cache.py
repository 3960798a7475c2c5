"""The folder of stage results. It is disposable, and several runs may share it at once."""

import os
import re
import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from adaptbench.base import InputError, State
from adaptbench.base.archive import DamagedArchive, read_bytes, unpack, write_archive
from adaptbench.base.errors import StorageError
from adaptbench.base.stored import rebuild
from adaptbench.engine.graph.inputs import NO_INPUTS, Inputs

DEFAULT_LIMIT_GB = 20.0

# Pruning deletes nothing else, even if the cache is pointed at a folder of the user's own.
_OURS = re.compile(r"[0-9a-f]{32}\.(stage|trace|stage\.[0-9a-f]{32}\.partial)")
_ABANDONED_SECONDS = 24 * 3600
# An entry ends with the name of its record of inputs, and with that of the run that wrote it.
_LABEL_BYTES = 64

_gathering: list[set[str]] = []


@dataclass(frozen=True)
class Usage:
    entries: int
    bytes: int


class Cache:
    """One run's view of the folder. An earlier run's entry counts only if what it read is unchanged."""

    def __init__(self, folder: Path, run: str | None = None) -> None:
        self.folder, self._run = folder.resolve(), run or uuid.uuid4().hex
        self.inputs = Inputs(self)
        self._records: dict[str, str] = {}
        self._verified: set[tuple[str, int, int, int]] = set()

    @classmethod
    def default(cls) -> Self:
        from platformdirs import user_cache_path

        return cls(Path(os.environ.get("ADAPTBENCH_CACHE") or user_cache_path("adaptbench")).expanduser())

    def __reduce__(self) -> tuple[type[Self], tuple[Path, str]]:
        return type(self), (self.folder, self._run)

    @property
    def limit_gb(self) -> float:
        text = os.environ.get("ADAPTBENCH_CACHE_GB") or DEFAULT_LIMIT_GB
        try:
            return float(text)
        except ValueError:
            raise InputError(f'ADAPTBENCH_CACHE_GB is "{text}"; it must be a number of gigabytes.') from None

    def path(self, key: str) -> Path:
        return self.folder / "stages" / key[:2] / f"{key}.stage"

    def __contains__(self, key: str) -> bool:
        try:
            with self.path(key).open("rb", buffering=0) as file:
                file.seek(-_LABEL_BYTES, os.SEEK_END)
                return self._is_current(key, file.read())
        except OSError:
            return False

    def inputs_of(self, key: str) -> str:
        """The record of what an entry depends on; an empty one if there is no such entry."""
        return self._records[key] if key in self._records or key in self else NO_INPUTS

    @contextmanager
    def gathering_inputs(self) -> Iterator[set[str]]:
        """The records of the entries that the block loads."""
        _gathering.append(set())
        try:
            yield _gathering[-1]
        finally:
            _gathering.pop()

    def _is_current(self, key: str, label: bytes) -> bool:
        record, run = label[:32].decode("ascii", "replace"), label[32:].decode("ascii", "replace")
        if not record.isalnum() or not (run == self._run or self.inputs.hold(record)):
            return False
        self._records[key] = record
        return True

    def load(self, key: str) -> State:
        """Raises KeyError for an entry that is missing, damaged or stale."""
        path = self.path(key)
        try:
            status = path.stat()
            seen = (key, status.st_ino, status.st_size, status.st_mtime_ns)
            data = read_bytes(path, verify=seen not in self._verified)
        except (FileNotFoundError, NotADirectoryError, DamagedArchive):
            raise KeyError(key) from None
        self._verified.add(seen)
        if not self._is_current(key, bytes(data[-_LABEL_BYTES:])):
            raise KeyError(key)
        if _gathering:
            _gathering[-1].add(self._records[key])
        with suppress(OSError):  # a colleague's entry, or one just pruned
            os.utime(path, ns=(time.time_ns(), status.st_mtime_ns))
        return rebuild(*unpack(data))

    def store(self, key: str, value: State, inputs: str = NO_INPUTS) -> None:
        path = self.path(key)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_archive(path, value, f"{inputs}{self._run}".encode())
        except OSError as error:
            # Windows will not replace an entry that another run has just written and mapped.
            if not (isinstance(error, PermissionError) and path.exists()):
                raise self.unwritable(error) from error

    def unwritable(self, error: OSError) -> StorageError:
        return StorageError(
            f"Cannot write to the cache in {self.folder}: {error.strerror}. Make room with "
            '"adaptbench cache prune", or set ADAPTBENCH_CACHE to another folder. '
            "Earlier results are intact, and the same command will resume."
        )

    def usage(self) -> Usage:
        sizes = [status.st_size for _, status in self._files()]
        return Usage(len(sizes), sum(sizes))

    def prune(self, limit_gb: float, keep: Collection[str] = ()) -> Usage:
        """Delete the least recently used entries until the rest fit. Returns what was deleted."""
        files = sorted(self._files(), key=lambda file: file[1].st_atime_ns)
        excess = sum(status.st_size for _, status in files) - limit_gb * 1e9
        deleted = []
        for path, status in files:
            finished = path.suffix == ".stage"
            abandoned = not finished and time.time() - status.st_mtime > _ABANDONED_SECONDS
            if abandoned or (finished and (excess > 0 or limit_gb <= 0) and path.stem not in keep):
                with suppress(OSError):  # in use on Windows, or already gone
                    path.unlink()
                    deleted.append(status.st_size)
                    excess -= status.st_size
        return Usage(len(deleted), sum(deleted))

    def _files(self) -> list[tuple[Path, os.stat_result]]:
        files = []
        for path in (self.folder / "stages").glob("??/*"):
            if _OURS.fullmatch(path.name):
                with suppress(FileNotFoundError):
                    files.append((path, path.stat()))
        return files
