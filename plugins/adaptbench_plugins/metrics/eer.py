"""The equal error rate."""

from adaptbench import Floats, Metric, Outcomes
from adaptbench.stats import Roc


class Eer(Metric):
    """Equal error rate: the rate at the threshold where misses and false accepts are equally common.

    It is interpolated between the two points of the ROC either side of the crossing, and tied scores move
    together. This is not the convex-hull EER of BOSARIS and llreval, which is lower on few trials.

    The threshold is picked anew at each step, on the test trials, so scores that drift go unseen. A group's
    figure is the mean of its two error rates at everyone's threshold.
    """

    title = "EER"
    percent = True
    span = "fraction"

    def measure(self, outcomes: Outcomes, weights: Floats) -> Floats:
        return outcomes.from_roc(Roc.eer, weights)

    def measure_group(self, group: Outcomes, everyone: Outcomes, weights: Floats) -> Floats:
        miss, false_accept = group.errors_at(everyone.roc.equal_error_threshold(), weights)
        return (miss + false_accept) / 2
