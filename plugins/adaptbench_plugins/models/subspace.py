"""A few directions in which all of a mixture's means move together: what `ivector` and `isv` learn."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from adaptbench import Floats, Mixture, Speech, Stored
from adaptbench.base import blocks
from adaptbench.toolkit.gmm import Gaussians

BLOCK_UTTERANCES = 256
MOST_TRAINING_UTTERANCES = 5000
_RIDGE = 1e-6


@dataclass(frozen=True, eq=False)
class CentredStatistics:
    """Each utterance's statistics about the Gaussians' means, in units of their deviations."""

    counts: Floats
    """Σ γ, (utterances, K)."""
    offsets: Floats
    """Σ γ·(x - μ)/σ, (utterances, K, D)."""

    @classmethod
    def of(cls, gaussians: Gaussians, speech: Speech) -> Self:
        counts, offsets = (
            np.zeros((len(speech), len(gaussians))),
            np.zeros((len(speech), *gaussians.means.shape)),
        )
        for number, seen in enumerate(Mixture(gaussians).statistics_by_utterance(speech)):
            counts[number], offsets[number] = seen.counts, seen.first
        return cls(counts, (offsets - counts[..., None] * gaussians.means) / np.sqrt(gaussians.variances))

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, utterances: slice) -> Self:
        return type(self)(self.counts[utterances], self.offsets[utterances])

    def less(self, shifts: Floats) -> Self:
        """The same about means that have moved by `shifts`: (K, D), or one such for each utterance."""
        return type(self)(self.counts, self.offsets - self.counts[..., None] * shifts)


@dataclass(frozen=True, eq=False)
class Subspace(Stored):
    """An utterance's means are μ + σ·(directions @ w), with w ~ N(0, I)."""

    directions: Floats
    """(K, D, rank)."""
    products: Floats
    """(K, rank, rank): each Gaussian's directionsᵀ·directions."""

    @classmethod
    def of(cls, directions: Floats) -> Self:
        return cls(directions, directions.mT @ directions)

    @classmethod
    def fitted(cls, centred: CentredStatistics, rank: int, iterations: int, rng: np.random.Generator) -> Self:
        """EM from random directions. After each round they are rescaled so that w has the prior's spread."""
        _, components, dimension = centred.offsets.shape
        rank = min(rank, components * dimension, len(centred))
        subspace = cls.of(rng.normal(0, 0.1 / np.sqrt(rank), (components, dimension, rank)))
        for _ in range(iterations):
            first, second = np.zeros((components, dimension, rank)), np.zeros((components, rank, rank))
            spread = np.zeros((rank, rank))
            for some in (centred[block] for block in blocks(len(centred), BLOCK_UTTERANCES)):
                precisions, projections = subspace._posterior(some)
                moments = np.linalg.inv(precisions)
                factors = (moments @ projections)[..., 0]
                moments += factors[:, :, None] * factors[:, None, :]
                first += np.tensordot(some.offsets, factors, (0, 0))
                second += np.tensordot(some.counts, moments, (0, 0))
                spread += moments.sum(axis=0) / len(centred)
            directions = np.linalg.solve(second + _RIDGE * np.eye(rank), first.mT).mT
            subspace = cls.of(directions @ np.linalg.cholesky(spread))
        return subspace

    def factors(self, centred: CentredStatistics) -> Floats:
        """(utterances, rank): the posterior mean of each one's w."""
        return np.asarray(np.linalg.solve(*self._posterior(centred))[..., 0], np.float64)

    def shifts(self, centred: CentredStatistics) -> Floats:
        """(utterances, K, D): how far each one's w moves the means, in deviations."""
        return np.tensordot(self.factors(centred), self.directions, (1, 2))

    def _posterior(self, centred: CentredStatistics) -> tuple[Floats, Floats]:
        """The precision of each w's posterior, and its product with the mean."""
        precisions = np.tensordot(centred.counts, self.products, 1)
        precisions += np.eye(self.directions.shape[2])
        return precisions, np.tensordot(centred.offsets, self.directions, 2)[..., None]
