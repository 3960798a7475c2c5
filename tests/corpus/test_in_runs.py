"""What a corpus says of itself must reach the end of a run."""

import html
import json

import numpy as np
import pytest
from scipy.signal import resample_poly

import adaptbench
from adaptbench import InputError
from adaptbench_plugins.corpora.synthetic import Synthetic
from corpus_files import record, save, write
from small_runs import SMALL, without_html
from small_runs import adaptbench_command as command

NAMES = ["007", "7", "NA", "1e3", "Zoë"]


@pytest.fixture(scope="module")
def takes():
    """Each speaker's recordings."""
    voices, found = Synthetic(speakers=8, sessions=1, takes=6), {}
    for each in voices.utterances(print):
        found.setdefault(each.speaker, []).append(voices.read(each).data)
    return dict(zip([*NAMES, "a", "b", "c"], found.values(), strict=True))


def run(folder, takes, rates=(8000,), **changes):
    rows = ["path,speaker"]
    for number, (speaker, clips) in enumerate(takes.items()):
        for take, clip in enumerate(clips):
            rate = rates[take % len(rates)]
            save(folder / f"{number}-{take}.wav", resample_poly(clip, rate // 8000, 1), rate, subtype="FLOAT")
            rows.append(f"{number}-{take}.wav,{speaker}")
    suite = {
        **SMALL,
        "corpus": {"path": str(write(folder / "list.csv", "\n".join(rows)))},
        "protocol": {"background": ["a", "b", "c"], "pseudo_sessions": 3},
        "adaptations": {"none": "none", "map": "map"},
        **changes,
    }
    return adaptbench.run(suite, out=folder / "run", jobs=0, quiet=True)


@pytest.fixture(scope="module")
def result(takes, tmp_path_factory):
    return run(tmp_path_factory.mktemp("odd"), takes)


def test_odd_speakers_keep_their_spelling_after_reloading(result):
    loaded = adaptbench.load(result.folder)
    assert set(loaded.scores().speaker) == set(loaded.scores().talker) == set(NAMES)
    record = json.loads((result.folder / "run.json").read_bytes())
    assert sorted(record["folds"][0]["targets"]) == sorted(NAMES)


@pytest.mark.parametrize("form", ["table", "csv", "markdown", "latex"])
def test_every_output_says_that_pseudo_sessions_are_optimistic(result, form):
    assert "optimistic" in command("report", result.folder, "--format", form).stdout
    assert "optimistic" in html.unescape((result.folder / "report.html").read_text(encoding="utf-8"))


def test_a_comparison_says_so_too(result):
    assert "optimistic" in command("compare", result.folder, "map", "none").stdout


def test_files_at_three_rates_score_as_they_do_at_one(result, takes, tmp_path):
    with without_html():
        mixed = run(tmp_path, takes, rates=(8000, 16000, 48000, 16000))
    assert mixed.record["suite"]["sample_rate"] == 8000
    assert np.corrcoef(mixed.scores().score, result.scores().score)[0, 1] > 0.95


def test_a_run_refused_for_too_few_speakers_names_the_likely_cause(tmp_path):
    record(tmp_path, *(f"{part}/{part}-{name}/x.wav" for part in ("train", "test") for name in "abcd"))
    with pytest.raises(InputError, match=r'they lie one folder deeper: use --pattern "\*/{speaker}/\*"'):
        adaptbench.run(SMALL, corpus=tmp_path, jobs=0, quiet=True)
