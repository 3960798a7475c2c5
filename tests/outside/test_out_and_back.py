"""A system's own answers, shuffled and brought back as an outside system, give its own figures."""

import numpy as np
import pandas as pd
import pytest

import adaptbench
from adaptbench import InputError
from small_runs import SMALL, adaptbench_command, run

KEYS = ["condition", "fold", "seed", "step", "speaker", "utterance"]
NOISY = {"clean": [], "noisy": {"use": "noise", "snr_db": 10}}
LOGIN = {
    **SMALL,
    "seeds": [3, 1],
    "conditions": NOISY,
    "protocol": {"background": 3, "dev": 3, "folds": 2, "test": "remaining", "threshold": {"far": 0.1}},
    "metrics": ["eer", "min-dcf", "frr", "hter", "attacker-far"],
}
WORDS = {
    "task": "words",
    "corpus": {"use": "synthetic", "speakers": 12, "sessions": 3, "takes": 4},
    "protocol": {"background": 6},
    "conditions": NOISY,
    "frontends": {"plain": [{"use": "mfcc", "ceps": 8}, "deltas"]},
    "models": {"small": {"use": "hmm", "states": 5, "components": 1, "iterations": 2}},
    "adaptations": {"map": "map"},
}


@pytest.fixture(scope="module")
def scores(tmp_path_factory):
    return run(LOGIN, tmp_path_factory.mktemp("login") / "run").scores()[[*KEYS, "score"]]


def brought_back(suite, answers, folder):
    answers.sample(frac=1, random_state=0).to_csv(folder / "answers.csv", index=False)
    return run({**suite, "outside": {"other": str(folder / "answers.csv")}}, folder / "run")


def assert_same_figures(result, columns):
    own, other = (result.results[result.results["adaptation"] == name] for name in ("map", "other"))
    places = ["condition", "seed", "fold", "step", *columns]
    assert own[places].to_numpy().tolist() == other[places].to_numpy().tolist()
    assert other[["state_bytes", "update_seconds"]].isna().all(axis=None)
    board = result.leaderboard().set_index("adaptation")
    assert board["marks"].to_dict() == {"map": "", "other": "outside"} and list(board["rank"]) == [1, 1]
    assert board[f"{columns[0]}_high"].nunique(dropna=False) == 1
    assert result.compare("map", "other")["difference"].eq(0).all()
    return other


def test_scores_give_the_same_figures_and_decisions(scores, tmp_path):
    result = brought_back(LOGIN, scores, tmp_path)
    other = assert_same_figures(result, ["eer", "min_dcf", "frr", "hter"])
    assert other["attacker_far"].isna().all()  # attackers are chosen by a system's own model
    with pytest.raises(InputError, match="other cannot be loaded"):
        adaptbench.load_system(result, "other")


def test_households_give_the_same_figures(tmp_path):
    protocol = {"background": 4, "dev": 4, "household": 2, "guests": 2, "threshold": {"far": 0.2}}
    suite = {**SMALL, "task": "identification", "protocol": protocol, "conditions": NOISY}
    answers = run(suite, tmp_path / "own").scores()[[*KEYS, "score"]]
    assert assert_same_figures(brought_back(suite, answers, tmp_path), ["id_error"])["id_error"].max() > 0


def test_hypotheses_give_the_same_figures_however_they_are_spelt(tmp_path):
    answers = run(WORDS, tmp_path / "own").scores()[[*KEYS, "hypothesis"]]
    answers["hypothesis"] = answers["hypothesis"].str.title() + ". [cough]"
    result = brought_back(WORDS, answers, tmp_path)
    assert assert_same_figures(result, ["wer"])["wer"].max() > 0


def test_a_suite_may_hold_only_outside_systems_and_take_dataframes(scores, tmp_path):
    suite = {key: value for key, value in LOGIN.items() if key not in ("frontends", "adaptations")}
    flipped = scores.assign(score=-scores["score"])
    board = run({**suite, "outside": {"a": flipped, "b": scores}}, tmp_path / "run").leaderboard()
    assert list(board["system"]) == ["b", "a"] and board["eer"].sum() == pytest.approx(1)


def test_scores_that_single_precision_would_tie_keep_their_order(scores, tmp_path):
    crowded = scores.assign(score=1 + 1e-9 * scores["score"].astype(float))
    board = brought_back({**LOGIN, "metrics": ["eer"]}, crowded, tmp_path).leaderboard()
    assert board["eer"].nunique() == 1


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda t: t[1:], "lacks 1 trial, first: condition clean, fold 0, seed 3, step 0, speaker"),
        (lambda t: t[t["condition"] == "clean"], "lacks .* first: condition noisy"),
        (lambda t: pd.concat([t, t[:2]]), "has 2 trials more than once"),
        (lambda t: pd.concat([t, t[:1].assign(step=2)]), "has 1 trial that this protocol lacks.*step 2"),
        (lambda t: t.assign(seed=t["seed"] + 1), 'unknown seed "[24]", "[24]"; the protocol has 3, 1'),
        (lambda t: t.assign(speaker="zed"), 'unknown speaker "zed"'),
        (lambda t: t.drop(columns="fold"), "no column fold"),
        (lambda t: t.rename(columns={"score": "llr"}), "no column score"),
        (
            lambda t: t.assign(score=t["score"].where(t.index != 5)),
            'score "" is not a finite number, for cond',
        ),
        (lambda t: t.assign(score=np.inf), "not a finite number"),
    ],
)
def test_a_wrong_file_is_refused_by_name(scores, tmp_path, spoil, words):
    with pytest.raises(InputError, match=f"answers.csv.* {words}"):
        brought_back(LOGIN, spoil(scores), tmp_path)


@pytest.mark.parametrize("name", ["map", "a/b"])
def test_a_name_that_could_be_taken_for_another_is_refused(scores, tmp_path, name):
    with pytest.raises(InputError, match="cannot name an outside system"):
        run({**LOGIN, "outside": {name: scores}}, tmp_path / "run")


def test_a_control_enters_no_mean_in_a_suite_of_outside_systems_alone(scores, tmp_path):
    suite = {key: value for key, value in LOGIN.items() if key not in ("frontends", "adaptations")}
    result = run({**suite, "outside": {"a": scores}, "controls": [{"condition": "clean"}]}, tmp_path / "run")
    by_condition = result.results.query("step > 0").groupby("condition")["eer"].mean()
    assert result.leaderboard()["eer"][0] == pytest.approx(by_condition["noisy"])
    assert by_condition["clean"] != pytest.approx(by_condition["noisy"])


def test_a_fusion_meets_poison_and_a_silent_system_fails_by_name_without_a_traceback(scores, tmp_path):
    clean = scores[scores["condition"] == "clean"]
    suite = {
        **LOGIN,
        "conditions": {"clean": [], "poisoned": "poison"},
        "adaptations": {"map": "map", "none": "none"},
        "outside": {"mute": clean.assign(score=-np.inf)},
        "fusions": {"both": {"use": "mean", "of": ["map", "none"]}},
    }
    result = run(suite, tmp_path / "run")
    assert result.leaderboard().set_index("system").loc["both", "marks"] == "bound"
    printed = adaptbench_command("report", result.folder).stdout
    assert "(mute/clean)" in printed and "Traceback" not in printed
