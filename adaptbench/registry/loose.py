"""Loading a plugin from a loose file, as it is on disk right now; and the same source again in workers."""

import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module, invalidate_caches
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import cache_from_source, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import TypeAlias

from adaptbench.registry.imports import imports_of
from adaptbench.registry.source import file_of, is_built_in
from adaptbench.registry.watch import WATCH, watching

Sources: TypeAlias = Mapping[str, tuple[str, bytes]]
"""By module: its file and its source."""

_PREFIX = "adaptbench_file_"


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        # Bytecode is trusted by size and whole seconds, which misses a quick edit of one digit.
        return self.source_to_code(WATCH.supplied[self.path], self.path)


class _Supplier(MetaPathFinder):
    """Imports modules from the source that it was given, whatever the disk holds by then."""

    def __init__(self) -> None:
        self.sources: dict[str, tuple[str, bytes]] = {}

    def supply(self, sources: Sources) -> None:
        self.sources.update(sources)
        WATCH.supplied.update(dict(sources.values()))
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)

    def clear(self) -> None:
        self.sources.clear()
        WATCH.supplied.clear()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in self.sources:
            return spec_from_file_location(name, file := self.sources[name][0], loader=_Loader(name, file))
        for inner, (file, _) in self.sources.items():
            if inner.startswith(f"{name}."):  # a package with no __init__.py
                spec = ModuleSpec(name, None, is_package=True)
                levels = inner.count(".") - name.count(".") - (Path(file).stem != "__init__")
                spec.submodule_search_locations = [str(Path(file).parents[levels])]
                return spec
        return None


_supplier = _Supplier()
_folders: list[str] = []
_helpers: set[str] = set()


def loose_sources() -> Sources:
    return dict(_supplier.sources)


def adopt(sources: Sources) -> None:
    """In a worker: take another process's loose files in place of any earlier ones."""
    _forget([*_supplier.sources, *sources])
    _supplier.clear()
    _supplier.supply(sources)


def load_files(paths: list[Path]) -> dict[Path, ModuleType | BaseException]:
    """Execute each file afresh, and its helper modules if any has changed. Gives its module, or its error."""
    folders = [str(path.parent) for path in paths]
    # Another folder may hold a helper of the same name. One that is kept keeps what a notebook set in it.
    if not all(_is_current(name) for name in _helpers) or set(_folders) != set(folders) - _others_folders():
        _forget(list(_helpers))
        _helpers.clear()
    _forget([name for name in _supplier.sources if name.startswith(_PREFIX)])
    _supplier.clear()
    sys.path[:] = [folder for folder in sys.path if folder not in _folders]
    _folders[:] = [folder for folder in dict.fromkeys(folders) if folder not in sys.path]
    sys.path += _folders  # last, so that a file called random.py hides nothing
    invalidate_caches()

    loaded: dict[Path, ModuleType | BaseException] = {}
    for path in paths:
        try:
            loaded[path] = _load(path)
        except (Exception, SystemExit) as error:
            loaded[path] = error
    return loaded


def _load(path: Path) -> ModuleType:
    if path.suffix != ".py":
        raise ImportError("a plugin file must end in .py")
    # Stored classes are named after their module, so the name must not depend on the folder.
    name = _PREFIX + re.sub(r"\W", "_", path.stem)
    while name in _supplier.sources:
        name += "_"

    if not all(map(_is_current, beside := _beside(name, path))):
        _forget(list(beside))
        beside = _beside(name, path)
    _supplier.supply({module: (str(file), file.read_bytes()) for module, file in beside.items()})
    _helpers.update(beside.keys() - {name})
    before = set(sys.modules)
    with watching():
        plugin = import_module(name)
    # Such as those that it found through sys.path.
    local = imports_of(name, path).files
    _helpers.update(
        each
        for each in local.keys() - {name, *before}
        if local[each].suffix == ".py" and not is_built_in(each)
    )
    return plugin


def _beside(name: str, path: Path) -> dict[str, Path]:
    beside = {}
    found = imports_of(name, path)
    for module, file in {**found.files, **found.libraries}.items():
        own = path.parent / module.partition(".")[0]
        if file == path or own in (file.with_suffix(""), *file.parents):
            if file.suffix == ".py" and not is_built_in(module):
                beside[module] = file
        elif module in found.files and (own.with_suffix(".py").is_file() or (own / "__init__.py").is_file()):
            raise ImportError(f'"import {own.name}" would give it {file}, not the one beside it. Rename one.')
    return beside


def _others_folders() -> set[str]:
    return set(sys.path) - set(_folders)


def _is_current(module: str) -> bool:
    """Whether executing it again would change nothing: its source and the files that it read are the same."""
    if (file := file_of(module)) is None:
        return True
    try:
        unedited = WATCH.source_of(file) == Path(file).read_bytes()
    except OSError:
        return False
    return unedited and all(version.holds(path) for path, version in WATCH.read_by.get(file, {}).items())


def _forget(modules: list[str]) -> None:
    for module in modules:
        if file := file_of(module):
            WATCH.sources.pop(file, None)
            with suppress(OSError):
                Path(cache_from_source(file)).unlink()
        sys.modules.pop(module, None)
