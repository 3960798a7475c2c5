"""What `export` writes is what our own systems are given, and no more."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

from adaptbench import Adaptation, InputError, Scorer, Speaker, extractor
from adaptbench.data import read_keyed
from small_runs import SMALL_TOML, SMALL_WORDS_TOML, adaptbench_command, run, write_corpus

KEYS = ["condition", "fold", "seed", "step", "speaker", "utterance"]
NOISY = "conditions.noisy={use='noise',source='babble',snr_db=%d}"


def exported(folder, suite, *settings):
    (folder / "suite.toml").write_text(suite)
    options = [word for each in settings for word in ("--set", each)]
    result = adaptbench_command("export", folder / "suite.toml", "--out", folder / "out", "-j", 0, *options)
    assert result.exit_code == 0, result.output
    return [
        pd.read_csv(folder / "out" / f"{name}.csv", dtype=str, keep_default_na=False)
        for name in ("utterances", "trials")
    ]


@extractor
def power(samples, rate):
    return np.array([[1000 * np.mean(samples**2)]])


class Total(Adaptation):
    def update(self, speaker, session, context):
        total = (speaker.state or 0) + float(session.frames.sum())
        return Speaker(speaker.model.with_means(np.array([[total]])), total)


class Product(Scorer):
    def score(self, speakers, tests, context):
        return np.outer([each.model.gaussians.means[0, 0] for each in speakers], tests.frames[:, 0])


def test_a_tool_that_reads_the_export_computes_what_the_same_system_does_in_a_run(tmp_path):
    suite = f"seeds = [1, 2]\ncorpus.path = '{write_corpus(tmp_path / 'speech')}'\noutside.later = 'none.csv'"
    settings = [NOISY % 5, "protocol={folds=2,test='remaining',background=3}"]
    utterances, trials = exported(tmp_path, suite, *settings)
    assert list(trials) == KEYS and (utterances.query("role == 'test'")["speaker"] == "").all()
    utterances["power"] = [
        1000 * np.mean(soundfile.read(tmp_path / "out" / p)[0] ** 2) for p in utterances["path"]
    ]

    def score(trial):
        clips = utterances[(utterances[KEYS[:3]] == trial[KEYS[:3]]).all(axis=1)]
        test = clips[(clips["role"] == "test") & (clips["utterance"] == trial["utterance"])]
        own = clips[(clips["speaker"] == trial["speaker"]) & (clips["step"] <= trial["step"])]
        return own["power"].sum() * test["power"].item()

    inside = {
        "frontends.power": power,
        "models.gmm": {"use": "gmm", "components": 1},
        "adaptations.total": Total,
        "scorings": {"p": Product},
    }
    given = {"conditions.noisy": {"use": "noise", "source": "babble", "snr_db": 5}, "outside": {}}
    protocol = {"protocol": {"folds": 2, "test": "remaining", "background": 3}}
    result = run(tmp_path / "suite.toml", tmp_path / "run", set=inside | given | protocol)
    assert set(result.results["status"]) == {"ok"}
    ours = result.scores().astype(dict.fromkeys(KEYS, str)).merge(trials, on=KEYS, validate="1:1")
    assert len(ours) == len(trials)
    some = ours.sample(60, random_state=0)
    np.testing.assert_allclose(some.apply(score, axis=1), some["score"], rtol=1e-4)


def test_the_example_script_comes_back_and_another_noise_level_is_refused(tmp_path):
    exported(tmp_path, SMALL_TOML, NOISY % 20)
    script = Path(__file__).parents[2] / "examples" / "outside_system.py"
    subprocess.run([sys.executable, script, "out", "out/scores.csv"], cwd=tmp_path, check=True)
    back = "outside.script=out/scores.csv"
    board = run(tmp_path / "suite.toml", tmp_path / "run", set=[NOISY % 20, back]).leaderboard()
    assert board.set_index("system").loc["script", "eer"] < 0.4
    with pytest.raises(InputError, match=r"scores.csv is for another protocol.*: condition noisy"):
        run(tmp_path / "suite.toml", tmp_path / "run", set=[NOISY % 5, back])


def test_kaldi_directories_are_sorted_and_hold_no_test_transcript(tmp_path):
    utterances, trials = exported(tmp_path, SMALL_WORDS_TOML)
    tests = utterances.query("role == 'test'")
    assert (tests["text"] == "").all() and (tests["speaker"] != "").all()
    folder = tmp_path / "out" / "kaldi" / "1-clean" / "fold0-seed1"
    assert {path.parent.name for path in folder.glob("*/text")} == {"background", "adapt1", "adapt2"}
    for directory in filter(Path.is_dir, folder.iterdir()):
        pairs = [line.split() for line in (directory / "utt2spk").read_text().splitlines()]
        assert pairs == sorted(pairs) == sorted(pairs, key=lambda pair: pair[::-1])
        assert all(Path(path).is_file() for _, path in read_keyed(directory / "wav.scp").values())
    named = [line.split()[1] for line in (folder / "trials1").read_text().splitlines()]
    assert list(tests.set_index("kaldi_id")["utterance"][named]) == list(
        trials.query("step == '1'")["utterance"]
    )


def test_a_condition_on_features_is_left_out_and_a_folder_in_use_is_left_alone(tmp_path):
    _, trials = exported(tmp_path, SMALL_TOML, "conditions.odd=outliers")
    assert set(trials["condition"]) == {"clean"}
    again = adaptbench_command("export", tmp_path / "suite.toml", "--out", tmp_path / "out")
    assert again.exit_code == 2 and "left alone" in again.stderr
    trials.assign(score=np.arange(len(trials)) % 7).to_csv(tmp_path / "s.csv", index=False)
    shutil.rmtree(tmp_path / "out")
    result = run(
        tmp_path / "suite.toml", tmp_path / "run", set=["conditions.odd=outliers", "outside.o=s.csv"]
    )
    assert result.leaderboard().set_index("system").loc["o", "status"] == "excluded under odd"


def test_answers_from_before_a_word_was_kept_out_of_training_are_refused(tmp_path):
    _, trials = exported(tmp_path, SMALL_WORDS_TOML)
    trials.assign(hypothesis="one").to_csv(tmp_path / "out" / "words.csv", index=False)
    settings = ["outside.other=out/words.csv", "protocol.unknown_words=['three']"]
    with pytest.raises(InputError, match=r"another protocol.*: speech and words to train on"):
        run(tmp_path / "suite.toml", tmp_path / "run", set=settings)
