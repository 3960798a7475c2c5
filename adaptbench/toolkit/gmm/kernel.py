"""Gaussian log densities and statistics as matrix products.

A log density is linear in `[1, x, x²]` (in `[1, x, x xᵀ]` for a full covariance), and so are the
sufficient statistics: each is one float32 GEMM a block. Frames lie along the last axis, so that
reductions over Gaussians run along contiguous rows.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from adaptbench.base import Floats
from adaptbench.toolkit.gmm.gaussians import Covariance, Gaussians
from adaptbench.toolkit.gmm.statistics import Statistics

# Posteriors stop at e^-60: smaller ones make denormal products, which slow a GEMM many times over.
LEAST_LOG_POSTERIOR = np.float32(-60)
# A sum of exponentials whose logarithm is within this of 0 has neither overflowed nor vanished in float32.
SAFE_LOG_RATIO = 60


@dataclass(frozen=True, eq=False)
class Expansion:
    """The terms `[1, y, products of y]` of `y = x - centre`. Centring keeps float32 from cancelling."""

    centre: Floats
    products: Covariance | None
    """None leaves the products out, for first-order statistics."""

    @classmethod
    def around(cls, gaussians: Gaussians) -> Self:
        """The expansion in which these Gaussians, and others like them, are linear."""
        centre = gaussians.weights @ gaussians.means / gaussians.weights.sum()
        return cls(centre.astype(np.float32), gaussians.covariance)

    @property
    def size(self) -> int:
        dimension = len(self.centre)
        products = {None: 0, "diagonal": dimension, "full": dimension * (dimension + 1) // 2}
        return 1 + dimension + products[self.products]

    def terms(self, frames: Floats) -> Floats:
        """(size, frames), float32."""
        dimension = len(self.centre)
        terms = np.empty((self.size, len(frames)), np.float32)
        terms[0] = 1
        centred, products = terms[1 : 1 + dimension], terms[1 + dimension :]
        centred[:] = frames.T
        centred -= self.centre[:, None]
        if self.products == "diagonal":
            np.square(centred, out=products)
        elif self.products == "full":
            rows, columns = np.triu_indices(dimension)
            np.multiply(centred[rows], centred[columns], out=products)
        return terms

    def coefficients(self, gaussians: Gaussians) -> Floats:
        """(K, size), float64, such that `coefficients @ terms` is `log(weight × density)`."""
        means = gaussians.means - self.centre
        if self.products == "full":
            covariances = gaussians.with_covariance_type("full").covariances
            precisions = np.linalg.inv(covariances)
            linear = np.einsum("kij,kj->ki", precisions, means)
            rows, columns = np.triu_indices(gaussians.dimension)
            quadratic = precisions[:, rows, columns] * np.where(rows == columns, -0.5, -1.0)
            log_determinant = np.linalg.slogdet(covariances).logabsdet
        else:
            linear, quadratic = means / gaussians.covariances, -0.5 / gaussians.covariances
            log_determinant = np.log(gaussians.covariances).sum(axis=1)
        normaliser = gaussians.dimension * np.log(2 * np.pi) + log_determinant
        constant = np.log(gaussians.weights) - 0.5 * (normaliser + (linear * means).sum(axis=1))
        return np.concatenate([constant[:, None], linear, quadratic], axis=1)

    def statistics(self, sums: Floats, log_likelihood: float) -> Statistics:
        """Statistics about the origin, from the float64 sum of `posteriors @ terms.T` over blocks."""
        dimension, centre = len(self.centre), self.centre.astype(np.float64)
        counts, centred, products = sums[:, 0].copy(), sums[:, 1 : 1 + dimension], sums[:, 1 + dimension :]
        first = centred + counts[:, None] * centre
        second = None
        if self.products == "diagonal":
            second = products + (centred + first) * centre
        elif self.products == "full":
            rows, columns = np.triu_indices(dimension)
            second = np.empty((len(sums), dimension, dimension))
            second[:, rows, columns] = second[:, columns, rows] = products
            second += centred[:, :, None] * centre + centre[:, None] * first[:, None, :]
        return Statistics(counts, first, second, log_likelihood)


def normalise_columns(log_densities: Floats) -> tuple[Floats, Floats]:
    """Exponentiate (..., Gaussians, frames) in place, scaled so that nothing overflows.

    Returns each frame's log-sum-exp, and the totals that turn the array into posteriors when divided by.
    """
    peak = log_densities.max(axis=-2)
    log_densities -= peak[..., None, :]
    log_densities.clip(LEAST_LOG_POSTERIOR, 0, out=log_densities)  # over twice as fast as np.maximum
    totals = np.exp(log_densities, out=log_densities).sum(axis=-2)
    return peak + np.log(totals), totals
