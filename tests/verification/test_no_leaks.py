"""Every frame here carries its speaker and session, so spies can tell exactly what they were shown."""

from dataclasses import replace

import numpy as np
import pytest

from adaptbench import (
    Adaptation,
    CorpusSource,
    Extractor,
    FeatureStep,
    Recording,
    Scorer,
    Speaker,
    Utterance,
    seeded,
)
from adaptbench_plugins.models.gmm import Gmm
from small_runs import run

SESSIONS = 5


class Tagged(CorpusSource):
    def utterances(self, note):
        return [
            Utterance(f"{speaker}-{session}-{take}", str(speaker), str(session), f"word{session}")
            for speaker in range(9)
            for session in range(SESSIONS)
            for take in range(2)
        ]

    def promise(self, utterance):
        return 8000, 0.1

    def read(self, utterance):
        frames = seeded(utterance.id).normal(size=(20, 3))
        frames[:, :2] = int(utterance.speaker), int(utterance.session)
        return Recording(frames.ravel().astype(np.float32), 8000)


class Unpack(Extractor):
    def process_utterance(self, samples, rate):
        return samples.reshape(-1, 3)


def tags(speech):
    """Of the whole array that the frames are part of, in case they are a window on more."""
    frames = speech.frames
    while isinstance(frames.base, np.ndarray):
        frames = frames.base
    return {(int(speaker), int(session)) for speaker, session, _ in frames.reshape(-1, 3)}


def suite(**tables):
    return {
        "corpus": {"use": Tagged},
        "frontends": {"tags": Unpack},
        "models": {"m": Gmm(components=2)},
        **tables,
    }


@pytest.mark.parametrize("test", [2, "remaining"])
def test_no_test_audio_test_label_or_later_session_reaches_an_update(tmp_path, test):
    learned_from, scored = set(), []

    class SpyModel(Gmm):
        def train(self, background):
            learned_from.update(tags(background.speech()))
            return super().train(background)

    class Spy(Adaptation):
        def fit(self, model, background):
            learned_from.update(tags(background.speech()))

        def update(self, speaker, session, context):
            ((who, when),) = tags(session)
            assert set(session.labels) == {(f"word{when}",)}
            history = [*(speaker.state or []), when]
            assert history == list(range(len(history)))
            # The model carries whose it is and the last session that it saw, for the scorer to check.
            return Speaker(context.model.with_means(np.tile([who, when, 0.0], (2, 1))), history)

    class SpyScorer(Scorer):
        def score(self, speakers, tests, context):
            assert tests.labels is None and tests.features.sessions is None
            last_seen = [speaker.model.gaussians.means[0, 1] for speaker in speakers]
            scored.append(min(session for _, session in tags(tests)) - max(last_seen))
            return np.zeros((len(speakers), len(tests)))

    tables = {"models": {"m": SpyModel}, "adaptations": {"spy": Spy}, "scorings": {"spy": SpyScorer}}
    result = run(suite(protocol={"test": test, "dev": 2}, **tables), tmp_path / "run")

    assert set(result.results["status"]) == {"ok"}
    assert {str(speaker) for speaker, _ in learned_from} == set(result.record["folds"][0]["background"])
    assert min(scored) == 1


def test_cohorts_are_background_speakers_taken_through_the_same_steps(tmp_path):
    history = set()

    class Spy(Adaptation):
        def update(self, speaker, session, context):
            history.update(tags(session))
            return speaker

    result = run(suite(adaptations={"spy": Spy}, scorings={"t": ["llr", "t-norm"]}), tmp_path / "run")
    roles = result.record["folds"][0]
    assert history == {
        (int(name), session) for name in roles["targets"] + roles["background"] for session in range(4)
    }


def test_a_front_end_may_pool_a_session_but_never_test_utterances(tmp_path):
    pooled = set()

    class Pooling(FeatureStep):
        pools_sessions = property(lambda self: True)

        def process(self, features, learned=None):
            marked = np.array(features.frames)
            marked[:, 2] = features.sessions is not None
            return features.with_frames(marked)

    class Spy(Adaptation):
        def update(self, speaker, session, context):
            pooled.update(("adapt", flag) for flag in session.frames[:, 2])
            return speaker

        def for_utterance(self, speaker, utterance, context):
            assert len(utterance) == 1 and utterance.labels is None
            pooled.update(("test", flag) for flag in utterance.frames[:, 2])
            return speaker

    run(suite(frontends={"f": [Unpack, Pooling]}, adaptations={"spy": Spy}), tmp_path / "run")
    assert pooled == {("adapt", 1), ("test", 0)}


def test_an_update_that_edits_its_earlier_model_fails_rather_than_rewrite_the_past(tmp_path):
    class InPlace(Adaptation):
        def update(self, speaker, session, context):
            if speaker.state is None:
                return Speaker(context.model.with_means(context.model.gaussians.means + 1), "enrolled")
            speaker.model.gaussians.means[:] += 1
            return speaker

    assert "read-only" in run(suite(adaptations={"a": InPlace}), tmp_path / "run").results["status"][0]


def test_a_trial_without_speech_stays_with_the_lowest_score_and_is_counted(tmp_path):
    class Deaf(FeatureStep):
        def process(self, features, learned=None):
            return replace(features, speech=(features.frames[:, 0] != 1) | (features.frames[:, 1] != 4))

    tables = {"frontends": {"all": Unpack, "deaf": [Unpack, Deaf]}, "adaptations": {"map": "map"}}
    result = run(suite(scorings={"s": ["llr", "s-norm"]}, **tables), tmp_path / "run")
    scores = result.scores()
    assert scores["frontend"].value_counts().nunique() == 1
    assert set(scores.query("frontend == 'deaf' and talker == '1'")["score"]) == {-np.inf}
    assert result.results.groupby("frontend", observed=True)["neutral_trials"].max().to_dict() == {
        "all": 0,
        "deaf": 6 * 2,
    }
