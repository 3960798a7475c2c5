"""The paper's claims, and the gain from more sessions, on real recordings."""

import pytest

from small_runs import run

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


def test_the_claims_of_rheem_lee_and_lee_on_the_arabic_digits(data, tmp_path):
    settings = {
        "corpus.keep.text": DIGITS,
        "exclude": [{"adaptation": ["map", "robust-map"]}, {"condition": "outliers", "scoring": "llr"}],
    }
    corpus, pattern = data / "arabic-commands", "{text}/{speaker}_NO_{session}.flac"
    results = run("rheem-lee", tmp_path / "run", corpus=corpus, pattern=pattern, set=settings).results
    eer = 100 * results.groupby(["condition", "scoring", "adaptation"], observed=True)["eer"].mean()
    clean, dirty = eer["clean", "llr"], eer["outliers", "robust-llr"]

    assert clean["robust-incremental"] == pytest.approx(clean["incremental"], abs=0.5)
    assert clean["robust-incremental"] <= min(clean["retrain-all"] + 2, clean["none"] - 2, 10)
    assert dirty["robust-incremental"] <= eer["clean", "robust-llr", "robust-incremental"] + 1
    assert dirty["robust-incremental"] < dirty["incremental"] - 1
    state = results.query("step == 5").groupby("adaptation", observed=True)["state_bytes"].mean()
    assert state["retrain-all"] >= 10 * state["robust-incremental"]


def test_map_with_cmn_improves_as_librispeech_chapters_are_added(data, tmp_path):
    settings = {
        "adaptations": {"map": "map"},
        "conditions": {"clean": []},
        "exclude": [{"frontend": ["plain", "rasta", "subtraction"]}],
    }
    corpus, background = data / "librispeech/test-clean", data / "librispeech/train-clean-100"
    eer = run("sessions", tmp_path / "run", corpus=corpus, background=background, set=settings).results["eer"]
    assert len(eer) == 2 and eer[1] < eer[0]
