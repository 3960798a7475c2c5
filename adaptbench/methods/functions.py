"""A plain function of one utterance, as a front-end method."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import create_model
from pydantic.fields import FieldInfo

from adaptbench.base import Floats
from adaptbench.methods.frontend import AudioStep, Extractor, FeatureStep, FrontEnd

Step = TypeVar("Step", bound=FrontEnd)


def audio_step(function: Callable[..., Floats]) -> type[AudioStep]:
    """Make a method of `function(samples, rate, **parameters)`, which returns samples."""
    return _method_of(function, AudioStep, ("samples", "rate"))


def extractor(function: Callable[..., Floats]) -> type[Extractor]:
    """Make a method of `function(samples, rate, **parameters)`, which returns frames or one vector."""
    return _method_of(function, Extractor, ("samples", "rate"))


def feature_step(function: Callable[..., Floats]) -> type[FeatureStep]:
    """Make a method of `function(frames, **parameters)`, which returns frames."""
    return _method_of(function, FeatureStep, ("frames",))


def _method_of(function: Callable[..., Floats], base: type[Step], inputs: tuple[str, ...]) -> type[Step]:
    arguments = list(inspect.signature(function, eval_str=True).parameters.values())
    given, parameters = arguments[: len(inputs)], arguments[len(inputs) :]
    if len(given) < len(inputs) or any(each.default is not each.empty for each in given):
        raise TypeError(f"{function.__name__} must start with the arguments {', '.join(inputs)}.")
    for each in parameters:
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) or each.name in {*dir(base), "on", "name"}:
            raise TypeError(f'{function.__name__} cannot have the parameter "{each}": give it another name.')
    fields: dict[str, Any] = {each.name: _field(each) for each in parameters}
    names = list(fields)

    def process_utterance(self: Step, data: Floats, *rate: int) -> Floats:
        # A copy, so that the function may work in place.
        return function(data.copy(), *rate, **{name: getattr(self, name) for name in names})

    # Named as the function is, the class is found, pickled and keyed like one written in its place.
    method = create_model(
        function.__name__, __base__=base, __module__=function.__module__, __doc__=function.__doc__, **fields
    )
    method.__qualname__ = function.__qualname__
    setattr(method, "process_utterance", process_utterance)  # noqa: B010
    return method


def _field(parameter: inspect.Parameter) -> tuple[Any, Any]:
    default = ... if parameter.default is parameter.empty else parameter.default
    if parameter.annotation is not parameter.empty:
        return parameter.annotation, default
    value = default.default if isinstance(default, FieldInfo) else default
    # `gain=1` must accept 0.5, and `order=2` must stay an integer.
    guesses: dict[type, Any] = {bool: bool, int: int | float, float: float, str: str, tuple: tuple}
    return guesses.get(type(value), Any), default
