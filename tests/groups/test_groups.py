"""Results split by the corpus's columns."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import adaptbench
from adaptbench import InputError, Outcomes, seeded
from adaptbench.results.groups import Groups, in_group
from adaptbench.stats import Estimate, holm, speaker_weights
from adaptbench.stats.gaps import gaps
from planted_logins import voices, write_table
from section_tables import table_of
from small_runs import adaptbench_command, run, small_suite, write_corpus

REGION = "<b>south</b>"


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    """The southerners' voices are noisier. Nothing else has any effect."""
    folder, vectors = tmp_path_factory.mktemp("groups"), voices(speakers=48, sessions=3, takes=8)
    vectors[::2] += seeded("south").normal(0, 1.2, vectors[::2].shape)
    table = pd.read_csv(path := write_table(folder, vectors))
    table["region"] = np.where(table["speaker"] % 2, "north", REGION)
    table["gender"] = np.where(table["speaker"] < 3, "x", np.where(table["speaker"] // 2 % 2, "f", "m"))
    table["age"] = (8 + table["speaker"]).astype(str).where(table["speaker"] != 5)
    table["model"] = np.where(table.index % 2, "phone", "laptop")
    table["note"] = table.index.map("clip {}".format)
    table.to_csv(path, index=False)
    suite = {
        "corpus": {"path": str(path)},
        "protocol": {"threshold": {"far": 0.05}, "background": ["44", "45", "46", "47"]}
        | {"dev": list(map(str, range(32, 44)))},
        "metrics": ["frr", "far", "eer"],
        "frontends": {"raw": []},
        "models": {"template": "template"},
        "adaptations": {"mean": "incremental", "none": "none"},
        "scorings": {"cosine": "cosine"},
    }
    return run(suite, folder / "run")


def test_every_column_reaches_the_scores_as_the_test_clips(result):
    scores = result.scores()
    assert (scores["region"] == np.where(scores["talker"].astype(int) % 2, "north", REGION)).all()
    assert set(scores["model"]) == {"template"} and set(scores["corpus_model"]) == {"phone", "laptop"}
    assert set(scores["session"]) == {"2"} and "duration" not in scores


def test_groups_equal_a_recount_at_the_threshold_that_they_share(result):
    board = result.leaderboard(by=["region", "step"]).set_index(["adaptation", "step", "region"])
    for (adaptation, step), everyone in result.scores().query("not dev").groupby(["adaptation", "step"]):
        ordered, target = np.sort(everyone["score"]), everyone["target"].to_numpy()
        passed = everyone["score"].to_numpy() >= ordered[:, None]
        equal = ordered[np.argmax(1 - passed[:, target].mean(1) >= passed[:, ~target].mean(1))]
        for region, rows in everyone.groupby("region", observed=True):
            found, own, others = (
                board.loc[adaptation, step, region],
                rows.query("target"),
                rows.query("~target"),
            )
            assert (found.frr, found.far) == pytest.approx((1 - own.accepted.mean(), others.accepted.mean()))
            halves = ((own.score < equal).mean() + (others.score >= equal).mean()) / 2
            assert found.eer == pytest.approx(halves, abs=0.01) and found.speakers == 16


def test_a_planted_gap_is_found_and_absent_ones_are_not(result):
    board = result.leaderboard(by="region").set_index(["adaptation", "region"])
    assert board.loc["mean", REGION].frr_gap > 0 and (board["frr_gap_p"] < 0.05).all()
    for column in ("gender", "model"):
        assert not (result.leaderboard(by=column).filter(like="gap_p") < 0.05).any(axis=None)
    page = (result.folder / "report.html").read_text(encoding="utf-8")
    assert "The gap by region is more than chance" in page and "No gap by gender is more" in page
    assert REGION not in page and table_of(result, "Results by region")["region"] == [REGION, "north"]


def test_a_small_group_has_no_interval_and_many_numbers_make_quartiles(result):
    small = result.leaderboard(by="gender").query("gender == 'x'")
    assert set(small["speakers"]) == {3} and small[["frr_low", "frr_gap_p"]].isna().all(axis=None)
    assert "(too few)" in adaptbench_command("report", result.folder, "--by", "gender").output
    ages = result.leaderboard(by="age", only="none")
    assert ages["age"].tolist() == ["8 to 16", "17 to 24", "25 to 32", "33 to 39", "(not given)"]
    assert ages["speakers"].tolist() == [8, 8, 8, 7, 1]


@pytest.mark.parametrize("form", ["table", "markdown", "latex", "html", "csv"])
def test_a_column_works_in_every_format(result, form):
    options = ("--by", "region", "--by", "model", "--against", "none", "--format", form)
    printed = adaptbench_command("report", result.folder, *options)
    assert printed.exit_code == 0 and "north" in printed.output and "laptop" in printed.output
    if form == "csv":
        table = pd.read_csv(io.StringIO(printed.stdout))
        mean, none = (table.query("adaptation == @name")["frr"].to_numpy() for name in ("mean", "none"))
        difference = table.query("adaptation == 'mean'")["minus_raw/template/none/cosine"]
        np.testing.assert_allclose(difference, mean - none, atol=1e-9)


@pytest.mark.parametrize(("column", "message"), [("regoin", "region"), ("note", "256 groups")])
def test_a_column_that_cannot_split_is_refused(result, column, message):
    with pytest.raises(InputError, match=message):
        result.leaderboard(by=column)


def test_audio_has_durations_and_one_group_of_everyone_is_the_leaderboard(tmp_path):
    corpus = {"path": str(write_corpus(tmp_path / "corpus"))}
    suite = small_suite(corpus=corpus, protocol={"folds": 2}, metrics=["cllr"], frontends={"plain": "mfcc"})
    result = run(suite, tmp_path / "run")
    assert set(result.scores()["duration"]) == {0.5}
    assert set(result.leaderboard(by="duration")["duration"]) == {"0.5"}
    columns = ["cllr", "cllr_low", "cllr_high"]
    np.testing.assert_allclose(result.leaderboard(by="session")[columns], result.leaderboard()[columns], 0.05)


def test_a_folder_of_format_1_says_that_it_has_no_columns(request):
    folder = next((request.config.rootpath / "tests/stored/format-1").glob("*/run.json")).parent
    with pytest.raises(InputError, match="Run the suite again"):
        adaptbench.load(folder).leaderboard(by="gender")


@pytest.mark.parametrize("sizes", [(5, 5), (5, 40), (15, 15), (6, 10, 30), (5,) * 6], ids=str)
def test_an_absent_gap_in_skewed_rates_is_reported_in_at_most_one_repeat_of_twenty(sizes):
    rng, weights = seeded("no gap", *sizes), speaker_weights(sum(sizes))
    rates = rng.binomial(30, rng.beta(0.6, 6, (1000, sum(sizes)))) / 30
    groups = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])
    with np.errstate(invalid="ignore"):
        means = [Estimate(rates[:, g] @ weights[:, g].T / weights[:, g].sum(axis=1), len(g)) for g in groups]
    p_values = gaps(means, disjoint=True)[1].T
    smallest = p_values.max(axis=1) if len(sizes) == 2 else [holm(each).min() for each in p_values]
    assert np.mean(np.array(smallest) < 0.05) <= 0.05


