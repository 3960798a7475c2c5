"""Embeddings with a known truth, and small runs on them."""

import numpy as np

import adaptbench
from adaptbench import Description, Features, Speech, seeded
from adaptbench.methods import BackgroundInMemory, DevSpeakers

GATED = {"use": "unsupervised", "adapt": "incremental", "gate": "cosine"}


def embeddings(vectors):
    return Speech(Features.of(list(np.asarray(vectors, float)), Description(embedding=True)))


def background_of(voices, held_out=()):
    dev = [DevSpeakers(background_of(held_out))] if len(held_out) else []
    return BackgroundInMemory([[embeddings(own)] for own in voices], supplies=dev)


def voices(speakers=16, sessions=5, takes=7, dimensions=16, noise=0.5):
    """(speakers, sessions, takes, dimensions)."""
    rng = seeded("voices")
    centres = rng.normal(size=(speakers, 1, 1, dimensions))
    return (centres + rng.normal(0, noise, (speakers, sessions, takes, dimensions))).astype(np.float32)


def write_table(folder, vectors, text=None):
    """Speaker `n` is called "n", and their utterances "n-session-take"."""
    np.save(folder / "vectors.npy", vectors.reshape(-1, *vectors.shape[3:]))
    rows = [
        f"{speaker}-{session}-{take},vectors.npy:{row},{speaker},{session},"
        + (text(speaker, session, take) if text else "")
        for row, (speaker, session, take) in enumerate(np.ndindex(vectors.shape[:3]))
    ]
    (folder / "table.csv").write_text("\n".join(["id,path,speaker,session,text", *rows]), encoding="utf-8")
    return folder / "table.csv"


def login_run(folder, vectors, text=None, **tables):
    suite = {
        "corpus": {"path": str(write_table(folder, vectors, text))},
        "protocol": {"threshold": {"far": 0.05}},
        "frontends": {"raw": []},
        "models": {"template": "template"},
        "adaptations": {"mean": "incremental"},
        "scorings": {"cosine": "cosine"},
        **tables,
    }
    result = adaptbench.run(suite, out=folder / "run", jobs=0, quiet=True)
    assert set(result.results["status"]) == {"ok"}
    return result


def cosine(first, second):
    return first @ second.T / np.linalg.norm(first, axis=-1)[..., None] / np.linalg.norm(second, axis=-1)
