"""A CTC network with random weights, small enough to check a method on."""

import json
from contextlib import suppress
from pathlib import Path
from string import ascii_uppercase
from tempfile import TemporaryDirectory
from typing import Any

import torch
import transformers

from adaptbench.toolkit.networks._loading import quiet

_SYMBOLS = ("<pad>", "<unk>", "|", *ascii_uppercase)
_SIZES: dict[str, Any] = {
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 16,
    "conv_dim": (8, 8),
    "conv_kernel": (64, 16),
    "conv_stride": (32, 10),
    "num_conv_pos_embeddings": 4,
    "num_conv_pos_embedding_groups": 2,
    "vocab_size": len(_SYMBOLS),
}


def save_tiny_network(folder: Path) -> None:
    """It appears whole, since several workers may write it at once."""
    library: Any = transformers
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch, quiet(), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        vocabulary, draft = Path(scratch, "vocab.json"), Path(scratch, "network")
        vocabulary.write_text(json.dumps({symbol: n for n, symbol in enumerate(_SYMBOLS)}), encoding="utf-8")
        for part in (
            library.Wav2Vec2CTCTokenizer(vocabulary, bos_token=None, eos_token=None),
            library.Wav2Vec2FeatureExtractor(),
            library.Wav2Vec2ForCTC(library.Wav2Vec2Config(**_SIZES, initializer_range=0.2)),
        ):
            part.save_pretrained(draft)
        with suppress(OSError):  # another was first
            draft.rename(folder)