def test_one_groups_estimate_is_its_row_of_the_leaderboard(result):
    standings = result.standings()
    found = in_group(standings, standings.find("mean"), {"region": "north"})
    rows = result.leaderboard(by=["region", "step"]).query("region == 'north' and adaptation == 'mean'")
    np.testing.assert_allclose(
        [found.value[0, 0], found.interval("fraction")[1][0, 0]], rows[["frr", "frr_high"]].T
    )


def test_a_metric_that_is_not_installed_is_split_too(tmp_path):
    class MeanScore(adaptbench.Metric):
        shift: float = 0

        def measure(self, outcomes, weights):
            return self.shift + outcomes.mean(outcomes["score"], outcomes["target"], weights)

    result = split_run(tmp_path, {"side": lambda speaker: speaker % 2}, metrics=[MeanScore(shift=3)])
    expected = 3 + result.scores().query("target and step > 0").groupby("side")["score"].mean()
    np.testing.assert_allclose(table_of(result, "Results by side")["mean-score"], expected, rtol=1e-6)
    np.testing.assert_allclose(result.leaderboard(by="side")["mean_score"], expected, rtol=1e-6)


@pytest.mark.parametrize(("shift", "least", "most"), [(0, 0, 0.05), (1.2, 0.6, 1)])
def test_a_gap_in_false_accepts_is_found_when_planted_and_seldom_otherwise(shift, least, most):
    rng, weights, found = seeded("false accepts"), speaker_weights(36)[:200], []
    speaker, talker = np.nonzero(~np.eye(36, dtype=bool))
    for _ in range(150):
        own, pairs = rng.normal(0, 0.4, 36), rng.normal(0, 0.3, (36, 36))
        means = own[speaker] + own[talker] + (pairs + pairs.T)[speaker, talker] + shift * (talker < 12)
        trials = Outcomes({"rate": rng.binomial(8, norm.cdf(means - 2.2)) / 8}, speaker, talker)
        parts = [trials.take(np.flatnonzero(rows)) for rows in (talker < 12, talker >= 12)]
        rates = [each.mean(each["rate"], each.speaker >= 0, weights) for each in parts]
        found.append(gaps(list(map(Estimate, rates, (12, 24))), disjoint=True)[1].max() < 0.05)
    assert least <= np.mean(found) <= most


