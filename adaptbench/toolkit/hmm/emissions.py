"""The log densities of HMM states, each a mixture of its own Gaussians."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from adaptbench.base import Floats, Ints, blocks, offsets_of
from adaptbench.toolkit.gmm import Expansion, Gaussians, Statistics, normalise_columns
from adaptbench.toolkit.gmm.kernel import LEAST_LOG_POSTERIOR

_BLOCK_CELLS = 200_000


@dataclass(frozen=True, eq=False)
class Mixtures:
    """Some states' Gaussians, rank by rank: every state's first, then the second of those that have one…

    States with most Gaussians come first, so each rank is a block of rows that lines up with the first
    states. Mixtures of unequal sizes are then summed side by side, with no padding.
    """

    states: Ints
    gaussians: Ints
    ranks: list[slice]
    coefficients: Floats

    def densities(self, terms: Floats) -> tuple[Floats, Floats | None]:
        """(states, frames) log densities; and (Gaussians, frames) densities over their state's best."""
        densities = self.coefficients @ terms
        if len(self.ranks) == 1:
            return densities, None
        peaks = self._reduced(np.maximum, densities)
        for rank in self.ranks:
            densities[rank] -= peaks[: rank.stop - rank.start]
        np.exp(densities.clip(LEAST_LOG_POSTERIOR, 0, out=densities), out=densities)
        return peaks + np.log(self._reduced(np.add, densities)), densities

    def shared_out(self, posteriors: Floats, relative: Floats | None) -> Floats:
        """The Gaussians' posteriors from their states'. It overwrites the `relative` densities."""
        if relative is None:
            return posteriors
        scale = posteriors / self._reduced(np.add, relative)
        for rank in self.ranks:
            relative[rank] *= scale[: rank.stop - rank.start]
        return relative

    def _reduced(self, combine: np.ufunc, values: Floats) -> Floats:
        result = values[self.ranks[0]].copy()
        for rank in self.ranks[1:]:
            part = result[: rank.stop - rank.start]
            combine(part, values[rank], out=part)
        return result


class Emissions:
    def __init__(self, gaussians: Gaussians) -> None:
        states = np.zeros(len(gaussians), int) if gaussians.mixtures is None else gaussians.mixtures
        self.expansion = Expansion.around(gaussians)
        self._coefficients = self.expansion.coefficients(gaussians).astype(np.float32)
        self._sizes, self._by_state = np.bincount(states), np.argsort(states, kind="stable")
        self._firsts = offsets_of(self._sizes)

    def mixtures(self, states: Ints) -> Mixtures:
        states = states[np.argsort(-self._sizes[states], kind="stable")]
        rank, place = np.nonzero(np.arange(self._sizes[states[0]])[:, None] < self._sizes[states])
        gaussians = self._by_state[self._firsts[states[place]] + rank]
        ranks = [slice(*span) for span in pairwise(offsets_of(np.bincount(rank)).tolist())]
        return Mixtures(states, gaussians, ranks, self._coefficients[gaussians])

    def of_frames(self, frames: Floats) -> Floats:
        """(states, frames). Each frame's lie together in memory, as a search takes them."""
        every = self.mixtures(np.arange(len(self._sizes)))
        in_order = np.argsort(every.states)
        scores = np.empty((len(every.states), len(frames)), np.float32, order="F")
        for block in blocks(len(frames), max(256, _BLOCK_CELLS // len(every.gaussians))):
            scores[:, block] = every.densities(self.expansion.terms(frames[block]))[0].take(in_order, axis=0)
        return scores


class AlignedFrames:
    """Frames whose states are settled. EM on them scores each against one state, and needs no search."""

    def __init__(self, frames: Floats, states: Ints, gaussians: Gaussians) -> None:
        """A frame whose state is -1 is left out."""
        order = np.argsort(states, kind="stable")
        self._expansion = Expansion.around(gaussians)
        bounds = np.searchsorted(states[order], np.arange(np.asarray(gaussians.mixtures).max() + 2))
        self._terms = [self._expansion.terms(frames[order[first:end]]) for first, end in pairwise(bounds)]

    def statistics(self, gaussians: Gaussians) -> Statistics:
        coefficients = self._expansion.coefficients(gaussians).astype(np.float32)
        sums, total = np.zeros(coefficients.shape), 0.0
        for state, terms in enumerate(self._terms):
            own = np.flatnonzero(gaussians.mixtures == state)
            densities = coefficients[own] @ terms
            log_likelihoods, totals = normalise_columns(densities)
            sums[own] = (densities / totals) @ terms.T
            total += log_likelihoods.sum(dtype=np.float64)
        return self._expansion.statistics(sums, total)
