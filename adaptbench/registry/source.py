"""Digests of the code behind a method, so that an edit reruns what depends on it and nothing else."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from types import FunctionType
from typing import Any

import xxhash

from adaptbench.registry.imports import Imports, imports_of
from adaptbench.registry.module_state import is_patch, state_digest, state_of
from adaptbench.registry.watch import NUMERIC_LIBRARIES, WATCH, is_covered

_FRAMEWORK = Path(__file__).parents[1]
# These only present results, so no stage depends on them.
_PRESENTATION = {"cli", "report", "results"}


@cache
def framework_digest() -> str:
    digest = xxhash.xxh3_128(" ".join(map(metadata.version, NUMERIC_LIBRARIES)).encode())
    for path in sorted(_FRAMEWORK.rglob("*.py")):
        if path.relative_to(_FRAMEWORK).parts[0] not in _PRESENTATION:
            digest.update(path.read_bytes())
    return digest.hexdigest()


def is_built_in(module: str) -> bool:
    return module.partition(".")[0] in ("adaptbench", "adaptbench_plugins")


@dataclass(frozen=True, eq=False)
class Code:
    """A module and all that it imports, as they were when a run was planned."""

    digest: str | None
    """None if files do not tell what it does: one was edited since it was loaded, or a script patched it."""
    sources: dict[str, str | None]
    """By local module, a digest."""
    states: dict[str, dict[str, Any]]
    named_files: dict[str, list[str]]
    """By local module: where the file names in its source could lead."""
    uses_libraries: bool
    open_ended: bool

    def edited(self) -> list[str]:
        """The modules that this process has in another version."""
        return [
            name
            for name, planned in self.sources.items()
            if self.digest and name in sys.modules and loaded_digest(name) != planned
        ]


class Codes:
    """Reads each module once, for one run."""

    def __init__(self) -> None:
        self.by_module: dict[str, Code] = {}

    def of(self, defined: type | FunctionType) -> tuple[str | None, list[Code]]:
        """The digest of a function, or of a class with its bases, and the code that went into it.

        There is no digest for one from a notebook, a script or a function.
        """
        codes, named = [], True
        for base in defined.__mro__ if isinstance(defined, type) else (defined,):
            named &= isinstance(base, type) or "<" not in base.__qualname__  # a lambda, or a closure
            if not is_covered(base.__module__):
                if file := base.__module__ != "__main__" and file_of(base.__module__):
                    codes.append(self._module(base.__module__, file))
                named &= bool(file) and is_importable(base)
        digests = [defined.__module__, defined.__qualname__, *(code.digest for code in codes)]
        return _digest(repr(digests).encode()) if named and all(digests) else None, codes

    def _module(self, module: str, file: str) -> Code:
        if module not in self.by_module:
            found = imports_of(module, Path(file))
            sources = {name: _current_digest(name, path) for name, path in found.files.items()}
            # Which other built-in modules are loaded by now varies, and must not change the digest.
            loaded = (name for name in sources if name == module or not is_built_in(name))
            states = {name: state_of(sys.modules[name]) for name in loaded if name in sys.modules}
            patched = any(is_patch(value) for state in states.values() for value in state.values())
            content = [sources, [*map(state_digest, states.values())], sorted(_surroundings(found))]
            self.by_module[module] = Code(
                _digest(ascii(content).encode()) if all(sources.values()) and not patched else None,
                sources,
                states,
                {name: named_files(found, name) for name in sources if not is_built_in(name)},
                bool(found.libraries),
                found.open_ended and not is_built_in(module),
            )
        return self.by_module[module]


def file_of(module: str) -> str | None:
    return getattr(sys.modules.get(module), "__file__", None)


def loaded_digest(module: str) -> str | None:
    """Of the source that this process executed for it."""
    return _digest(WATCH.source_of(file)) if (file := file_of(module)) else None


def is_importable(defined: Any) -> bool:
    """What its name does not lead to was made by a function, which may make others of that name."""
    found: object = sys.modules.get(defined.__module__)
    for name in defined.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is defined and defined.__module__ != "__main__"


def named_files(found: Imports, module: str) -> list[str]:
    names, folder = found.readings[module].file_names, found.files[module].parent
    return sorted({path for name in names for path in (name, str(folder / name))})


def _surroundings(found: Imports) -> Iterator[str]:
    for top, path in found.libraries.items():
        yield f"{path}=={_library_version(top)}"
    for name, path in found.files.items():
        if not is_built_in(name):
            yield str(path)  # a copy in another folder has other files beside it
            variables = found.readings[name].variables
            yield from (f"{each}={os.environ[each]}" for each in variables if each in os.environ)


def _current_digest(module: str, path: Path) -> str | None:
    """None if what runs here is not what a worker would import."""
    try:
        source = WATCH.supplied.get(str(path)) or path.read_bytes()
    except OSError:
        return None
    return _digest(source) if module not in sys.modules or WATCH.source_of(str(path)) == source else None


def _digest(content: bytes | None) -> str | None:
    return None if content is None else xxhash.xxh3_128_hexdigest(content)


@cache
def _library_version(top: str) -> str:
    try:
        return metadata.version(top)
    except metadata.PackageNotFoundError:  # installed under another name
        return ""
