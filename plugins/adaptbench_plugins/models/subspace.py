"""A few directions in which all of a mixture's means move together: what `ivector` and `isv` learn."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from adaptbench import Expansion, Floats, Gaussians, Speech, Stored, blocks, normalise_columns

BLOCK_UTTERANCES = 256
MOST_TRAINING_UTTERANCES = 5000
_BLOCK_FRAMES = 4096
_RIDGE = 1e-6


@dataclass(frozen=True, eq=False)
class Pulls:
    """Each utterance's statistics about the Gaussians' means, in units of their deviations."""

    counts: Floats
    """Σ γ, (utterances, K)."""
    offsets: Floats
    """Σ γ·(x - μ)/σ, (utterances, K, D)."""

    @classmethod
    def of(cls, gaussians: Gaussians, speech: Speech) -> Self:
        speech = speech.only(speech.features.speech)
        expansion, weights = Expansion.around(gaussians), speech.frame_weights
        coefficients = expansion.coefficients(gaussians).astype(np.float32)
        sums = np.zeros((len(speech), len(gaussians), 1 + gaussians.dimension))
        for own, (start, end) in zip(sums, pairwise(speech.features.offsets), strict=True):
            for block in blocks(end - start, _BLOCK_FRAMES):
                terms = expansion.terms(speech.frames[start:end][block])
                densities = coefficients @ terms
                _, totals = normalise_columns(densities)
                own += densities @ (terms[: own.shape[1]] * (weights[start:end][block] / totals)).T
        counts = sums[..., :1]
        offsets = (sums[..., 1:] - counts * (gaussians.means - expansion.centre)) / np.sqrt(
            gaussians.variances
        )
        return cls(counts[..., 0], offsets)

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
    def fitted(cls, pulls: Pulls, rank: int, iterations: int, rng: np.random.Generator) -> Self:
        """EM from random directions. After each round they are rescaled so that w has the prior's spread."""
        _, components, dimension = pulls.offsets.shape
        rank = min(rank, components * dimension, len(pulls))
        subspace = cls.of(rng.normal(0, 0.1 / np.sqrt(rank), (components, dimension, rank)))
        for _ in range(iterations):
            first, second = np.zeros((components, dimension, rank)), np.zeros((components, rank, rank))
            spread = np.zeros((rank, rank))
            for some in (pulls[block] for block in blocks(len(pulls), BLOCK_UTTERANCES)):
                precisions, projections = subspace._evidence(some)
                moments = np.linalg.inv(precisions)
                factors = (moments @ projections)[..., 0]
                moments += factors[:, :, None] * factors[:, None, :]
                first += np.tensordot(some.offsets, factors, (0, 0))
                second += np.tensordot(some.counts, moments, (0, 0))
                spread += moments.sum(axis=0) / len(pulls)
            directions = np.linalg.solve(second + _RIDGE * np.eye(rank), first.mT).mT
            subspace = cls.of(directions @ np.linalg.cholesky(spread))
        return subspace

    def factors(self, pulls: Pulls) -> Floats:
        """(utterances, rank): the posterior mean of each one's w."""
        return np.asarray(np.linalg.solve(*self._evidence(pulls))[..., 0], np.float64)

    def shifts(self, pulls: Pulls) -> Floats:
        """(utterances, K, D): how far each one's w moves the means, in deviations."""
        return np.tensordot(self.factors(pulls), self.directions, (1, 2))

    def _evidence(self, pulls: Pulls) -> tuple[Floats, Floats]:
        """The precision of each w's posterior, and its product with the mean."""
        precisions = np.tensordot(pulls.counts, self.products, 1)
        precisions += np.eye(self.directions.shape[2])
        return precisions, np.tensordot(pulls.offsets, self.directions, 2)[..., None]
