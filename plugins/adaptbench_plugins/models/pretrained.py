"""A recogniser that somebody else trained."""

import math
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field

from adaptbench import Background, Model, Setting, Unsuitable
from adaptbench.base import did_you_mean
from adaptbench.methods import Transcripts, Waveform
from adaptbench.toolkit.networks import AdapterKind, FromCheckpoint, PretrainedNetwork

if TYPE_CHECKING:  # cache keys cover the versions of what a plugin imports
    import torch  # noqa: F401
    import transformers  # noqa: F401


class Pretrained(FromCheckpoint, Model):
    """A CTC network, such as wav2vec2, or Whisper, loaded by transformers. It needs the extra `neural`.

    It learns nothing from the background speakers. `adapter` says which weights of the encoder's `layers`
    an adaptation may move: `layer-norm`, their gains and biases; `lhuc`, an amplitude 2σ(r) for each
    feed-forward unit (Swietojanski and Renals, 2014); `lora`, a term of low rank on each attention matrix
    (Hu et al., 2022); or `all`, which takes over 100 MB a speaker and step. The convolutions' filters
    and Whisper's decoder never move.

    Audio is resampled to the network's rate, and each utterance runs alone, without padding. Audio past
    40 s, or Whisper's 30 s, is cut at pauses to be recognised, and is left out of supervised updates.
    Only safetensors are loaded, and none of the source's code. Speech that it was trained on flatters it.
    """

    requires = (Waveform, Transcripts)
    provides = (PretrainedNetwork,)
    seconds_at_once: ClassVar[float] = 60

    adapter: AdapterKind = Field("layer-norm", description="Which weights a speaker may move.")
    layers: tuple[Annotated[int, Field(ge=0)], ...] | None = Field(
        None, min_length=1, description="In which layers, from 0. Default: the lowest third."
    )
    rank: int = Field(8, ge=1, le=1024, description="For `lora`.")
    language: str | None = Field(
        None, description='For Whisper, a code such as "en". Default: it guesses, for each utterance.'
    )
    numerals: bool = Field(
        True, description='Let Whisper write "21" and "%". If false it spells them, but may repeat itself.'
    )

    @property
    def uses_background(self) -> bool:
        return False

    def check(self, setting: Setting) -> None:
        checkpoint = self.checkpoint
        if not checkpoint.is_a("ForCTC", "WhisperForConditionalGeneration"):
            raise Unsuitable(
                f"{self.source} has no CTC head and is not Whisper, so it gives no words. Use a version that "
                "was fine-tuned for recognition, or take its features with the front-end hidden-states."
            )
        self.require_usable()
        if max(self._layers) >= checkpoint.depth:
            raise Unsuitable(
                f"{self.source} has the layers 0 to {checkpoint.depth - 1}, not {max(self._layers)}."
            )
        if self.language:
            rules = {} if checkpoint.is_a("ForCTC") else checkpoint.settings("generation_config.json")
            if not (known := [code.strip("<|>") for code in rules.get("lang_to_id") or ()]):
                raise Unsuitable(f"{self.source} has no choice of language. Leave `language` out.")
            if self.language not in known:
                raise Unsuitable(
                    f'Whisper has no language "{self.language}". {did_you_mean(self.language, known)}'
                )

    def train(self, background: Background) -> PretrainedNetwork:
        return PretrainedNetwork(
            self.checkpoint, self.adapter, self._layers, self.rank, self.language, self.numerals
        )

    @property
    def _layers(self) -> tuple[int, ...]:
        return tuple(sorted(set(self.layers or range(math.ceil(self.checkpoint.depth / 3)))))
