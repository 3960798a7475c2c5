"""A trial whose clip has no speech."""

from dataclasses import replace

import numpy as np
import pytest

from adaptbench import FeatureStep
from adaptbench_plugins.scoring.cosine import Cosine
from planted_logins import login_run, voices


class Deaf(FeatureStep):
    def process(self, features, learned=None):
        return replace(features, speech=features.frames[:, 0] < 99)


class Shifted(Cosine):
    by: float = 0

    def score(self, speakers, tests, context):
        return super().score(speakers, tests, context) + self.by


def run_with_silence(folder, **tables):
    vectors = voices(speakers=24, sessions=3, noise=1)
    vectors[::2, -1, 0, 0] += 200
    return login_run(folder, vectors, frontends={"deaf": Deaf}, **tables)


def test_a_constant_added_to_all_scores_changes_nothing_and_silence_is_never_accepted(tmp_path):
    metrics = ["eer", "min-dcf", "min-cllr", "hter", "far", "frr"]
    scorings = {"down": Shifted(by=-8), "same": Shifted(), "up": Shifted(by=8)}
    result = run_with_silence(tmp_path, scorings=scorings, metrics=metrics)
    figures = result.results.set_index("scoring")[[name.replace("-", "_") for name in metrics]]
    for label in ("down", "up"):
        np.testing.assert_allclose(figures.loc[label], figures.loc["same"], atol=1e-6)
    scores = result.scores()
    silent = scores["utterance"].str.fullmatch(r"\d*[02468]-2-0")
    assert silent.any() and (np.isneginf(scores["score"]) == silent).all()
    assert not scores["accepted"][silent].any()


def test_silence_is_no_evidence_in_cllr(tmp_path):
    result = run_with_silence(tmp_path, scorings={"s": ["cosine", "calibrate"]}, metrics=["cllr"])
    rows = result.scores().query("step == 0 and not dev")
    bits = np.log2(1 + np.exp(np.where(rows["target"], -rows["score"], rows["score"])))
    bits[np.isneginf(rows["score"])] = 1
    expected = (bits[rows["target"]].mean() + bits[~rows["target"]].mean()) / 2
    assert result.results["cllr"][0] == pytest.approx(expected, rel=1e-5)
