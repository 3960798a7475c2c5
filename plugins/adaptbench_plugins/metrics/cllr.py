"""The cost of log-likelihood ratios, as they are and at their best."""

import numpy as np

from adaptbench import Floats, Metric, Outcomes
from adaptbench.stats import Roc


class Cllr(Metric):
    """The cost of the scores as natural-log likelihood ratios, in bits (Brümmer and du Preez).

        Cllr = ½ · mean over targets of log₂(1 + e^-s) + ½ · mean over non-targets of log₂(1 + e^s)

    Scores that are all 0 cost 1, and misleading ones cost more. Raw scores are not likelihood ratios, so end
    the scoring with `calibrate`. A trial without speech is no evidence either way, and costs 1.
    """

    title = "Cllr"
    span = "positive"

    @property
    def remark(self) -> str:
        return "Cllr means something only for calibrated scores."

    def measure(self, outcomes: Outcomes, weights: Floats) -> Floats:
        score, target = outcomes["score"].astype(np.float64), outcomes["target"]
        score[np.isneginf(score)] = 0
        bits = np.logaddexp(0, np.where(target, -score, score)) / np.log(2)
        return (outcomes.mean(bits, target, weights) + outcomes.mean(bits, ~target, weights)) / 2


class MinCllr(Metric):
    """The Cllr left after the best recalibration that keeps the order of the scores.

    It sums up the whole ROC, where the EER reads one point. The recalibration pools adjacent violators, and
    tied scores are pooled from the start. It is fitted on the trials it is measured on, so on few trials
    the figure is too low.
    """

    title = "minCllr"
    span = "fraction"

    def measure(self, outcomes: Outcomes, weights: Floats) -> Floats:
        return outcomes.from_roc(_min_cllr, weights)


def _min_cllr(roc: Roc) -> Floats:
    from scipy.optimize import isotonic_regression

    # Each stretch of the curve holds a share of the targets and a share of the others.
    targets, others = np.diff(roc.miss), -np.diff(roc.false_accept)
    draw, stretch = np.nonzero(targets + others > 0)
    targets, mass = targets[draw, stretch].astype(np.float64), (targets + others)[draw, stretch]
    # Lifting each draw clear of the one before lets one call fit them all.
    fit = isotonic_regression(targets / mass + 2 * draw, weights=mass)
    pool_draw = draw[fit.blocks[:-1]]
    posterior = np.clip(fit.x[fit.blocks[:-1]] - 2 * pool_draw, 1e-15, 1 - 1e-15)
    entropy = -posterior * np.log2(posterior) - (1 - posterior) * np.log2(1 - posterior)
    bits = np.bincount(pool_draw, fit.weights * entropy / 2, len(roc.miss)).round(12)
    return np.where(np.isnan(roc.miss[:, 0] + roc.false_accept[:, 0]), np.nan, np.minimum(bits, 1))
