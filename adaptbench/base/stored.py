"""What may be stored: arrays and plain values, nested in lists, dicts and `Stored` dataclasses."""

import dataclasses
import sys
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

State: TypeAlias = Any
"""Arrays, numbers, text and None, in tuples, lists, dicts with text keys and `Stored` dataclasses."""

_CLASSES: dict[str, type["Stored"]] = {}


class Stored:
    """Base for a dataclass whose fields are `State`, so that it can be saved without pickle.

    Files name the class as `top_package.ClassName`: it may move between modules, but not be renamed.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        known = _CLASSES.get(_stored_name(cls), cls)
        if known.__module__ != cls.__module__:
            raise TypeError(f"{known.__module__} and {cls.__module__} both store a class {cls.__name__}")
        _CLASSES[_stored_name(cls)] = cls


def _stored_name(cls: type) -> str:
    return f"{cls.__module__.partition('.')[0]}.{cls.__name__}"


def flatten(state: State) -> tuple[Any, list[NDArray[Any]]]:
    """A JSON tree that refers to arrays by number, and those arrays. A shared array is listed once."""
    arrays: list[NDArray[Any]] = []
    numbers: dict[int, int] = {}

    def encode(value: State) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, np.ndarray) and value.dtype.kind in "biufcU":
            if numbers.setdefault(id(value), len(arrays)) == len(arrays):
                arrays.append(value)
            return {"array": numbers[id(value)]}
        if isinstance(value, Stored):
            fields = {field.name: encode(getattr(value, field.name)) for field in dataclasses.fields(value)}
            return {"class": _stored_name(type(value)), "fields": fields}
        if type(value) is list:
            return [encode(item) for item in value]
        if type(value) is tuple:
            return {"tuple": [encode(item) for item in value]}
        if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
            return {"dict": {key: encode(item) for key, item in value.items()}}
        raise TypeError(
            f"A {type(value).__name__} cannot be stored. Use numeric arrays, numbers and text, "
            "in tuples, lists, dicts with text keys, or dataclasses that derive from adaptbench.Stored."
        )

    return encode(state), arrays


def rebuild(tree: Any, arrays: Sequence[NDArray[Any]]) -> State:
    """The inverse of `flatten`. It builds only classes that are already defined; it imports no plugin."""
    if isinstance(tree, list):
        return [rebuild(item, arrays) for item in tree]
    if not isinstance(tree, dict):
        return tree
    if "array" in tree:
        return arrays[tree["array"]]
    if "tuple" in tree:
        return tuple(rebuild(item, arrays) for item in tree["tuple"])
    if "dict" in tree:
        return {key: rebuild(item, arrays) for key, item in tree["dict"].items()}
    return _class_named(tree["class"])(**rebuild({"dict": tree["fields"]}, arrays))


def _class_named(name: str) -> type[Stored]:
    if name not in _CLASSES and name.startswith("adaptbench."):
        # The framework's own classes load on first use.
        getattr(sys.modules["adaptbench"], name.removeprefix("adaptbench."), None)
    if name not in _CLASSES:
        raise LookupError(f"The stored class {name} is not defined. Load the plugin that made it.")
    return _CLASSES[name]


def stored_bytes(state: State, shared: State = None) -> int:
    """Bytes in the arrays of `state`, apart from those it merely shares with `shared`."""
    common = {id(array) for array in flatten(shared)[1]}
    return sum(array.nbytes for array in flatten(state)[1] if id(array) not in common)
