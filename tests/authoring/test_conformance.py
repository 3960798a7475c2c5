"""Each check is proven by a planted fault that it, and no other check, reports."""

import threading
from dataclasses import dataclass, replace

import numpy as np
import pytest
from pydantic import PrivateAttr

from adaptbench import (
    Adaptation,
    Condition,
    CorpusSource,
    FeatureStep,
    Metric,
    Normaliser,
    Recording,
    ScoreMatrix,
    Speaker,
    Stored,
    Utterance,
    audio_step,
    extractor,
    feature_step,
)
from adaptbench.testing import ADVICE, assert_conforms, fault_in
from adaptbench_plugins.adaptation.fmllr import Affine
from adaptbench_plugins.adaptation.map import Map
from adaptbench_plugins.conditions.poison import Poison
from adaptbench_plugins.models.gmm import Gmm
from adaptbench_plugins.scoring.llr import Llr
from adaptbench_plugins.scoring.viterbi import Viterbi

PLANTED = []
LOCK = threading.Lock()


def fails(check):
    def plant(method):
        PLANTED.append(pytest.param(method, check, id=method.name))
        return method

    return plant


@fails("repeatable")
@audio_step
def unseeded_dither(samples, rate):
    return samples + np.random.default_rng().normal(0, 1e-5, len(samples))


@fails("repeatable")
class UnseededNoise(Condition):
    def corrupt_audio(self, audio, draws):
        return audio.with_samples(audio.samples + np.random.normal(0, 0.01, audio.samples.shape))  # noqa: NPY002


@fails("repeatable")
class UnseededStart(Gmm):
    components: int = 4

    def train(self, background):
        model = super().train(background)
        return model.with_means(np.random.default_rng().permutation(model.gaussians.means))


@fails("repeatable")
class RemembersOtherSpeakers(Map):
    _seen: list = PrivateAttr(default_factory=list)

    def update(self, speaker, session, context):
        self._seen.append(session)
        return super().update(speaker, type(session).join(self._seen), context)


@fails("repeatable")
class UnseededForUtterance(Map):
    def for_utterance(self, speaker, utterance, context):
        means = speaker.model.gaussians.means
        return replace(speaker, model=speaker.model.with_means(np.random.default_rng().normal(means, 0.01)))


@fails("repeatable")
class UnseededCorpus(CorpusSource):
    def utterances(self, note):
        return [Utterance("a", "a")]

    def read(self, utterance):
        return Recording(np.random.default_rng().random(800), 8000)


@fails("inputs")
class SubtractsInPlace(FeatureStep):
    def process_utterance(self, frames):
        frames -= 1
        return frames


@fails("inputs")
class MovesThePrior(Adaptation):
    def update(self, speaker, session, context):
        context.model.gaussians.means[0] += 1
        return speaker


@fails("inputs")
class AppendsToItsState(Adaptation):
    def update(self, speaker, session, context):
        state = speaker.state or []
        state.append(len(session))
        return Speaker(context.model, state)


@fails("inputs")
class SortsTheScores(Metric):
    def measure(self, outcomes, weights):
        outcomes["score"].sort()
        return np.zeros(len(weights))


