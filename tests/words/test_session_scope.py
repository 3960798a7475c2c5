"""`scope = "session"` adapts on one speaker's one test session, without labels, and keeps nothing."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest

from adaptbench import Adaptation, Context, InputError, Speaker, Unsuitable
from adaptbench_plugins.adaptation.mllr import Mllr
from planted_hmms import draw_speech, planted_hmms, sentences
from small_runs import run, small_suite

SUITE = {
    "task": "words",
    "corpus": {"use": "synthetic", "speakers": 6, "sessions": 3, "takes": 3},
    "protocol": {"background": 4, "test": 2},
    "frontends": {"usual": [{"use": "mfcc", "ceps": 8}]},
    "models": {"small": {"use": "hmm", "states": 3, "components": 1, "iterations": 1}},
}


class Recorder(Mllr):
    shown: ClassVar[list] = []

    def adapted(self, speech, state, context):
        self.shown.append((speech, state, context.model))
        return super().adapted(speech, state, context)


@pytest.mark.parametrize("wrap", [lambda one: one, lambda one: ["none", one]], ids=["alone", "chained"])
def test_it_sees_each_test_session_once_and_nothing_else(tmp_path, wrap):
    Recorder.shown.clear()
    result = run({**SUITE, "adaptations": {"a": wrap(Recorder(scope="session"))}}, tmp_path / "run")
    trials = result.scores().query("step == 0")
    sessions = trials.groupby(trials["utterance"].astype(str).str.rpartition("/")[0])["seconds"]
    assert len(sessions) == 2 * 2
    lengths = {tuple(sorted(speech.features.lengths.tolist())) for speech, _, _ in Recorder.shown}
    assert lengths == {tuple(sorted(np.round(100 * own).astype(int))) for _, own in sessions}
    assert all(speech.labels is None and state is None for speech, state, _ in Recorder.shown)


def test_verification_refuses_it(tmp_path):
    suite = small_suite(adaptations={"a": ["map", {"use": "mllr", "scope": "session"}]})
    with pytest.raises(InputError, match="knows who speaks"):
        run(suite, tmp_path / "run")


def test_a_chain_has_one_scope_at_test_time():
    with pytest.raises(Unsuitable, match="not both"):
        Adaptation.chain([Mllr(scope="session"), Mllr(scope="utterance")])


@pytest.mark.parametrize("variances", [False, True])
def test_utterances_adapted_to_side_by_side_get_what_they_get_alone(variances):
    rng = np.random.default_rng(1)
    model = planted_hmms(rng, components=2)
    speech, _ = draw_speech(model.with_means(model.gaussians.means + 0.4), sentences(rng, 8, most=1), rng)
    utterances = [replace(speech.take([number]), labels=None) for number in range(len(speech))]
    method, plain, context = Mllr(scope="utterance", variances=variances), Speaker(model), Context(model)
    for utterance, found in zip(utterances, method.estimate([plain] * 8, utterances, context), strict=True):
        alone = method.for_utterance(plain, utterance, context).model.gaussians
        together = method.compensate(plain, found, context).model.gaussians
        assert together.means == pytest.approx(alone.means, abs=1e-3)
        assert together.variances == pytest.approx(alone.variances, abs=1e-3)
        assert alone.means != pytest.approx(model.gaussians.means, abs=1e-2)
