"""Content keys: equal exactly when the values would make a stage give the same result."""

import dataclasses
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import FunctionType
from typing import Any, Protocol, runtime_checkable

import numpy as np
import xxhash
from pydantic import BaseModel

from adaptbench.base import InputError
from adaptbench.base.files import Stamp, content_digest, files_of, files_under, stamp_of
from adaptbench.registry.source import Code, Codes, is_built_in

UNKEYED = {"keyed": False}
"""Metadata for a dataclass field that has no bearing on results, or whose bearing another field covers."""


@runtime_checkable
class Identified(Protocol):
    def keyed_by(self) -> Any:
        """The value that stands for this object in keys."""


@dataclasses.dataclass(frozen=True, eq=False)
class Node:
    """Something that has a key already. `Keys` reports the nodes that it meets."""

    key: str


@dataclasses.dataclass(frozen=True, eq=False)
class Defined(Node):
    """A plugin's class or function, or the files that a plugin's text parameters name."""

    codes: frozenset[Code]
    named_files: Mapping[str, list[str]]
    """By module: files that it may open in compiled code, where that cannot be seen."""


@dataclasses.dataclass(frozen=True, eq=False)
class Declared(Node):
    """A file or folder that is keyed by its content."""

    stamps: dict[str, Stamp | None]


class Keys:
    """Computes keys for one run. It reads each file, and each class's source, once."""

    def __init__(self) -> None:
        self.run_token = uuid.uuid4().hex
        self.codes = Codes()
        self._classes: dict[type | FunctionType, Defined] = {}
        self._paths: dict[Path, Declared] = {}
        self._stamps: dict[Path, Stamp | None] = {}
        self._objects: dict[int, tuple[Any, str, dict[str, Node]]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_objects": {}, "_stamps": {}}

    def stamp(self, path: Path) -> Stamp | None:
        """Of the file as this run first saw it."""
        if path not in self._stamps:
            self._stamps[path] = stamp_of(path)
        return self._stamps[path]

    def of(self, value: Any, met: dict[str, Node] | None = None) -> str:
        """The key of `value`. The nodes within it are added to `met`."""
        if value is None or isinstance(value, str | int | float):
            return repr(value)
        if id(value) not in self._objects:
            inner: dict[str, Node] = {}
            key = xxhash.xxh3_128_hexdigest(self._content(value, inner))
            self._objects[id(value)] = (value, key, inner)  # holding the value keeps its id taken
        _, key, inner = self._objects[id(value)]
        if met is not None:
            met.update(inner)
        return key

    def _content(self, value: Any, met: dict[str, Node]) -> bytes:
        def joined(tag: str, items: Any) -> bytes:
            return f"{tag}({','.join([self.of(item, met) for item in items])})".encode()

        if isinstance(value, Node):
            met[value.key] = value
            return value.key.encode()
        if isinstance(value, tuple | list):
            return joined("list", value)
        if isinstance(value, BaseModel):
            if named := sorted(_named_files(value)):
                node = Defined(repr(named), frozenset(), {type(value).__module__: named})
                met[node.key] = node
            return joined(self._class(type(value), met), value)
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            return f"{value.dtype}{value.shape}".encode() + value.tobytes()
        if isinstance(value, Mapping):
            return joined("dict", value.items())
        if isinstance(value, set | frozenset):
            return joined("set", sorted(value, key=self.of))
        if isinstance(value, FunctionType | type):
            return self._class(value, met).encode()
        if isinstance(value, Path):
            met[str(value)] = self._path(value)
            return met[str(value)].key.encode()
        if isinstance(value, Identified):
            return joined(type(value).__name__, [value.keyed_by()])
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            fields = [field for field in dataclasses.fields(value) if field.metadata.get("keyed", True)]
            return joined(self._class(type(value), met), [getattr(value, field.name) for field in fields])
        # We cannot see inside it, so what depends on it is shared within this run only.
        return f"{self.run_token}/{id(value)}".encode()

    def _class(self, cls: type | FunctionType, met: dict[str, Node]) -> str:
        if cls not in self._classes:
            digest, codes = self.codes.of(cls)
            named = {module: paths for code in codes for module, paths in code.named_files.items() if paths}
            self._classes[cls] = Defined(digest or f"{self.run_token}/{id(cls)}", frozenset(codes), named)
        if (node := self._classes[cls]).codes:
            met[node.key] = node
        return node.key

    def _path(self, path: Path) -> Declared:
        if path not in self._paths:
            try:
                files = files_of(path)
                stamps = {str(file): self.stamp(file) for file in files.values()}
                self._paths[path] = Declared(content_digest(files), stamps)
            except OSError as error:
                raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None
        return self._paths[path]


def _named_files(method: BaseModel) -> Iterator[str]:
    """What the text parameters of somebody's own method name, if they are paths."""
    cls = type(method)
    if is_built_in(cls.__module__):
        return
    ours = {name for base in cls.__mro__ if is_built_in(base.__module__) for name in _fields(base)}
    for name, value in method:
        for text in () if name in ours else value if isinstance(value, tuple | list) else (value,):
            if isinstance(text, str) and any(map(str.isalnum, text)) and stamp_of(text):
                yield text
                if Path(text).is_dir():
                    yield from (str(file) for _, file in files_under(Path(text), (".", "__pycache__")))


def _fields(cls: type) -> Mapping[str, Any]:
    return getattr(cls, "model_fields", {})
