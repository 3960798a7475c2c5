"""Fusions, against planted scores, scikit-learn and votes worked out by hand."""

import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression

from adaptbench import InputError
from adaptbench.base import ragged
from adaptbench.methods import ScoreFusion
from adaptbench.testing import assert_conforms
from adaptbench_plugins.fusions.linear import Logistic, Mean
from adaptbench_plugins.fusions.rover import Rover
from planted_runs import planted_run
from small_runs import SMALL, SMALL_WORDS_TOML, run

WORDS = tomllib.loads(SMALL_WORDS_TOML) | {"adaptations": {"map": "map"}}
PLANTED = {
    "scorings": {"one": {"luck": 1}, "two": {"luck": 2}},
    "corpus": {"names": tuple(f"p{number:02}" for number in range(30)), "takes": 20},
    "protocol": {"dev": 12},
    "conditions": {"clean": []},
}


@pytest.fixture(scope="module")
def fused(tmp_path_factory):
    fusions = {"plain": "mean", "fitted": {"use": "logistic", "of": ["one", "two"]}}
    return planted_run(tmp_path_factory.mktemp("fused") / "run", **PLANTED, fusions=fusions)


def test_two_independent_systems_gain_what_theory_says(fused):
    board = fused.leaderboard().set_index("scoring")
    alone, together = norm.cdf(-2 / 2), norm.cdf(-2 * np.sqrt(2) / 2)
    assert list(board.loc[["one", "two"], "eer"]) == pytest.approx([alone] * 2, abs=0.03)
    assert list(board.loc[["plain", "fitted"], "eer"]) == pytest.approx([together] * 2, abs=0.02)
    for cost in ("state_bytes", "update_seconds"):
        assert board.loc["plain", cost] == pytest.approx(board.loc[["one", "two"], cost].sum())


@pytest.mark.parametrize("use", ["mean", "logistic"])
def test_scale_does_not_matter_and_no_test_trial_moves_another(fused, tmp_path, use):
    two = fused.scores(scoring="two")
    spoilt = ~two["dev"] & (two.index % 2 == 0)
    two = two.assign(score=np.where(spoilt, 1e6, 1000 * two["score"] - 5))
    two.loc[two.index[spoilt][0], "score"] = -np.inf
    fusions = {"both": {"use": use, "of": ["one", "tool"]}}
    result = planted_run(tmp_path / "run", **PLANTED, outside={"tool": two}, fusions=fusions)
    now = result.scores(scoring="both")["score"]
    before = fused.scores(scoring={"mean": "plain", "logistic": "fitted"}[use])["score"]
    np.testing.assert_allclose(now[~spoilt], before[~spoilt], atol=1e-4)
    assert now[spoilt].iloc[0] == -np.inf
    row = result.leaderboard().set_index("system").loc["both"]
    assert row["marks"] == "outside" and np.isnan(row["state_bytes"])


def test_logistic_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    is_target = rng.random(20_000) < 0.2
    scores = rng.normal(size=(3, 20_000)) * [[1], [30], [1]] + is_target * np.array([[2], [30], [0]]) + 7
    slopes, offset = Logistic(ridge=0).fit_scores(scores, is_target)
    oracle = LogisticRegression(C=1e9, class_weight="balanced", tol=1e-9, max_iter=1000).fit(
        scores.T, is_target
    )
    np.testing.assert_allclose(slopes @ scores + offset, oracle.decision_function(scores.T), atol=0.03)


def test_without_dev_speakers_mean_takes_only_cohort_normalised_scores(tmp_path):
    scorings = {"raw": "llr", "s": ["llr", "s-norm"], "t": ["llr", "t-norm"]}
    suite = {**SMALL, "scorings": scorings}
    result = run({**suite, "fusions": {"both": Mean(of=("s", "t"), weights=(3, 1))}}, tmp_path / "run")
    s, t, both = (result.scores(scoring=name)["score"] for name in ("s", "t", "both"))
    np.testing.assert_allclose(both, (3 * s + t) / 4, atol=1e-5)
    for entry, words in [
        (Mean(of=("raw", "s")), "cannot take plain/gmm/map/raw.*protocol.dev"),
        (Logistic(of=("s", "t")), "logistic needs dev speakers"),
        (Rover(), "recognises words"),
        (Mean(of=("s",)), "at least 2"),
        (Mean(of=("s", "map/s")), "twice"),
        (Mean(of=("s", "map")), "could be any of 3"),
    ]:
        with pytest.raises(InputError, match=f"fusions.both: .*{words}"):
            run({**suite, "fusions": {"both": entry}}, tmp_path / "refused")


def test_the_checks_catch_a_fusion_that_is_fitted_on_the_test_trials():
    class Peeking(ScoreFusion):
        def fuse_scores(self, scores, learned):
            return (scores / scores.std(axis=1, keepdims=True)).mean(axis=0)

    with pytest.raises(AssertionError, match='"batch"'):
        assert_conforms(Peeking, companions=())


def test_rover_in_a_run_votes_on_the_answers_of_ours_and_of_others(tmp_path):
    own = run(WORDS, tmp_path / "own").scores()
    right, wrong = own.assign(hypothesis=own["reference"]), own.assign(hypothesis="zzz")
    fusions = {
        "vote": {"use": "rover", "of": ["wrong", "right", "again"]},
        "mixed": {"use": "rover", "of": ["map", "wrong"]},
    }
    suite = {**WORDS, "outside": {"wrong": wrong, "right": right, "again": right}, "fusions": fusions}
    wer = run(suite, tmp_path / "run").leaderboard().set_index("adaptation")["wer"]
    assert (wer["vote"], wer["wrong"], wer["mixed"]) == (0, 1, wer["map"])


def voted(*hypotheses):
    return Rover().fuse([{"hypothesis": np.array([each])} for each in hypotheses], None)["hypothesis"][0]


@pytest.mark.parametrize(
    ("hypotheses", "winner"),
    [
        (["a b c d", "b z d e", "b c d e f"], "b c d e"),
        (["x b c", "a y c", "a b z"], "a b c"),
        (["", "a", "a"], "a"),
        (["a", "", ""], ""),
        (["a", "b", "c"], "a"),
    ],
)
def test_rover_takes_the_majority_at_each_place(hypotheses, winner):
    assert voted(*hypotheses) == winner


def test_rover_breaks_a_tie_by_confidence():
    answers = [
        {"hypothesis": np.array([text]), "confidences": ragged(np.array(sure), np.array([0, 2]))}
        for text, sure in (("a b", [0.9, 0.2]), ("x y", [0.3, 0.8]))
    ]
    assert Rover().fuse(answers, None)["hypothesis"][0] == "a y"


sentences = st.lists(st.sampled_from("abc"), max_size=6).map(" ".join)


@given(sentences, sentences)
def test_two_recognisers_that_agree_outvote_a_third(agreed, other):
    assert voted(agreed, agreed, other) == agreed
