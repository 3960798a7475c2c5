"""Computing the part of a network under its lowest adapted layer once for each utterance."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from torch import Tensor, nn

# About an hour of speech for wav2vec2-base.
_MOST_BYTES = 512 << 20


class FrozenOutputs:
    """What frozen modules gave for the latest utterances. All methods in a process share it."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.seconds = 0.0
        """Spent on them. It is nobody's cost: otherwise the first method to run would pay for all."""
        self._clock, self._bytes = clock, 0
        self._kept: OrderedDict[Hashable, Any] = OrderedDict()

    @contextmanager
    def reused(self, utterance: Hashable, runs: Sequence[Sequence[nn.Module]]) -> Iterator[None]:
        """Each run is modules that feed one another. If its output is known, they all return that."""
        for run in runs:
            for module in run:
                key = (utterance, id(run[-1]))
                module.forward = partial(self._output, module.forward, key, module is run[-1])
        try:
            yield
        finally:
            for run in runs:
                for module in run:
                    del module.forward

    def _output(
        self, forward: Callable[..., Any], key: Hashable, last: bool, *args: Any, **named: Any
    ) -> Any:
        if key in self._kept:
            self._kept.move_to_end(key)
            return _copy(self._kept[key])
        start = self._clock()
        output = forward(*args, **named)
        if last:
            self._kept[key] = _copy(output)
            self._bytes += _size(output)
            while self._bytes > _MOST_BYTES:
                self._bytes -= _size(self._kept.popitem(last=False)[1])
        self.seconds += self._clock() - start
        return output


def _copy(output: Any) -> Any:
    """Some networks change a module's output in place."""
    if isinstance(output, tuple):
        return tuple(map(_copy, output))
    return output.clone() if isinstance(output, Tensor) else output


def _size(output: Any) -> int:
    return sum(map(_size, output)) if isinstance(output, tuple) else getattr(output, "nbytes", 0)
