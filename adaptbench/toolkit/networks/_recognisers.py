"""What CTC networks and Whisper have in common: an encoder whose layers a speaker's offsets move."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
import transformers
import xxhash
from torch import Tensor, nn

from adaptbench.base import Floats, Unsuitable
from adaptbench.data import Words
from adaptbench.toolkit.networks._adapters import MovableWeights
from adaptbench.toolkit.networks._frozen import FrozenOutputs
from adaptbench.toolkit.networks._loading import Loaded
from adaptbench.toolkit.networks.checkpoint import Checkpoint
from adaptbench.toolkit.networks.examples import Example, Output, Word

if TYPE_CHECKING:
    from adaptbench.toolkit.networks.network import AdapterKind, PretrainedNetwork

_UNDER_THE_LAYERS = ("feature_extractor", "pos_conv_embed", "conv1", "conv2")
_FIRST_NORM = "conv_layers.0.layer_norm."
_MOST_REMEMBERED = 100_000


@dataclass(frozen=True, eq=False)
class Encoded:
    """An utterance after the encoder. For a CTC network, `values` are its logits."""

    values: Tensor
    samples: int
    rate: float


class LoadedRecogniser(Loaded, ABC):
    window: float
    """The most seconds that it takes at once."""

    def __init__(self, checkpoint: Checkpoint, auto_class: Any) -> None:
        super().__init__(checkpoint, auto_class)
        self.tokenizer = self.part(transformers.AutoTokenizer)
        self.frozen = FrozenOutputs(self.now)
        self._movable = cache(self._movable_weights)
        self._unadapted: dict[Hashable, list[Word]] = {}
        modules = dict(self.encoder.named_modules())
        self._convolutions = [[each] for name, each in modules.items() if _is_under_the_layers(name)]
        stacks = [name for name in modules if name.rpartition(".")[2] in ("layers", "layer")]
        self._stack = next(
            name for name in stacks if len(modules[name]) == checkpoint.depth and "subsampl" not in name
        )
        self._layers = list(modules[self._stack])
        self._first_norm = {
            name: each for name, each in self.encoder.named_parameters() if _FIRST_NORM in name
        }

    @property
    @abstractmethod
    def encoder(self) -> Any: ...

    @abstractmethod
    def decode(self, network: "PretrainedNetwork", encoded: Encoded) -> list[Word]: ...

    @abstractmethod
    def spell(
        self, network: "PretrainedNetwork", encoded: Encoded, words: Words
    ) -> tuple[tuple[int, ...] | None, list[Word]]:
        """The tokens to train on, or None if it cannot give these words; and the words that it does give."""

    @abstractmethod
    def output(self, encoded: Encoded, tokens: tuple[int, ...] | None) -> Output: ...

    def recognise(self, network: "PretrainedNetwork", samples: Floats, rate: float) -> list[Word]:
        # Every adaptation starts from the same network, and is tested on the same speech.
        key = (_identity(samples, rate), network.language, network.numerals)
        if network.offsets is None and key in self._unadapted:
            return self._unadapted[key]
        with torch.no_grad():
            words = self.decode(network, self.encode(network, samples, rate))
        if network.offsets is None and len(self._unadapted) < _MOST_REMEMBERED:
            self._unadapted[key] = words
        return words

    def assess(
        self, network: "PretrainedNetwork", samples: Floats, rate: float, words: Words
    ) -> tuple[tuple[int, ...], float, list[Word]] | None:
        """The words' tokens, their negative log-likelihood for each token, and what is recognised instead."""
        with torch.no_grad():
            encoded = self.encode(network, samples, rate)
            tokens, recognised = self.spell(network, encoded, words)
            if tokens is None:
                return None
            output = self.output(encoded, tokens)
            loss = float(output.negative_log_likelihood()) / max(1, len(output.tokens))
        return (tokens, loss, recognised) if np.isfinite(loss) else None

    def loss(self, network: "PretrainedNetwork", example: Example, loss: Callable[[Output], Tensor]) -> float:
        with torch.no_grad():
            return float(
                loss(self.output(self.encode(network, example.samples, example.rate), example.tokens))
            )

    def gradient(
        self, network: "PretrainedNetwork", example: Example, loss: Callable[[Output], Tensor]
    ) -> Floats:
        offsets = self._offsets(network).requires_grad_()
        with torch.enable_grad():
            encoded = self.encode(network, example.samples, example.rate, offsets)
            value = loss(self.output(encoded, example.tokens))
            return np.asarray(torch.autograd.grad(value, offsets)[0].cpu().numpy())

    def encode(
        self, network: "PretrainedNetwork", samples: Floats, rate: float, offsets: Tensor | None = None
    ) -> Encoded:
        if offsets is None and network.offsets is not None:
            offsets = self._offsets(network)
        weights = {} if offsets is None else self.movable_in(network)(offsets)
        under, inputs = self._layers[: min(network.layers)], self.inputs(samples, rate)
        runs = [*self._convolutions, *([under] if under else [])]
        if weights.keys() & self._first_norm.keys():
            runs = []  # all lie above it
        with self.precision(), self.frozen.reused(_identity(samples, rate), runs):
            found = torch.func.functional_call(self.encoder, weights, (), inputs, tie_weights=False)
        return Encoded(found[0][0], len(samples), rate)

    def movable_in(self, network: "PretrainedNetwork") -> MovableWeights:
        return self._movable(network.adapter, network.layers, network.rank, network.first_norm)

    def _offsets(self, network: "PretrainedNetwork") -> Tensor:
        return torch.tensor(network.offsets_or_zeros(), device=self.device)

    def _movable_weights(
        self, adapter: "AdapterKind", layers: tuple[int, ...], rank: int, first_norm: bool
    ) -> MovableWeights:
        chosen: dict[str, nn.Module] = {f"{self._stack}.{number}": self._layers[number] for number in layers}
        movable = MovableWeights(chosen, self.exact, adapter, rank, self._first_norm if first_norm else {})
        if not movable.size:
            raise Unsuitable(f"The layers of {self.checkpoint.source} have nothing for {adapter} to move.")
        return movable


def _is_under_the_layers(name: str) -> bool:
    return name.rpartition(".")[2] in _UNDER_THE_LAYERS and "layer" not in name


def _identity(samples: Floats, rate: float) -> Hashable:
    return xxhash.xxh3_128_digest(np.ascontiguousarray(samples).data), rate
