"""Calling a method the way a run would, and watching for what a run would not notice."""

import copy
import dataclasses
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from adaptbench.base import InputError, State, Unsuitable
from adaptbench.base.arrays import is_ragged
from adaptbench.base.stored import flatten, rebuild
from adaptbench.methods import Background, BadOutput, Context, Method
from adaptbench.methods.outputs import sealed

T = TypeVar("T")

ADVICE = {
    "runs": "It would fail its cells in a run.",
    "hooks": "It would run, and change nothing. Check the spelling of its methods.",
    "repeatable": "Draw from context.rng, draws.rng(n) or background.rng(name); keep nothing between calls.",
    "inputs": "Other cells share these values. Work on a copy, and return new state.",
    "finite": "Silence and short clips do occur. Floor logarithms and divisors.",
    "batch": "Batches are cut arbitrarily, and hold other speakers' speech. Treat each item by itself.",
    "ratio": "Compensate the claimed speaker and the background alike, using the `speaker` that is given.",
    "storable": "Workers, the cache and saved speakers all need it.",
}
"""Each check, and what to do about failing it."""

_ROUNDING = 1e-6
# A GEMM's shape moves its last digits, and a logarithm or a division magnifies that.
_BATCH_ROUNDING = 1e-3
_LIBRARIES = (
    Path(__file__).parents[1],
    Path(np.__file__).parent,
    Path(traceback.__file__).with_name("contextlib.py"),
)


class Fault(Exception):
    """The first thing found wrong with a method."""

    def __init__(self, check: str, detail: str) -> None:
        super().__init__(f"{detail.rstrip('.')}. {ADVICE[check]}")
        self.check = check


def checked(about: str, function: Callable[..., T], *arguments: Any) -> T:
    """`function(*arguments)`, if it leaves its arguments alone and gives the same result twice."""
    before = [leaf.copy() for leaf in _leaves(arguments)]

    def call() -> tuple[T, list[NDArray[Any]]]:
        with blamed(about):
            result = function(*map(_fresh, arguments))
        if not _close(before, list(_leaves(arguments)), 0):
            raise Fault("inputs", f"{about} changed its input")
        return result, [leaf.copy() for leaf in _leaves(result)]

    (_, first), (result, second) = call(), call()
    if not _close(first, second, _ROUNDING):
        raise Fault("repeatable", f"{about} gave two different results for the same input and seed")
    return result


def stored(about: str, state: State, method: Method) -> State:
    """`state` as a later stage would get it."""
    try:
        rebuild(*flatten(state))
    except TypeError as error:
        raise Fault("storable", f"{about} returned state that cannot be kept: {error}") from None
    with blamed(about):
        return sealed(state, method)


def require_finite(about: str, *values: Any) -> None:
    if not all(np.isfinite(each).all() for each in values):
        raise Fault("finite", f"{about} gave NaN or infinite values")


def require_alike(about: str, together: Any, alone: Any) -> None:
    if not _close(list(_leaves(together)), list(_leaves(alone)), _BATCH_ROUNDING):
        raise Fault("batch", about)


@contextmanager
def alone(about: str) -> Iterator[None]:
    """For trying items one by one that were finite together. Normalising over a batch of one gives 0/0."""
    try:
        yield
    except Fault as fault:
        if fault.check != "finite":
            raise
        raise Fault("batch", about) from fault


@contextmanager
def blamed(about: str) -> Iterator[None]:
    """Turn whatever the block raises into the fault that it shows. `Unsuitable` is a refusal, not a fault."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (Fault, Unsuitable):
        raise
    except BadOutput as error:
        raise Fault("finite" if "NaN" in str(error) else "runs", f"{about}: {error}") from error
    except InputError as error:
        raise Fault("runs", f"{about}: {error}") from error
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [at for at in frames if not any(map(Path(at.filename).is_relative_to, _LIBRARIES))]
        place = f" at {Path(own[-1].filename).name}, line {own[-1].lineno}" if own else ""
        if isinstance(error, ValueError) and "read-only" in str(error):
            raise Fault("inputs", f"{about} wrote to its input{place}") from error
        raise Fault("runs", f"{about} raised {type(error).__name__}{place}: {error}") from error


def _fresh(argument: Any) -> Any:
    if isinstance(argument, Context):
        return Context(argument.model, argument.learned, copy.deepcopy(argument.rng))  # with no reports yet
    return copy.deepcopy(argument) if isinstance(argument, np.random.Generator | Counter) else argument


def _leaves(value: Any) -> Iterator[NDArray[Any]]:
    """Every array and plain value within `value`."""
    if is_ragged(value):
        yield from value
    elif isinstance(value, np.ndarray | np.generic | str | int | float):
        yield np.asarray(value)
    elif isinstance(value, Mapping):
        yield from _leaves(list(value.items()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _leaves(item)
    elif dataclasses.is_dataclass(value) and not isinstance(value, Background | type):
        yield from _leaves([getattr(value, field.name) for field in dataclasses.fields(value)])


def _close(these: Sequence[NDArray[Any]], those: Sequence[NDArray[Any]], tolerance: float) -> bool:
    def close(this: NDArray[Any], that: NDArray[Any]) -> bool:
        if this.shape != that.shape or this.dtype.kind not in "fc" or that.dtype.kind not in "fc":
            return np.array_equal(this, that)
        sizes = np.abs(this[np.isfinite(this)])
        floor = tolerance * float(sizes.mean()) if sizes.size else 0
        return np.allclose(this, that, tolerance, floor, equal_nan=True)

    return len(these) == len(those) and all(map(close, these, those))
