"""The tables that say where errors fall, on planted faults."""

import numpy as np
import pytest

from planted_logins import login_run, voices
from section_tables import table_of
from small_runs import run


def test_twins_a_bad_clip_and_a_spoilt_speaker_are_named(tmp_path):
    vectors = voices(speakers=10, sessions=3, dimensions=64, noise=0.1)
    vectors[1] = vectors[0] + 0.01
    vectors[2, 2, 3] *= -1
    vectors[3, 1] *= -3
    protocol = {"background": ["8", "9"], "threshold": {"score": 0.8}}
    result = login_run(tmp_path, vectors, protocol=protocol, metrics=["frr"])

    rejected, lets_in, gets_in = np.zeros((3, 8))
    rejected[[2, 3]], lets_in[:2], gets_in[:2] = (1 / 7, 1), 1 / 7, 1 / 7
    names, *columns = table_of(result, "Each speaker's false").values()
    np.testing.assert_allclose(columns, np.array([rejected, lets_in, gets_in])[:, list(map(int, names))])
    assert len(names) == 8 and names[0] == "3"
    pairs = table_of(result, "The pairs")
    assert set(zip(*pairs.values(), strict=True)) == {("0", "1", 1), ("1", "0", 1)}
    assert set(table_of(result, "The clips")["Clip"]) == {"2-2-3", *(f"3-2-{take}" for take in range(7))}
    worse = table_of(result, "Speakers whom adaptation")
    assert [worse[title] for title in ("Worse %", "Worse", "Same", "Better")] == [[1 / 8], [1], [7], [0]]


def test_word_errors_equal_a_recount(tmp_path):
    suite = {
        "task": "words",
        "corpus": {"use": "synthetic", "speakers": 8, "sessions": 2, "takes": 6},
        "protocol": {"background": 3},
        "conditions": {"loud": {"use": "noise", "snr_db": 0}},
        "frontends": {"plain": [{"use": "mfcc", "ceps": 6}]},
        "models": {"small": {"use": "hmm", "states": 3, "components": 1, "iterations": 2}},
        "adaptations": {"map": "map"},
    }
    result = run(suite, tmp_path / "run")
    last = result.scores().query("step == 1")
    assert set(last["edits"]) == {"C", "S"}
    counts = last.query("errors > 0").value_counts(["reference", "hypothesis"])
    rows = list(zip(*table_of(result, "The commonest word errors").values(), strict=True))
    assert counts[rows[0][:2]] == counts.max()
    for said, recognised, rate in rows:
        assert rate == pytest.approx(counts[said, recognised] / (last["reference"] == said).sum())
    worst = table_of(result, "The worst clips")
    assert last.set_index("utterance").loc[worst["Clip"], "hypothesis"].tolist() == worst["Recognised as"]


def test_a_control_is_in_neither_the_counts_nor_the_note(tmp_path):
    conditions = {"clean": [], "wild": "outliers", "control": "other-speaker"}
    protocol = {"background": 4, "threshold": {"score": 0.8}}
    result = login_run(tmp_path, voices(speakers=10, sessions=3), protocol=protocol, conditions=conditions)
    own = result.scores().query("step == 1 and target and condition != 'control'")
    expected = 1 - own.groupby("speaker", observed=True)["accepted"].mean()
    table = table_of(result, "Each speaker's false")
    np.testing.assert_allclose(table["Rejected %"], expected[table["Speaker"]])
    (why,) = (section for section in result.sections if section.title == "Why")
    assert why.blocks[-1].notes[0].endswith("under 2 conditions (clean, wild).")
