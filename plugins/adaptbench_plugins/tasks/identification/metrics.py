"""How often a household's clips go to the wrong person."""

from typing import ClassVar

import numpy as np

from adaptbench import Floats, Mask, Metric, Outcomes


class _Rate(Metric):
    tasks = ("identification",)
    percent = True
    span: ClassVar = "fraction"


def _missed(outcomes: Outcomes, named: Mask, weights: Floats) -> Floats:
    """The share of members' clips for which their own model is not `named`."""
    target = outcomes["target"]
    own = outcomes.take(np.flatnonzero(target))
    everyone = np.ones(len(own.speaker), bool)
    missed = own.mean(~named[target], everyone, weights)
    # A confusion is the doing of two speakers, so a draw also moves with the weight of the one who was named.
    wrongly = outcomes.speaker[named & ~target & ~outcomes["guest"]]
    drawn = weights @ np.bincount(wrongly, minlength=weights.shape[1])
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(
            missed + drawn / own.total(everyone, weights) - np.divide(len(wrongly), target.sum())
        )


class IdError(_Rate):
    """Closed-set identification error: the share of members' clips on which their own model is not the best.

    It takes no threshold and leaves guests out. A clip without speech is an error. It grows with the
    household, so compare only runs of one size.
    """

    title = "ID error"
    columns = ("chosen", "target")

    def measure(self, outcomes: Outcomes, weights: Floats) -> Floats:
        return _missed(outcomes, outcomes["chosen"], weights)


class Dir(_Rate):
    """Detection and identification rate: the share of members' clips that get the right name.

    The member's own model must score highest, and reach `protocol.threshold`. Read it beside `guest-far`.
    """

    title = "DIR"
    columns = ("chosen", "accepted", "target")
    higher_is_better = True

    def measure(self, outcomes: Outcomes, weights: Floats) -> Floats:
        return 1 - _missed(outcomes, outcomes["accepted"], weights)


class GuestFar(_Rate):
    """False accept rate: the share of guests' clips that are taken for some member."""

    title = "Guest FAR"
    columns = ("accepted", "guest")

    def measure(self, outcomes: Outcomes, weights: Floats) -> Floats:
        visits = outcomes.take(np.flatnonzero(outcomes["guest"]))
        clips = len(np.unique(visits["household"].astype(np.int64) << 32 | visits["utterance"]))
        rate = visits.mean(visits["accepted"], np.ones(len(visits.speaker), bool), weights)
        return rate * len(visits.speaker) / max(clips, 1)
