"""Networks small enough to test with, and speech that the smallest can learn in a second."""

import json
from functools import cache

import numpy as np
import soundfile
import torch
import transformers

from adaptbench import Description, Features, Speech
from adaptbench_plugins.models.pretrained import Pretrained

RATE = 16000
LETTERS = "abcd"
SYMBOLS = ["<pad>", "<unk>", "|", *LETTERS.upper()]
TINY = {
    "hidden_size": 32,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "intermediate_size": 64,
    "conv_dim": (16, 16, 16),
    "conv_kernel": (64, 8, 4),
    "conv_stride": (20, 4, 4),
    "num_conv_pos_embeddings": 4,
    "num_conv_pos_embedding_groups": 2,
    "vocab_size": len(SYMBOLS),
}


def save(folder, model):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "vocab.json").write_text(json.dumps({each: n for n, each in enumerate(SYMBOLS)}))
    transformers.Wav2Vec2CTCTokenizer(folder / "vocab.json", bos_token=None, eos_token=None).save_pretrained(
        folder
    )
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    model.save_pretrained(folder)
    return folder


def random_network(name="Wav2Vec2ForCTC", **settings):
    torch.manual_seed(0)
    architecture = getattr(transformers, name)
    return architecture(architecture.config_class(**{**TINY, "initializer_range": 0.2, **settings})).eval()


def said(words, pitch, rng):
    """Each letter is a tone, and so is the space between words. A speaker's `pitch` scales them all."""
    time = np.arange(RATE // 16) / RATE
    tones = [
        np.sin(2 * np.pi * pitch * 500 * 1.6 ** (" " + LETTERS).index(each) * time)
        for each in " ".join(words)
    ]
    samples = np.concatenate([part for tone in tones for part in (0.3 * tone, np.zeros(RATE // 32))])
    return (samples + rng.normal(0, 0.02, len(samples))).astype(np.float32)


def sentence(rng):
    return tuple("".join(rng.choice(list(LETTERS), 2)) for _ in range(3))


def speech_of(clips, labels=None, rate=RATE):
    return Speech(Features.of([each[:, None] for each in clips], Description(rate, waveform=True)), labels)


def session(pitch, count=12, seed=0):
    rng = np.random.default_rng(seed)
    labels = tuple(sentence(rng) for _ in range(count))
    return speech_of([said(words, pitch, rng) for words in labels], labels)


@cache
def trained_network():
    """It knows the tones at pitch 1, from frame labels."""
    model, rng = random_network(initializer_range=0.02), np.random.default_rng(1)
    optimiser = torch.optim.Adam(model.parameters(), 3e-3)
    for _ in range(150):
        sentences = [sentence(rng) for _ in range(4)]
        clips = torch.tensor(np.array([said(words, rng.uniform(0.97, 1.03), rng) for words in sentences]))
        logits = model(clips / clips.std()).logits
        letter, within = np.divmod(np.arange(logits.shape[1]) * 320 + 200, 1500)
        symbols = np.array([[SYMBOLS.index(each) for each in "|".join(words).upper()] for words in sentences])
        frames = torch.tensor(symbols[:, letter] * (within < 1000))
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(logits.transpose(1, 2), frames).backward()
        optimiser.step()
    return model


def network_in(folder, **parameters):
    return Pretrained(source=str(folder), **{"precision": "float32", **parameters}).train(None)


def write_corpus(folder, pitches, sessions=3, takes=6):
    rng = np.random.default_rng(2)
    rows = ["path,speaker,session,text"]
    folder.mkdir()
    for speaker, number, take in np.ndindex(len(pitches), sessions, takes):
        words, name = sentence(rng), f"{speaker}-{number}-{take}.wav"
        soundfile.write(folder / name, said(words, pitches[speaker], rng), RATE)
        rows.append(f"{name},s{speaker},{number},{' '.join(words)}")
    (folder / "list.csv").write_text("\n".join(rows))
    return {"use": "table", "path": str(folder / "list.csv")}
