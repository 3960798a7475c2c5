"""Loading a plugin from a loose file, as it is on disk right now."""

import re
import sys
from contextlib import suppress
from importlib import invalidate_caches
from importlib.util import cache_from_source, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

import cloudpickle

from adaptbench.registry.source import dependencies, mark_loaded

_folders: list[str] = []
_helpers: set[str] = set()


def load_files(paths: list[Path]) -> dict[Path, ModuleType | BaseException]:
    """Execute each file, and the helper modules beside it, afresh. Gives its module, or what it raised."""
    # Forget an earlier call's files: another folder may hold a helper of the same name.
    for name in _helpers:
        sys.modules.pop(name, None)
    _helpers.clear()
    sys.path[:] = [folder for folder in sys.path if folder not in _folders]
    _folders[:] = [folder for path in paths if (folder := str(path.parent)) not in sys.path]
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
    # Stored classes are named after their module, so the name must not depend on the folder.
    name = "adaptbench_file_" + re.sub(r"\W", "_", path.stem)
    while name in _helpers:
        name += "_"
    spec = spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError("a plugin file must end in .py")

    beside = {}
    for module, file in dependencies(name, path)[0].items():
        own = path.parent / module.partition(".")[0]
        if file == path or own in (file.with_suffix(""), *file.parents):
            beside[module] = file
        elif own.with_suffix(".py").is_file() or (own / "__init__.py").is_file():
            raise ImportError(f'"import {own.name}" would give it {file}, not the one beside it. Rename one.')
    for module in beside.keys() - _helpers:
        sys.modules.pop(module, None)
        # Bytecode is trusted by size and whole seconds, which misses a quick edit of one digit.
        with suppress(OSError):
            Path(cache_from_source(str(beside[module]))).unlink()
    _helpers.update(beside)
    mark_loaded(list(beside.values()))

    plugin = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(plugin)
    for module in beside.keys() & sys.modules.keys():
        cloudpickle.register_pickle_by_value(sys.modules[module])  # workers need not see the files
    return plugin
