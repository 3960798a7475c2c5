"""Calibration: from scores to log-likelihood ratios."""

import numpy as np
from pydantic import Field

from adaptbench import Floats, Mask, Normaliser, ScoreMatrix, State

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

        slope, offset = _logistic_regression((scores - centre) / spread, labels, weights)
        offset -= np.log(self.prior / (1 - self.prior))
        if slope < _LEAST_SLOPE:
            slope, offset = _LEAST_SLOPE, 0.0
        return {"slope": float(slope / spread), "offset": float(offset - slope * centre / spread)}

    def normalise(self, scores: ScoreMatrix, learned: State = None) -> ScoreMatrix:
        return ScoreMatrix(learned["slope"] * scores.trials + learned["offset"])


def _logistic_regression(values: Floats, labels: Floats, weights: Floats) -> Floats:
    """Slope and offset by Newton's method, halving any step that does not lower the loss."""
    design = np.stack([values, np.ones(len(values))])

    def loss(line: Floats) -> float:
        logits = line @ design
        return float(weights @ (np.logaddexp(0, logits) - labels * logits))

    line, lowest = np.zeros(2), np.log(2)
    for _ in range(100):
        posterior = (1 + np.tanh(line @ design / 2)) / 2
        curvature = (design * (weights * posterior * (1 - posterior))) @ design.T
        step = np.linalg.lstsq(curvature, design @ (weights * (labels - posterior)))[0]
        while np.abs(step).max() > 1e-7 and (reached := loss(line + step)) > lowest:
            step /= 2
        if np.abs(step).max() <= 1e-7:
            break
        line, lowest = line + step, reached
    return line
