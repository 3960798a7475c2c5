"""Every adaptation and training scheme as a suite uses it, in each task."""

from weakref import WeakSet

import numpy as np
import pytest

import adaptbench
from adaptbench import Adaptation, Context, FeatureStep, InputError, Speaker
from adaptbench.base import stored_bytes
from adaptbench.engine import Adapter
from adaptbench.engine.utterance_task import answers
from adaptbench_plugins.adaptation.fmllr import Fmllr
from adaptbench_plugins.adaptation.map import Map, RobustMap
from adaptbench_plugins.adaptation.mllr import Mllr
from adaptbench_plugins.adaptation.own_model import Incremental, RobustIncremental
from adaptbench_plugins.adaptation.voices import Eigenvoices, SpeakerClusters
from adaptbench_plugins.scoring.viterbi import Viterbi
from adaptbench_plugins.tasks.words.task import WordRecognition
from planted_voices import HMMS, MEANS, adapted, context_for, crowd, distance, moved_means, spoken
from small_runs import adaptbench_command

MFCC = {"use": "mfcc", "ceps": 13}
MODEL = {
    "words": {"use": "hmm", "components": 2, "frames_per_component": 40},
    "verification": {"use": "gmm", "components": 32},
}
WHITE = {"use": "noise", "snr_db": 0}


@pytest.fixture
def results(tmp_path):
    def of(task, **changes):
        suite = {
            "task": task,
            "corpus": {"use": "synthetic", "speakers": 12, "sessions": 3},
            "protocol": {"background": 8, "test": 1},
            "conditions": {"clean": []},
            "frontends": {"plain": [MFCC, "deltas", "vad"]},
            "models": {"plain": MODEL[task]},
            "adaptations": {"map": "map"},
            **changes,
        }
        table = adaptbench.run(suite, out=tmp_path / "run", jobs=0, quiet=True).results
        assert (table.status == "ok").all()
        return table.assign(error=table["wer" if task == "words" else "eer"])

    return of


@pytest.mark.parametrize(
    "method",
    [
        Mllr(variances=True, classes=4),
        Fmllr(),
        Eigenvoices(),
        SpeakerClusters(),
        Adaptation.chain([SpeakerClusters(), Mllr(), Map()]),
        Incremental(covariance="full"),
        RobustIncremental(),
        RobustMap(),
    ],
    ids=lambda method: method.name,
)
def test_the_state_does_not_grow_with_the_sessions(model, method):
    context = context_for(method, model, crowd([model.with_means(moved_means(seed=n)) for n in range(3)], 2))
    sessions = [spoken(model, rounds) for rounds in (1, 2, 3)]
    assert stored_bytes(adapted(method, context, sessions[0])) == stored_bytes(
        adapted(method, context, *sessions)
    )


@pytest.mark.parametrize(
    "method", [Mllr(variances=True, classes=4), Fmllr(), Eigenvoices()], ids=lambda m: m.name
)
def test_session_by_session_equals_all_at_once(model, method):
    context = context_for(method, model, crowd([model.with_means(moved_means(seed=n)) for n in range(3)], 2))
    speech = spoken(model.with_means(moved_means(seed=5)), 3)
    stepwise = adapted(method, context, speech.take(range(5)), speech.take(range(5, len(speech))))
    at_once = adapted(method, context, speech)
    assert distance(stepwise, at_once.model.gaussians.means) < 1e-3
    np.testing.assert_allclose(
        stepwise.transformed(speech).frames, at_once.transformed(speech).frames, atol=1e-2
    )


def test_in_verification_each_method_tells_speakers_apart_and_back_offs_are_in_the_results(results):
    table = results(
        "verification",
        frontends={"wide": [MFCC, {"use": "deltas", "order": 2}, "vad"]},
        models={"sat": {"use": "sat", "model": MODEL["verification"], "iterations": 1}},
        adaptations={
            "full": "mllr",
            "block": {"use": "mllr", "form": "block"},
            "fmllr": {"use": "fmllr", "form": "block"},
            "eigenvoices": "eigenvoices",
            "clusters": ["speaker-clusters", "map"],
        },
    )
    error = table.groupby("adaptation", observed=True).error.max()
    assert error.drop("eigenvoices").max() < 0.25
    assert error["eigenvoices"] < 0.4  # eight background speakers span few voices
    backoffs = table.groupby("adaptation", observed=True).mllr_backoffs
    assert (backoffs.min()["full"], backoffs.max()["block"]) == (4, 0)


@pytest.mark.parametrize("task", MODEL)
def test_compensation_lowers_the_error_in_noise(results, task):
    inner, follow = MODEL[task], ["map"] * (task == "verification")
    table = results(
        task,
        protocol={"background": 8, "sessions": 2, "test": "all"},
        conditions={"white": {**WHITE, "on": "test"}},
        models={
            "plain": inner,
            "styles": {"use": "multi-style", "model": inner, "conditions": [[], {**WHITE, "snr_db": 3}]},
        },
        adaptations={"none": follow or "none", "pmc": [*follow, "pmc"]},
        exclude=[{"model": "styles", "adaptation": "pmc"}],
    )
    error = table.set_index(["model", "adaptation"]).error
    assert error["plain", "pmc"] < 0.7 * error["plain", "none"]
    if task == "words":  # in verification it retrains only the background model, and enrolment stays clean
        assert error["styles", "none"] < 0.5 * error["plain", "none"]


