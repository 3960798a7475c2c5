"""The methods of a plugin file, ready to be checked."""

from collections.abc import Iterable
from pathlib import Path

from adaptbench.base import InputError, did_you_mean
from adaptbench.engine.suite import read_suite, with_overrides
from adaptbench.engine.suite.grammar import EntryParser
from adaptbench.methods import Method
from adaptbench.registry import Registry


def methods_in(file: str, settings: Iterable[str] = ()) -> tuple[list[Method], list[type[Method]]]:
    """Each method, and all their classes.

    `settings` are `parameter=value`, as a suite would give the value: a list for a number is a sweep.
    """
    registry = Registry([file])
    values = with_overrides(read_suite({}), settings=settings).amended()
    known = {name for cls in registry.given for name in cls.model_fields}
    for name in values.keys() - known:
        raise InputError(f'No method in {file} has a parameter "{name}". {did_you_mean(name, known)}')
    grammar, methods = EntryParser(registry, Path.cwd()), []
    for cls in registry.given:
        own = {name: value for name, value in values.items() if name in cls.model_fields}
        for name, field in cls.model_fields.items():
            if field.is_required() and name not in own:
                raise InputError(f"{cls.name} has no default for {name}. Add --set {name}=VALUE.")
        methods += grammar.methods(cls, own, f"{file}: {cls.name}")
    return methods, registry.given
