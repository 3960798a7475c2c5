"""A pretrained recogniser, and one speaker's changes to it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

import numpy as np

from adaptbench.base import Floats, Unsuitable
from adaptbench.data import Hypotheses, Speech, edits, is_word, normalise_text, with_numbers_as_in
from adaptbench.methods import Context, TrainedModel
from adaptbench.toolkit.networks.checkpoint import Checkpoint, require_extra
from adaptbench.toolkit.networks.examples import Example, Output, Word
from adaptbench.toolkit.networks.windows import windows

if TYPE_CHECKING:
    from torch import Tensor

    from adaptbench.toolkit.networks._recognisers import LoadedRecogniser

AdapterKind: TypeAlias = Literal["layer-norm", "lhuc", "lora", "all"]

RATES: dict[AdapterKind, float] = {"layer-norm": 2e-3, "lhuc": 2e-2, "lora": 5e-4, "all": 2e-5}
"""Adam's usual step for each adapter."""


@dataclass(frozen=True, eq=False)
class PretrainedNetwork(TrainedModel):
    """Its weights stay in their own files, and are loaded once by each process. A speaker is `offsets`."""

    needed_as = 'a pretrained network: the model "pretrained"'

    checkpoint: Checkpoint
    adapter: AdapterKind
    layers: tuple[int, ...]
    rank: int = 8
    language: str | None = None
    numerals: bool = True
    offsets: Floats | None = None
    """Float32: how far each of the adapter's weights has moved. None before any has."""
    first_norm: bool = False
    """Whether `offsets` end with those of the norm after the first convolution."""

    @classmethod
    def example(cls, folder: Path) -> Mapping[str, Any]:
        require_extra()
        if not (source := folder / "tiny-ctc").is_dir():
            from adaptbench.toolkit.networks._tiny import save_tiny_network

            save_tiny_network(source)
        model = {"use": "pretrained", "source": str(source), "precision": "float32", "device": "cpu"}
        return {
            "frontends": {"usual": "waveform"},
            "models": {"small": model},
            "adaptations": {"usual": "fine-tune"},
            "scorings": {"usual": "greedy"},
        }

    def is_sound(self) -> bool:
        return self.offsets is None or bool(np.isfinite(self.offsets).all())

    def clock(self) -> float:
        """Without loading and the frozen layers, which all methods share. On a GPU it is wall time."""
        return self._loaded.now() - self._loaded.frozen.seconds

    def select(self, speech: Speech) -> Speech:
        """Every sample, pauses included, of the utterances that are not all digital silence."""
        features = speech.features
        return speech.only(np.repeat([bool(each.any()) for each in features], features.lengths))

    def offsets_or_zeros(self) -> Floats:
        if self.offsets is not None:
            return self.offsets
        return np.zeros(self._loaded.movable_in(self).size, np.float32)

    def with_offsets(self, offsets: Floats) -> Self:
        return replace(self, offsets=np.asarray(offsets, np.float32))

    def with_first_norm(self) -> Self:
        """The same network, in which the norm after the first convolution may move too, if it has one."""
        wider, own = replace(self, first_norm=True), self.offsets_or_zeros()
        return wider.with_offsets(np.pad(own, (0, self._loaded.movable_in(wider).size - len(own))))

    def recognise(self, speech: Speech) -> Hypotheses:
        """The greedy words. Audio past the network's window is cut at its quietest places."""
        rate = speech.features.description.frame_rate
        found = [list(self._words_in(each[:, 0], rate)) for each in speech.features]
        words = [word for each in found for word in each]
        hypotheses = Hypotheses.of([[w.text for w in each] for each in found], [w.confidence for w in words])
        return replace(hypotheses, spans=np.array([word.span for word in words], np.int64).reshape(-1, 2))

    def examples(self, speech: Speech, context: Context, labelled: bool = True) -> list[Example]:
        """The utterances that can be adapted on. Those left out are counted, by their reason."""
        if labelled and speech.labels is None:
            raise Unsuitable("A supervised update of a network was given speech without its words.")
        speech, examples = self.select(speech), []
        rate, offsets = speech.features.description.frame_rate, speech.features.offsets
        for number in np.flatnonzero(speech.features.lengths):
            own = slice(offsets[number], offsets[number + 1])
            samples = speech.frames[own, 0]
            weight = 1.0 if speech.weights is None else float(speech.weights[own].mean())
            if not labelled or speech.labels is None:
                examples += [
                    Example(piece, rate, weight) for _, piece in windows(samples, rate, self._loaded.window)
                ]
                continue
            words = tuple(filter(is_word, speech.labels[number]))
            if len(samples) > self._loaded.window * rate:
                context.count("too_long")
            elif (found := self._loaded.assess(self, samples, rate, words)) is None:
                context.count("unspellable")
            else:
                tokens, loss, recognised = found
                said = normalise_text(" ".join(words)).split()
                written = normalise_text(" ".join(each.text for each in recognised)).split()
                marks = edits(said, [word for word, _ in with_numbers_as_in(said, written)])
                errors = len(marks) - marks.count("C")
                examples.append(Example(samples, rate, weight, tokens, loss, len(said), errors))
        return examples

    def loss(self, example: Example, loss: Callable[[Output], "Tensor"]) -> float:
        return self._loaded.loss(self, example, loss)

    def gradient(self, example: Example, loss: Callable[[Output], "Tensor"]) -> Floats:
        """Of the loss, by `offsets`."""
        return self._loaded.gradient(self, example, loss)

    @property
    def _loaded(self) -> "LoadedRecogniser":
        return _load(self.checkpoint)

    def _words_in(self, samples: Floats, rate: float) -> Iterator[Word]:
        for start, piece in windows(samples, rate, self._loaded.window):
            for word in self._loaded.recognise(self, piece, rate):
                first, end = word.span
                yield word if first < 0 else replace(word, span=(start + first, start + end))


@lru_cache(4)
def _load(checkpoint: Checkpoint) -> "LoadedRecogniser":
    is_ctc = checkpoint.is_a("ForCTC")  # first, for the message if torch is missing
    from adaptbench.toolkit.networks._ctc import Ctc
    from adaptbench.toolkit.networks._whisper import Whisper

    return Ctc(checkpoint) if is_ctc else Whisper(checkpoint)
