"""What a release wrote must open, whole, in every later one. Never regenerate these folders: add new ones.

Each holds a run of each task, a speaker saved from each, and that speaker's simulated clips.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_curve

import adaptbench
from adaptbench.results.folder import FORMAT
from planted_logins import login_run, voices
from small_runs import adaptbench_command

HERE = Path(__file__).parent
each_format = pytest.mark.parametrize("stored", sorted(HERE.glob("format-*")), ids=lambda path: path.name)


def clips(stored, session):
    return sorted((stored / "clips" / str(session)).iterdir())


def test_todays_format_is_among_them():
    assert (HERE / f"format-{FORMAT}").is_dir()


@each_format
@pytest.mark.parametrize("task", ["verification", "words"])
@pytest.mark.parametrize("form", ["table", "csv", "html"])
def test_a_run_can_be_reported(stored, task, form):
    report = adaptbench_command("report", stored / task, "--format", form)
    assert report.exit_code == 0 and "map" in report.stdout


@each_format
def test_results_leaderboard_and_scores_still_belong_together(stored):
    run = adaptbench.load(stored / "verification")
    expected = {}
    for key, trials in run.scores().groupby(["adaptation", "step"]):
        false_accept, hit, _ = roc_curve(trials["target"], trials["score"])
        expected[key] = np.interp(1, false_accept + hit, false_accept)
    assert run.results.set_index(["adaptation", "step"])["eer"].to_dict() == pytest.approx(expected)
    board = run.leaderboard().set_index("adaptation")
    assert board.loc["map", "eer"] == pytest.approx(expected["map", 1])
    assert board.loc["map", "eer_low"] < board.loc["map", "eer"] < board.loc["map", "eer_high"]
    assert run.leaderboard("min-cllr")["min_cllr"].between(0, 1).all()


@each_format
def test_a_saved_speaker_goes_on_adapting_and_gets_the_runs_scores(stored):
    system = adaptbench.load_system(stored / "verification", "map")
    person = system.update(system.load_speaker(stored / "verification.speaker"), clips(stored, 2))
    trials = adaptbench.load(stored / "verification").scores(adaptation="map")
    own = trials[trials["target"] & (trials["speaker"] == person.name) & (trials["step"] == 1)]
    assert system.score(person, clips(stored, 3)) == pytest.approx(own["score"].to_numpy(), abs=1e-3)


@each_format
def test_a_saved_speaker_gets_the_runs_words(stored):
    system = adaptbench.load_system(stored / "words", "map")
    person = system.load_speaker(stored / "words.speaker")
    trials = adaptbench.load(stored / "words").scores(adaptation="map")
    own = trials[trials["utterance"].str.startswith("s02/") & (trials["step"] == 1)]
    assert [each.text for each in system.recognise(clips(stored, 3), person)] == list(own["hypothesis"])


def test_a_login_of_format_1_gets_the_section_that_it_did_not_store(tmp_path):
    folder = login_run(tmp_path, voices(), protocol={"threshold": {"far": 0.05, "confidence": 0}}).folder
    today = adaptbench_command("report", folder).stdout
    record = json.loads((folder / "run.json").read_bytes())
    tested = record["tested"]
    record["tested"] = {
        "speakers": tested["speakers"],
        "trials": tested["trials"],
        "target_trials": tested["kinds"]["target trials"],
    }
    record["suite"]["protocol"]["threshold"] = {"far": 0.05, "score": None}
    (folder / "run.json").write_text(json.dumps({**record, "format": 1}))
    (folder / "sections.part").unlink()
    assert "Errors at the fixed threshold" in adaptbench_command("report", folder).stdout == today


@each_format
def test_confidences_and_times_are_numbers(stored):
    row = adaptbench.load(stored / "words").scores().iloc[0]
    (confidence,), ((start, end),) = row["confidences"], row["times"]
    assert 0 < confidence <= 1 and 0 <= start < end <= row["seconds"]
