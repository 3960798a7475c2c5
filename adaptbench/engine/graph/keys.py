"""Content keys: equal exactly when the values would make a stage give the same result."""

import dataclasses
import uuid
from collections.abc import Mapping
from pathlib import Path
from types import FunctionType
from typing import Any, Protocol, runtime_checkable

import numpy as np
import xxhash
from pydantic import BaseModel

from adaptbench.registry.source import code_digest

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


class Keys:
    """Computes keys for one run. It reads each file, and each class's source, once."""

    def __init__(self) -> None:
        self.run_token = uuid.uuid4().hex
        self._classes: dict[type | FunctionType, str] = {}
        self._paths: dict[Path, str] = {}
        self._objects: dict[int, tuple[Any, str, dict[str, Node]]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_objects": {}}

    @property
    def classes(self) -> list[type]:
        """Those whose source is part of some key."""
        return [each for each in self._classes if isinstance(each, type)]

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
            return joined(self._class(type(value)), value)
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            return f"{value.dtype}{value.shape}".encode() + value.tobytes()
        if isinstance(value, Mapping):
            return joined("dict", value.items())
        if isinstance(value, set | frozenset):
            return joined("set", sorted(value, key=self.of))
        if isinstance(value, FunctionType | type):
            return self._class(value).encode()
        if isinstance(value, Path):
            return self._path(value).encode()
        if isinstance(value, Identified):
            return joined(type(value).__name__, [value.keyed_by()])
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            fields = [field for field in dataclasses.fields(value) if field.metadata.get("keyed", True)]
            return joined(self._class(type(value)), [getattr(value, field.name) for field in fields])
        # We cannot see inside it, so what depends on it is shared within this run only.
        return f"{self.run_token}/{id(value)}".encode()

    def _class(self, cls: type | FunctionType) -> str:
        if cls not in self._classes:
            self._classes[cls] = code_digest(cls) or f"{self.run_token}/{id(cls)}"
        return self._classes[cls]

    def _path(self, path: Path) -> str:
        if path not in self._paths:
            digest = xxhash.xxh3_128()
            for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
                digest.update(f"{file.relative_to(path).as_posix()}:{file.stat().st_size}:".encode())
                with file.open("rb") as stream:
                    while chunk := stream.read(1 << 22):
                        digest.update(chunk)
            self._paths[path] = digest.hexdigest()
        return self._paths[path]
