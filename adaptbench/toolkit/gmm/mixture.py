"""The Gaussian mixture model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np

from adaptbench.base import Floats, blocks
from adaptbench.data import Speech
from adaptbench.toolkit.gmm.acoustic import AcousticModel
from adaptbench.toolkit.gmm.gaussians import Covariance, Gaussians
from adaptbench.toolkit.gmm.kernel import Expansion, normalise_columns
from adaptbench.toolkit.gmm.ratios import frame_ratios
from adaptbench.toolkit.gmm.statistics import Statistics

_BLOCK_FRAMES = 1024
_K_MEANS_ITERATIONS = 10
_K_MEANS_FRAMES_PER_CENTRE = 100


@dataclass(frozen=True, eq=False)
class Mixture(AcousticModel):
    """`p(x) = Σ w N(x; μ, Σ)`, for frames taken as independent."""

    needed_as: ClassVar[str] = "a Gaussian mixture"

    @classmethod
    def from_k_means(
        cls, frames: Floats, components: int, variance: Floats, floor: Floats, rng: np.random.Generator
    ) -> Self:
        """A start for EM: equally broad Gaussians on k-means centres, at most one a frame."""
        means = _k_means(frames, min(components, len(frames)), rng)
        variances = np.tile(np.maximum(variance, floor), (len(means), 1))
        return cls(Gaussians(np.full(len(means), 1 / len(means)), means, variances, floor))

    def fresh(self, speech: Speech, components: int, rng: np.random.Generator) -> Self:
        own = self.gaussians
        variance = own.weights @ (own.variances + (own.means - own.weights @ own.means) ** 2)
        return self.from_k_means(self.select(speech).frames, components, variance, own.floor, rng)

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
        return next(self._accumulated(speech, [(0, len(speech.frames))], second))

    def statistics_by_utterance(self, speech: Speech) -> Iterator[Statistics]:
        """Each utterance's first-order statistics."""
        speech = self.select(speech)
        return self._accumulated(speech, pairwise(speech.features.offsets), None)

    def _accumulated(
        self, speech: Speech, spans: Iterable[tuple[int, int]], second: Covariance | None
    ) -> Iterator[Statistics]:
        expansion, all_weights = Expansion.around(self.gaussians), speech.frame_weights
        wanted, reusable = replace(expansion, products=second), second in (None, expansion.products)
        coefficients = expansion.coefficients(self.gaussians).astype(np.float32)
        for start, end in spans:
            frames, weights = speech.frames[start:end], all_weights[start:end]
            sums, total = np.zeros((len(coefficients), wanted.size)), 0.0
            for block in blocks(len(frames), _BLOCK_FRAMES):
                terms = expansion.terms(frames[block])
                densities = coefficients @ terms
                log_likelihoods, totals = normalise_columns(densities)
                terms = terms[: wanted.size] if reusable else wanted.terms(frames[block])
                # Either factor may carry the normalisation; the smaller one is cheaper.
                min(terms, densities, key=len)[:] *= weights[block] / totals
                sums += densities @ terms.T
                total += float(log_likelihoods.astype(np.float64) @ weights[block])
            yield wanted.statistics(sums, total)

    def log_likelihood_ratios(self, models: Sequence[Self], speech: Speech, top: int | None = None) -> Floats:
        frames, gaussians = self.select(speech).frames, [model.gaussians for model in models]
        return frame_ratios(gaussians, self.gaussians, frames, top)


def _k_means(frames: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Lloyd's algorithm on a sample, from uniformly chosen frames: k-means++ would seek outliers out.

    scipy's `kmeans2` would do, but importing it costs a worker more than a whole grid's k-means.
    """
    sample = frames[rng.permutation(len(frames))[: count * _K_MEANS_FRAMES_PER_CENTRE]]
    origin = sample.mean(axis=0)
    terms = Expansion(origin, None).terms(sample)
    centres = terms[:, :count].T.copy()
    for _ in range(_K_MEANS_ITERATIONS):
        centres[:, 0] = -0.5 * np.square(centres[:, 1:]).sum(axis=1)
        nearness = centres @ terms
        sums = (nearness == nearness.max(axis=0)).astype(np.float32) @ terms.T
        np.divide(sums, sums[:, :1], out=centres, where=sums[:, :1] > 0)
    return np.asarray(centres[:, 1:] + origin, np.float64)
