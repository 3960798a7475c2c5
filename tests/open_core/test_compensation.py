"""Test-time adaptation treats the claimed speaker and the background alike."""

import numpy as np
import pytest

from adaptbench import Adaptation, Speaker
from adaptbench_plugins.adaptation.fmllr import Affine
from adaptbench_plugins.adaptation.voices import SpeakerClusters
from small_runs import run, scores_of, small_suite


class StayBackground(Adaptation):
    def update(self, speaker, session, context):
        return Speaker(context.model)


class Stretch(StayBackground):
    def for_utterance(self, speaker, utterance, context):
        size = utterance.features.dimension
        return Speaker(speaker.model, None, (*speaker.transforms, Affine(0.5 * np.eye(size, size + 1))))


@pytest.mark.parametrize(
    "adaptation",
    [Stretch, [StayBackground, {"use": "mllr", "scope": "utterance"}], [StayBackground, "pmc"]],
    ids=str,
)
def test_a_speaker_equal_to_the_background_scores_zero(tmp_path, adaptation):
    result = run(small_suite(adaptations={"a": adaptation}), tmp_path / "run")
    assert np.abs(scores_of(result)).max() < 1e-3


def test_speaker_clusters_leave_the_denominator_alone(tmp_path):
    class SessionsOnly(SpeakerClusters):
        per_utterance = property(lambda self: False)

    result = run(small_suite(adaptations={"a": "speaker-clusters", "b": SessionsOnly}), tmp_path / "run")
    np.testing.assert_allclose(*(result.scores(adaptation=name)["score"] for name in "ab"), atol=1e-4)
