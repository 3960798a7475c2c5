"""Log-likelihood ratios against the background model."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from adaptbench import AcousticModel, Background, Context, Floats, Scorer, Speaker, Speech
from adaptbench.base import sum_by_utterance
from adaptbench_plugins.adaptation.cauchy import cauchy_weights, typical_log_likelihood

TOP: int | None = Field(
    None, ge=1, le=64, description="Use only this many of the background's Gaussians a frame. Default: all."
)


def frame_ratios(
    speakers: Sequence[Speaker], speech: Speech, background: AcousticModel, top: int | None = None
) -> Floats:
    """(speakers, frames). Speakers without a feature transform are scored side by side."""
    if not any(speaker.transforms for speaker in speakers):
        return background.log_likelihood_ratios([speaker.model for speaker in speakers], speech, top)
    own: list[Floats] = [
        each.model.log_likelihoods(each.transformed(speech)) + each.log_jacobian for each in speakers
    ]
    return np.asarray(np.stack(own) - background.log_likelihoods(speech))


class Llr(Scorer):
    """The mean over speech frames of log p(x | speaker) - log p(x | background).

    Source: Reynolds, Quatieri and Dunn (2000). Every Gaussian is evaluated, unless `top` is set. That is
    several times faster for models that keep the background's variances, and can move EER in noise.

    The ratio is unbounded, so a few wild frames can swamp it. It is not calibrated.
    """

    requires = (AcousticModel,)

    top: int | None = TOP

    def score(self, speakers: Sequence[Speaker], tests: Speech, context: Context) -> Floats:
        tests = context.model.select(tests)
        ratios = frame_ratios(speakers, tests, context.model, self.top)
        return np.asarray(sum_by_utterance(ratios, tests.features.offsets, axis=1) / tests.features.lengths)


class RobustLlr(Scorer):
    """`llr` with implausible frames down-weighted, and each frame's ratio bounded.

    Σ w·clip(ratio, ±bound) / Σ w, with w = 1 / (1 + z/β), z = max(0, c - log p(x | background)), and c
    the median of log p over the background speech. Rheem, Lee and Lee put outliers in their test speech
    but do not say how they score it; this is our completion, with their weight.

    It cannot help when every frame of an utterance is corrupted.
    """

    requires = (AcousticModel,)

    beta: float = Field(0.5, gt=0, description="β, as a multiple of the features' dimension.")
    bound: float = Field(15, gt=0, description="The most that one frame's log ratio may be, either way.")
    top: int | None = TOP

    def fit(self, model: AcousticModel, background: Background) -> float:
        return typical_log_likelihood(model, background)

    def score(self, speakers: Sequence[Speaker], tests: Speech, context: Context) -> Floats:
        model, tests = context.model, context.model.select(tests)
        weights = cauchy_weights(
            model.log_likelihoods(tests), self.beta * model.gaussians.dimension, context.learned
        )
        ratios = frame_ratios(speakers, tests, model, self.top).clip(-self.bound, self.bound)
        offsets = tests.features.offsets
        return sum_by_utterance(ratios * weights, offsets, axis=1) / sum_by_utterance(weights, offsets)
