from dataclasses import dataclass, replace

import numpy as np
import pytest

from adaptbench import Condition, Draws, Unsuitable, seeded
from adaptbench.methods import BackgroundInMemory, EvaluationCondition
from adaptbench_plugins.models.corrupted import Matched, MultiStyle
from adaptbench_plugins.models.gmm import Gmm
from toy_speech import speech_of


class Shift(Condition):
    by: float

    def corrupt_features(self, features, draws):
        return features.with_frames(features.frames + self.by)


@dataclass(frozen=True)
class Corruptible(BackgroundInMemory):
    def under(self, condition):
        def corrupted(speech):
            return replace(speech, features=condition.corrupt_features(speech.features, Draws.numbered(1)))

        return replace(self, sessions=[[corrupted(session) for session in own] for own in self.sessions])


BACKGROUND = Corruptible([[speech_of(seeded(name).normal(size=(500, 2)))] for name in ("ann", "bob", "cy")])
STYLES = MultiStyle(model=Gmm(components=2), conditions=(Condition.chain([]), Shift(by=10)))


def centres(model, background=BACKGROUND):
    return np.sort(model.train(background).gaussians.means.mean(axis=1))


def test_every_style_has_an_equal_share_of_the_model():
    np.testing.assert_allclose(centres(STYLES), [0, 10], atol=0.1)
    np.testing.assert_allclose(STYLES.train(BACKGROUND).gaussians.weights, 0.5, atol=0.01)


def test_a_speaker_in_two_styles_is_still_one_speaker_to_the_methods_fitted_afterwards():
    levels = [[each.frames.mean() for each in own] for own in STYLES.training_data(BACKGROUND).speakers()]
    np.testing.assert_allclose(levels, [[0, 10]] * 3, atol=0.1)


def test_matched_training_uses_the_tests_condition_alone_or_on_top_of_other_styles():
    alone, on_top = Matched(model=Gmm(components=1)), Matched(model=STYLES)
    told = replace(BACKGROUND, supplies=[EvaluationCondition(Shift(by=3))])
    np.testing.assert_allclose(centres(alone, told), [3], atol=0.1)
    np.testing.assert_allclose(centres(on_top, told), [3, 13], atol=0.1)
    with pytest.raises(Unsuitable, match="told the test condition by a run"):
        alone.train(BACKGROUND)
