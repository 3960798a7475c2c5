"""The versions that a system was tested with: of somebody's own methods, and of the libraries it imports.

Other code is refused. Its digests travel with a run folder, so they hold no path. Comments, docstrings and
layout do not count. Built-in methods have none: an upgrade keeps what they do, or migrates the folder.

Another library only draws a warning, since most upgrades change no figure and a folder must outlive them.
"""

import ast
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import xxhash

from adaptbench.base.files import file_digest
from adaptbench.methods import Method
from adaptbench.registry.imports import imports_of
from adaptbench.registry.module_state import state_of
from adaptbench.registry.source import file_of, is_built_in, is_importable
from adaptbench.registry.watch import WATCH, is_covered


class Versions:
    def __init__(self) -> None:
        self._code, self._libraries = cache(_code_version), cache(_libraries)

    def of(self, tops: Iterable[Method], read: Callable[[], Mapping[str, str]]) -> list[dict[str, Any]]:
        """For one system. `read` gives the data files that its stages read, each with its digest."""
        return [
            {"kind": cls.kind, "name": cls.name, "code": self._code(cls), "files": _beside(cls, read())}
            for cls in _classes(tops)
            if not is_built_in(cls.__module__)
        ]

    def libraries_of(self, tops: Iterable[Method]) -> dict[str, str]:
        """By the name that pip knows. A class from a notebook has no source to tell its imports."""
        modules = {base.__module__ for cls in _classes(tops) for base in cls.__mro__}
        return dict(sorted(each for module in modules for each in self._libraries(module).items()))


def changed_libraries(recorded: Mapping[str, str]) -> Iterator[str]:
    """One that is not installed is passed over: if it is still needed, its import will say so."""
    for name, version in recorded.items():
        with suppress(metadata.PackageNotFoundError):
            if (now := metadata.version(name)) != version:
                yield f"{name} {version} (now {now})"


def _classes(tops: Iterable[Method]) -> Iterable[type[Method]]:
    return dict.fromkeys(type(method) for top in tops for method in top.walk())


def _libraries(module: str) -> dict[str, str]:
    """Without those that adaptbench itself needs, which move with it."""
    if is_covered(module) or not (file := file_of(module)):
        return {}
    imported = imports_of(module, Path(file)).libraries.keys() - _own_requirements()
    installed = metadata.packages_distributions() if imported else {}  # slow, so only if need be
    return {name: metadata.version(name) for top in imported for name in installed.get(top, ())}


@cache
def _own_requirements() -> set[str]:
    required = (each for each in metadata.requires("adaptbench") or () if "extra ==" not in each)
    return {re.split(r"[^\w-]", each)[0] for each in required}


def what_changed(recorded: Mapping[str, Any], cls: type[Method]) -> str | None:
    (way, digest), (earlier_way, earlier) = _code_version(cls), recorded["code"]
    if way == earlier_way and digest != earlier:
        return "its code"
    folder = _folder_of(cls)
    for name, content in recorded["files"].items():
        if folder and (folder / name).is_file() and file_digest(folder / name) != content:
            return f"its file {name}"
    return None


def _code_version(cls: type) -> tuple[str, str]:
    """The way in which it was found, since two ways cannot be compared, and a digest."""
    bases = [
        base for base in cls.__mro__ if not is_covered(base.__module__) and not is_built_in(base.__module__)
    ]
    if all(map(is_importable, bases)) and all(file_of(base.__module__) for base in bases):
        way, parts = "source", sorted({part for base in bases for part in _modules(base.__module__)})
    else:
        way, parts = f"bytecode {sys.implementation.cache_tag}", list(_reached(bases, set()))
    return way, xxhash.xxh3_128_hexdigest(ascii(parts).encode())


def _modules(module: str) -> Iterator[str]:
    for name, path in imports_of(module, Path(file_of(module) or "")).files.items():
        if not is_built_in(name) and path.suffix == ".py":
            yield _outline(ast.parse(WATCH.source_of(str(path)) or path.read_bytes()))
    for name, value in state_of(sys.modules[module]).items():
        if name.rpartition(".")[2].isupper() and isinstance(value, int | float):
            yield f"{name}={value:.6g}"


def _outline(node: Any) -> str:
    """As `ast.dump`, but the same in every version of Python."""
    if isinstance(node, list):
        return ",".join(filter(None, map(_outline, node)))
    if not isinstance(node, ast.AST):
        return ascii(node)
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return ""
    fields = (f"{name}={_outline(item)}" for name, item in ast.iter_fields(node) if item not in (None, []))
    return f"{type(node).__name__}({','.join(fields)})"


def _reached(values: Iterable[Any], seen: set[int]) -> Iterator[str]:
    """What a class from a notebook does: its functions, and the functions and constants that they name."""
    for value in values:
        value = getattr(value, "__wrapped__", value) if callable(value) else getattr(value, "fget", value)
        if isinstance(value, str | int | float | bytes):
            yield ascii(value)
        elif isinstance(value, CodeType):
            yield f"{value.co_code.hex()}{value.co_names}"
            yield from _reached(value.co_consts, seen)
        elif isinstance(value, tuple):
            yield from _reached(value, seen)
        elif isinstance(value, type | FunctionType) and id(value) not in seen:
            seen.add(id(value))
            yield from _reached(_inside(value), seen)


def _inside(value: type | FunctionType) -> list[Any]:
    is_own = not is_covered(value.__module__) and not is_built_in(value.__module__)
    if isinstance(value, type):
        members = vars(value).items() if is_own else ()
        return [item for name, item in members if not name.startswith("__")]
    enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
    if not is_own:
        return [each for each in enclosed if callable(each)]
    named = [value.__globals__.get(name) for name in _names(value.__code__)]
    local = [each for each in named if getattr(each, "__module__", value.__module__) == value.__module__]
    return [value.__code__, value.__defaults__, *enclosed, *local]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    yield from (name for inner in code.co_consts if isinstance(inner, CodeType) for name in _names(inner))


def _beside(cls: type, read: Mapping[str, str]) -> dict[str, str]:
    folder, paths = _folder_of(cls), {Path(name).absolute(): digest for name, digest in read.items()}
    return {
        path.relative_to(folder).as_posix(): digest
        for path, digest in paths.items()
        if folder and path.is_relative_to(folder)
    }


def _folder_of(cls: type) -> Path | None:
    return Path(file).parent if (file := file_of(cls.__module__)) else None
