"""Feature-space maximum-likelihood linear regression."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from pydantic import Field

from adaptbench import (
    AcousticModel,
    Context,
    Effect,
    Features,
    FeatureTransform,
    Floats,
    Ints,
    Speaker,
    Speech,
    State,
)
from adaptbench.base import blocks
from adaptbench.toolkit.gmm import Gaussians, Statistics
from adaptbench.toolkit.hmm import HmmSet
from adaptbench_plugins.adaptation.regression import FORM, RELEVANCE, Form, inputs_of
from adaptbench_plugins.adaptation.scoped import Scoped

_BLOCK_FRAMES = 128
_MOST_SWEEPS = 100
_LEAST_GAIN = 1e-4
"""In log-likelihood a frame."""


@dataclass(frozen=True, eq=False)
class Affine(FeatureTransform):
    """x ← Ax + b."""

    matrix: Floats
    """[A b], (D, D + 1)."""

    def apply(self, speech: Speech) -> Speech:
        matrix = self.matrix.astype(np.float32)

        def moved(features: Features) -> Features:
            return features.with_frames(features.frames @ matrix[:, :-1].T + matrix[:, -1])

        return replace(
            speech,
            features=moved(speech.features),
            extract=lambda changes: moved(speech.re_extracted(**changes).features),
        )

    @property
    def log_jacobian(self) -> float:
        return float(np.linalg.slogdet(self.matrix[:, :-1]).logabsdet)


class Fmllr(Scoped):
    """Move the speaker's features towards the model by one affine transform, x ← Ax + b.

    A and b maximise Σ γ·[log N(Ax + b; μ, σ²) + log|A|] over all sessions so far, one row at a time
    (constrained MLLR: Gales, 1998). That is the same as moving the means and the covariances together,
    and scores include log|A|, so they remain densities of the original features. With `scope = "session"`
    it is the usual recipe: recognise a test session, adapt to those words, and recognise it again.

    We add frames drawn from the model itself as a prior, whose best transform is the identity. So the
    estimate is never singular and needs no back-off. Of a full covariance, it uses only the diagonal. In
    a chain, later methods keep what they gathered from earlier sessions under earlier transforms.
    """

    form: Form = Field("full", description=FORM)
    relevance: float = Field(8, gt=0, description=RELEVANCE)
    passes: int = Field(1, ge=1, le=100, description="Above 1, a session is aligned again once adapted to.")
    silence: float = Field(
        1, ge=0, le=1, description="What a frame of an HMM's pauses and noises counts for."
    )

    @property
    def effect(self) -> Effect:
        return "transforms"

    def adapted(self, speech: Speech, state: State, context: Context) -> Speaker:
        model, size = context.model, context.model.gaussians.dimension
        inputs, shares = inputs_of(self.form, size, speech.features.description), _shares(model, self.silence)
        prior = _prior(model, self.silence, self.relevance * (inputs.shape[1] + 1))
        transform = Affine(np.eye(size, size + 1))
        for _ in range(self.passes):
            seen = row_statistics(model, transform.apply(speech), shares)
            seen = _untransformed(seen, transform.matrix) + state
            transform = Affine(likeliest(seen + prior, inputs, transform.matrix))
        return Speaker(model, seen, (transform,))


@lru_cache(maxsize=1)
def _shares(model: AcousticModel, silence: float) -> Floats:
    """What each Gaussian's frames count for."""
    if not isinstance(model, HmmSet):
        return np.ones(len(model.gaussians))
    return np.where(np.isin(model.units, list(model.topology.fillers)), silence, 1.0)


@lru_cache(maxsize=1)
def _prior(model: AcousticModel, silence: float, frames: float) -> Statistics:
    gaussians = model.gaussians.with_covariance_type("full")
    weights = gaussians.weights * _shares(model, silence)
    return _row_sums(gaussians, gaussians.as_statistics(frames * weights / weights.sum()))


