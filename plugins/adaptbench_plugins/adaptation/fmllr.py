"""Feature-space maximum-likelihood linear regression."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from adaptbench import (
    AcousticModel,
    Adaptation,
    Context,
    Effect,
    Features,
    FeatureTransform,
    Floats,
    Ints,
    Speaker,
    Speech,
)
from adaptbench.toolkit.gmm import Gaussians, Statistics
from adaptbench_plugins.adaptation.regression import FORM, RELEVANCE, Form, inputs_of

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


class Fmllr(Adaptation):
    """Move the speaker's features towards the model by one affine transform, x ← Ax + b.

    A and b maximise Σ γ·[log N(Ax + b; μ, σ²) + log|A|] over all sessions so far, one row at a time
    (constrained MLLR: Gales, 1998). That is the same as moving the means and the covariances together,
    and scores include log|A|, so they remain densities of the original features.

    We add frames drawn from the model itself as a prior, whose best transform is the identity. So the
    estimate is never singular and needs no back-off. Of a full covariance, it uses only the diagonal. In
    a chain, later methods keep what they gathered from earlier sessions under earlier transforms.
    """

    requires = (AcousticModel,)

    form: Form = Field("full", description=FORM)
    relevance: float = Field(8, gt=0, description=RELEVANCE)
    passes: int = Field(1, ge=1, le=100, description="Above 1, a session is aligned again once adapted to.")

    @property
    def effect(self) -> Effect:
        return "transforms"

    def update(self, speaker: Speaker, session: Speech, context: Context) -> Speaker:
        model, gaussians = context.model, context.model.gaussians
        inputs = inputs_of(self.form, gaussians.dimension, session.features.description)
        frames = self.relevance * (inputs.shape[1] + 1) * gaussians.weights / gaussians.weights.sum()
        prior = _row_sums(gaussians, gaussians.with_covariance_type("full").as_statistics(frames))
        transform = Affine(np.eye(gaussians.dimension, gaussians.dimension + 1))
        for _ in range(self.passes):
            seen = _row_sums(gaussians, model.statistics(transform.apply(session), "full"))
            seen = _untransformed(seen, transform.matrix) + speaker.state
            transform = Affine(_likeliest(seen + prior, inputs))
        return Speaker(model, seen, (transform,))


def _row_sums(gaussians: Gaussians, seen: Statistics) -> Statistics:
    """For each row i, with ξ = [x 1]: N, k = Σ γ·μᵢ/σᵢ²·ξ as `first`, and G = Σ γ/σᵢ²·ξξᵀ as `second`."""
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


def _likeliest(rows: Statistics, inputs: Ints) -> Floats:
    """The [A b] that maximises N·log|A| + Σ (w·k - w·G·w/2) over its rows w."""
    assert rows.second is not None
    size, frames = len(rows.first), rows.counts[0]
    matrix, each = np.eye(size, size + 1), np.arange(size)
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
