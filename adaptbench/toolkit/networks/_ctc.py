"""Networks that give a distribution over symbols, or a blank, for each frame."""

import unicodedata
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import transformers
from torch import Tensor

from adaptbench.base import Floats
from adaptbench.data import Words, characters
from adaptbench.toolkit.networks._recognisers import Encoded, LoadedRecogniser
from adaptbench.toolkit.networks.checkpoint import Checkpoint
from adaptbench.toolkit.networks.examples import Output, Word
from adaptbench.toolkit.networks.windows import USUAL_WINDOW_SECONDS

if TYPE_CHECKING:
    from adaptbench.toolkit.networks.network import PretrainedNetwork

# On a CPU, torch's fused attention is two or three times slower in bfloat16. It saves memory on long audio.
_PLAIN_ATTENTION_SECONDS = 15


class Ctc(LoadedRecogniser):
    window = USUAL_WINDOW_SECONDS

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint, transformers.AutoModelForCTC)
        self._usual_attention = self.model.config._attn_implementation
        self._blank = int(self.tokenizer.pad_token_id)
        symbols = [
            each or "" for each in self.tokenizer.convert_ids_to_tokens(range(self.model.config.vocab_size))
        ]
        space = getattr(self.tokenizer, "word_delimiter_token", None)
        self._is_space = np.array([each in (space, " ", "▁") for each in symbols])
        self._starts_word = self._is_space | [each.startswith("▁") for each in symbols]

    @property
    def encoder(self) -> Any:
        return self.model

    def encode(
        self, network: "PretrainedNetwork", samples: Floats, rate: float, offsets: Tensor | None = None
    ) -> Encoded:
        if self.device.type == "cpu" and self.checkpoint.precision == "bfloat16":
            attention = "eager" if len(samples) < _PLAIN_ATTENTION_SECONDS * rate else self._usual_attention
            if attention != self.model.config._attn_implementation:
                self.model.set_attn_implementation(attention)
        return super().encode(network, samples, rate, offsets)

    def decode(self, network: "PretrainedNetwork", encoded: Encoded) -> list[Word]:
        """A word's confidence is the least posterior of the best symbol among its frames."""
        posteriors, best = (each.cpu().numpy() for each in encoded.values.float().softmax(-1).max(-1))
        starts = np.flatnonzero(self._starts_word[best] & (np.diff(best, prepend=-1) != 0))
        sounding, step = (best != self._blank) & ~self._is_space[best], encoded.samples / len(best)
        words = []
        for start, end in pairwise([0, *starts, len(best)]):
            if len(frames := start + np.flatnonzero(sounding[start:end])):
                first, last = frames[0], frames[-1] + 1
                span, confidence = (int(first * step), int(last * step)), float(posteriors[first:last].min())
                texts = self.tokenizer.decode(best[start:end].tolist()).split()
                words += [Word(text, confidence, span) for text in texts]
        return words

    def spell(
        self, network: "PretrainedNetwork", encoded: Encoded, words: Words
    ) -> tuple[tuple[int, ...] | None, list[Word]]:
        text, recognised = characters(" ".join(words)), self.decode(network, encoded)
        bare = "".join(
            each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each)
        )
        for spelling in (text, bare, "".join(each for each in bare if each.isalnum() or each == " ")):
            for cased in (spelling, spelling.upper(), spelling.lower()):
                tokens = self.tokenizer(cased, add_special_tokens=False)["input_ids"]
                if {self.tokenizer.unk_token_id, self._blank}.isdisjoint(tokens):
                    return tuple(tokens), recognised
        return None, recognised

    def output(self, encoded: Encoded, tokens: tuple[int, ...] | None) -> Output:
        return Output(encoded.values.float(), tokens or (), self._blank)
