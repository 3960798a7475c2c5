"""A pretrained network as a source of features."""

import math
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from adaptbench.base import Floats, Unsuitable
from adaptbench.toolkit.networks.checkpoint import Checkpoint
from adaptbench.toolkit.networks.windows import USUAL_WINDOW_SECONDS, windows

if TYPE_CHECKING:
    from adaptbench.toolkit.networks._loading import Loaded

# Whisper's own, and that of wav2vec2-BERT, whose settings do not give it either.
_USUAL_FRAME_RATE = 50.0


def encoder_frame_rate(checkpoint: Checkpoint) -> float:
    """Frames a second, from its settings alone."""
    settings = checkpoint.settings()
    if settings.get("model_type") in ("whisper", "wav2vec2-bert"):
        return _USUAL_FRAME_RATE
    if "conv_stride" not in settings:
        raise Unsuitable(f"{checkpoint.source} is neither Whisper nor a speech encoder of wav2vec2's family.")
    rate = checkpoint.settings("preprocessor_config.json").get("sampling_rate", 16000)
    return float(rate / math.prod(settings["conv_stride"]) / settings.get("squeeze_factor", 1))


def hidden_states(checkpoint: Checkpoint, samples: Floats, rate: int, layer: int | None) -> Floats:
    """(frames, units) after so many layers. With None, a speaker encoder's vector for each window."""
    import torch

    loaded, parts = _load(checkpoint), []
    is_whisper = loaded.model.config.model_type == "whisper"
    encoder = loaded.model.get_encoder() if is_whisper else loaded.model
    for _, piece in windows(
        samples, rate, loaded.preprocessor.chunk_length if is_whisper else USUAL_WINDOW_SECONDS
    ):
        with torch.no_grad(), loaded.precision():
            if layer is None:  # its head needs some frames on each side
                frames = encoder(
                    **loaded.inputs(np.resize(piece, max(len(piece), rate // 2)), rate)
                ).embeddings
            else:
                frames = encoder(**loaded.inputs(piece, rate), output_hidden_states=True).hidden_states[
                    layer
                ][0]
        if is_whisper:  # which pads every clip to its window
            frames = frames[: math.ceil(len(piece) / rate * _USUAL_FRAME_RATE)]
        parts.append(frames.float().cpu().numpy())
    return np.concatenate(parts)


@lru_cache(4)
def _load(checkpoint: Checkpoint) -> "Loaded":
    is_speaker_encoder = checkpoint.is_a("ForXVector")
    import transformers

    from adaptbench.toolkit.networks._loading import Loaded

    auto_class: Any = transformers.AutoModelForAudioXVector if is_speaker_encoder else transformers.AutoModel
    return Loaded(checkpoint, auto_class)
