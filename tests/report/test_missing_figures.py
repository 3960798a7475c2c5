"""A metric that is measured after the run, and that some systems cannot have."""

import numpy as np
import pytest

from adaptbench import InputError, Metric
from planted_runs import planted_run
from small_runs import printed, run

WORDS = {
    "task": "words",
    "corpus": {"use": "synthetic", "speakers": 8, "sessions": 2, "takes": 6},
    "protocol": {"background": 3, "unknown_words": ["three"]},
    "frontends": {"few": {"use": "mfcc", "ceps": 6}},
    "models": {"hmm": {"use": "hmm", "states": 3, "iterations": 1}},
    "adaptations": {"none": "none"},
}


class TargetScore(Metric):
    higher_is_better = True

    least: float = 1

    def measure(self, outcomes, weights):
        means = outcomes.mean(outcomes["score"], outcomes["target"], weights)
        if means[0] < self.least:
            raise InputError("The targets score too low.")
        return means


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """The control takes 1 from each gap."""
    scorings = {"best": {"gap": 6}, "second": {"gap": 4}, "third": {"gap": 1.5}, "lost": {"gap": 0}}
    folder = tmp_path_factory.mktemp("runs") / "run"
    return planted_run(folder, scorings, controls=[{"condition": "noisy"}])


def test_a_system_without_a_figure_is_not_ranked_and_ties_nobody(planted):
    board = planted.leaderboard(TargetScore()).set_index("scoring")
    np.testing.assert_allclose(board["target_score"], [6, 4, 1.5, np.nan], atol=0.3)
    assert list(board["tied"]) == [True, False, False, False]
    assert list(board["status"]) == ["ok", "ok", "ok", "unmeasured under clean"]
    assert "No figure in 3 cells. The first: The targets score too low." in board["caveats"]["best"]
    with pytest.raises(InputError, match="lost cannot be compared"):
        planted.compare("best", "lost", TargetScore())


def test_nor_does_one_that_lacks_only_a_controls_figure(planted):
    noisy = planted.leaderboard(TargetScore(), by="condition").query("condition == 'noisy'")
    assert list(noisy["tied"]) == [True, False, False, False]


def test_a_metric_that_no_system_can_have_is_refused(planted):
    with pytest.raises(InputError, match="too low"):
        planted.leaderboard(TargetScore(least=99))


def test_a_recogniser_that_finds_no_words_leaves_the_others_their_nce(tmp_path):
    alone = run({**WORDS, "metrics": ["nce"]}, tmp_path / "alone")
    mute = alone.scores().assign(hypothesis="")
    fusions = {"vote": {"use": "rover", "of": ["mute", "dumb", "none"]}}
    result = run({**WORDS, "outside": {"mute": mute, "dumb": mute}, "fusions": fusions}, tmp_path / "run")
    board = result.leaderboard("nce").set_index("adaptation")
    assert board["nce"]["none"] == pytest.approx(alone.leaderboard()["nce"][0])
    assert list(board["rank"].dropna().index) == ["none"]
    for form in ("table", "markdown", "latex", "html"):
        assert "0 of the 0 found" in " ".join(
            printed("report", result.folder, "--metric", "nce", "--format", form).split()
        )
