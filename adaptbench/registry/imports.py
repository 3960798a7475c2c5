"""What a module's source says that it imports, and which files it names."""

import ast
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

from adaptbench.registry.watch import WATCH, is_covered, is_library

_FILE_NAME = re.compile(r"[^\n\0{}*]{1,300}\.[A-Za-z]\w{0,11}")
_ENVIRONMENT = re.compile(rb"environ|getenv")
_BY_NAME = re.compile(rb"import_module|__import__|spec_from_file_location|runpy|resolve_name")


class Reading:
    """Of one source."""

    def __init__(self, source: bytes = b"") -> None:
        self._source, self._tree = source, ast.parse(source)
        self.imports = list(_imported(self._tree))
        self.imports_by_name = bool(_BY_NAME.search(source))

    @cached_property
    def file_names(self) -> list[str]:
        """Texts in it that look like them."""
        return list(filter(_FILE_NAME.fullmatch, self._texts()))

    @cached_property
    def variables(self) -> list[str]:
        """Texts in it that may name environment variables which it reads."""
        return list(filter(str.isidentifier, self._texts() if _ENVIRONMENT.search(self._source) else ()))

    def _texts(self) -> Iterator[str]:
        constants = (node.value for node in ast.walk(self._tree) if isinstance(node, ast.Constant))
        return (each for each in constants if isinstance(each, str))


reading_of = cache(Reading)


def _imported(node: ast.AST) -> Iterator[str]:
    """Visits statements only, which are a small part of the tree."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        origin = "." * node.level + (f"{node.module}." if node.module else "")
        yield from (origin + alias.name for alias in node.names)
    for block in ("body", "orelse", "handlers", "finalbody", "cases"):
        for inner in getattr(node, block, ()):
            yield from _imported(inner)


@dataclass(frozen=True)
class Imports:
    """Of a module, directly or not."""

    files: dict[str, Path]
    """The module itself, those of its package, and others that are not installed as libraries."""
    readings: dict[str, Reading]
    libraries: dict[str, Path]
    open_ended: bool
    """It imports something that its source does not tell."""


def imports_of(module: str, file: Path) -> Imports:
    files, readings, libraries, pending, open_ended = {module: file}, {}, {}, [module], False
    own_package = module.partition(".")[0]
    while pending:
        importer = pending.pop()
        reading = readings[importer] = _read(importer, files[importer])
        open_ended |= reading.imports_by_name
        for name in _with_packages(importer, files[importer], reading):
            top = name.partition(".")[0]
            if name in files or top in libraries or is_covered(name):
                continue
            if (found := _locate(name)) is None:
                open_ended |= name == top
            elif top != own_package and is_library(str(found)):
                libraries[top] = found
            else:
                files[name] = found
                pending.append(name)
    return Imports(files, readings, libraries, open_ended)


def _read(module: str, file: Path) -> Reading:
    try:
        return reading_of((module in sys.modules and WATCH.sources.get(str(file))) or file.read_bytes())
    except (OSError, SyntaxError, ValueError):  # compiled; or broken, which importing it will say
        return Reading()


def _with_packages(module: str, file: Path, reading: Reading) -> Iterator[str]:
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    for name in reading.imports:
        if package or not name.startswith("."):
            parts = resolve_name(name, package).split(".")
            yield from (".".join(parts[: depth + 1]) for depth in range(len(parts)))


def _locate(name: str) -> Path | None:
    """A module's file, found without importing anything. None if `name` is not a module with one."""
    for known in (name, name.rpartition(".")[0]):
        namespace = getattr(sys.modules.get(known), "__dict__", {})
        if file := namespace.get("__file__"):
            if known == name:
                return Path(file)
            if "__path__" not in namespace:  # so `name` is something within that module
                return None
    top, *inner = name.split(".")
    try:
        spec = find_spec(top)
    except ValueError:  # a module made by hand, as notebooks do
        return None
    for part in inner:
        folders = spec and spec.submodule_search_locations
        spec = PathFinder.find_spec(part, list(folders)) if folders else None
    return Path(spec.origin) if spec and spec.has_location and spec.origin else None
