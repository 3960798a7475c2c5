"""What a result depends on beyond its key: the files that its stage, and those before it, really read.

An entry of the cache names one record, which lists some parts, each of which lists files with their versions.
Records and parts are entries too, named by their content, so each is stored and checked once.
"""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xxhash

from adaptbench.base.files import Stamp, stamp_of
from adaptbench.registry.source import Code, file_of
from adaptbench.registry.watch import LIBRARIES, WATCH, Version, is_library

if TYPE_CHECKING:
    from adaptbench.engine.graph.cache import Cache

NO_INPUTS = "0" * 32
_FILES_IN_A_PART = 512

Files = tuple[tuple[str, Version], ...]


class Inputs:
    """Writes and checks records for one run, in one process."""

    def __init__(self, cache: "Cache") -> None:
        self._cache = cache
        self._contents: dict[str, Any] = {NO_INPUTS: []}
        self._holding: dict[str, bool] = {}
        self._data_files: dict[str, dict[str, Version]] = {}
        self._parts: dict[Files, str] = {}
        self._own: dict[frozenset[Code], tuple[int, list[str]]] = {}

    def record(self, codes: frozenset[Code], inherited: Iterable[str]) -> str:
        """Of what `codes` have read in this process, and of the `inherited` records."""
        if self._own.get(codes, (None,))[0] != WATCH.changes:
            self._own[codes] = WATCH.changes, [self._part(files) for files in _read_by(codes)]
        parts = set(self._own[codes][1])
        for each in inherited:
            # A record that was pruned meanwhile stands for itself, and so never holds.
            parts.update([each] if (listed := self._content(each)) is None else listed)
        return self._put(sorted(parts)) if parts else NO_INPUTS

    def hold(self, record: str) -> bool:
        """Whether all those files are as they were."""
        if record not in self._holding:
            parts = self._content(record)
            self._holding[record] = parts is not None and all(map(self._part_holds, parts))
        return self._holding[record]

    def edited_since(self, record: str, moment_ns: int) -> list[str]:
        """Those of its data files whose content has changed since that moment."""
        return [
            path
            for path, version in self.data_files(record).items()
            if (now := stamp_of(path)) and now.changed_ns > moment_ns and not version.holds(path)
        ]

    def data_files(self, record: str) -> dict[str, Version]:
        """Without modules, libraries and folders."""
        if record not in self._data_files:
            self._data_files[record] = {
                path: version
                for part in self._content(record) or ()
                for path, version in self._files(part) or ()
                if version.digest
                and not path.endswith(".py")
                and not is_library(path)
                and Path(path).is_file()
            }
        return self._data_files[record]

    def _part_holds(self, part: str) -> bool:
        if part not in self._holding:
            files = self._files(part)
            self._holding[part] = files is not None and all(version.holds(path) for path, version in files)
        return self._holding[part]

    def _files(self, part: str) -> list[tuple[str, Version]] | None:
        if not isinstance(files := self._content(part), dict):
            return None
        return [(path, Version(stamp and Stamp(*stamp), digest)) for path, (stamp, digest) in files.items()]

    def _part(self, files: Files) -> str:
        if files not in self._parts:
            self._parts[files] = self._put(dict(sorted(files)))
        return self._parts[files]

    def _put(self, content: Any) -> str:
        text = json.dumps(content)
        name = xxhash.xxh3_128_hexdigest(text.encode())
        if self._content(name) is None:
            self._cache.store(name, text)
            self._contents[name] = content
        return name

    def _content(self, name: str) -> Any:
        if name not in self._contents:
            try:
                self._contents[name] = json.loads(self._cache.load(name))
            except KeyError:
                return None
        return self._contents[name]


def _read_by(codes: frozenset[Code]) -> Iterator[Files]:
    """In the order of reading, so that the parts stay the same as more is read."""
    open_ended = any(code.open_ended for code in codes)
    readers = {file_of(module) or "" for code in codes for module in code.sources}
    tables = []
    if open_ended or any(code.uses_libraries for code in codes):
        readers.add(LIBRARIES)
        tables.append(WATCH.libraries())
    tables += [files for reader, files in list(WATCH.read_by.items()) if open_ended or reader in readers]
    for table in tables:
        items = iter(list(table.items()))
        while files := tuple(islice(items, _FILES_IN_A_PART)):
            yield files
