"""Calibration: from scores to log-likelihood ratios."""

import numpy as np
from pydantic import Field

from adaptbench import Floats, Mask, Normaliser, ScoreMatrix, State
from adaptbench.stats import logistic_regression

_LEAST_SLOPE = 1e-3


class Calibrate(Normaliser):
    """Turns scores into log-likelihood ratios, `slope · score + offset`, fitted on the `dev` speakers.

    The fit is logistic regression with the classes weighted to `prior`, made anew at each step and under each
    condition. Labels are softened as in Platt's scaling, to (n + 1)/(n + 2) for a class of n trials, so dev
    scores that lie wholly apart still give a finite slope. The slope is kept above 0: the order of the
    scores, and with it EER, minDCF and minCllr, does not change.

    Put it last. It needs `protocol.dev`, and with few dev speakers it tends to be overconfident.
    """

    needs = ("dev",)

    prior: float = Field(0.5, gt=0, lt=1, description="The share of targets at which the fit should be best.")

    def fit_dev(self, scores: Floats, is_target: Mask) -> State:
        count = np.where(is_target, is_target.sum(), (~is_target).sum())
        weights = np.where(is_target, self.prior, 1 - self.prior) / count
        labels = np.where(is_target, count + 1, 1) / (count + 2)
        centre = float(weights @ scores)
        spread = float(np.sqrt(weights @ (scores - centre) ** 2)) or 1.0

        slope, offset = logistic_regression((scores[None] - centre) / spread, labels, weights)
        offset -= np.log(self.prior / (1 - self.prior))
        if slope < _LEAST_SLOPE:
            slope, offset = _LEAST_SLOPE, 0.0
        return {"slope": float(slope / spread), "offset": float(offset - slope * centre / spread)}

    def normalise(self, scores: ScoreMatrix, learned: State = None) -> ScoreMatrix:
        return ScoreMatrix(learned["slope"] * scores.trials + learned["offset"])
