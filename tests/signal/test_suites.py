"""The suites of front-ends and conditions, run whole on a few simulated speakers."""

import tomllib
from importlib.resources import files

import pytest

import adaptbench


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def errors_of(name):
    """The first metric at the last step, by front-end and condition."""
    suite = tomllib.loads((files("adaptbench_suites") / f"{name}.toml").read_text(encoding="utf-8"))
    words = suite.get("task") == "words"
    suite["corpus"] |= {"speakers": 8, "sessions": 1 if words else 3}
    suite["protocol"] = suite.get("protocol", {}) | {"background": 6 if words else 4}
    results = adaptbench.run(suite, jobs=0, quiet=True).results
    assert (results.status == "ok").all()
    last = results[(results.step == results.step.max()) & (results.model != "matched")]
    return last.pivot_table("wer" if words else "eer", "frontend", "condition")


@pytest.mark.parametrize(
    ("suite", "condition", "better", "worse"),
    [
        ("channel", "band", "rasta-plp", "plp"),
        ("far-field", "echo", "lms-late", "late"),
        ("speaker-features", "microphones", "cmn", "plain"),
    ],
)
def test_a_method_helps_under_its_condition(suite, condition, better, worse):
    errors = errors_of(suite)[condition]
    assert errors[better] < errors[worse]


def test_denoising_helps_in_noise():
    errors = errors_of("denoising")["white"]
    assert errors[["subtraction", "wiener"]].max() < errors["cmn"]


def test_every_kind_of_feature_beats_chance():
    assert errors_of("features").max(axis=None) < 0.6


def test_the_conditions_do_harm():
    errors = errors_of("conditions").loc["cmn"]
    assert errors.drop("clean").mean() > errors["clean"]
