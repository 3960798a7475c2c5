"""Log-likelihood ratios of many mixtures against one background, side by side in one GEMM."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from adaptbench.base import Floats, blocks
from adaptbench.toolkit.gmm.gaussians import Gaussians
from adaptbench.toolkit.gmm.kernel import SAFE_LOG_RATIO, Expansion, normalise_columns
from adaptbench.toolkit.gmm.shortlist import shortlisted_ratios

_BLOCK_FRAMES = 512
# With the block, this keeps a GEMM's output in the processor's second-level cache.
_BLOCK_GAUSSIANS = 320


def frame_ratios(
    models: Sequence[Gaussians], background: Gaussians, frames: Floats, top: int | None = None
) -> Floats:
    """(models, frames): `log p(x | model) - log p(x | background)`.

    With `top`, models that keep the background's covariances use only its `top` likeliest Gaussians for
    each frame. Others need not be numbered as the background's are, so they are always exact.
    """
    if top is None or top >= len(background):
        return _exact_ratios(models, background, frames)
    tied = np.array([_is_tied(model, background) for model in models], bool)
    if not tied.any():
        return _exact_ratios(models, background, frames)
    if tied.all():
        return shortlisted_ratios(models, background, frames, top)
    ratios = np.empty((len(models), len(frames)), np.float32)
    ratios[tied] = shortlisted_ratios(list(compress(models, tied)), background, frames, top)
    ratios[~tied] = _exact_ratios(list(compress(models, ~tied)), background, frames)
    return ratios


def _is_tied(model: Gaussians, background: Gaussians) -> bool:
    return np.array_equal(model.covariances, background.covariances)


def _exact_ratios(models: Sequence[Gaussians], background: Gaussians, frames: Floats) -> Floats:
    expansion = Expansion.around(background)
    if any(model.covariance == "full" for model in models):
        expansion = replace(expansion, products="full")
    base = expansion.coefficients(background)
    stacks = _stacks(models, background, expansion, base)
    base = base.astype(np.float32)

    ratios = np.empty((len(models), len(frames)), np.float32)
    for block in blocks(len(frames), _BLOCK_FRAMES):
        terms = expansion.terms(frames[block])
        log_posteriors = base @ terms
        log_background, _ = normalise_columns(log_posteriors.copy())
        log_posteriors -= log_background
        for numbers, coefficients in stacks:
            size = coefficients.shape[1]
            if size == expansion.size:
                densities = (coefficients @ terms).reshape(len(numbers), -1, terms.shape[1])
                ratios[numbers, block] = normalise_columns(densities)[0] - log_background
            else:
                ratios[numbers, block] = _tied_ratios(coefficients, terms[:size], log_posteriors)
    return ratios


def _stacks(
    models: Sequence[Gaussians], background: Gaussians, expansion: Expansion, base: Floats
) -> list[tuple[list[int], Floats]]:
    """Models of one shape, with their coefficients stacked.

    A model with the background's covariances shares its quadratic term, so only the difference in the
    constant and linear terms is kept, which halves its GEMM.
    """
    by_shape: dict[tuple[int, ...], list[tuple[int, Floats]]] = defaultdict(list)
    for number, model in enumerate(models):
        coefficients = expansion.coefficients(model)
        if _is_tied(model, background):
            coefficients = (coefficients - base)[:, : 1 + model.dimension]
        by_shape[coefficients.shape].append((number, coefficients))
    return [
        ([number for number, _ in alike[part]], np.concatenate([c for _, c in alike[part]], dtype=np.float32))
        for (components, _), alike in by_shape.items()
        for part in blocks(len(alike), max(1, _BLOCK_GAUSSIANS // components))
    ]


def _tied_ratios(differences: Floats, terms: Floats, log_posteriors: Floats) -> Floats:
    """`log Σ P(k | x) exp(difference_k · terms)`.

    For speech these exponents are small, so the usual search for their maximum is left out. Frames
    where that was not safe, such as outliers, are done again with it.
    """

    def exponents(frames: slice | np.ndarray) -> Floats:
        stacked: Floats = differences @ terms[:, frames]
        stacked = stacked.reshape(-1, len(log_posteriors), stacked.shape[1])
        stacked += log_posteriors[:, frames]
        return stacked

    densities = exponents(slice(None))
    with np.errstate(all="ignore"):
        ratios: Floats = np.log(np.ones(len(log_posteriors), np.float32) @ np.exp(densities, out=densities))
    unsafe = np.flatnonzero(~(np.abs(ratios).max(axis=0) <= SAFE_LOG_RATIO))
    if len(unsafe):
        ratios[:, unsafe], _ = normalise_columns(exponents(unsafe))
    return ratios