def row_statistics(model: AcousticModel, speech: Speech, shares: Floats) -> Statistics:
    """For each row i, with ξ = [x 1]: N, k = Σ γ·μᵢ/σᵢ²·ξ as `first`, and G = Σ γ/σᵢ²·ξξᵀ as `second`."""
    gaussians = model.gaussians
    if not isinstance(model, HmmSet):
        return _row_sums(gaussians, model.statistics(speech, "full"))
    # With thousands of Gaussians it is far cheaper to sum over them first, and then over the frames.
    size, precisions = gaussians.dimension, shares[:, None] / gaussians.variances
    averages = model.averaged(speech, np.column_stack([precisions, precisions * gaussians.means, shares]))
    frames, (rows, columns) = model.select(speech).frames, np.triu_indices(size + 1)
    first, products = np.zeros((size, size + 1)), np.zeros((size, len(rows)))
    for block in blocks(len(frames), _BLOCK_FRAMES):
        own, extended = (
            averages[block].T.astype(np.float64),
            np.insert(frames[block], size, 1, axis=1).T.astype(np.float64, order="C"),
        )
        first += own[size:-1] @ extended.T
        products += own[:size] @ (extended[rows] * extended[columns]).T
    second = np.empty((size, size + 1, size + 1))
    second[:, rows, columns] = second[:, columns, rows] = products
    return Statistics(np.full(size, averages[:, -1].sum(dtype=np.float64)), first, second)


def _row_sums(gaussians: Gaussians, seen: Statistics) -> Statistics:
    """`row_statistics`, from each Gaussian's."""
    assert seen.second is not None
    precisions, first = 1 / gaussians.variances, np.column_stack([seen.first, seen.counts])
    second = np.empty((gaussians.dimension, *[gaussians.dimension + 1] * 2))
    second[:, :-1, :-1] = np.tensordot(precisions.T, seen.second, 1)
    second[:, -1] = second[:, :, -1] = precisions.T @ first
    counts = np.full(gaussians.dimension, seen.counts.sum())
    return Statistics(counts, (precisions * gaussians.means).T @ first, second)


def _untransformed(rows: Statistics, matrix: Floats) -> Statistics:
    """Sums over transformed frames, as sums over the original ones."""
    assert rows.second is not None
    back = np.linalg.inv(np.vstack([matrix, np.eye(matrix.shape[1])[-1]]))
    return Statistics(rows.counts, rows.first @ back.T, back @ rows.second @ back.T)


def likeliest(rows: Statistics, inputs: Ints, start: Floats) -> Floats:
    """The [A b] that maximises N·log|A| + Σ (w·k - w·G·w/2) over its rows w."""
    assert rows.second is not None
    size, frames = len(rows.first), rows.counts[0]
    matrix, each = start.copy(), np.arange(size)
    if not inputs.size:
        matrix[:, -1] = (rows.first[:, -1] - rows.second[each, each, -1]) / rows.second[:, -1, -1]
        return matrix
    free = np.insert(inputs, inputs.shape[1], size, axis=1).repeat(size // len(inputs), axis=0)
    inverses = np.zeros_like(rows.second)
    places = each[:, None, None], free[:, :, None], free[:, None, :]
    inverses[places] = np.linalg.inv(rows.second[places])
    plain = np.einsum("ijk,ik->ij", inverses, rows.first)
    best = -np.inf
    for _ in range(_MOST_SWEEPS):
        inverse = np.linalg.inv(matrix[:, :-1])
        for row in each:
            # A column of the inverse is the row's cofactors, up to scale. The positive root keeps |A| > 0.
            cofactors = inverse[:, row].copy()
            direction = cofactors @ inverses[row, :-1]
            square, linear = direction[:-1] @ cofactors, plain[row, :-1] @ cofactors
            step = (np.sqrt(linear * linear + 4 * square * frames) - linear) / (2 * square)
            matrix[row] = plain[row] + step * direction
            change = matrix[row, :-1] @ inverse - (each == row)
            inverse -= np.outer(cofactors, change / (1 + change[row]))
        fit = np.vdot(matrix, rows.first - np.einsum("ijk,ik->ij", rows.second, matrix) / 2)
        before, best = best, Affine(matrix).log_jacobian + fit / frames
        if best - before < _LEAST_GAIN:
            break
    return matrix
