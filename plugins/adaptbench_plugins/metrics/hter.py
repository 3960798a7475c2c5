"""The half total error rate."""

import numpy as np

from adaptbench import Floats, InputError, Mask, Metric, Outcomes


class Hter(Metric):
    """Half total error rate: the mean of the miss and false accept rates, at a threshold set beforehand.

    The threshold is where the `dev` speakers' two rates are closest, at the same step and under the same
    condition. Unlike the EER, it shows how well a threshold carries over to other speakers. The interval
    takes the threshold as given.
    """

    title = "HTER"
    percent = True
    span = "fraction"
    needs_dev = True

    @property
    def remark(self) -> str:
        return "HTER is at the dev speakers' equal-error threshold, set anew for each step and condition."

    def measure(self, outcomes: Outcomes, weights: Floats) -> Floats:
        if outcomes.dev is None:
            raise InputError("hter sets its threshold on dev speakers, and there are none: set protocol.dev.")
        threshold = _equal_error_threshold(outcomes.dev["score"], outcomes.dev["target"])
        miss, false_accept = outcomes.errors_at(threshold, weights)
        return (miss + false_accept) / 2


def _equal_error_threshold(scores: Floats, is_target: Mask) -> float:
    """Halfway between two scores, so that it hugs neither class when they lie apart."""
    distinct = np.unique(scores[np.isfinite(scores)]).astype(np.float64)
    if not len(distinct):
        raise InputError("hter sets its threshold on dev speakers, and no speech was found in their tests.")
    candidates = np.append(distinct[0], (distinct[:-1] + distinct[1:]) / 2)
    miss, rejected = (
        np.searchsorted(np.sort(scores[rows]), candidates) / rows.sum() for rows in (is_target, ~is_target)
    )
    return float(candidates[np.argmin(np.abs(miss + rejected - 1))])
