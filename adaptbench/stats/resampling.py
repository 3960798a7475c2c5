"""Resampling speakers. Trials that share a speaker are not independent, so speakers are what is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from adaptbench.base import Floats, Ints, blocks, read_only, seeded

DRAWS = 1000
_PAIRS_AT_ONCE = 2048
_SPARSEST_TABLE = 40
"""A table of all pairs is quicker than a list, as long as one place in this many is filled."""


@lru_cache(maxsize=4)
def speaker_weights(count: int) -> Floats:
    """(1 + draws, count): a row of ones, then how often each resample drew each speaker.

    The draws depend on `count` alone, so every system, seed and fold sees the same ones, and differences
    between them are paired.
    """
    drawn = seeded("speaker resamples", count).multinomial(count, np.full(count, 1 / count), DRAWS)
    return read_only(np.vstack([np.ones(count), drawn]))


def mean_over_folds(resamples: Floats, tested: Sequence[Sequence[int]], count: int) -> Floats:
    """(..., steps, draws) from (..., folds, steps, draws). `tested` has each fold's speakers, of `count`.

    In each draw a fold counts by how often its speakers were drawn. A plain mean would miss how speakers of
    different folds differ, which is all the doubt there is when each fold tests one.
    """
    weights = speaker_weights(count)[1 : 1 + resamples.shape[-1]]
    shares = np.array([weights[:, list(own)].mean(axis=1) for own in tested], resamples.dtype)
    known = ~np.isnan(resamples)
    totals = [np.einsum("...fsd,fd->...sd", each, shares) for each in (np.where(known, resamples, 0), known)]
    with np.errstate(invalid="ignore"):
        return np.asarray(totals[0] / totals[1])


@dataclass(frozen=True, eq=False)
class Pairs:
    """Rows grouped by the one or two speakers in them. Rows of one group weigh the same in every draw."""

    first: Ints
    second: Ints
    of_row: Ints

    @classmethod
    def of(cls, speaker: Ints, talker: Ints) -> "Pairs":
        low, high = np.minimum(speaker, talker), np.maximum(speaker, talker)
        count = int(high.max(initial=0)) + 1
        codes = low.astype(np.int64) * count + high
        if count * count > 4 * len(codes):
            present, of_row = np.unique(codes, return_inverse=True)
        else:  # A table of all pairs is small, and saves the sort.
            seen = np.bincount(codes, minlength=1) > 0
            present, of_row = np.flatnonzero(seen), (np.cumsum(seen) - 1)[codes]
        return cls(*np.divmod(present, count), of_row)

    def __len__(self) -> int:
        return len(self.first)

    def totals(self, per_pair: Floats, weights: Floats) -> Floats:
        """(draws, columns): the sums of `per_pair`, (pairs, columns), under each row of speaker `weights`.

        A pair counts by the product of its speakers' weights, and a speaker alone by their own.
        """
        by_speaker = np.vstack([weights.T, np.ones(len(weights))], dtype=per_pair.dtype)
        other = np.where(self.first == self.second, -1, self.second)
        if per_pair.shape[1] == 1 and len(by_speaker) ** 2 < _SPARSEST_TABLE * len(self):
            table = np.zeros((len(by_speaker), len(by_speaker)), per_pair.dtype)
            table[self.first, other] = per_pair[:, 0]
            return np.asarray((by_speaker * (table @ by_speaker)).sum(axis=0)[:, None])
        totals = np.zeros((len(weights), per_pair.shape[1]), per_pair.dtype)
        for block in blocks(len(self), _PAIRS_AT_ONCE):
            totals += (by_speaker[self.first[block]] * by_speaker[other[block]]).T @ per_pair[block]
        return totals
