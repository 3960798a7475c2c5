"""Turning a table of parameters into a checked object, with errors that say where and why."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from adaptbench.base import InputError, did_you_mean

M = TypeVar("M", bound=BaseModel)


def build_method(cls: type[M], parameters: Mapping[str, Any], folder: Path, where: str) -> M:
    """`cls(**parameters)`. Paths are relative to `folder`; `where` names the file and table in errors."""
    for key in parameters:
        if key not in cls.model_fields:
            owner = getattr(cls, "name", "this table")
            raise InputError(f'{where}: {owner} has no key "{key}". {did_you_mean(key, cls.model_fields)}')
    try:
        return cls.model_validate(dict(parameters), context={"folder": folder})
    except ValidationError as error:
        reasons: dict[str, dict[str, None]] = {}
        for problem in error.errors():  # a union reports once for each of its members
            key = str(problem["loc"][0]) if problem["loc"] else ""
            reason = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
            reasons.setdefault(key, {})[reason.replace("Field required", "is required")] = None
        lines = [
            f"{where}: {f'{key} = {parameters[key]!r}:' if key in parameters else key} {'; or '.join(found)}"
            for key, found in reasons.items()
        ]
        raise InputError("\n".join(lines)) from None
