"""A loaded system, given the files of its own run, must give that run's own outputs."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

import adaptbench
from adaptbench import InputError, load_system
from adaptbench.base.archive import read_archive, write_archive
from adaptbench_plugins.corpora.synthetic import Synthetic
from corpus_files import save, write
from small_runs import SMALL, without_html

ADAPTATIONS = {
    "map": {"use": "map", "relevance": [2, 16]},
    "chain": ["mllr", "map"],
    "own": {"use": "robust-incremental", "components": 4},
    "gated": {"use": "unsupervised", "adapt": "map", "gate": ["llr", "t-norm"], "far": 0.2},
}
SCORINGS = {"llr": "llr", "normed": ["llr", "s-norm", "calibrate"]}


@pytest.fixture(scope="module")
def audio(tmp_path_factory):
    folder, voices = tmp_path_factory.mktemp("audio"), Synthetic(speakers=11, sessions=3, takes=4)
    for each in voices.utterances(print):
        save(folder / each.speaker / each.session / f"{each.text}.wav", voices.read(each).data)
    return folder


def files(audio, speaker, session):
    return sorted((audio / speaker / str(session)).iterdir())


def run(audio, out, plugins=(), **changes):
    suite = {**SMALL, "corpus": {"path": str(audio), "pattern": "{speaker}/{session}/{text}"}, **changes}
    with without_html():
        result = adaptbench.run(suite, out=out, plugins=plugins, jobs=0, quiet=True)
    assert not result.failed
    return result


@pytest.fixture(scope="module")
def verified(audio, tmp_path_factory):
    return run(
        audio,
        tmp_path_factory.mktemp("verified") / "run",
        protocol={"background": 5, "dev": 3, "threshold": {"far": 0.1}},
        frontends={"plain": [{"use": "mfcc", "ceps": 8}, "vad", "cmn"]},
        adaptations=ADAPTATIONS,
        scorings=SCORINGS,
    )


@pytest.fixture(scope="module")
def system(verified):
    return load_system(verified, "chain/llr")


def assert_repeats_the_run(system, trials, audio, saved, text=None):
    def session(name, number):
        return [file for file in files(audio, name, number) if text in (None, file.stem)]

    assert trials.step.nunique() == 2 and trials.target.nunique() == 2
    for name, own in trials.groupby("speaker", observed=True):
        person = system.enrol(session(name, 1), name, text)
        for step, rows in own.groupby("step"):
            if step:
                person.save(saved)
                person = system.update(system.load_speaker(saved), session(name, step + 1))
            scores = system.score(person, [audio / each for each in rows.utterance])
            np.testing.assert_allclose(scores, rows.score, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("scoring", SCORINGS)
@pytest.mark.parametrize("adaptation", ["map[relevance=2]", "chain", "own", "gated"])
def test_enrol_save_load_update_and_score_repeat_the_run(verified, audio, tmp_path, adaptation, scoring):
    trials = verified.scores(adaptation=adaptation, scoring=scoring).query("not dev")
    system = load_system(verified.folder, f"{adaptation}/{scoring}", fold=0)
    assert_repeats_the_run(system, trials, audio, tmp_path / "saved")
    assert (trials.score >= system.threshold).equals(trials.accepted)


def test_each_fold_and_seed_has_its_own_system_with_its_own_pass_phrases(audio, tmp_path):
    result = run(
        audio,
        tmp_path / "run",
        seeds=[1, 2],
        protocol={"background": 5, "folds": 2, "same_text": True},
        frontends={"learned": [{"use": "mfcc", "ceps": 8}, "vad", "pca"]},
        scorings={"normed": ["llr", "t-norm"]},
    )
    trials = result.scores().query("seed == 2 and fold == 1")
    trials = trials[trials.utterance.str.endswith("two.wav")]
    system = load_system(result, seed=2, fold=1)
    assert_repeats_the_run(system, trials, audio, tmp_path / "saved", "two")
    with pytest.raises(InputError, match="give text="):
        system.enrol(files(audio, "s01", 1))
    with pytest.raises(InputError, match=r"no result with fold 2\. Choose from: 0, 1"):
        load_system(result, fold=2)


def test_a_system_of_embeddings_repeats_its_run(audio, tmp_path):
    ivector = {"use": "ivector", "dimensions": 8, "components": 4}
    result = run(
        audio,
        tmp_path / "run",
        frontends={"vector": [{"use": "mfcc", "ceps": 8}, "vad", ivector, "centre", "length-norm"]},
        models={"template": "template"},
        adaptations={"mean": "incremental"},
        scorings={"plda": "plda"},
    )
    assert_repeats_the_run(load_system(result), result.scores(), audio, tmp_path / "saved")


def test_a_transcriber_repeats_its_run(audio, tmp_path):
    result = run(
        audio,
        tmp_path / "run",
        task="words",
        protocol={"background": 8},
        frontends={"plain": [{"use": "mfcc", "ceps": 8}, "deltas"]},
        models={"hmm": {"use": "hmm", "states": 5, "components": 1, "iterations": 2}},
        adaptations={"all": ["vtln", "fmllr", "map"]},
    )
    system = load_system(result)
    for name, own in result.scores().groupby("speaker", observed=True):
        person = None
        for step, rows in own.groupby("step"):
            if step:
                clips = files(audio, name, step)
                system.adapt(clips, [clip.stem for clip in clips], person, name).save(tmp_path / "saved")
                person = system.load_speaker(tmp_path / "saved")
            heard = system.recognise([audio / each for each in rows.utterance], person)
            assert [each.text for each in heard] == rows.hypothesis.tolist()
            expected = np.concatenate(rows.confidences.tolist())
            np.testing.assert_allclose([c for each in heard for c in each.confidences], expected, atol=1e-3)
    assert (
        person.step == 2 and system.recognise(audio / rows.utterance.iloc[0], person).words == heard[0].words
    )
    with pytest.raises(InputError, match="give words="):
        system.adapt(clips)
    with pytest.raises(InputError, match="4 clips but 1 transcript"):
        system.adapt(clips, "one")


def test_the_default_is_the_leader_and_a_sweep_is_what_the_dev_speakers_chose(verified):
    standings = verified.standings()
    leader = standings.systems[0]
    assert load_system(verified).name.startswith([*leader.chosen, leader][0].name)
    assert load_system(verified, "map[dev]/llr").name.startswith(
        standings.find("map[dev]/llr").chosen[0].name
    )
    with pytest.raises(InputError, match="could be any of"):
        load_system(verified, "llr")


def test_a_moved_run_works_in_a_new_process_with_no_cache(verified, system, audio, tmp_path, cache):
    person = system.enrol(files(audio, "s01", 1), "Zoë")
    person.save(tmp_path / "zoe")
    shutil.copytree(verified.folder, tmp_path / "moved")
    clip = files(audio, "s01", 3)[0]
    code = (
        "import adaptbench, sys; system = adaptbench.load_system('moved', 'chain/llr');"
        "person = system.load_speaker('zoe'); print(ascii(person.name), system.score(person, sys.argv[1]))"
    )
    name, score = subprocess.check_output([sys.executable, "-c", code, clip], cwd=tmp_path, text=True).split()
    assert name == ascii("Zoë") and float(score) == pytest.approx(system.score(person, clip), abs=1e-4)
    assert not cache.exists()


def test_a_clip_scores_alike_in_any_form(system, audio):
    person, clip = system.enrol(files(audio, "s01", 1)), files(audio, "s01", 3)[0]
    expected, (samples, rate) = system.score(person, clip), soundfile.read(clip)
    assert isinstance(expected, float)
    for form in (str(clip), (samples, rate), soundfile.read(clip, dtype="int16")):
        assert system.score(person, form) == pytest.approx(expected, abs=1e-5)
    faster = (resample_poly(samples, 2, 1, window=("kaiser", 5.0)), 2 * rate)
    assert system.score(person, faster) == pytest.approx(expected, abs=0.2)


def test_an_update_leaves_the_earlier_speaker_as_it_was(system, audio):
    person, tests = system.enrol(files(audio, "s01", 1)), files(audio, "s01", 3)
    before = system.score(person, tests)
    later = system.update(person, files(audio, "s01", 2))
    assert (person.step, later.step) == (0, 1) and not np.allclose(system.score(later, tests), before)
    np.testing.assert_array_equal(system.score(person, tests), before)


def test_silence_is_never_accepted_and_never_learned(system, audio):
    person, silence = system.enrol(files(audio, "s01", 1)), (np.zeros(8000), 8000)
    assert system.score(person, silence) == -np.inf
    for call in (lambda: system.enrol(silence), lambda: system.update(person, [silence])):
        with pytest.raises(InputError, match="No speech"):
            call()


@pytest.mark.parametrize(
    ("sound", "message"),
    [
        ("nothing.wav", "nothing.wav: There is no such file"),
        ([], "No audio"),
        (np.ones(8000), r"Give an audio file, or \(samples, rate\)"),
        ((8000, np.ones(8000)), "in that order"),
        ((np.ones((8000, 2)), 8000), "Give one channel"),
        ((np.ones(171), 8000), "shorter than"),
        ((np.ones(8000), 4000), "lacks the upper band"),
        ((np.full(8000, np.nan), 8000), "NaN"),
        ((np.ones(8000, np.uint8), 8000), "must be floats"),
    ],
)
def test_unusable_audio_is_refused(system, sound, message):
    with pytest.raises(InputError, match=message):
        system.enrol(sound)


def test_a_saved_speaker_belongs_to_one_system_whatever_its_scoring(verified, system, audio, tmp_path):
    person = system.enrol(files(audio, "s01", 1))
    person.save(tmp_path / "saved")
    assert load_system(verified, "chain/normed").load_speaker(tmp_path / "saved").step == 0
    other = load_system(verified, "own/llr")
    for call in (lambda: other.load_speaker(tmp_path / "saved"), lambda: other.score(person, "x.wav")):
        with pytest.raises(InputError, match=r"made by the system plain/gmm/chain/llr.*enrol again"):
            call()


def test_a_saved_speaker_has_a_format_version_and_a_checksum(system, audio, tmp_path):
    system.enrol(files(audio, "s01", 1)).save(path := tmp_path / "saved")
    whole, content = path.read_bytes(), read_archive(path)
    assert content["format"] == 2
    write_archive(path, {**content, "format": 3})
    with pytest.raises(InputError, match="has format 3; this adaptbench reads 2"):
        system.load_speaker(path)
    for damaged in (b"", whole[:-1], whole[:-1] + bytes([whole[-1] ^ 1])):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="is damaged"):
            system.load_speaker(path)


def test_a_damaged_or_newer_run_folder_is_refused(verified, tmp_path):
    folder = shutil.copytree(verified.folder, tmp_path / "run") / "systems"
    for part in folder.glob("*.part"):
        part.write_bytes(part.read_bytes()[:-1])
    with pytest.raises(InputError, match="missing or damaged"):
        load_system(folder.parent)
    (folder / "index.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(InputError, match="has format 3"):
        load_system(folder.parent)


def test_a_plugin_must_be_given_again_and_be_unchanged(audio, tmp_path):
    code = "from adaptbench import feature_step\n@feature_step\ndef gain(frames): return frames * {}"
    plugin = write(tmp_path / "gain.py", code.format(2))
    result = run(audio, tmp_path / "run", [plugin], frontends={"mine": ["mfcc", "gain"]})
    with pytest.raises(InputError, match=r'Pass plugins=\["gain.py"\]'):
        load_system(result.folder)
    assert_repeats_the_run(
        load_system(result.folder, plugins=[plugin]), result.scores(), audio, tmp_path / "s"
    )
    write(plugin, code.format(3))
    with pytest.raises(InputError, match="its code has changed"):
        load_system(result.folder, plugins=[plugin])


def test_a_system_of_ready_made_features_takes_files_and_arrays(tmp_path):
    rng = np.random.default_rng(1)
    for speaker, voice in enumerate(rng.normal(size=(9, 5))):
        for session in (1, 2, 3):
            (folder := tmp_path / "features" / str(speaker) / str(session)).mkdir(parents=True)
            np.save(folder / "one.npy", voice + rng.normal(size=(60, 5)))
    result = run(tmp_path / "features", tmp_path / "run", frontends={"given": []})
    system = load_system(result)
    assert_repeats_the_run(system, result.scores(), tmp_path / "features", tmp_path / "saved")
    with pytest.raises(InputError, match="4 dimensions, not 5"):
        system.enrol(np.ones((60, 4)))
