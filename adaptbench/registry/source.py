"""Digests of the code behind a method, so that an edit reruns what depends on it and nothing else."""

import ast
import sys
import time
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import FunctionType

import xxhash

from adaptbench import IMPORTED_NS

_FRAMEWORK = Path(__file__).parents[1]
# These only present results, so no stage depends on them.
_PRESENTATION = {"cli", "report", "results", "testing"}
_NUMERIC_LIBRARIES = ("numpy", "scipy", "soundfile", "soxr")

_loaded_ns: dict[Path, int] = {}


@cache
def framework_digest() -> str:
    digest = xxhash.xxh3_128(" ".join(map(metadata.version, _NUMERIC_LIBRARIES)).encode())
    for path in sorted(_FRAMEWORK.rglob("*.py")):
        if path.relative_to(_FRAMEWORK).parts[0] not in _PRESENTATION:
            digest.update(path.read_bytes())
    return digest.hexdigest()


def mark_loaded(files: list[Path]) -> None:
    """Record that these files are about to be executed afresh."""
    _loaded_ns.update(dict.fromkeys(files, time.time_ns()))


def code_digest(code: type | FunctionType) -> str | None:
    """Of the modules that define a function, or a class and its bases; the local modules they import; and
    libraries' versions.

    None where files do not tell what it does: it was defined in a notebook, a script or a function,
    or a file has been edited since this process loaded it.
    """
    digest = xxhash.xxh3_128(f"{code.__module__}.{code.__qualname__}".encode())
    for base in code.__mro__ if isinstance(code, type) else (code,):
        if "<" in base.__qualname__ and not isinstance(base, type):  # a lambda, or a closure
            return None
        if not _is_followed(base.__module__):
            continue
        found: object = sys.modules.get(base.__module__)
        file = getattr(found, "__file__", None)
        for name in base.__qualname__.split("."):
            found = getattr(found, name, None)
        # A class that its name does not lead to was made by a function, which may make others of that name.
        if file is None or base.__module__ == "__main__" or found is not base:
            return None
        files, libraries = dependencies(base.__module__, Path(file))
        for path in files.values():
            if path.stat().st_mtime_ns > _loaded_ns.get(path, IMPORTED_NS):
                return None
            digest.update(path.read_bytes())
        digest.update(" ".join(sorted(map(_library_version, libraries))).encode())
    return digest.hexdigest()


def dependencies(module: str, file: Path) -> tuple[dict[str, Path], set[str]]:
    """The module and the local ones it imports, directly or not; and the installed libraries they import."""
    files, libraries, pending = {module: file}, set(), [module]
    own_package = module.partition(".")[0]
    while pending:
        importer = pending.pop()
        for name in _imports(importer, files[importer]):
            top = name.partition(".")[0]
            if name in files or not _is_followed(name) or (found := _locate(name)) is None:
                continue
            if top != own_package and {"site-packages", "dist-packages"} & set(found.parts):
                libraries.add(top)
            else:
                files[name] = found
                pending.append(name)
    return files, libraries


def _is_followed(module: str) -> bool:
    top = module.partition(".")[0]
    return top not in sys.stdlib_module_names and top not in {"adaptbench", "pydantic", *_NUMERIC_LIBRARIES}


def _imports(module: str, file: Path) -> Iterator[str]:
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    for name in _import_statements(file.read_bytes()) if file.suffix == ".py" else ():
        if package or not name.startswith("."):
            parts = resolve_name(name, package).split(".")
            yield from (".".join(parts[: depth + 1]) for depth in range(len(parts)))


@cache
def _import_statements(source: bytes) -> list[str]:
    names: list[str] = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            origin = "." * node.level + (f"{node.module}." if node.module else "")
            names += [origin + alias.name for alias in node.names]
    return names


def _locate(name: str) -> Path | None:
    """A module's file, found without importing anything. None if `name` is not a module with one."""
    top, *inner = name.split(".")
    try:
        spec = find_spec(top)
    except ValueError:  # a module made by hand, as notebooks do
        return None
    for part in inner:
        folders = spec and spec.submodule_search_locations
        spec = PathFinder.find_spec(part, list(folders)) if folders else None
    return Path(spec.origin) if spec and spec.has_location and spec.origin else None


@cache
def _library_version(top: str) -> str:
    try:
        return f"{top}=={metadata.version(top)}"
    except metadata.PackageNotFoundError:  # installed under another name; a reinstall changes the file's date
        found = _locate(top)
        return f"{top}@{found.stat().st_mtime_ns if found else 0}"
