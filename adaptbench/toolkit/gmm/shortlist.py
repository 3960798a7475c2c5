"""Top-C scoring: ratios from only the background's likeliest Gaussians for each frame."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from adaptbench.base import Floats, Ints, blocks, offsets_of
from adaptbench.toolkit.gmm.gaussians import Gaussians
from adaptbench.toolkit.gmm.kernel import SAFE_LOG_RATIO, Expansion, normalise_columns

# Large enough that each Gaussian's product is worth a call.
_BLOCK_FRAMES = 4096
_SEARCH_FRAMES = 512


def shortlisted_ratios(
    models: Sequence[Gaussians], background: Gaussians, frames: Floats, top: int
) -> Floats:
    """(models, frames), for models with the background's covariances.

    Each is `log Σ P(k | x) exp(difference_k · [1, x])` over the shortlist. Frames are grouped by
    Gaussian, so that one product serves all the models.
    """
    expansion, linear = Expansion.around(background), 1 + background.dimension
    base = expansion.coefficients(background)
    # The last row stays 1: it adds the log posterior, which travels as one more term.
    differences = np.ones((len(background), linear + 1, len(models)), np.float32)
    differences[:, :-1] = np.dstack([(expansion.coefficients(each) - base)[:, :linear] for each in models])
    base = base.T.astype(np.float32, order="C")

    ratios = np.empty((len(models), len(frames)), np.float32)
    for block in blocks(len(frames), _BLOCK_FRAMES):
        terms = expansion.terms(frames[block]).T
        chosen, log_posteriors = _shortlist(terms, base, top)
        order = np.argsort(chosen, axis=None, kind="stable")
        grouped = np.ascontiguousarray(terms[:, : linear + 1]).take(order % len(terms), axis=0)
        grouped[:, -1] = log_posteriors.take(order)
        exponents = np.empty((len(order), len(models)), np.float32)
        for own, (start, end) in zip(
            differences, pairwise(offsets_of(np.bincount(chosen.ravel()))), strict=False
        ):
            np.matmul(grouped[start:end], own, out=exponents[start:end])
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        places = places.reshape(chosen.shape)
        for part in blocks(len(terms), _SEARCH_FRAMES):
            ratios[:, block][:, part] = _log_sum(exponents, places[:, part]).T
    return ratios


def _shortlist(terms: Floats, base: Floats, top: int) -> tuple[Ints, Floats]:
    """Each frame's likeliest Gaussians and their log posteriors among themselves, both (top, frames)."""
    chosen, scores = np.empty((top, len(terms)), np.uint16), np.empty((top, len(terms)), np.float32)
    for block in blocks(len(terms), _SEARCH_FRAMES):
        densities = terms[block] @ base
        flat, starts = densities.reshape(-1), np.arange(0, densities.size, densities.shape[1])
        for rank in range(top):  # for a short list, far quicker than a partition
            chosen[rank, block] = best = densities.argmax(axis=1)
            scores[rank, block] = flat[starts + best]
            flat[starts + best] = -np.inf
    return chosen, scores - normalise_columns(scores.copy())[0]


def _log_sum(exponents: Floats, places: Ints) -> Floats:
    """(frames, models). Frames for which the plain sum was not safe, such as outliers, are done again."""
    gathered = exponents.take(places, axis=0)
    with np.errstate(over="ignore", divide="ignore"):
        sums: Floats = np.log(np.exp(gathered, out=gathered).sum(axis=0))
    if np.abs(sums).max() > SAFE_LOG_RATIO:
        unsafe = np.flatnonzero(np.abs(sums).max(axis=1) > SAFE_LOG_RATIO)
        sums[unsafe], _ = normalise_columns(exponents[places[:, unsafe].T])
    return sums
