"""The weights that a speaker may move. Each adapter turns one vector, at first zero, into new weights."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from adaptbench.base import seeded
from adaptbench.toolkit.networks.network import RATES, AdapterKind

# Its few weights must move far: whatever the adapter, its usual rate gives them steps of 0.04.
_FIRST_NORM_STEP = {adapter: 0.04 / rate for adapter, rate in RATES.items()}


@dataclass(frozen=True)
class _Moved:
    name: str
    shapes: tuple[tuple[int, ...], ...]
    weight: Callable[..., Tensor]
    """From an offset of each shape."""


class MovableWeights:
    def __init__(
        self,
        layers: Mapping[str, nn.Module],
        exact: Mapping[int, Tensor],
        adapter: AdapterKind,
        rank: int,
        first_norm: Mapping[str, Tensor],
    ) -> None:
        """The offsets of `first_norm` come last, so that the others keep their places without it."""
        self._moved = [
            moved
            for prefix, layer in layers.items()
            for name, module in layer.named_modules(prefix=prefix)
            for moved in _moved_in(name, module, exact.get(id(module)), adapter, rank)
        ]
        self._moved += [
            _Moved(name, (tuple(weight.shape),), partial(weight.add, alpha=_FIRST_NORM_STEP[adapter]))
            for name, weight in first_norm.items()
        ]
        self._sizes = [math.prod(shape) for each in self._moved for shape in each.shapes]
        self.size = sum(self._sizes)

    def __call__(self, offsets: Tensor) -> dict[str, Tensor]:
        pieces = iter(offsets.split(self._sizes))  # type: ignore[no-untyped-call]
        return {
            each.name: each.weight(*(next(pieces).view(shape) for shape in each.shapes))
            for each in self._moved
        }


def _moved_in(
    name: str, module: nn.Module, matrix: Tensor | None, adapter: str, rank: int
) -> Iterator[_Moved]:
    if adapter == "all" or (
        adapter == "layer-norm" and type(module).__name__.endswith(("LayerNorm", "RMSNorm"))
    ):
        for own, weight in module.named_parameters(recurse=False):
            start = matrix if matrix is not None and own == "weight" else weight
            yield _Moved(f"{name}.{own}", (tuple(weight.shape),), start.add)
    elif matrix is not None:
        outputs, inputs = matrix.shape
        if adapter == "lhuc" and inputs > outputs > 8:  # the matrix that reads a feed-forward block's units
            yield _Moved(f"{name}.weight", ((inputs,),), partial(_with_amplitudes, matrix))
        elif adapter == "lora" and inputs == outputs:  # attention
            down = torch.tensor(seeded("lora", name).normal(0, inputs**-0.5, (rank, inputs))).to(matrix)
            yield _Moved(
                f"{name}.weight", ((outputs, rank), (rank, inputs)), partial(_with_low_rank, matrix, down)
            )


def _with_amplitudes(matrix: Tensor, offsets: Tensor) -> Tensor:
    return matrix * (2 * offsets.sigmoid())


def _with_low_rank(matrix: Tensor, down: Tensor, up: Tensor, offsets: Tensor) -> Tensor:
    return matrix + up @ (down + offsets)
