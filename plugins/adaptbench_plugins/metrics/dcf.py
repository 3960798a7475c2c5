"""The detection cost function."""

import math
from abc import ABC

from pydantic import Field

from adaptbench import Floats, Metric, Outcomes


class Dcf(Metric, ABC):
    prior: float = Field(0.01, gt=0, lt=1, description="The share of attempts that come from the target.")
    miss_cost: float = Field(1.0, gt=0, description="The cost of turning a target away.")
    false_accept_cost: float = Field(1.0, gt=0, description="The cost of letting an impostor in.")

    @property
    def odds(self) -> float:
        """How much more the miss rate weighs than the false accept rate."""
        return self.prior * self.miss_cost / ((1 - self.prior) * self.false_accept_cost)

    @property
    def remark(self) -> str:
        return (
            f"{self.title} is normalised, at a target prior of {self.prior:g}, with costs of "
            f"{self.miss_cost:g} for a miss and {self.false_accept_cost:g} for a false accept."
        )

    def cost(self, miss: Floats, false_accept: Floats) -> Floats:
        return (self.odds * miss + false_accept) / min(self.odds, 1)


class MinDcf(Dcf):
    """The lowest detection cost at any threshold.

        DCF = miss_cost · prior · P(miss) + false_accept_cost · (1 - prior) · P(false accept)

    divided by the cost of the better of accepting everyone and accepting no one, so it is at most 1.
    With a low prior it rests on the few highest impostor scores, and needs many trials to be steady.
    """

    title = "minDCF"
    span = "fraction"

    def measure(self, outcomes: Outcomes, weights: Floats) -> Floats:
        return outcomes.from_roc(lambda roc: self.cost(roc.miss, roc.false_accept).min(axis=1), weights)

    def measure_group(self, group: Outcomes, everyone: Outcomes, weights: Floats) -> Floats:
        roc = everyone.roc
        best = roc.thresholds[self.cost(roc.miss[0], roc.false_accept[0]).argmin()]
        return self.cost(*group.errors_at(best, weights))


class ActDcf(Dcf):
    """The detection cost at the threshold that Bayes' rule gives, taking scores as log-likelihood ratios.

        threshold = log(false_accept_cost · (1 - prior) / (miss_cost · prior))

    It is normalised as `min-dcf` is, and what it adds to that is the price of poor calibration. Raw scores
    are not log-likelihood ratios, so end the scoring with `calibrate`.
    """

    title = "actDCF"
    span = "positive"

    @property
    def remark(self) -> str:
        return f"{super().remark} It means something only for calibrated scores."

    def measure(self, outcomes: Outcomes, weights: Floats) -> Floats:
        return self.cost(*outcomes.errors_at(-math.log(self.odds), weights))
