"""Embeddings from another domain: a planted change of domain is undone."""

import numpy as np
import pytest

from adaptbench import Description, Features, Speech
from adaptbench.methods import BackgroundInMemory, DevSpeakers
from adaptbench_plugins.frontends.embeddings import Coral
from adaptbench_plugins.scoring.plda import AdaptedPlda, Plda
from small_runs import run

SIZE = 4


def voices(seed, speakers, takes, nuisance=0.0):
    """(speakers, takes, SIZE). The new domain adds an offset, and noise along one slanted direction."""
    rng = np.random.default_rng(seed)
    clean = rng.normal(size=(speakers, 1, SIZE)) + 0.5 * rng.normal(size=(speakers, takes, SIZE))
    return clean + nuisance * (rng.normal(size=(speakers, takes, 1)) + 0.2) * np.array([1, -1, 0.5, 0])


def background(vectors, dev=None):
    sessions = [[Speech(Features.of(list(own[:, None]), Description(embedding=True)))] for own in vectors]
    return BackgroundInMemory(sessions, supplies=[] if dev is None else [DevSpeakers(background(dev))])


def test_coral_gives_the_background_the_dev_speakers_mean_and_covariance():
    old, new = voices(0, 50, 4) * [1, 10, 100, 1], voices(1, 50, 4, nuisance=3).reshape(-1, SIZE)
    coral, given = Coral(ridge=1e-9), background(old, new[None])
    moved = coral.process(given.speech().features, coral.fit(given)).frames
    np.testing.assert_allclose(moved.mean(axis=0), new.mean(axis=0), atol=1e-4)
    np.testing.assert_allclose(np.cov(moved.T), np.cov(new.T), atol=1e-3)


def test_adapted_plda_puts_a_planted_nuisance_into_the_within_speaker_covariance():
    given = background(voices(0, 3000, 4), voices(1, 3000, 4, nuisance=2))
    space = AdaptedPlda(within=1, between=0, shrinkage=0).fit(None, given)
    back, direction = np.linalg.inv(space.axes), np.array([1, -1, 0.5, 0])
    planted = 0.25 * np.eye(SIZE) + 4 * (1 + 0.2**2) * np.outer(direction, direction)
    np.testing.assert_allclose(back.T @ back, planted, atol=0.2)
    np.testing.assert_allclose(back.T * space.between @ back, np.eye(SIZE), atol=0.1)
    np.testing.assert_allclose(space.mean, 0.4 * direction, atol=0.1)


def test_adapting_on_the_same_domain_changes_little():
    given = background(voices(0, 2000, 4), voices(1, 2000, 4))
    plain, adapted = (each.fit(None, given) for each in (Plda(), AdaptedPlda()))
    assert adapted.between == pytest.approx(plain.between, rel=0.1)


def test_both_lower_the_error_in_a_run(tmp_path):
    for name, vectors in (("old", voices(0, 40, 6)), ("new", voices(1, 60, 6, nuisance=3))):
        for speaker, take in np.ndindex(vectors.shape[:2]):
            (folder := tmp_path / name / f"{name}{speaker}" / f"{take // 2}").mkdir(
                parents=True, exist_ok=True
            )
            np.save(folder / f"{take}.npy", vectors[speaker, take])
    suite = {
        "corpus": {"path": str(tmp_path / "new")},
        "background": {"path": str(tmp_path / "old")},
        "protocol": {"dev": 25},
        "frontends": {"plain": [], "coral": ["coral"]},
        "models": {"template": "template"},
        "adaptations": {"incremental": "incremental"},
        "scorings": {"plda": "plda", "adapted": "adapted-plda"},
    }
    eer = run(suite, tmp_path / "run").leaderboard().set_index(["frontend", "scoring"])["eer"]
    assert max(eer["coral", "plda"], eer["plain", "adapted"]) < eer["plain", "plda"] - 0.02
