"""The Gaussian mixture model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from adaptbench.base import Floats, blocks
from adaptbench.models.acoustic import AcousticModel
from adaptbench.models.gaussians import Covariance, Gaussians
from adaptbench.models.kernel import Expansion, normalise_columns
from adaptbench.models.ratios import frame_ratios
from adaptbench.models.statistics import Statistics
from adaptbench.signal import Speech

_BLOCK_FRAMES = 1024


@dataclass(frozen=True, eq=False)
class Mixture(AcousticModel):
    """`p(x) = Σ w N(x; μ, Σ)`, for frames taken as independent."""

    @classmethod
    def scattered(
        cls, frames: Floats, components: int, variance: Floats, floor: Floats, rng: np.random.Generator
    ) -> Self:
        """A start for EM: equally broad Gaussians on randomly chosen frames, at most one a frame.

        Unlike k-means++, uniform choice does not seek outliers out.
        """
        chosen = rng.choice(len(frames), min(components, len(frames)), replace=False)
        variances = np.tile(np.maximum(variance, floor), (len(chosen), 1))
        weights = np.full(len(chosen), 1 / len(chosen))
        return cls(Gaussians(weights, frames[chosen].astype(np.float64), variances, floor))

    def fresh(self, speech: Speech, components: int, rng: np.random.Generator) -> Self:
        own = self.gaussians
        variance = own.weights @ (own.variances + (own.means - own.weights @ own.means) ** 2)
        return self.scattered(self.select(speech).frames, components, variance, own.floor, rng)

    def log_likelihoods(self, speech: Speech) -> Floats:
        frames = self.select(speech).frames
        expansion = Expansion.around(self.gaussians)
        coefficients = expansion.coefficients(self.gaussians).astype(np.float32)
        result = np.empty(len(frames), np.float32)
        for block in blocks(len(frames), _BLOCK_FRAMES):
            result[block], _ = normalise_columns(coefficients @ expansion.terms(frames[block]))
        return result

    def statistics(self, speech: Speech, second: Covariance | None = None) -> Statistics:
        speech = self.select(speech)
        frames, weights = speech.frames, speech.frame_weights
        expansion = Expansion.around(self.gaussians)
        wanted = replace(expansion, products=second)
        coefficients = expansion.coefficients(self.gaussians).astype(np.float32)
        sums, total = np.zeros((len(coefficients), wanted.size)), 0.0
        for block in blocks(len(frames), _BLOCK_FRAMES):
            terms = expansion.terms(frames[block])
            densities = coefficients @ terms
            log_likelihoods, totals = normalise_columns(densities)
            reusable = second in (None, expansion.products)
            terms = terms[: wanted.size] if reusable else wanted.terms(frames[block])
            # Either factor may carry the normalisation; the smaller one is cheaper.
            min(terms, densities, key=len)[:] *= weights[block] / totals
            sums += densities @ terms.T
            total += float(log_likelihoods.astype(np.float64) @ weights[block])
        return wanted.statistics(sums, total)

    def log_likelihood_ratios(self, models: Sequence[Self], speech: Speech) -> Floats:
        return frame_ratios([model.gaussians for model in models], self.gaussians, self.select(speech).frames)
