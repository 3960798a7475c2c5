"""Sessions that change, and testing on each before adapting on it."""

import numpy as np
import pytest

from adaptbench import Audio, Context, Draws, Features, Speech, seeded
from adaptbench.engine import Timeline
from adaptbench.methods import BackgroundInMemory
from adaptbench_plugins.adaptation.map import RobustMap
from adaptbench_plugins.adaptation.own_model import Incremental, RobustIncremental
from adaptbench_plugins.conditions.drift import Drift
from adaptbench_plugins.models.gmm import Gmm
from adaptbench_plugins.models.template import Template
from adaptbench_plugins.tasks.verification.task import Verification
from planted_logins import background_of, embeddings, voices
from planted_runs import Handicap, planted_run
from small_runs import run, small_suite

RATE = 8000


@pytest.mark.parametrize("task", ["verification", "words"])
@pytest.mark.parametrize("adaptation", ["none", "map"])
def test_next_is_the_first_session_of_remaining(tmp_path, task, adaptation):
    tables = {
        "task": task,
        "adaptations": {"a": adaptation},
        "corpus": {"use": "synthetic", "speakers": 8, "sessions": 4, "takes": 2},
    }
    if task == "words":
        tables["models"] = {"m": {"use": "hmm", "states": 3, "components": 1, "iterations": 1}}
    following, remaining = (
        run(small_suite(protocol={"test": test}, **tables), tmp_path / test).scores()
        for test in ("next", "remaining")
    )
    session = remaining["utterance"].str.split("/").str[1].astype(int)
    expected = remaining[session == remaining["step"] + 1 + (task == "verification")]
    assert list(following["utterance"]) == list(expected["utterance"])
    column = "score" if task == "verification" else "hypothesis"
    assert list(following[column]) == pytest.approx(list(expected[column]), abs=1e-3)


def test_a_schedule_changes_at_its_session_and_its_last_entry_holds(tmp_path):
    conditions = {"steady": [], "changing": {"use": "schedule", "sessions": [[], [], Handicap]}}
    result = planted_run(tmp_path, {"s": {}}, {"sessions": 5}, {"test": "next"}, conditions=conditions)
    steady, changing = (
        result.scores(condition=name).query("target").groupby("step")["score"].mean() for name in conditions
    )
    np.testing.assert_allclose(steady - changing, [0, 1, 1, 1], atol=1e-5)


def aged(drift, sound, position, speaker="ann"):
    return drift.corrupt_audio(
        Audio.of([sound], RATE), Draws(["u"], ["s"], "1", None, [speaker], [position])
    ).mono


def test_drift_moves_the_pitch_steadily_in_each_speakers_own_direction():
    tone = np.sin(2 * np.pi * 1000 * np.arange(2 * RATE) / RATE)

    def shift(position, speaker):
        sound = aged(Drift(warp=0.02, ripple_db=0), tone, position, speaker)
        return np.log(np.abs(np.fft.rfft(sound)).argmax() * RATE / len(sound) / 1000)

    shifts = np.array([[shift(position, name) for position in range(4)] for name in "abcdefgh"])
    np.testing.assert_allclose(shifts, np.outer(np.sign(shifts[:, -1]), 0.02 * np.arange(4)), atol=1e-3)
    assert set(np.sign(shifts[:, -1])) == {-1, 1}


@pytest.mark.parametrize("position", [0, 2, 6])
def test_drift_colours_the_spectrum_by_so_many_decibels_a_session(position):
    click = np.eye(1, 2048, 1000)[0]
    gains_db = 20 * np.log10(np.abs(np.fft.rfft(aged(Drift(warp=0, ripple_db=1), click, position))))
    assert gains_db.std() == pytest.approx(position, rel=0.05, abs=1e-3)


def test_the_default_protocol_grows_in_step_with_the_sessions():
    few, many = (sum(map(len, Timeline.of(Verification(), [count], 1).tests)) for count in (100, 1000))
    assert many < 10.5 * few


@pytest.mark.parametrize("takes", [1, 6])
def test_robust_weights_delay_a_lasting_jump_by_no_more_than_a_session(takes):
    model, rng = Template().train(background_of(voices(dimensions=64)[:, 0])), seeded("jump")
    voice, jump = rng.normal(size=64), 4 * rng.normal(size=64)
    sessions = [voice + (number >= 30) * jump + rng.normal(0, 0.5, (takes, 64)) for number in range(36)]

    def progress(method):
        speaker = method.enrol(embeddings(sessions[0]), Context(model))
        for session in sessions[1:]:
            speaker = method.update(speaker, embeddings(session), Context(model))
            yield (speaker.model.gaussians.means[0] - voice) @ jump / (jump @ jump)

    plain, robust = (
        np.array(list(progress(each(forgetting=0.7))))[-6:] for each in (Incremental, RobustIncremental)
    )
    assert robust[0] < plain[0] / 2 and (robust[1:] > plain[:-1] - 0.02).all()


def test_robust_map_takes_a_wholly_changed_session_for_a_change():
    rng = seeded("phone")
    background = BackgroundInMemory([[Speech(Features.of([rng.normal(size=(2000, 4))]))]])
    model, session = Gmm(components=1).train(background), Speech(Features.of([rng.normal(4, 0.3, (100, 4))]))

    def moved(method):
        return method.enrol(
            session, Context(model, method.fit(model, background))
        ).model.gaussians.means.mean()

    assert moved(RobustMap()) == pytest.approx(4 * 100 / 116, rel=0.03)
    assert moved(RobustMap(centre="background")) < 0.7 * 4
