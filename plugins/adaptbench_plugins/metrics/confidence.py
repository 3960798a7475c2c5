"""How well confidences tell right words from wrong ones, and known words from unknown ones."""

import numpy as np
from pydantic import Field

from adaptbench import Floats, InputError, Metric, Outcomes
from adaptbench.base import listing
from adaptbench.stats import Roc
from adaptbench_plugins.metrics.detections import Detections, recognised_words

_RECOGNISED = ("hypothesis", "confidences", "edits")
_SUREST = 1e-7


class ConfidenceEer(Metric):
    """The rate at the threshold where right words are rejected as often as wrong words are accepted.

    It is `eer` over the hypotheses. Substitutions and insertions are wrong; a deletion has no confidence
    and goes unseen. Only the order of the confidences matters. It needs at least one wrong word.
    """

    columns = _RECOGNISED
    title = "Confidence EER"
    percent = True
    span = "fraction"

    @property
    def remark(self) -> str:
        return "Confidence EER is over each system's own words, so compare only systems that err alike."

    def measure(self, outcomes: Outcomes, weights: Floats) -> Floats:
        return _right_and_wrong(outcomes, self).from_roc(Roc.eer, weights)


class Nce(Metric):
    """Normalised cross-entropy: `1 - H / H0`, the share of the doubt about each word that confidences remove.

    H is the mean of `-log c` over right words and `-log(1 - c)` over wrong ones, and H0 is the same when
    every c is the share of right words. 1 is perfect, 0 is no better than that constant, and confidences
    that mislead go below 0 without limit. Each c is kept 1e-7 away from 0 and 1.
    """

    columns = _RECOGNISED
    title = "NCE"
    higher_is_better = True

    def measure(self, outcomes: Outcomes, weights: Floats) -> Floats:
        words = _right_and_wrong(outcomes, self)
        right, every = words["target"], np.ones(len(words.speaker), bool)
        given = np.where(right, words["score"], 1 - words["score"]).clip(_SUREST, 1 - _SUREST)
        share = words.mean(right, every, weights)
        with np.errstate(invalid="ignore", divide="ignore"):
            constant = share * np.log(share) + (1 - share) * np.log(1 - share)
            return np.asarray(1 - words.mean(np.log(given), every, weights) / constant)


class RejectionEer(Metric):
    """The rate at which known utterances are rejected as often as those with an unknown word are accepted.

    An utterance is known if all its words are in the training transcripts, whether or not they are then
    recognised rightly. It is as sure as its least sure word, and one with no words scores 0. To get
    unknown words, set `protocol.unknown_words`.
    """

    columns = (*_RECOGNISED, "untrained")
    title = "Rejection EER"
    percent = True
    span = "fraction"

    def measure(self, outcomes: Outcomes, weights: Floats) -> Floats:
        known, words = outcomes["untrained"] == 0, recognised_words(outcomes)
        if known.all():
            raise InputError(
                f"{self.name} needs untrained words in the test: name some in protocol.unknown_words."
            )
        least = np.where(outcomes["hypothesis"] == "", 0.0, 1.0)
        np.minimum.at(least, words["row"], words["score"])
        utterances = Outcomes({"score": least, "target": known}, outcomes.speaker, outcomes.talker)
        return utterances.from_roc(Roc.eer, weights)


class Misses(Metric):
    """The share of keywords missed at the threshold that gives so many `false_alarms` a keyword and hour.

    Of a keyword said n times in an utterance, the n surest detections are hits and the rest false alarms.
    Transcripts have no times, so a detection in the wrong place of the right utterance counts as a hit:
    keep utterances short. A keyword that is never found is missed at every threshold.
    """

    columns = (*_RECOGNISED, "reference", "untrained", "seconds")
    title = "Misses"
    percent = True
    span = "fraction"

    keywords: tuple[str, ...] = Field((), description="Default: every tested word of the vocabulary.")
    false_alarms: float = Field(10, ge=0, description="For each keyword and hour of recordings.")

    @property
    def remark(self) -> str:
        return f"Misses are at {self.false_alarms:g} false alarms for each keyword and hour."

    def measure(self, outcomes: Outcomes, weights: Floats) -> Floats:
        detections = Detections.of(outcomes, self.keywords)
        if not detections.said.any():
            raise InputError(f"{self.name}: no test transcript has a keyword ({listing(self.keywords)}).")
        return np.array([np.interp(self.false_alarms, *detections.curve(row)) for row in weights])


def _right_and_wrong(outcomes: Outcomes, metric: Metric) -> Outcomes:
    words = recognised_words(outcomes)
    right = words["target"]
    if right.all() or not right.any():
        raise InputError(
            f"{metric.name} needs right and wrong words, but {right.sum()} of the {len(right)} found are "
            "right. To get more errors, set protocol.unknown_words or add noise."
        )
    return words
