"""What may be stored: arrays and plain values, nested in lists, dicts and `Stored` dataclasses."""

import dataclasses
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from adaptbench.base.arrays import is_ragged, offsets_of, ragged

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


class Shared:
    """State that many values have in common, such as the model that every speaker starts from.

    What is flattened against it refers to its arrays and objects by their place, and holds no copy.
    """

    def __init__(self, state: State = None) -> None:
        self.items = dict(_items(state, ""))
        self.places = {id(item): place for place, item in self.items.items()}


def _items(value: State, place: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, np.ndarray | Stored):
        yield place, value
    if isinstance(value, Stored):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            if not isinstance(item, str | int | float):
                yield from _items(item, f"{place}/{key!r}")


NOTHING_SHARED = Shared()


def flatten(state: State, shared: Shared = NOTHING_SHARED) -> tuple[Any, list[NDArray[Any]]]:
    """A JSON tree that refers to arrays by number, and those arrays. An array is listed once."""
    arrays: list[NDArray[Any]] = []
    numbers: dict[int, int] = {}

    def encode(value: State) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if id(value) in shared.places:
            return {"shared": shared.places[id(value)]}
        if isinstance(value, np.ndarray) and value.dtype.kind in "biufcU":
            if numbers.setdefault(id(value), len(arrays)) == len(arrays):
                arrays.append(value)
            return {"array": numbers[id(value)]}
        if is_ragged(value):
            return {"ragged": [encode(np.concatenate(value)), encode(offsets_of(list(map(len, value))))]}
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


def rebuild(tree: Any, arrays: Sequence[NDArray[Any]], shared: Shared = NOTHING_SHARED) -> State:
    """The inverse of `flatten`. It builds only classes that are already defined; it imports no plugin."""

    def decode(tree: Any) -> State:
        if isinstance(tree, list):
            return [decode(item) for item in tree]
        if not isinstance(tree, dict):
            return tree
        if "array" in tree:
            return arrays[tree["array"]]
        if "shared" in tree:
            return shared.items[tree["shared"]]
        if "ragged" in tree:
            return ragged(*decode(tree["ragged"]))
        if "tuple" in tree:
            return tuple(decode(tree["tuple"]))
        if "dict" in tree:
            return {key: decode(item) for key, item in tree["dict"].items()}
        if tree["class"] not in _CLASSES:
            raise LookupError(
                f"The stored class {tree['class']} is not defined. Load the plugin that made it."
            )
        return _CLASSES[tree["class"]](**decode({"dict": tree["fields"]}))

    return decode(tree)


@dataclasses.dataclass(frozen=True, eq=False)
class Difference(Stored):
    """A value without what it has in common with some `Shared` state."""

    tree: str
    arrays: list[NDArray[Any]]

    @classmethod
    def of(cls, state: State, shared: Shared) -> Self:
        tree, arrays = flatten(state, shared)
        return cls(json.dumps(tree), arrays)

    def added_to(self, shared: Shared) -> State:
        return rebuild(json.loads(self.tree), self.arrays, shared)


def stored_bytes(state: State, shared: State = None) -> int:
    """Bytes in the arrays of `state`, apart from those it merely shares with `shared`."""
    return sum(array.nbytes for array in flatten(state, Shared(shared))[1])
