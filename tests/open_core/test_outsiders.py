"""A recogniser and a task from outside go wherever the built-in ones do."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

import adaptbench
from adaptbench import InputError
from adaptbench_plugins.corpora.synthetic import Synthetic
from small_runs import adaptbench_command, computed_stages, run

PLUGIN = Path(__file__).with_name("outside.py")


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("corpus"), Synthetic(speakers=10, sessions=4, takes=10)
    for number, each in enumerate(source.utterances(print)):
        path = folder / each.speaker / each.session / f"{each.text}_{number:03}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, source.read(each).data, 8000, subtype="FLOAT")
    return {
        "task": "words",
        "corpus": {"path": str(folder), "pattern": "{speaker}/{session}/{text}_*.wav"},
        "protocol": {"background": 2},
        "conditions": {"noisy": {"use": "noise", "snr_db": 5}},
        "frontends": {"mfcc": ["mfcc", "vad"]},
        "models": {"m": "memorise"},
        "adaptations": {"none": "none", "add": "add-exemplars"},
        "scorings": {"s": "nearest"},
    }


@pytest.mark.parametrize("task", ["words", "wake-word"])
def test_they_run_on_workers_rank_and_are_cached(suite, tmp_path, cache, task):
    first = run({**suite, "task": task}, tmp_path / "run", plugins=[PLUGIN], jobs=2)
    board = first.leaderboard()
    assert list(board["adaptation"]) == ["add", "none"] and board.filter(like="_low").notna().all(axis=None)
    with computed_stages() as computed:
        again = run({**suite, "task": task}, tmp_path / "again", plugins=[PLUGIN])
    assert not computed and again.results.equals(first.results)


def test_a_speaker_is_saved_as_a_difference_and_gets_the_runs_words(suite, tmp_path):
    result = run(
        {**suite, "conditions": {"clean": []}, "protocol": {"background": 8}},
        tmp_path / "run",
        plugins=[PLUGIN],
    )
    system, name = adaptbench.load_system(result, "add", plugins=[PLUGIN]), result.record["speakers"][0]
    first, *_, last = (
        sorted(each.iterdir()) for each in sorted(Path(suite["corpus"]["path"], name).iterdir())
    )
    system.adapt(first, [path.stem.split("_")[0] for path in first]).save(tmp_path / "own.speaker")

    person = adaptbench.load_system(result, "add", plugins=[PLUGIN]).load_speaker(tmp_path / "own.speaker")
    own = (
        result.scores(adaptation="add")
        .query("speaker == @name and step == 1")
        .sort_values("utterance", key=lambda ids: ids.astype(str))
    )
    assert [each.text for each in system.recognise(last, person)] == list(own["hypothesis"])
    assert (tmp_path / "own.speaker").stat().st_size < system.model.shared.nbytes / 10
    assert (
        result.results.query("adaptation == 'add' and step == 1")["state_bytes"].item()
        == person.speaker.model.own.nbytes
    )


def test_a_new_task_owns_its_keys_its_section_and_its_loaded_system(suite, tmp_path):
    tables = {"task": "wake-word", "conditions": {"clean": []}, "protocol": {"background": 4, "word": "two"}}
    result = run({**suite, **tables}, tmp_path / "run", plugins=[PLUGIN])
    trials = result.scores(adaptation="none").query("step == 0")
    assert trials["wake"].equals(trials["utterance"].str.contains("/two_"))
    assert result.results["wake_errors"][0] == pytest.approx((trials["wake"] != trials["woke"]).mean())

    clips = [next(Path(suite["corpus"]["path"]).glob(f"{each}*")) for each in trials["utterance"]]
    assert np.array_equal(
        adaptbench.load_system(result, "none", plugins=[PLUGIN]).test(clips)["woke"], trials["woke"]
    )

    code = (
        "import sys; from adaptbench.cli import main; main(sys.argv[1:], standalone_mode=False);"
        "assert not [name for name in sys.modules if name.startswith(('adaptbench_', 'adaptbench.toolkit'))]"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, "report", result.folder], text=True)
    assert "False wakes" in printed and "of them wake words" in " ".join(printed.split())


def test_they_pass_plugins_check():
    checked = adaptbench_command("plugins", "check", PLUGIN)
    assert checked.exit_code == 0 and checked.stdout.count("ok  ") == 5, checked.stdout


@pytest.mark.parametrize(
    ("tables", "reason"),
    [
        ({"adaptations": {"map": "map"}}, "map needs a model made of Gaussians"),
        ({"scorings": {"s": "viterbi"}}, "viterbi needs HMMs"),
        ({"models": {"m": "hmm"}}, "needs Exemplars"),
        ({"task": "verification"}, "verification needs a scoring that compares speakers"),
        ({"protocol": {"background": 0}}, "memorise learns from background speakers"),
    ],
)
def test_one_planning_check_matches_what_is_required_with_what_is_provided(suite, tmp_path, tables, reason):
    with pytest.raises(InputError, match=reason):
        run({**suite, **tables}, tmp_path / "run", plugins=[PLUGIN])


def test_include_pairs_each_model_with_its_own_methods(suite, tmp_path):
    tables = {
        "models": {"m": "memorise", "hmm": {"use": "hmm", "components": 1, "iterations": 1}},
        "scorings": {"s": "nearest", "v": "viterbi"},
        "include": [{"model": "m", "scoring": "s"}, {"model": "hmm", "scoring": "v", "adaptation": "none"}],
        "exclude": [{"model": "m", "adaptation": "none"}],
    }
    board = run({**suite, **tables}, tmp_path / "run", plugins=[PLUGIN]).leaderboard()
    assert set(board["system"]) == {"mfcc/m/add/s", "mfcc/hmm/none/v"}


def test_no_background_is_needed_where_nothing_learns_from_it(suite, tmp_path):
    class Constant(adaptbench.Model):
        uses_background = property(lambda self: False)

        def train(self, background):
            return adaptbench.TrainedModel()

    class One(adaptbench.Recogniser):
        def recognise(self, batch, context):
            return adaptbench.Hypotheses.of([["one"]] * len(batch.speech))

    tables = {"models": {"m": Constant}, "scorings": {"s": One}, "adaptations": {"none": "none"}}
    result = run({**suite, **tables, "protocol": {"background": 0}}, tmp_path / "run")
    assert len(result.record["speakers"]) == 10
    assert list(result.results["wer"]) == pytest.approx([9 / 10] * 4)
