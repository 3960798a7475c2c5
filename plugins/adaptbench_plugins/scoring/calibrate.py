"""Calibration: from scores to log-likelihood ratios."""

import numpy as np
from pydantic import Field

from adaptbench import Floats, Mask, Normaliser, ScoreMatrix, State
from adaptbench.stats import logistic_regression

_LEAST_SLOPE = 1e-3


def calibration(scores: Floats, is_target: Mask, prior: float, ridge: float = 0) -> tuple[Floats, float]:
    """The slopes and the offset that turn `scores`, (systems, trials), into log-likelihood ratios."""
    count = np.where(is_target, is_target.sum(), (~is_target).sum())
    weights = np.where(is_target, prior, 1 - prior) / count
    labels = np.where(is_target, count + 1, 1) / (count + 2)
    centres = scores @ weights
    spreads = np.sqrt((scores - centres[:, None]) ** 2 @ weights)
    spreads[spreads == 0] = 1
    line = logistic_regression((scores - centres[:, None]) / spreads[:, None], labels, weights, ridge)
    slopes = line[:-1] / spreads
    return slopes, float(line[-1] - np.log(prior / (1 - prior)) - slopes @ centres)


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
        (slope,), offset = calibration(scores[None], is_target, self.prior)
        if slope < (least := _LEAST_SLOPE / (float(scores.std()) or 1.0)):
            slope, offset = least, -least * float(scores.mean())
        return {"slope": float(slope), "offset": offset}

    def normalise(self, scores: ScoreMatrix, learned: State = None) -> ScoreMatrix:
        return ScoreMatrix(learned["slope"] * scores.trials + learned["offset"])
