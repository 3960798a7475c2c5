"""The values in a module that a program may have set since it was imported, as notebooks do."""

import dataclasses
import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import PurePath
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import xxhash

_DEEPEST = 8


def state_of(module: ModuleType) -> dict[str, Any]:
    """Its plain values and its classes', as `NAME` or `Class.NAME`; and functions that a script put there."""
    state: dict[str, Any] = {}
    for name, value in _public_items(module):
        if isinstance(value, type) and value.__module__ == module.__name__:
            state |= {
                f"{name}.{inner}": item for inner, item in _public_items(value) if inner[:6] != "model_"
            }
        else:
            state[name] = value
    return {name: value for name, value in state.items() if is_patch(value) or _is_plain(value)}


def is_patch(value: Any) -> bool:
    return isinstance(value, FunctionType) and value.__module__ == "__main__"


def state_digest(state: Mapping[str, Any]) -> str:
    # None and empty containers are left out: they often wait for something that is loaded on first use.
    texts = sorted(f"{name}={text}" for name, value in state.items() if (text := _text(value)))
    return xxhash.xxh3_128_hexdigest(ascii(texts).encode())


def restore(states: Mapping[str, Mapping[str, Any]]) -> None:
    """Give this process's modules, by name, the state that they have in another."""
    for module, state in states.items():
        for name, value in state.items():
            *classes, attribute = name.split(".")
            holder = sys.modules.get(module) or import_module(module)
            for each in classes:
                holder = getattr(holder, each)
            if is_patch(value) or _text(value) != _text(getattr(holder, attribute, None)):
                setattr(holder, attribute, value)


def _public_items(holder: object) -> list[tuple[str, Any]]:
    return [(name, value) for name, value in vars(holder).items() if not name.startswith(("__", "@"))]


def _is_plain(value: Any) -> bool:
    return value is None or bool(_text(value)) or (type(value) in (tuple, list, dict, set) and not value)


def _text(value: Any) -> str:
    try:
        return "" if (text := _spelt(value, _DEEPEST)) in ("None", "[]") else text
    except TypeError:
        return ""


def _spelt(value: Any, depth: int) -> str:
    if value is None or isinstance(value, str | bytes | int | float | complex | PurePath | range):
        return repr(value)
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return f"{value.dtype}{value.shape}{xxhash.xxh3_128_hexdigest(value.tobytes())}"
    if type(value) is SimpleNamespace or (dataclasses.is_dataclass(value) and not isinstance(value, type)):
        value = vars(value)
    if depth and isinstance(value, tuple | list | dict | set | frozenset):
        items = [_spelt(item, depth - 1) for item in (value.items() if isinstance(value, dict) else value)]
        return f"[{','.join(sorted(items) if isinstance(value, set | frozenset) else items)}]"
    raise TypeError
