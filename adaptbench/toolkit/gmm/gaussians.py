"""The Gaussians of an acoustic model, with diagonal or full covariances."""

from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

import numpy as np

from adaptbench.base import Floats, Ints, Stored
from adaptbench.toolkit.gmm.statistics import Statistics

Covariance: TypeAlias = Literal["diagonal", "full"]

_LEAST_COUNT = 1e-3
_LEAST_WEIGHT = 1e-6
_MAD_TO_DEVIATION = 1.4826


@dataclass(frozen=True, eq=False)
class Gaussians(Stored):
    """K Gaussians in D dimensions, in float64: one mixture for a GMM, one a state for HMMs."""

    weights: Floats
    """(K,), summing to 1 within each mixture."""
    means: Floats
    """(K, D)."""
    covariances: Floats
    """(K, D) variances, or (K, D, D)."""
    floor: Floats
    """(D,), the least variance that an estimate may have."""
    mixtures: Ints | None = None
    """(K,), the mixture that each belongs to. None: all form one."""

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def dimension(self) -> int:
        return int(self.means.shape[1])

    @property
    def covariance(self) -> Covariance:
        return "full" if self.covariances.ndim == 3 else "diagonal"

    @property
    def variances(self) -> Floats:
        """(K, D), whatever the covariance type."""
        return self.covariances.diagonal(axis1=1, axis2=2) if self.covariance == "full" else self.covariances

    def with_means(self, means: Floats) -> Self:
        return replace(self, means=means)

    def with_weights(self, counts: Floats) -> Self:
        """Weights in proportion to `counts` within each mixture. A mixture with no count keeps its own."""
        totals = self.mixture_totals(counts)
        shares = np.where(totals > _LEAST_COUNT, counts / np.maximum(totals, _LEAST_COUNT), self.weights)
        shares = np.maximum(shares, _LEAST_WEIGHT)
        return replace(self, weights=shares / self.mixture_totals(shares))

    def with_covariances(self, covariances: Floats) -> Self:
        """With these covariances, floored: a full one in every direction, not just along the axes."""
        if covariances.ndim == 2:
            return replace(self, covariances=np.maximum(covariances, self.floor))
        unit = np.sqrt(np.outer(self.floor, self.floor))
        values, vectors = np.linalg.eigh(covariances / unit)
        return replace(self, covariances=(vectors * np.maximum(values, 1)[:, None]) @ vectors.mT * unit)

    def with_covariance_type(self, covariance: Covariance) -> Self:
        if covariance == self.covariance:
            return self
        diagonal = self.variances.copy()
        full = covariance == "full"
        return replace(self, covariances=diagonal[:, :, None] * np.eye(self.dimension) if full else diagonal)

    def mixture_totals(self, values: Floats) -> Floats:
        """For each Gaussian, the sum of `values` over its mixture."""
        if self.mixtures is None:
            return np.full(len(self), values.sum())
        return np.asarray(np.bincount(self.mixtures, values)[self.mixtures], np.float64)

    def as_statistics(self, counts: Floats | float) -> Statistics:
        """The statistics of `counts` frames from each Gaussian: a prior, in the form of data."""
        counts = np.broadcast_to(np.asarray(counts, np.float64), len(self))
        second = (self.covariances + self._squares(self.means)) * self._per_entry(counts)
        return Statistics(counts, counts[:, None] * self.means, second)

    def map_shift(self, seen: Statistics, relevance: float) -> Floats:
        """How far MAP moves each mean: (Σγx - n·μ) / (n + r)."""
        counts = seen.counts[:, None]
        return (seen.first - counts * self.means) / (counts + relevance)

    def estimated(self, statistics: Statistics) -> Self:
        """The maximum-likelihood Gaussians. One that saw no speech stays as it is."""
        if statistics.second is None:
            raise ValueError("Estimating covariances needs second-order statistics.")
        seen = statistics.counts > _LEAST_COUNT
        counts = np.where(seen, statistics.counts, 1.0)
        means = np.where(seen[:, None], statistics.first / counts[:, None], self.means)
        spread = statistics.second / self._per_entry(counts) - self._squares(means)
        spread[~seen] = self.covariances[~seen]
        return self.with_means(means).with_covariances(spread).with_weights(statistics.counts)

    def _squares(self, means: Floats) -> Floats:
        return means[:, :, None] * means[:, None, :] if self.covariance == "full" else means * means

    def _per_entry(self, values: Floats) -> Floats:
        return values.reshape(-1, *[1] * (self.covariances.ndim - 1))


def robust_variance(frames: Floats) -> Floats:
    """Each column's variance from its median absolute deviation, which outliers cannot inflate.

    A column that is mostly one value gets its ordinary variance, and a constant one gets 1.
    """
    sample = frames[:: max(1, len(frames) // 10_000)].astype(np.float64)
    deviation = _MAD_TO_DEVIATION * np.median(np.abs(sample - np.median(sample, axis=0)), axis=0)
    plain = np.where(np.ptp(sample, axis=0) > 0, sample.var(axis=0), 1.0)
    return np.where(deviation > 0, deviation**2, plain)
