"""The Gaussian mixture model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, starmap
from typing import ClassVar, NamedTuple, Self

import numpy as np

from adaptbench.base import Floats, blocks
from adaptbench.data import Speech
from adaptbench.toolkit.gmm.acoustic import AcousticModel, Weigh
from adaptbench.toolkit.gmm.gaussians import Covariance, Gaussians
from adaptbench.toolkit.gmm.kernel import Expansion, normalise_columns
from adaptbench.toolkit.gmm.ratios import frame_ratios
from adaptbench.toolkit.gmm.statistics import Statistics

_BLOCK_FRAMES = 1024
_MOST_KEPT_TERMS = 20_000_000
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
        expansion, speech = Expansion.around(self.gaussians), self.select(speech)
        coefficients, wanted = expansion.coefficients(self.gaussians), replace(expansion, products=second)
        return _accumulated(coefficients, wanted, _expanded(speech, slice(None), expansion, wanted))

    def statistics_by_utterance(self, speech: Speech) -> Iterator[Statistics]:
        """Each utterance's first-order statistics."""
        expansion, speech = Expansion.around(self.gaussians), self.select(speech)
        coefficients, wanted = expansion.coefficients(self.gaussians), replace(expansion, products=None)
        for rows in starmap(slice, pairwise(speech.features.offsets)):
            yield _accumulated(coefficients, wanted, _expanded(speech, rows, expansion, wanted))

    def trained(
        self, speech: Speech, iterations: int, weigh: Weigh | None = None, prior: Statistics | None = None
    ) -> tuple[Self, Statistics]:
        """Unweighted EM on frames that fit in memory expands them once for all its iterations."""
        expansion, speech, gaussians = Expansion.around(self.gaussians), self.select(speech), self.gaussians
        if weigh or len(speech.frames) * expansion.size > _MOST_KEPT_TERMS:
            return super().trained(speech, iterations, weigh, prior)
        expanded = list(_expanded(speech, slice(None), expansion, expansion))
        for _ in range(iterations):
            statistics = _accumulated(expansion.coefficients(gaussians), expansion, expanded)
            gaussians = gaussians.estimated(statistics + prior)
        return self.with_gaussians(gaussians), statistics

    def log_likelihood_ratios(self, models: Sequence[Self], speech: Speech, top: int | None = None) -> Floats:
        frames, gaussians = self.select(speech).frames, [model.gaussians for model in models]
        return frame_ratios(gaussians, self.gaussians, frames, top)


class _Block(NamedTuple):
    terms: Floats
    """Those in which the log densities are linear."""
    summed: Floats
    """Those whose sums are the statistics."""
    weights: Floats | None


def _expanded(speech: Speech, rows: slice, expansion: Expansion, wanted: Expansion) -> Iterator[_Block]:
    frames, weights = speech.frames[rows], None if speech.weights is None else speech.weights[rows]
    for block in blocks(len(frames), _BLOCK_FRAMES):
        terms, reusable = expansion.terms(frames[block]), wanted.products in (None, expansion.products)
        summed = terms[: wanted.size] if reusable else wanted.terms(frames[block])
        yield _Block(terms, summed, None if weights is None else weights[block])


def _accumulated(coefficients: Floats, wanted: Expansion, expanded: Iterable[_Block]) -> Statistics:
    sums, total = np.zeros((wanted.size, len(coefficients))), 0.0
    coefficients = coefficients.astype(np.float32)
    for terms, summed, weights in expanded:
        densities = coefficients @ terms
        log_likelihoods, totals = normalise_columns(densities)
        scales = (1 if weights is None else weights) / totals
        # Either factor may carry the normalisation; the smaller one is cheaper.
        if len(summed) < len(densities):
            summed = summed * scales
        else:
            densities *= scales
        sums += summed @ densities.T
        total += float((log_likelihoods if weights is None else log_likelihoods * weights).sum(dtype=float))
    return wanted.statistics(sums.T, total)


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
