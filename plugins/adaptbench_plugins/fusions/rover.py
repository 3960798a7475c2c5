"""Voting among recognisers."""

from collections.abc import Sequence
from itertools import starmap
from typing import TypeAlias

import numpy as np
from pydantic import Field

from adaptbench import Hypotheses, State, offsets_of
from adaptbench.base import Table, ragged
from adaptbench.methods import Fusion

Vote: TypeAlias = tuple[str, float]
"""A word, or "" for none, and the confidence in it."""
Slot: TypeAlias = list[Vote]
"""One place in the aligned hypotheses, with a vote from each system."""


class Rover(Fusion):
    """Aligns the systems' hypotheses, and takes a vote at each place.

    A word, or no word, scores `alpha·(its share of the votes) + (1 - alpha)·(its mean confidence)`, and the
    winner's score is its new confidence. A tie goes to the system that comes first in `of`, so list the best
    first. Source: Fiscus (1997). We align by spelling alone, and do not use the words' times.

    Confidences count only if every system gives them, which an outside system does not. Without them two
    systems always tie, so it takes three to gain. They should be about equally good and make different
    errors: two poor systems outvote a good one.
    """

    requires = (Hypotheses,)

    alpha: float = Field(0.9, ge=0, le=1, description="The weight of the votes against the confidences.")
    null_confidence: float = Field(0.5, ge=0, le=1, description="The confidence in a vote for no word.")

    def fuse(self, answers: Sequence[Table], learned: State) -> Table:
        confident = all("confidences" in each for each in answers)
        systems = [self._votes(each, confident) for each in answers]
        winners = [
            [vote for vote in map(self._winner, self._aligned(hypotheses)) if vote[0]]
            for hypotheses in zip(*systems, strict=True)
        ]
        scores = np.array([score for own in winners for _, score in own], np.float64)
        return {
            "hypothesis": np.array([" ".join(word for word, _ in own) for own in winners]),
            "confidences": ragged(scores, offsets_of(list(map(len, winners)))),
        }

    def _votes(self, answers: Table, confident: bool) -> list[list[Vote]]:
        words = [text.split() for text in answers["hypothesis"].tolist()]
        sureness = (
            answers["confidences"] if confident else [[self.null_confidence] * len(own) for own in words]
        )
        return list(map(list, starmap(zip, zip(words, sureness, strict=True))))

    def _aligned(self, hypotheses: Sequence[list[Vote]]) -> list[Slot]:
        slots: list[Slot] = []
        for number, hypothesis in enumerate(hypotheses):
            slots = _merged(slots, hypothesis, [("", self.null_confidence)], number)
        return slots

    def _winner(self, slot: Slot) -> Vote:
        confidences: dict[str, list[float]] = {}
        for word, confidence in slot:
            confidences.setdefault(word, []).append(confidence)
        scores = {
            word: round(self.alpha * len(own) / len(slot) + (1 - self.alpha) * sum(own) / len(own), 9)
            for word, own in confidences.items()
        }
        return max(scores.items(), key=lambda vote: vote[1])


def _merged(slots: list[Slot], hypothesis: list[Vote], null: Slot, earlier: int) -> list[Slot]:
    """`slots`, which `earlier` systems filled, with one more system's votes at the fewest disagreements."""
    words = np.array([word for word, _ in hypothesis], str)
    # A word, or the lack of one, costs the number of earlier systems that differ. That of a new slot is
    # taken off every column, so that each row is a running minimum.
    pairing = [np.sum([words != word for word, _ in slot], axis=0) - earlier for slot in slots]
    skipping = [sum(word != "" for word, _ in slot) for slot in slots]
    costs = np.zeros((len(slots) + 1, len(words) + 1), np.int32)
    for above, row, pair, skip in zip(costs, costs[1:], pairing, skipping, strict=False):
        row[:] = above + skip
        row[1:] = np.minimum(row[1:], above[:-1] + pair)
        np.minimum.accumulate(row, out=row)

    merged, i, j = [], len(slots), len(words)
    while i or j:
        if i and j and costs[i, j] == costs[i - 1, j - 1] + pairing[i - 1][j - 1]:
            i, j = i - 1, j - 1
            merged.append([*slots[i], hypothesis[j]])
        elif i and costs[i, j] == costs[i - 1, j] + skipping[i - 1]:
            i -= 1
            merged.append(slots[i] + null)
        else:
            j -= 1
            merged.append([*null * earlier, hypothesis[j]])
    return merged[::-1]
