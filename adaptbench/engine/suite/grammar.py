"""The one grammar of every axis.

An entry is a method or a chain of methods. A method is a name or a table with `use`. A list given to a
scalar parameter is a sweep, and so is `{ sweep = [...] }` given to any.
"""

import inspect
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path, PurePath
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from adaptbench.base import InputError, Unsuitable
from adaptbench.methods import Method
from adaptbench.methods.method import kebab_case
from adaptbench.registry import Registry, build_method

MOST_CELLS = 10_000

Swept = tuple[tuple[str, Any], ...]
Alternatives = list[tuple[Any, Swept]]
"""The values that something can take, each with the swept parameters that led to it."""


@dataclass(frozen=True, eq=False)
class Choice:
    """One point on an axis."""

    entry: str
    """Its key in the suite."""
    swept: Mapping[str, Any]
    method: Any

    @property
    def label(self) -> str:
        values = ",".join(f"{name}={_shown(value)}" for name, value in self.swept.items())
        return f"{self.entry}[{values}]" if values else self.entry

    def is_among(self, names: set[str]) -> bool:
        """An entry's name stands for every point of its sweeps."""
        return self.entry in names or self.label in names


@dataclass(frozen=True)
class EntryParser:
    registry: Registry
    folder: Path

    def choices(self, kind: type[Method], label: str, entry: Any, where: str) -> list[Choice]:
        return [Choice(label, _named(swept), method) for method, swept in self._entry(kind, entry, where)]

    def methods(self, cls: type[Method], parameters: Mapping[str, Any], where: str) -> list[Method]:
        """One class by itself, outside any chain: an instance for each point of its sweeps."""
        return [method for method, _ in self._method(cls, {**parameters, "use": cls}, where)]

    def _entry(self, kind: type[Method], entry: Any, where: str) -> Alternatives:
        items = entry if isinstance(entry, list | tuple) else [entry]
        chains = _combined([self._method(kind, item, where) for item in items], where)
        try:
            return [(kind.chain(steps), swept) for steps, swept in chains]
        except Unsuitable as error:
            raise InputError(f"{where}: {error}") from None

    def _method(self, kind: type[Method], item: Any, where: str) -> Alternatives:
        if isinstance(item, Method) and item.kind == kind.kind:
            return [(item, ())]
        given = dict(item) if isinstance(item, Mapping) else {"use": item}
        use = given.pop("use", None)
        if isinstance(use, str):
            try:
                cls = self.registry.find(kind.kind, use)
            except InputError as error:
                raise InputError(f"{where}: {error}") from None
        elif inspect.isclass(use) and issubclass(use, Method) and use.kind == kind.kind:
            cls = use
        else:
            raise InputError(
                f'{where}: expected the name of a {kind.kind}, or a table with use = "name"; got {item!r}.'
            )
        values = _combined([self._parameter(cls, name, value, where) for name, value in given.items()], where)
        return [
            (build_method(cls, dict(zip(given, chosen, strict=True)), self.folder, where), swept)
            for chosen, swept in values
        ]

    def _parameter(self, cls: type[Method], name: str, value: Any, where: str) -> Alternatives:
        if name not in cls.model_fields:
            return [(value, ())]  # building names the nearest parameter
        forms = _forms(cls.model_fields[name].annotation)
        sequences = [form for form in forms if (get_origin(form) or form) in (tuple, list, set, Sequence)]
        kinds = _method_kinds(forms) or _method_kinds(
            [get_args(form)[0] for form in sequences if get_args(form)]
        )

        def options(one: Any) -> Alternatives:
            if sequences and len(sequences) == len(forms) and not isinstance(one, list | tuple):
                one = [one]  # on = "test" means on = ["test"]
            kind = next((each for each in kinds if self._names(each, one)), None)
            if kind is None and kinds and not (isinstance(one, str) and len(forms) > len(kinds)):
                kind = kinds[-1]  # which then says what is wrong
            if kind is None:
                return [(one, ())]
            if sequences and isinstance(one, list | tuple):
                return _combined([self._nested(kind, item, f"{where}.{name}") for item in one], where)
            return self._nested(kind, one, f"{where}.{name}")

        if isinstance(value, Mapping) and set(value) == {"sweep"}:
            value = value["sweep"]
        elif not isinstance(value, list) or sequences or kinds:
            return options(value)
        if not isinstance(value, list) or not value:
            raise InputError(f"{where}: the sweep of {name} must be a list of at least one value.")
        return [(built, ((name, one), *swept)) for one in value for built, swept in options(one)]

    def _nested(self, kind: type[Method], entry: Any, where: str) -> Alternatives:
        """A field typed as a whole kind takes a chain; one typed more narrowly takes one such method."""
        return self._entry(kind, entry, where) if "kind" in vars(kind) else self._method(kind, entry, where)

    def _names(self, kind: type[Method], entry: Any) -> bool:
        """Whether an entry starts with a method of this kind."""
        while isinstance(entry, Mapping | list | tuple) and entry:
            entry = entry.get("use") if isinstance(entry, Mapping) else entry[0]
        if isinstance(entry, str):
            return any((kind.kind, name) in self.registry.entries for name in (entry, kebab_case(entry)))
        return getattr(entry, "kind", None) == kind.kind


def _forms(annotation: Any) -> list[Any]:
    """The types that an annotation allows, apart from None."""
    if get_origin(annotation) is Annotated:
        return _forms(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [form for member in get_args(annotation) for form in _forms(member)]
    return [] if annotation is type(None) else [annotation]


def _method_kinds(forms: Sequence[Any]) -> list[type[Method]]:
    return [form for form in forms if inspect.isclass(form) and issubclass(form, Method)]


def _combined(parts: Sequence[Alternatives], where: str) -> Alternatives:
    if (count := math.prod(map(len, parts))) > MOST_CELLS:
        raise InputError(f"{where}: its sweeps make {count:,} combinations; the limit is {MOST_CELLS:,}.")
    return [
        ([value for value, _ in chosen], tuple(pair for _, swept in chosen for pair in swept))
        for chosen in product(*parts)
    ]


def _named(swept: Swept) -> dict[str, Any]:
    """Two steps may sweep parameters of one name: the second becomes `name2`."""
    seen: Counter[str] = Counter()
    named = {}
    for name, value in swept:
        seen[name] += 1
        named[name if seen[name] == 1 else f"{name}{seen[name]}"] = value
    return named


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "+".join(map(_shown, value)) or "none"
    if isinstance(value, Mapping):
        return " ".join(
            _shown(item) if key == "use" else f"{key}={_shown(item)}" for key, item in value.items()
        )
    if isinstance(value, str | PurePath):
        return PurePath(value).name or str(value)  # a slash would split a system's name
    return str(getattr(value, "name", str(value).lower()))
