"""Weighted sums of scores."""

from typing import Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from adaptbench import Floats, Mask, Setting, State, Unsuitable
from adaptbench.methods import DevSpeakers, ScoreFusion
from adaptbench_plugins.scoring.calibrate import calibration
from adaptbench_plugins.scoring.cohort_norms import StandardScores


class Mean(ScoreFusion):
    """The mean of the systems' standardised scores: Σ w·(s - μ)/σ / Σ w.

    μ and σ are those of each system's non-target scores among the `dev` speakers, so a system's scale and
    offset do not matter. With no dev speakers nothing is fitted, and every system must already be on one
    scale: its scoring must have a cohort normalisation, such as `s-norm`, or you say so with
    `standardise = false`, as suits log-likelihood ratios. Source: the sum rule with z-scores, in Jain,
    Nandakumar and Ross (2005).

    It gains most from systems that are about equally good and make different errors. A much worse system
    drags it down: give that a lower weight, or use `logistic`.
    """

    weights: tuple[PositiveFloat, ...] = Field((), description="One for each of `of`. Default: all equal.")
    standardise: bool = Field(True, description="False takes the scores as they are, and needs no `dev`.")

    @model_validator(mode="after")
    def _a_weight_for_each(self) -> Self:
        if self.weights and len(self.weights) != len(self.of):
            raise ValueError("`weights` needs one weight for each system in `of`")
        return self

    def check(self, setting: Setting) -> None:
        if self.standardise and not (setting.provides(DevSpeakers) or setting.provides(StandardScores)):
            raise Unsuitable(
                "mean must put the scores on one scale without the test trials. Set protocol.dev; or end "
                "each scoring in s-norm; or, if they are on one scale already, set standardise = false."
            )

    def fit_scores(self, scores: Floats, is_target: Mask) -> State:
        if not self.standardise:
            return None
        impostors = scores[:, ~is_target]
        if not impostors.size:
            raise Unsuitable("The systems share no non-target trial with speech among the dev speakers.")
        deviation = impostors.std(axis=1, keepdims=True)
        return impostors.mean(axis=1, keepdims=True), np.where(deviation > 0, deviation, 1)

    def fuse_scores(self, scores: Floats, learned: State) -> Floats:
        mean, deviation = learned or (0, 1)
        return np.asarray(np.average((scores - mean) / deviation, axis=0, weights=self.weights or None))


class Logistic(ScoreFusion):
    """A weighted sum that is a log-likelihood ratio: Σ a·s + b, fitted on the `dev` speakers.

    The fit is the logistic regression of `calibrate`, with a slope for each system. Source: Brümmer et al.
    (2007). We add a small ridge, since good systems are much alike and few dev trials would give them large
    weights of opposite signs.

    It needs `protocol.dev`. With few dev speakers and equally good systems, `mean` is often better.
    """

    requires = (*ScoreFusion.requires, DevSpeakers)

    prior: float = Field(0.5, gt=0, lt=1, description="The share of targets at which the fit should be best.")
    ridge: float = Field(1e-3, ge=0, description="The penalty on the squared slopes of standardised scores.")

    def fit_scores(self, scores: Floats, is_target: Mask) -> State:
        if is_target.all() or not is_target.any():
            raise Unsuitable("The dev trials in which every system found speech are all of one kind.")
        return calibration(scores, is_target, self.prior, self.ridge)

    def fuse_scores(self, scores: Floats, learned: State) -> Floats:
        slopes, offset = learned
        return np.asarray(slopes @ scores + offset)
