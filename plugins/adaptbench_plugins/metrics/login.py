"""What a login's users and attackers meet at `protocol.threshold`, which stays put while models move."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from adaptbench import Floats, Mask, Metric, Outcomes
from adaptbench_plugins.metrics.dcf import Dcf


def _accepted(outcomes: Outcomes, among: Mask, weights: Floats) -> Floats:
    # Few trials are a target's or an attacker's, and resampling costs as much as it is given.
    own = outcomes.take(np.flatnonzero(among))
    return own.mean(own["accepted"], np.ones(len(own.speaker), bool), weights)


class _AtThreshold(Metric):
    columns: ClassVar[tuple[str, ...]] = ("accepted", "target")
    percent = True
    span = "fraction"


class Far(_AtThreshold):
    """False accept rate: the share of non-target trials that reach `protocol.threshold`."""

    title = "FAR"

    def measure(self, outcomes: Outcomes, weights: Floats) -> Floats:
        return _accepted(outcomes, ~outcomes["target"], weights)


class Frr(_AtThreshold):
    """False reject rate: the share of target trials that fall short of `protocol.threshold`.

    Read it beside `far`: a system whose scores all drift upwards rejects nobody.
    """

    title = "FRR"

    def measure(self, outcomes: Outcomes, weights: Floats) -> Floats:
        return 1 - _accepted(outcomes, outcomes["target"], weights)


class AttackerFar(_AtThreshold):
    """How often a speaker's own attacker reaches `protocol.threshold`, with speech that no update was fed.

    The attackers are those of `poison`. Under any other condition, each speaker's is the nearest voice.
    """

    columns = ("accepted", "attacker")
    title = "Attacker FAR"

    @property
    def remark(self) -> str:
        return "The attackers are a model's poisoners; without any, the nearest voice."

    def measure(self, outcomes: Outcomes, weights: Floats) -> Floats:
        return _accepted(outcomes, outcomes["attacker"], weights)


class Absorbed(_AtThreshold):
    """Of the impostor utterances that a model has been offered so far, the share that got past its gate.

    They come from `poison`, `mislabel` or `other-speaker`. It is a mean over the speakers who were offered
    any, and 0 if none was. A soft gate counts by its weights. What a robust adaptation then makes of an
    utterance is not counted: see `attacker-far`.
    """

    columns = ("absorbed",)
    title = "Absorbed"

    @property
    def remark(self) -> str:
        return "Absorbed is 0 until some impostor speech is offered."

    def measure(self, outcomes: Outcomes, weights: Floats) -> Floats:
        speakers, rows = np.unique(outcomes.speaker, return_index=True)
        shares = outcomes["absorbed"][rows]
        if np.isnan(shares).all():
            return np.zeros(len(weights))
        with np.errstate(invalid="ignore"):
            return np.asarray(
                weights[:, speakers] @ np.nan_to_num(shares) / (weights[:, speakers] @ ~np.isnan(shares))
            )


class FixedDcf(Dcf):
    """The detection cost at `protocol.threshold`: one figure that, unlike the EER, sees scores drift.

    With the default prior and costs it is FRR + 9.9·FAR, which suits a threshold set for about 1% false
    accepts. Accepting nobody costs 1.
    """

    columns = ("accepted", "target")
    title = "fixed DCF"
    span = "positive"

    miss_cost: float = Field(10.0, gt=0, description="The cost of turning a target away.")

    def measure(self, outcomes: Outcomes, weights: Floats) -> Floats:
        return self.cost(Frr().measure(outcomes, weights), Far().measure(outcomes, weights))
