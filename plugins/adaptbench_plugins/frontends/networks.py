"""Front-ends for pretrained networks, and from them."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from adaptbench import Description, Extractor, Floats, Setting, Unsuitable
from adaptbench.toolkit.networks import FromCheckpoint, encoder_frame_rate, hidden_states

if TYPE_CHECKING:  # cache keys cover the versions of what a plugin imports
    import torch  # noqa: F401
    import transformers  # noqa: F401


class Waveform(Extractor):
    """The samples themselves, for a model that takes audio, such as `pretrained`.

    Steps on audio, such as `wiener`, may come before it.
    """

    def describe(self, rate: int) -> Description:
        return Description(frame_rate=rate, waveform=True)

    def process_utterance(self, samples: Floats, rate: int) -> Floats:
        return samples[:, None]


class HiddenStates(FromCheckpoint, Extractor):
    """A layer of a pretrained speech network, as frames or as one vector. It needs the extra `neural`.

    The network may be Whisper or of wav2vec2's family, such as HuBERT and WavLM. Low layers keep more of
    the voice, and high ones more of the words. A speaker encoder (`…ForXVector`) gives its own embedding,
    unless `layer` is set. Audio is resampled to the network's rate, and cut at pauses if it is too long.

    Frames have hundreds of dimensions and come 50 times a second. So before Gaussians, reduce them with
    `pca`, and give an HMM fewer states.
    """

    layer: int | None = Field(None, ge=0, description="After so many layers. Default: half of them.")
    pool: Literal["none", "mean", "mean-std"] = Field(
        "none", description="Keep the frames, or give their mean, or their mean and deviation."
    )

    def describe(self, rate: int) -> Description:
        one_vector = self.pool != "none" or self._layer is None
        return Description(frame_rate=encoder_frame_rate(self.checkpoint), embedding=one_vector)

    def check(self, setting: Setting) -> None:
        self.require_usable()
        if (self.layer or 0) > self.checkpoint.depth:
            raise Unsuitable(f"{self.source} has {self.checkpoint.depth} layers, so no layer {self.layer}.")

    def process_utterance(self, samples: Floats, rate: int) -> Floats:
        layer = self._layer
        frames = hidden_states(self.checkpoint, samples, rate, layer)
        if layer is None or self.pool == "mean":
            return np.asarray(frames.mean(axis=0))
        return frames if self.pool == "none" else np.concatenate([frames.mean(axis=0), frames.std(axis=0)])

    @property
    def _layer(self) -> int | None:
        """None for a speaker encoder's own embedding."""
        if self.layer is not None or self.checkpoint.is_a("ForXVector"):
            return self.layer
        return self.checkpoint.depth // 2