@fails("finite")
@extractor
def log_of_silence(samples, rate):
    return np.log((samples[: len(samples) // 80 * 80].reshape(-1, 80) ** 2).mean(keepdims=True, axis=1))


@fails("finite")
@feature_step
def mean_after_the_first_frames(frames):
    return frames - frames[10:].sum(axis=0) / len(frames[10:])


@fails("finite")
class DividesByTheCounts(Adaptation):
    def update(self, speaker, session, context):
        seen = context.model.statistics(session)
        counts = np.floor(seen.counts)
        return Speaker(context.model.with_means(seen.first / counts[:, None]), seen)


@fails("finite")
class DividesByTheSpread(Normaliser):
    needs = ("cohort_speech",)

    def normalise(self, scores, learned=None):
        return ScoreMatrix(scores.trials / scores.cohort_speech.std(axis=1, keepdims=True))


@fails("batch")
class BatchMean(FeatureStep):
    def process(self, features, learned=None):
        return features.with_frames(features.frames - features.frames.mean(axis=0))


@fails("batch")
class OneGeneratorForTheBatch(Condition):
    def corrupt_audio(self, audio, draws):
        return audio.with_samples(audio.samples + draws.rng(0).normal(0, 0.01, audio.samples.shape))


@fails("batch")
class AgainstTheOtherSpeakers(Llr):
    def score(self, speakers, tests, context):
        scores = super().score(speakers, tests, context)
        return scores - scores.mean(axis=0)


@fails("batch")
class AgainstTheOtherUtterances(Llr):
    def score(self, speakers, tests, context):
        scores = super().score(speakers, tests, context)
        return scores - scores.mean(axis=1, keepdims=True)


@fails("batch")
class CentresTheTrials(Normaliser):
    def normalise(self, scores, learned=None):
        return ScoreMatrix(scores.trials - np.nanmean(scores.trials))


@fails("batch")
class RelativeConfidence(Viterbi):
    def recognise(self, emissions, context):
        heard = super().recognise(emissions, context)
        return replace(heard, confidences=heard.confidences / heard.confidences.sum())


@fails("batch")
class BreaksTiesByRow(Metric):
    def measure(self, outcomes, weights):
        ranks = outcomes["score"].argsort(kind="stable").argsort()
        return outcomes.mean(ranks, outcomes["target"], weights)


@dataclass
class Plain:
    total: float


@fails("storable")
class KeepsAnObject(Adaptation):
    def update(self, speaker, session, context):
        return Speaker(context.model, Plain(1.0))


@fails("storable")
class LearnsAFunction(FeatureStep):
    def fit(self, background):
        return lambda frames: frames


@fails("storable")
class HoldsALock(Map):
    _lock: object = PrivateAttr(default_factory=lambda: LOCK)


@fails("runs")
class LearnsIntoItself(FeatureStep):
    _mean: object = PrivateAttr(None)

    def fit(self, background):
        self._mean = background.speech().frames.mean(axis=0)

    def process_utterance(self, frames):
        return frames - self._mean


@fails("runs")
class ForgetsTheSpeaker(Adaptation):
    def update(self, speaker, session, context):
        return context.model


@fails("hooks")
class MisspeltUpdate(Adaptation):
    def adapt(self, speaker, session, context):
        return speaker


@fails("hooks")
class MisspeltCorruption(Condition):
    def corrupt(self, audio, draws):
        return audio


@fails("repeatable")
class UnseededAttackers(Poison):
    def intruders(self, likeness, rng):
        return np.random.default_rng().random(len(likeness)) < 0.5


@fails("ratio")
class CompensatesOneSide(Adaptation):
    def estimate(self, speakers, utterances, context):
        return list(speakers)

    def compensate(self, speaker, compensation, context):
        shift = float(speaker is not compensation)
        return Speaker(speaker.model.with_means(speaker.model.gaussians.means + shift))


def test_a_feature_transform_for_each_utterance_keeps_the_ratio_even():
    class Stretch(Adaptation):
        def for_utterance(self, speaker, utterance, context):
            size = utterance.features.dimension
            return Speaker(speaker.model, None, (Affine(0.5 * np.eye(size, size + 1)),))

    assert_conforms(Stretch, companions=())


@pytest.mark.parametrize(("method", "check"), PLANTED)
def test_a_planted_fault_is_found(method, check):
    assert fault_in(method).check == check


def test_every_check_has_a_planted_fault():
    assert {each.values[1] for each in PLANTED} == set(ADVICE)


@dataclass(frozen=True)
class Total(Stored):
    frames: int


def test_seeded_randomness_and_stored_classes_pass():
    class Jitter(Adaptation):
        def update(self, speaker, session, context):
            means = context.rng.normal(context.model.gaussians.means, 0.01)
            return Speaker(context.model.with_means(means), Total(len(session.frames)))

    assert_conforms(Jitter)


def test_the_helper_names_the_method_the_check_and_the_line():
    with pytest.raises(
        AssertionError, match=r'subtracts-in-place .*"inputs".* test_conformance.py, line \d+'
    ):
        assert_conforms(SubtractsInPlace)


def test_a_fault_in_one_task_only_says_how_to_stay_out_of_it():
    class MixturesOnly(Map):
        def update(self, speaker, session, context):
            assert not hasattr(context.model, "topology")
            return super().update(speaker, session, context)

    class Declared(MixturesOnly):
        tasks = ("verification",)

    assert 'tasks = ("identification", "verification")' in str(fault_in(MixturesOnly))
    assert fault_in(Declared) is None
