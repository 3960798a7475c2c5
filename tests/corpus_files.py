"""Small corpora on disk, and a way to open them."""

from functools import cache
from pathlib import Path

import numpy as np
import soundfile

from adaptbench import seeded
from adaptbench.engine import Graph
from adaptbench.engine.graph import Cache
from adaptbench.engine.intake import Intake
from adaptbench.registry import Registry

_registry = cache(Registry)


def sound(seed, seconds=0.25, rate=8000):
    """Noise that swells as a syllable does, in whole 16-bit steps so that every encoding holds it exactly."""
    length = round(seconds * rate)
    samples = seeded("sound", str(seed)).uniform(-0.5, 0.5, length) * np.hanning(length)
    return (np.round(samples * 32768) / 32768).astype(np.float32)


def save(path, samples=None, rate=8000, **encoding):
    path.parent.mkdir(parents=True, exist_ok=True)
    samples = sound(path.parts[-4:], rate=rate) if samples is None else samples
    soundfile.write(path, samples, rate, **encoding)
    return path


def record(folder, *names):
    for name in names:
        save(folder / name)
    return folder


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")
    return path


def open_corpus(path, pseudo_sessions=None, plugins=(), **table):
    intake = Intake(
        _registry(tuple(plugins)), Graph(Cache.default()), lambda stages: [s.value() for s in stages]
    )
    folder = path.parent if isinstance(path, Path) else Path.cwd()
    return intake.open({"path": str(path), **table}, folder, "suite.toml: corpus", pseudo_sessions)


def sessions_of(corpus):
    return {name: [session[0].utterance.session for session in own] for name, own in corpus.speakers.items()}


def utterances_of(corpus):
    return {clip.utterance.id: clip.utterance for clip in corpus.clips()}


def content(corpus, name):
    return corpus.source.read(utterances_of(corpus)[name]).data


def said(corpus):
    return "\n".join([*corpus.notes, *corpus.caveats])
