"""Which steps, conditions and systems the headline covers, worked out again from results.parquet."""

import io
import re

import numpy as np
import pandas as pd
import pytest

from adaptbench import InputError
from adaptbench.engine.suite import Suite, read_suite
from adaptbench.methods import Mark
from adaptbench.registry import Registry
from planted_runs import Handicap, Planted, planted_run
from small_runs import printed


class Oracle(Planted):
    def marks(self, cell):
        yield Mark("bound", "it is told the answers")


class Visitor(Planted):
    def marks(self, cell):
        yield Mark("guest", "it was run elsewhere", ranked=True)


class Sham(Handicap):
    def marks(self, cell):
        yield Mark("control", "nothing can be learned in it", of="condition")


class Late(Planted):
    """The later it starts, the worse it is at step 0 and the better afterwards."""

    start: float = 0

    def score(self, speakers, tests, context):
        planted = Planted(gap=3 - 3 * self.start, gain=3.6 * self.start)
        return planted.score(speakers, tests, context)


class Erratic(Planted):
    """Useless for every third speaker, and almost perfect for the rest."""

    def score(self, speakers, tests, context):
        parts = [Planted(gap=4, friends=friends).score(speakers, tests, context) for friends in (0, 1)]
        return np.maximum(*parts)


def said(*arguments):
    return " ".join(printed(*arguments).split())


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    scorings = {
        "gated": {"gap": 1, "gain": 0.6},
        "ungated": {"gap": 1.5},
        "oracle": {"use": Oracle, "gap": 6},
        "visitor": {"use": Visitor, "gap": 0.5},
        "cheat": {"gap": 5},
    }
    return planted_run(
        tmp_path_factory.mktemp("runs") / "marked",
        scorings,
        corpus={"sessions": 5},
        protocol={"test": 1},
        conditions={"sham": {"use": Sham, "snr_db": 0}, "clean": [], "noisy": Handicap},
        bounds=[{"scoring": "cheat"}],
    )


@pytest.mark.parametrize(
    ("step", "steps"),
    [(None, [1, 2, 3]), ("all", [0, 1, 2, 3]), ("last", [3]), (0, [0]), ([1, "last"], [1, 3])],
)
def test_the_headline_is_the_mean_over_the_chosen_steps_without_controls(marked, step, steps):
    counted = marked.results.query("step in @steps and condition != 'sham'")
    board = marked.leaderboard(step=step).set_index("scoring")
    for column in ("eer", "min_dcf"):
        np.testing.assert_allclose(board[column], counted.groupby("scoring")[column].mean()[board.index])
    assert ("eer_step0" in board) == (0 not in steps)
    assert board["worst_condition"]["gated"] == "noisy"
    difference = marked.compare("gated", "ungated", step=step)["difference"][0]
    assert difference == pytest.approx(board["eer"]["gated"] - board["eer"]["ungated"])


def test_step_0_and_controls_have_their_own_columns(marked):
    expected = marked.results.query("step == 0").set_index(["scoring", "condition"])["eer"]
    board = marked.leaderboard(by="condition").set_index(["scoring", "condition"])
    np.testing.assert_allclose(board["eer_step0"], expected[board.index])
    text = said("report", marked.folder)
    assert "Step 0" in text and "sham (control)" in text
    assert "sham enters no mean, because nothing can be learned in it" in text


def test_bounds_are_shown_and_never_ranked(marked):
    board = marked.leaderboard().set_index("scoring")
    assert list(board.index) == ["gated", "ungated", "visitor", "oracle", "cheat"]
    assert list(board["marks"]) == ["", "", "guest", "bound", "bound"]
    assert list(board["rank"].fillna(0)) == [1, 2, 3, 0, 0]
    assert board["eer"].idxmin() == "oracle" and not board["tied"][["oracle", "cheat"]].any()
    assert marked.leaderboard(by="step").query("marks == 'bound'")["rank"].isna().all()
    assert "oracle" not in set(marked.effects()["label"])
    text = said("report", marked.folder)
    assert text.startswith("gated has the lowest mean EER over steps 1 to 3")
    assert "oracle (bound)" in text and "not ranked, because it is told the answers" in text
    assert list(marked.leaderboard(only=["oracle", "cheat"])["rank"]) == [1, 2]


@pytest.mark.parametrize(
    ("name", "axis", "label"), [("voice-login", "adaptation", "supervised"), ("noise", "model", "matched")]
)
def test_the_built_in_bounds_mark_themselves(name, axis, label):
    suite = Suite.check(read_suite(name), Registry())
    bounds = [cell for cell in suite.cells if "bound" in [mark.label for mark in suite.marks(cell)]]
    assert bounds and bounds == [cell for cell in suite.cells if cell.labels[axis] == label]


def test_only_keeps_whole_labels(marked):
    options = ["--only", "gated", "--only", "remember/visitor", "--step", "last", "--format", "csv"]
    table = pd.read_csv(io.StringIO(printed("report", marked.folder, *options)))
    assert list(table["scoring"]) == ["gated", "visitor"]
    np.testing.assert_allclose(table["eer"], marked.leaderboard(step=3)["eer"][[0, 2]])


def test_a_baseline_need_not_be_among_the_chosen(marked):
    [minus] = marked.leaderboard(only="gated", against="ungated")["minus_tags/gmm/remember/ungated"]
    assert minus == pytest.approx(marked.compare("gated", "ungated")["difference"][0])


def test_a_speaker_without_errors_does_not_fare_worst(tmp_path):
    run = planted_run(tmp_path / "run", {"a": {"gap": 4.2}}, conditions={"clean": []})
    erring = run.standings().by_speaker()[0] > 0
    assert 0 < erring.sum() < 5
    listed = said("report", run.folder).partition("speakers who fare worst")[2]
    assert set(re.findall(r"p\d\d", listed)) == set(np.array(run.record["speakers"])[erring])


def test_a_tie_that_skips_a_better_system_is_explained(tmp_path):
    scorings = {"best": {"gap": 2}, "steady": {"gap": 1.8}, "erratic": {"use": Erratic}}
    run = planted_run(tmp_path / "run", scorings, corpus={"takes": 60}, conditions={"clean": []})
    assert run.leaderboard().set_index("scoring")["tied"].to_dict() == {
        "best": True,
        "steady": False,
        "erratic": True,
    }
    assert list(run.leaderboard()["scoring"]) == list(scorings)
    assert "erratic is tied with the best although steady" in said("report", run.folder)


def test_unknown_steps_systems_and_rules_are_refused(marked, tmp_path):
    for options, words in [({"step": 4}, "from 0 to 3"), ({"only": ["gated", "gatd"]}, 'mean "gated"')]:
        with pytest.raises(InputError, match=words):
            marked.leaderboard(**options)
    with pytest.raises(InputError, match='controls names the condition "nosy"'):
        planted_run(tmp_path / "run", {"a": {}}, controls=[{"condition": "nosy"}])


def test_a_sweep_is_decided_on_the_headlines_steps_and_its_edge_is_named(tmp_path):
    run = planted_run(
        tmp_path / "run",
        {"late": {"use": Late, "start": [0, 0.5, 1]}},
        corpus={"takes": 40},
        protocol={"dev": 6},
        conditions={"clean": []},
    )
    assert run.leaderboard()["chosen"][0] == "late[start=1]"
    assert run.leaderboard(step="all")["chosen"][0] == "late[start=0]"
    assert "edge of the range: the highest start (1) for late[dev]" in said("report", run.folder)
