"""Sufficient statistics: all that adaptation needs to remember of some speech."""

from dataclasses import dataclass
from typing import Self

from adaptbench.base import Floats, Stored


@dataclass(frozen=True, eq=False)
class Statistics(Stored):
    """Float64 sums over frames, each weighted by its weight times its posterior for the Gaussian."""

    counts: Floats
    """Σ γ, (Gaussians,)."""
    first: Floats
    """Σ γ x, (Gaussians, D)."""
    second: Floats | None = None
    """Σ γ x² as (Gaussians, D), Σ γ x xᵀ as (Gaussians, D, D), or None if not asked for."""
    log_likelihood: float = 0.0
    """The weighted total over the frames, under the model that aligned them."""

    def __add__(self, other: Self | None) -> Self:
        """Pooled statistics. None counts as no speech yet."""
        if other is None:
            return self
        second = None if self.second is None or other.second is None else self.second + other.second
        total = self.log_likelihood + other.log_likelihood
        return type(self)(self.counts + other.counts, self.first + other.first, second, total)

    __radd__ = __add__

    def __mul__(self, factor: float) -> Self:
        second = None if self.second is None else self.second * factor
        return type(self)(self.counts * factor, self.first * factor, second, self.log_likelihood * factor)
