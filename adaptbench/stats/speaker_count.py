"""How many speakers a figure rests on, when some of them have more of the test speech than others."""

from collections.abc import Iterable
from typing import Self

import numpy as np

from adaptbench.base import Floats, Ints, Table

# Student's t has no use for less than one degree of freedom.
_FEWEST_EFFECTIVE = 2.0


class SpeakerCount(int):
    """The number of tested speakers, and how many equal ones they are worth."""

    effective: float

    def __new__(cls, count: int, effective: float | None = None) -> Self:
        self = super().__new__(cls, count)
        self.effective = min(count, max(effective or count, _FEWEST_EFFECTIVE))
        return self

    @classmethod
    def of(cls, speaker: Ints, amounts: Floats | Ints | None = None) -> Self:
        """From the speaker of each trial, and what each trial counts for, such as its number of words."""
        totals = np.bincount(speaker, amounts)
        return cls(int(np.count_nonzero(totals)), _kish(totals))


def effective_speakers(folds: Iterable[Table], weight: str | None = None) -> float:
    """From each fold's trials, where a speaker's own ones count, each by its column `weight`."""
    speakers, shares = [], []
    for trials in folds:
        own = (trials["speaker"] == trials["talker"]) & ~trials["dev"]
        amounts = trials[weight][own] if weight else np.ones(own.sum())
        speakers.append(trials["speaker"][own])
        shares.append(amounts / max(amounts.sum(), 1))  # a figure is the plain mean over folds
    return _kish(np.bincount(np.concatenate(speakers), np.concatenate(shares)))


def _kish(totals: Floats | Ints) -> float:
    """Kish's effective sample size, (Σw)² / Σw²."""
    return round(float(totals.sum() ** 2 / np.square(totals, dtype=float).sum()), 6) if totals.any() else 0