def test_a_baseline_that_is_not_shown_gives_the_same_differences(result):
    whole = result.leaderboard(by="region", against="none").query("adaptation == 'mean'")
    alone = result.leaderboard(by="region", against="none", only="mean")
    columns = [name for name in whole if name.startswith("minus_")]
    assert set(alone["adaptation"]) == {"mean"} and whole[columns[0]].abs().max() > 0
    np.testing.assert_array_equal(alone[columns], whole[columns])


def split_run(folder, columns, **tables):
    """Twenty speakers, with more columns that are each a function of the speaker's number."""
    table = pd.read_csv(path := write_table(folder, voices(speakers=20, noise=1.5)))
    table.assign(**{name: of(table["speaker"]) for name, of in columns.items()}).to_csv(path, index=False)
    suite = {"corpus": {"path": str(path)}, "frontends": {"raw": []}, "models": {"t": "template"}}
    return run(
        suite | {"adaptations": {"m": "incremental"}, "scorings": {"c": "cosine"}} | tables, folder / "run"
    )


def test_impostors_do_not_make_a_group_of_two_targets_large_enough(tmp_path):
    protocol = {"background": ["18", "19"], "impostors": list(map(str, range(8)))}
    result = split_run(tmp_path, {"side": lambda speaker: speaker // 10}, protocol=protocol)
    board = result.leaderboard(by="side")
    assert list(board["speakers"]) == [2, 8] and list(board["eer_low"].isna()) == [True, False]


@pytest.mark.parametrize("name", ["eer", "speakers"])
def test_a_column_may_have_the_name_of_a_figure(tmp_path, name):
    result = split_run(tmp_path, dict.fromkeys([name, "side"], lambda speaker: speaker % 2))
    board, plain = result.leaderboard(by=name), result.leaderboard(by="side")
    assert list(board[f"corpus_{name}"]) == ["0", "1"] and list(board[name]) == list(plain[name])


def test_quartiles_of_dates_stay_apart(tmp_path):
    result = split_run(tmp_path, {"day": lambda speaker: 20240101 + speaker}, protocol={"background": 4})
    board = result.leaderboard(by="day")
    assert list(board["speakers"]) == [4] * 4 and board["day"].str.fullmatch(r"\d{8} to \d{8}").all()


def test_a_groups_speakers_count_by_their_words(tmp_path):
    rng, rows = seeded("frames"), []
    for speaker, session, _ in np.ndindex(8, 2, 2):
        np.save(path := tmp_path / f"{len(rows)}.npy", rng.normal(size=(40, 3)))
        rows.append((path.name, speaker, session, "one " * (5 if speaker == 7 else 1)))
    pd.DataFrame(rows, columns=["path", "speaker", "session", "text"]).to_csv(tmp_path / "t.csv", index=False)
    suite = {
        "task": "words",
        "corpus": {"path": str(tmp_path / "t.csv")},
        "protocol": {"background": ["0", "1"]},
        "frontends": {"raw": []},
        "models": {"hmm": {"use": "hmm", "states": 2, "iterations": 1}},
        "adaptations": {"none": "none"},
    }
    [everyone] = Groups.of(run(suite, tmp_path / "run"), ["session"]).speakers
    assert (everyone, everyone.effective) == (6, pytest.approx(10**2 / (5 + 5**2)))
