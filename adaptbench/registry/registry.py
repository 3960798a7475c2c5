"""The methods that a run may name."""

import pkgutil
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module, metadata
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pluggy

from adaptbench.base import InputError, did_you_mean
from adaptbench.methods import Method
from adaptbench.registry import hooks
from adaptbench.registry.loose import load_files

KINDS = ("corpus", "condition", "frontend", "model", "adaptation", "scoring", "metric")

Plugin: TypeAlias = str | PathLike[str] | type[Method]


@dataclass(frozen=True)
class Entry:
    method: type[Method]
    origin: str
    """The module or file that provides it."""


class Registry:
    """Installed plugins (entry-point group `adaptbench`), plus the given files and classes."""

    def __init__(self, plugins: Iterable[Plugin] = ()) -> None:
        self.entries: dict[tuple[str, str], Entry] = {}
        self.broken: dict[str, str] = {}
        """Installed plugins that failed to load, with the reason. They stop only a run that needs them."""
        self._manager = pluggy.PluginManager("adaptbench")
        self._manager.add_hookspecs(hooks)

        for entry_point in metadata.entry_points(group="adaptbench"):
            self._add_installed(entry_point.module)
        given = list(plugins)
        self._add_files([Path(plugin) for plugin in given if not isinstance(plugin, type)])
        self._add(hooks.Provider(plugin for plugin in given if isinstance(plugin, type)), "Python")

    def find(self, kind: str, name: str) -> type[Method]:
        if entry := self.entries.get((kind, name)):
            return entry.method
        if others := [other for other, known in self.entries if known == name]:
            raise InputError(f'"{name}" is a method of kind {others[0]}, not {kind}.')
        hint = did_you_mean(name, [known for other, known in self.entries if other == kind])
        broken = "".join(
            f"\nThe plugin {origin} failed to load: {why}" for origin, why in self.broken.items()
        )
        raise InputError(f'There is no {kind} called "{name}". {hint}{broken}')

    def _add_installed(self, name: str) -> None:
        """A module; or a package, whose public modules are each a plugin unless it has the hook itself."""
        try:
            module = import_module(name)
            plugin = hooks.as_plugin(module)
            self._add(plugin, name)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            self.broken[name] = f"{type(error).__name__}: {error}"
            return
        for inner in pkgutil.iter_modules(getattr(module, "__path__", []) if plugin is not module else []):
            if not inner.name.startswith("_"):
                self._add_installed(f"{name}.{inner.name}")

    def _add_files(self, paths: list[Path]) -> None:
        for path in paths:
            if not path.is_file():
                raise InputError(f"The plugin file {path} does not exist.")
        for path, module in load_files(list(dict.fromkeys(path.resolve() for path in paths))).items():
            if isinstance(module, BaseException):
                raise InputError(f"{path} failed to load: {type(module).__name__}: {module}") from module
            if not self._add(hooks.as_plugin(module), str(path)):
                raise InputError(f"{path} defines no method. Derive a class from a kind, such as Adaptation.")

    def _add(self, plugin: object, origin: str) -> int:
        earlier = self._manager.get_plugins()
        if plugin in earlier:
            return 0
        self._manager.register(plugin, origin)
        provided = self._manager.subset_hook_caller("adaptbench_methods", earlier)()
        methods = [method for some in provided for method in some]
        for method in methods:
            if not issubclass(method, Method) or getattr(method, "kind", None) not in KINDS:
                raise TypeError(f"{method.__name__} must derive from one of the kinds, such as Adaptation")
            known = self.entries.setdefault((method.kind, method.name), Entry(method, origin))
            if known.method is not method:
                raise InputError(
                    f'Two plugins have a {method.kind} called "{method.name}": {known.origin} and {origin}. '
                    'Rename one class, or give it another name with name = "...".'
                )
        return len(methods)
