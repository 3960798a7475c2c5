"""The methods that a run may name."""

import pkgutil
import sys
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module, metadata
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pluggy

from adaptbench import KINDS
from adaptbench.base import InputError, did_you_mean
from adaptbench.methods import Method
from adaptbench.methods.method import kebab_case
from adaptbench.registry import hooks
from adaptbench.registry.loose import load_files

Plugin: TypeAlias = str | PathLike[str] | type[Method]


@dataclass(frozen=True)
class Registration:
    method: type[Method]
    origin: str
    """The module or file that provides it."""

    @property
    def built_in(self) -> bool:
        return self.origin.startswith("adaptbench_plugins.")


def listed(plugins: Plugin | Iterable[Plugin]) -> list[Plugin]:
    given = (
        list(plugins)
        if isinstance(plugins, Iterable) and not isinstance(plugins, str | Method)
        else [plugins]
    )
    for plugin in given:
        if not isinstance(plugin, str | PathLike | type):
            raise InputError(
                f"A plugin is a file or a method's class, not {plugin!r}. "
                "Pass the class and not an instance; decorate a function, as with @adaptbench.feature_step."
            )
    return given


class Registry:
    """Installed plugins (entry-point group `adaptbench`), plus the given files and classes."""

    def __init__(self, plugins: Iterable[Plugin] = ()) -> None:
        self.entries: dict[tuple[str, str], Registration] = {}
        self.given: list[type[Method]] = []
        """The methods of `plugins`, as opposed to the installed ones."""
        self.broken: dict[str, str] = {}
        """Installed plugins that failed to load, with the reason. They stop only a run that needs them."""
        self._clashes: dict[tuple[str, str], str] = {}
        self._asked: dict[str, object] = {}
        self._manager = pluggy.PluginManager("adaptbench")
        self._manager.add_hookspecs(hooks)

        for entry_point in metadata.entry_points(group="adaptbench"):
            self._add_installed(entry_point.module)
        given = listed(plugins)
        self._add_files([Path(plugin) for plugin in given if not isinstance(plugin, type)])
        self._add_given(hooks.Provider(plugin for plugin in given if isinstance(plugin, type)), "Python")

    def find(self, kind: str, name: str) -> type[Method]:
        """A method also answers to its name as Python spells it: `my_step` or `MyStep` for `my-step`."""
        name = self._spelled(name)
        if clash := self._clashes.get((kind, name)):
            raise InputError(clash)
        if entry := self.entries.get((kind, name)):
            return entry.method
        if others := [other for other, known in self.entries if known == name]:
            raise InputError(f'"{name}" is a method of kind {others[0]}, not {kind}.')
        raise self._unknown(kind, name, self.of_kind(kind))

    def named(self, name: str) -> list[Registration]:
        """The methods of any kind that go by this name."""
        found = [
            self.entries[key] for key in self.entries if key[1] == self._spelled(name) and self.find(*key)
        ]
        if not found:
            raise self._unknown("method", name, self.entries.values())
        return found

    def of_kind(self, kind: str) -> list[Registration]:
        return [self.entries[key] for key in sorted(self.entries) if key[0] == kind]

    def problems(self) -> list[str]:
        """What is wrong with the installed plugins."""
        failed = [f"The plugin {origin} failed to load: {why}" for origin, why in self.broken.items()]
        return [*failed, *self._clashes.values()]

    def _spelled(self, name: str) -> str:
        known = {known for _, known in self.entries}
        return kebab_case(name) if name not in known and kebab_case(name) in known else name

    def _unknown(self, kind: str, name: str, known: Iterable[Registration]) -> InputError:
        hint = did_you_mean(name, {entry.method.name for entry in known})
        return InputError("\n".join([f'There is no {kind} called "{name}". {hint}', *self.problems()]))

    def _add_installed(self, name: str) -> None:
        """A module; or a package, whose public modules are each a plugin unless it has the hook itself."""
        try:
            module = import_module(name)
            plugin = hooks.as_plugin(module)
            for method in self._methods_of(plugin, name):
                self._enter(method, name)
        except (Exception, SystemExit) as error:
            self.broken[name] = f"{type(error).__name__}: {error}"
            return
        for inner in pkgutil.iter_modules(getattr(module, "__path__", []) if plugin is not module else []):
            if not inner.name.startswith("_"):
                self._add_installed(f"{name}.{inner.name}")

    def _add_files(self, paths: list[Path]) -> None:
        if not paths:  # loading would forget the files that are in use
            return
        for path in paths:
            if not path.is_file():
                raise InputError(f"The plugin file {path} does not exist.")
        for path, module in load_files(list(dict.fromkeys(path.resolve() for path in paths))).items():
            if isinstance(module, BaseException):
                lines = [
                    at.lineno for at in traceback.extract_tb(module.__traceback__) if at.filename == str(path)
                ]
                place = f"{path}, line {lines[-1]}," if lines else path
                raise InputError(f"{place} failed to load: {type(module).__name__}: {module}") from module
            # A file that is also installed, as while its package is being written, stands in for itself.
            self.entries = {key: entry for key, entry in self.entries.items() if _file_of(entry) != path}
            if not self._add_given(hooks.as_plugin(module), str(path)):
                raise InputError(
                    f"{path} defines no method. {_why_none(vars(module).values(), module.__name__)}"
                )

    def _add_given(self, plugin: object, origin: str) -> int:
        methods = self._methods_of(plugin, origin)
        for method in methods:
            if clash := self._enter(method, origin):
                raise InputError(clash)
        self.given += methods
        return len(methods)

    def _methods_of(self, plugin: object, origin: str) -> list[type[Method]]:
        if origin in self._asked or plugin in self._asked.values():
            return []
        self._asked[origin] = plugin
        # One at a time, to learn which methods are whose.
        self._manager.register(plugin, origin)
        try:
            methods = [method for some in self._manager.hook.adaptbench_methods() for method in some]
        finally:
            self._manager.unregister(plugin)
        for method in methods:
            if not issubclass(method, Method) or getattr(method, "kind", None) not in KINDS:
                raise InputError(f"{origin}: {method.__name__} must derive from a kind, such as Adaptation.")
        return methods

    def _enter(self, method: type[Method], origin: str) -> str | None:
        """Returns why the name can no longer be used, if another method has it."""
        key = (method.kind, method.name)
        known = self.entries.setdefault(key, Registration(method, origin))
        if known.method is method:
            return None
        self._clashes[key] = (
            f'Two plugins have a {method.kind} called "{method.name}": {known.origin} and {origin}. '
            'Rename one class, or give it another name with name = "...".'
        )
        return self._clashes[key]


def _file_of(entry: Registration) -> Path | None:
    file = getattr(sys.modules.get(entry.origin), "__file__", None)
    return Path(file).resolve() if file else None


def _why_none(values: Iterable[object], module: str) -> str:
    for value in values:
        if getattr(value, "__module__", "") == module and (
            lacking := getattr(value, "__abstractmethods__", ())
        ):
            return f"{getattr(value, '__name__', value)} must define {', '.join(sorted(lacking))}."
    return "Derive a class from a kind, such as Adaptation, or decorate a function, as with @feature_step."
