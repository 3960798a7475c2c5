"""The one pluggy hook."""

import inspect
from abc import ABC
from collections.abc import Iterable
from types import ModuleType

import pluggy

from adaptbench.methods import Method

hookspec = pluggy.HookspecMarker("adaptbench")
hookimpl = pluggy.HookimplMarker("adaptbench")


@hookspec
def adaptbench_methods() -> Iterable[type[Method]]:
    """The methods that a plugin provides. A module without this hook provides those that it defines."""
    raise NotImplementedError


class Provider:
    """Implements the hook for a plain list of classes."""

    def __init__(self, classes: Iterable[type[Method]]) -> None:
        self._classes = list(classes)

    @hookimpl
    def adaptbench_methods(self) -> Iterable[type[Method]]:
        return self._classes


def as_plugin(module: ModuleType) -> object:
    """The module itself if it implements the hook; otherwise a provider of its public, concrete methods."""
    if hasattr(module, "adaptbench_methods"):
        return module
    return Provider(methods_defined_in(module))


def methods_defined_in(module: ModuleType) -> list[type[Method]]:
    return [
        value
        for name, value in vars(module).items()
        if inspect.isclass(value)
        and issubclass(value, Method)
        and value.__module__ == module.__name__
        and not name.startswith("_")
        and ABC not in value.__bases__
        and not inspect.isabstract(value)
    ]
