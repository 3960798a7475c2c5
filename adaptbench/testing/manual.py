"""A method's manual, drawn from its class: the docstring, and a row for each parameter."""

import inspect
import json
import re
from dataclasses import dataclass
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Self, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from adaptbench.methods import Method

_TYPES = {bool: "true or false", int: "integer", float: "number", str: "text", Path: "path", dict: "table"}
_BOUNDS = {"gt": ">", "ge": ">=", "lt": "<", "le": "<="}


@dataclass(frozen=True)
class Parameter:
    name: str
    default: str
    """As a suite would write it; empty if there is none to write."""
    required: bool
    values: str
    meaning: str

    @classmethod
    def of(cls, name: str, field: FieldInfo) -> Self:
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        values = _values(field.annotation) + _bounds(field.metadata)
        written = "" if default is None else as_toml(default)
        return cls(name, written, field.is_required(), values, field.description or "")


@dataclass(frozen=True)
class Manual:
    method: type[Method]

    @property
    def text(self) -> str:
        return inspect.cleandoc(self.method.__doc__ or "")

    @property
    def summary(self) -> str:
        """The first paragraph, on one line."""
        return " ".join(self.text.partition("\n\n")[0].split())

    @property
    def role(self) -> str:
        """The framework's class that it derives from, such as `FeatureStep`."""
        return self._base.__name__

    @property
    def places_itself(self) -> bool:
        """Whether its default for `on` differs from that of its kind."""
        return bool(self.method.model_fields["on"].default != self._base.model_fields["on"].default)

    @property
    def _base(self) -> type[Method]:
        bases = (base for base in self.method.__mro__ if base.__module__.startswith("adaptbench."))
        return next(base for base in bases if hasattr(base, "kind"))

    @property
    def parameters(self) -> list[Parameter]:
        """The method's own come first, then `on`, which its whole kind has."""
        self.method.model_rebuild()
        fields = sorted(self.method.model_fields.items(), key=lambda field: field[0] == "on")
        return [Parameter.of(name, field) for name, field in fields]


def as_toml(value: Any) -> str:
    if isinstance(value, Method):
        entry = value.as_entry()
        if isinstance(entry, list):
            return as_toml(entry[0] if len(entry) == 1 else entry)
        changed = {name: entry[name] for name in entry if name in value.model_fields_set}
        return as_toml({"use": value.name, **changed} if changed else value.name)
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {as_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(as_toml, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str)


def _values(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        marks = [mark for each in arguments[1:] for mark in getattr(each, "metadata", [each])]
        return _values(arguments[0]) + _bounds(marks)
    if origin in (Union, UnionType):
        return " or ".join(dict.fromkeys(_values(each) for each in arguments if each is not type(None)))
    if origin is Literal:
        return ", ".join(map(as_toml, arguments))
    if origin in (tuple, list, set, frozenset):
        return f"list of {_values(arguments[0])}"
    if inspect.isclass(annotation) and issubclass(annotation, Method):
        return f"{annotation.kind} method"
    return _TYPES.get(origin or annotation, "table" if origin else "any")


def _bounds(marks: list[Any]) -> str:
    found = [
        f" {sign} {getattr(mark, name):g}"
        for name, sign in _BOUNDS.items()
        for mark in marks
        if hasattr(mark, name)
    ]
    return ",".join(found)


def as_markdown(text: str) -> str:
    """Outside code, a formula's `*`, `_` and `<` must not be read as markup."""
    pieces = re.split(r"(`[^`]*`|^    .*$)", text, flags=re.MULTILINE)
    pieces[::2] = [
        re.sub(r"\*|(?<!\w)_|_(?!\w)|<(?=\w)|(?<=\])\(", r"\\\g<0>", piece) for piece in pieces[::2]
    ]
    return "".join(pieces)