def test_a_bias_for_each_utterance_undoes_a_change_of_microphone_and_level(results):
    class Coloured(adaptbench.Condition):
        def corrupt_features(self, features, draws):
            return features.with_frames(features.frames + np.r_[15, 8, -6, 4, -4, 4, np.zeros(20)])

    bias = {"use": "mllr", "form": "bias", "scope": "utterance", "passes": 2}
    table = results(
        "words",
        protocol={"background": 8, "sessions": 2, "test": "all"},
        conditions={"coloured": Coloured},
        adaptations={"none": "none", "bias": bias},
    )
    error = table.set_index("adaptation").error
    assert error["bias"] < 0.6 * error["none"]


@pytest.mark.parametrize("task", MODEL)
def test_matched_training_is_training_under_the_tests_condition(results, task):
    table = results(
        task,
        conditions={"clean": [], "unheard": WHITE, "heard": {**WHITE, "on": ["background", "adapt", "test"]}},
        models={"plain": MODEL[task], "matched": {"use": "matched", "model": MODEL[task]}},
    )
    error = table.pivot(index="step", columns=["condition", "model"], values="error")
    assert (
        list(error["unheard", "matched"]) == list(error["heard", "plain"]) == list(error["heard", "matched"])
    )
    assert list(error["clean", "matched"]) == list(error["clean", "plain"])
    assert list(error["unheard", "matched"]) != list(error["unheard", "plain"])


def test_models_adapted_to_single_utterances_are_not_all_kept_at_once():
    speech, alive, counts = spoken(HMMS, 50), WeakSet(), []

    class Copy(Adaptation):
        def for_utterance(self, speaker, utterance, context):
            alive.add(own := HMMS.with_means(MEANS))
            counts.append(len(alive))
            return Speaker(own)

    adapter = Adapter(Copy(), HMMS, None, 1)
    table = answers(WordRecognition(), Viterbi(), [(Speaker(HMMS), speech)], Context(HMMS), adapter)
    assert list(table["hypothesis"]) == [" ".join(words) for words in speech.labels]
    assert max(counts) < len(speech) / 3


class Centred(FeatureStep):
    """A stranger's mean normalisation, under another name."""

    def process_utterance(self, frames):
        return frames - frames.mean(axis=0)


@pytest.mark.parametrize(
    "frontend",
    [[MFCC, "cmn"], [MFCC, "rasta"], [MFCC, Centred], [{**MFCC, "c0": False}], ["lpcc"]],
    ids=["cmn", "rasta", "a plugin", "no c0", "lpcc"],
)
def test_pmc_refuses_features_that_no_longer_describe_a_spectrum(results, frontend):
    with pytest.raises(InputError, match="cepstra of log band powers"):
        results("words", frontends={"it": [*frontend, "deltas"]}, adaptations={"pmc": "pmc"})


@pytest.mark.parametrize(
    ("task", "changes", "reason"),
    [
        ("words", {"frontends": {"it": "lpcc"}, "adaptations": {"it": "vtln"}}, "with a `warp` parameter"),
        (
            "words",
            {"frontends": {"it": {**MFCC, "warp": 1.1}}, "adaptations": {"it": "vtln"}},
            "leave that at 1",
        ),
        ("verification", {"adaptations": {"it": "vtln"}}, "vtln needs HMMs"),
        (
            "verification",
            {"adaptations": {"it": {"use": "mllr", "classes": "units"}}},
            "Only HMMs have phones",
        ),
        ("verification", {"adaptations": {"it": "pmc"}}, "enrol"),
    ],
)
def test_what_cannot_work_is_refused_before_any_work(results, task, changes, reason):
    with pytest.raises(InputError, match=reason):
        results(task, **changes)


@pytest.mark.parametrize("suite", ["speaker-adaptation", "noise"])
def test_the_built_in_suites_need_no_outside_files(suite, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert adaptbench_command("run", suite, "--dry-run").exit_code == 0


def test_on_real_digits_in_a_cafe_each_remedy_removes_most_of_the_errors(results, data):
    table = results(
        "words",
        corpus={
            "path": str(data / "arabic-commands"),
            "pattern": "{text}/{speaker}_NO_{session}.flac",
            "drop": {"text": ["yes", "no", "stop"]},
        },
        protocol={"background": 20, "sessions": 3, "test": 2},
        conditions={"cafe": {"use": "noise", "source": str(data / "noise" / "cafe.flac"), "snr_db": 10}},
        models={"plain": "hmm", "styles": "multi-style"},
        adaptations={"none": "none", "pmc": "pmc", "both": ["mllr", "map"]},
        exclude=[{"model": "styles", "adaptation": ["pmc", "both"]}],
    )
    error = table[table.step == 1].set_index(["model", "adaptation"]).error
    assert error["plain", "pmc"] < 0.1
    assert error.drop(("plain", "none")).max() < 0.5 * error["plain", "none"]
