"""What the framework demands of a method's output, so that a fault fails a cell and never skews one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from adaptbench.base import Shared, State
from adaptbench.base.stored import NOTHING_SHARED, flatten, rebuild
from adaptbench.data import Audio, Features
from adaptbench.methods.method import Method
from adaptbench.methods.trained_model import TrainedModel


class BadOutput(Exception):
    """A method returned something that would spoil the comparison."""

    def __init__(self, method: Method, problem: str) -> None:
        super().__init__(f"{names_in(method)} returned {problem}")


def names_in(method: Method) -> str:
    """`frontend first, second`: a method and those nested in it, without the framework's own chains."""
    names = [each.name for each in method.walk() if isinstance(each.as_entry(), dict)]
    return f"{method.kind} {', '.join(names)}"


def check_batch(batch: Audio | Features, utterances: int, method: Method) -> None:
    values = batch.samples.T if isinstance(batch, Audio) else batch.frames
    if len(batch) != utterances:
        raise BadOutput(method, f"{len(batch)} utterances for {utterances}")
    marks = [] if isinstance(batch, Audio) else [batch.speech, batch.energy_db]
    if values.ndim != 2 or any(len(rows) != batch.offsets[-1] for rows in (values, *marks)):
        raise BadOutput(method, f"an array of shape {values.shape} for {batch.offsets[-1]} rows")
    check_finite(values, method)


def check_finite(values: Any, method: Method) -> None:
    if not np.isfinite(values).all():
        raise BadOutput(method, "NaN or infinite values")


def sealed(state: State, method: Method, shared: Shared = NOTHING_SHARED) -> State:
    """A copy of `state` that later steps cannot change. Its arrays are the same ones, made read-only."""
    return rebuild(*frozen(state, method, shared), shared)


def frozen(state: State, method: Method, shared: Shared = NOTHING_SHARED) -> tuple[Any, list[NDArray[Any]]]:
    """`flatten`, which also refuses NaN and makes the arrays read-only."""
    tree, arrays = flatten(state, shared)
    for array in arrays:
        if array.flags.writeable:
            if array.dtype.kind == "f" and np.isnan(array).any():
                raise BadOutput(method, "NaN")
            array.flags.writeable = False
    return tree, arrays


def checked_model(model: object, method: Method) -> TrainedModel:
    if not isinstance(model, TrainedModel):
        raise BadOutput(method, f"a {type(model).__name__}, not a TrainedModel")
    if not model.is_sound():
        raise BadOutput(method, "NaN or infinite values")
    frozen(model, method)
    return model
