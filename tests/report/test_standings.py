"""The tables of a run, against planted truth and against figures worked out from its scores."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_curve

import adaptbench
from adaptbench import InputError
from planted_runs import AWKWARD_SPEAKERS, Planted, planted_run
from small_runs import computed_stages


def eer_of(trials):
    false_accept, hit, _ = roc_curve(trials["target"], trials["score"], drop_intermediate=False)
    return np.interp(0, false_accept - (1 - hit), false_accept)


def eers(scores, *by):
    return scores.groupby(list(by)).apply(eer_of)


def test_results_and_leaderboard_follow_from_the_scores(ranked):
    expected = eers(ranked.scores(), "scoring", "condition", "step")
    results = ranked.results.query("status == 'ok'").set_index(["scoring", "condition", "step"])
    np.testing.assert_allclose(results["eer"][expected.index], expected)

    board = ranked.leaderboard().set_index("scoring").drop("fragile")
    by_step = expected.groupby(["scoring", "step"]).mean().unstack().loc[board.index]
    np.testing.assert_allclose(board[["eer_step0", "eer"]], by_step)
    assert board["eer"].is_monotonic_increasing
    assert ((board["eer_low"] < board["eer"]) & (board["eer"] < board["eer_high"])).all()
    assert board["tied"].to_dict() == {"good": True, "twin": True, "poor": False}
    assert set(board["worst_condition"]) == {"noisy"}
    assert set(board["speakers"]) == {12}

    split = ranked.leaderboard(by=["step", "condition"]).set_index(["scoring", "condition", "step"])
    np.testing.assert_allclose(split["eer"][expected.index], expected)


def test_a_system_with_a_failed_cell_is_ranked_nowhere(ranked):
    last = ranked.leaderboard().iloc[-1]
    assert (last["scoring"], last["status"], last["tied"]) == ("fragile", "failed under noisy", False)
    assert last[["rank", "eer", "min_dcf"]].isna().all()
    clean = ranked.leaderboard(by="condition").query("condition == 'clean'").set_index("scoring")
    assert clean["eer"].idxmin() == "fragile"
    assert pd.isna(clean["rank"]["fragile"]) and not clean["tied"]["fragile"]
    assert "fragile" not in set(ranked.effects()["label"])
    for ask in (lambda: ranked.compare("good", "fragile"), lambda: ranked.leaderboard(against="fragile")):
        with pytest.raises(InputError, match="failed under noisy"):
            ask()


def test_a_system_that_is_excluded_from_a_condition_is_not_ranked_on_the_easy_one(tmp_path):
    run = planted_run(tmp_path / "run", {"a": {}, "b": {}}, exclude=[{"scoring": "a", "condition": "noisy"}])
    assert list(run.leaderboard()["status"]) == ["ok", "excluded under noisy"]
    assert list(run.leaderboard()["rank"].isna()) == [False, True]


def test_compare_is_paired_and_corrects_its_parts(ranked):
    table = ranked.compare("good", "poor", step="all").set_index(["by", "label"])
    expected = eers(ranked.scores(), "scoring", "condition", "step")
    difference = expected["good"] - expected["poor"]
    parts = [difference.mean(), *difference.groupby("condition").mean(), *difference.groupby("step").mean()]
    np.testing.assert_allclose(table["difference"], parts)
    assert (table["difference_high"] < 0).all()
    assert table["p_corrected"].iloc[0] == table["p"].iloc[0] < 0.001
    assert table["p_corrected"][1:].min() == pytest.approx(4 * table["p"][1:].min())
    assert ranked.compare("good", "twin")["p"][0] > 0.05


def test_baselines_are_tested_as_one_family(ranked):
    board = ranked.leaderboard(against=["poor", "twin"]).set_index("scoring")
    pairs = [("good", "poor"), ("twin", "poor"), ("good", "twin"), ("poor", "twin")]
    plain = np.array([ranked.compare(*pair)["p"][0] for pair in pairs])
    corrected = np.array([board[f"p_tags/gmm/remember/{baseline}"][name] for name, baseline in pairs])
    holm = np.minimum(1, np.maximum.accumulate(np.sort(plain) * [4, 3, 2, 1]))
    np.testing.assert_allclose(np.sort(corrected), holm)
    assert list(corrected < 0.05) == [True, True, False, True]
    assert board["p_tags/gmm/remember/poor"][["poor", "fragile"]].isna().all()


def test_an_effect_is_the_mean_over_pairs_that_differ_in_nothing_else(ranked):
    expected = eers(ranked.scores().query("scoring != 'fragile'"), "scoring", "condition", "step")
    effects = ranked.effects(step="all").set_index("label")
    by_condition = expected.groupby("condition").mean()
    assert effects["difference"]["good"] == pytest.approx(expected["good"].mean() - expected["poor"].mean())
    assert effects["difference"]["noisy"] == pytest.approx(by_condition["noisy"] - by_condition["clean"])
    assert effects.loc["noisy", ["pairs", "better_in"]].tolist() == [3, 0]


def test_a_new_metric_comes_from_the_stored_scores(ranked):
    with computed_stages() as stages:
        board = adaptbench.load(ranked.folder).leaderboard("cllr", step="all").set_index("scoring")
    scores = ranked.scores(scoring="good")
    bits = np.log2(1 + np.exp(np.where(scores["target"], -1, 1) * scores["score"]))
    assert board["cllr"]["good"] == pytest.approx(bits.groupby(scores["target"]).mean().mean())
    assert not stages


def test_each_fold_decides_a_sweep_on_its_own_dev_speakers(tmp_path):
    run = planted_run(
        tmp_path / "run",
        {"swept": {"gap": 6, "friends": [0, 1, 2]}},
        corpus={"names": tuple("abcdefghijklxy")},
        protocol={"background": ["x", "y"], "dev": 4, "folds": 3},
        conditions={"clean": []},
    )
    by = (
        eers(run.scores().query("step > 0"), "dev", "fold", "scoring", "step")
        .groupby(["dev", "fold", "scoring"])
        .mean()
    )
    on_dev, tested = by[True].unstack(), by[False].unstack()
    chosen = on_dev.idxmin(axis=1)
    # Each fold's dev speakers are the friends of one value, which is then the worst on the others.
    assert chosen.nunique() == 3 and (chosen != tested.idxmin(axis=1)).all()
    [row] = run.leaderboard().to_dict("records")
    assert row["scoring"] == "swept[dev]"
    assert row["chosen"] == "; ".join(chosen)
    assert row["eer"] == pytest.approx(np.mean([tested[label][fold] for fold, label in chosen.items()]))
    assert "Chosen in" in (run.folder / "report.html").read_text(encoding="utf-8")


def test_calibration_and_thresholds_are_fitted_on_dev_speakers(tmp_path):
    raw = {"use": Planted, "gap": 3}
    run = planted_run(
        tmp_path / "run",
        {"raw": [raw], "calibrated": [raw, "calibrate"]},
        corpus={"takes": 30},
        protocol={"dev": 6},
        conditions={"clean": []},
        metrics=["cllr", "min-cllr", "hter"],
    )
    board = run.leaderboard().set_index("scoring")
    assert board["cllr"]["calibrated"] < board["min_cllr"]["calibrated"] + 0.06 < board["cllr"]["raw"] - 0.2
    np.testing.assert_allclose(board["hter"], stats.norm.sf(1.5), atol=0.025)
    assert set(board["speakers"]) == {6}


def test_folds_of_one_speaker_get_the_interval_of_their_mean(tmp_path):
    suite = {
        "task": "words",
        "corpus": {"use": "synthetic", "speakers": 6, "sessions": 1, "takes": 20},
        "protocol": {"background": 5, "folds": 6, "test": "all"},
        "conditions": {"noisy": {"use": "noise", "snr_db": 15}},
        "frontends": {"few": {"use": "mfcc", "ceps": 6}},
        "models": {"hmm": {"use": "hmm", "states": 3, "iterations": 1}},
        "adaptations": {"none": "none"},
    }
    run = adaptbench.run(suite, out=tmp_path / "run", jobs=0, quiet=True)
    assert run.standings().overall.standard_error[0] == pytest.approx(stats.sem(run.results["wer"]), rel=0.1)


def test_speakers_keep_their_spelling_after_reloading(awkward):
    run = adaptbench.load(awkward.folder)
    scores = run.scores(condition="@clean")
    assert set(scores["speaker"]) == set(scores["talker"]) == set(AWKWARD_SPEAKERS)
    assert set(run.record["folds"][0]["targets"]) == set(AWKWARD_SPEAKERS)
    assert (scores["target"] == (scores["speaker"] == scores["talker"])).all()


def test_names_and_labels_that_are_unknown_or_ambiguous_are_refused(ranked):
    for ask, words in [
        (lambda: ranked.compare("godo", "poor"), 'Did you mean "good"'),
        (lambda: ranked.compare("remember", "poor"), "any of 4 systems"),
        (lambda: ranked.compare("good", "tags/good"), "Both names"),
        (lambda: ranked.scores(condition="nosy"), 'Did you mean "noisy"'),
        (lambda: ranked.leaderboard("wer"), "does not hold"),
        (lambda: ranked.leaderboard("hter"), r"protocol\.dev"),
        (lambda: adaptbench.load(ranked.folder.parent), "These are: .*ranked"),
    ]:
        with pytest.raises(InputError, match=words):
            ask()


@pytest.mark.parametrize("name", ["results.parquet", "metrics/eer.npz"])
def test_a_damaged_file_is_named(ranked, tmp_path, name):
    path = shutil.copytree(ranked.folder, tmp_path / "run") / name
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match=f"{path.name} is missing or damaged"):
        adaptbench.load(tmp_path / "run").leaderboard()
