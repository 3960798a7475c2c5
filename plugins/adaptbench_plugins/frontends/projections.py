"""Linear projections learned from the background speakers."""

from typing import Literal

import numpy as np
from pydantic import Field

from adaptbench import Background, Features, FeatureStep, Floats, Model, Setting, State, Unsuitable
from adaptbench.base import blocks
from adaptbench.methods import Transcripts
from adaptbench.toolkit.hmm import HmmSet
from adaptbench_plugins.models.hmm import Hmm

_MODEL = "Gives the states; a single mixture, its Gaussians. Default: a small `hmm`."
_BLOCK = 8192
_USUAL_DIMENSIONS = 40
_LEAST_SPREAD = 1e-9  # of the largest: under it, a direction is constant or repeats others


class _Linear(FeatureStep):
    """`fit` returns the `mean` to subtract, and the (inputs, outputs) `matrix`."""

    def process(self, features: Features, learned: State = None) -> Features:
        return features.with_frames((features.frames - learned["mean"]) @ learned["matrix"])


class _Projection(_Linear):
    dimensions: int | None = Field(None, ge=1, description="Outputs. Default: as many as exist, up to 40.")

    def _learned(self, mean: Floats, directions: Floats, limit: str) -> State:
        """Keeps the first columns of `directions`."""
        most = directions.shape[1]
        if most < (self.dimensions or 1):
            raise Unsuitable(f"{self.name} can find only {most} dimensions here: {limit}.")
        kept = directions[:, : self.dimensions or _USUAL_DIMENSIONS]
        signs = np.sign(kept[abs(kept).argmax(axis=0), np.arange(kept.shape[1])])  # the same on any machine
        return {"mean": mean.astype(np.float32), "matrix": (kept * signs).astype(np.float32)}


class Pca(_Projection):
    """Principal components of the background speech: uncorrelated directions, widest first.

    Diagonal Gaussians fit uncorrelated features better. But wide is not the same as useful, and the
    units decide what is wide: deltas are small, so they are the first to be dropped.
    """

    def fit(self, background: Background) -> State:
        features = background.speech().features
        count, first, second = _moments(features.frames[features.speech])
        mean = first / max(count, 1)
        _, directions = _principal(second - count * np.outer(mean, mean))
        return self._learned(mean, directions, "the background speech varies in no more")


class Lda(_Projection):
    """Linear discriminant analysis: the directions with most scatter between classes for that within.

    The output has unit covariance within a class. There is one direction fewer than classes, so ten
    background speakers give only nine. For states, put `splice` first; `model` is trained on this step's
    input to align the frames. Diagonal Gaussians may fit the output worse than they fit cepstra:
    follow it with `mllt`.
    """

    classes: Literal["speakers", "states"] = Field("speakers", description="What to tell apart.")
    model: Model | None = Field(None, description=_MODEL)

    def check(self, setting: Setting) -> None:
        if self.classes == "speakers" and self.model is not None:
            raise Unsuitable('lda uses its `model` only with classes = "states".')
        if self.classes == "states":
            _require_states(self, self.model, setting)

    def fit(self, background: Background) -> State:
        counts, sums, second = (self._by_state if self.classes == "states" else self._by_speaker)(background)
        counts, sums = counts[counts > 0], sums[counts > 0]
        means, mean = sums / counts[:, None], sums.sum(axis=0) / counts.sum()
        spreads, axes = _principal((second - sums.T @ means) / counts.sum())
        whiten = axes / np.sqrt(spreads)
        apart = (means - mean) @ whiten
        _, directions = _principal((apart.T * counts) @ apart)
        limit = f"the background has {len(counts)} {self.classes} and the features have {len(mean)} columns"
        return self._learned(mean, whiten @ directions[:, : len(counts) - 1], limit)

    def _by_speaker(self, background: Background) -> tuple[Floats, Floats, Floats]:
        counts, sums, seconds = zip(
            *(
                _moments(np.concatenate([each.frames[each.features.speech] for each in sessions]))
                for sessions in background.speakers()
            ),
            strict=True,
        )
        return np.array(counts), np.array(sums), np.sum(seconds, axis=0)

    def _by_state(self, background: Background) -> tuple[Floats, Floats, Floats]:
        counts, sums, seconds = _state_moments(self.model, background)
        return counts, sums, seconds.sum(axis=0)


class Mllt(_Linear):
    """Maximum-likelihood linear transform: the axes in which diagonal Gaussians fit the states best.

    A maximises N·log|A| - ½·Σ nₛ·log|diag(A·Σₛ·Aᵀ)| over the states s, one row at a time (Gopinath, 1998;
    Gales's semi-tied covariances, 1999). Put it after `lda`, whose output is uncorrelated only on average.
    `model` is trained on this step's input to align the frames. We give each state one covariance, and do
    not align again. After cepstra and deltas, which are nearly uncorrelated already, expect no gain.
    """

    model: Model | None = Field(None, description=_MODEL)
    iterations: int = Field(20, ge=1, le=1000, description="Passes over the rows.")

    def check(self, setting: Setting) -> None:
        _require_states(self, self.model, setting)

    def fit(self, background: Background) -> State:
        counts, sums, seconds = _state_moments(self.model, background)
        scatters = seconds - sums[:, :, None] * (sums / np.maximum(counts, 1e-9)[:, None])[:, None]
        size, within = sums.shape[1], scatters.sum(axis=0) / counts.sum()
        if len(_principal(within)[0]) < size:
            raise Unsuitable(
                "mllt needs columns that are not constant or repeated: put lda or pca before it."
            )
        # A frame's worth of the average keeps a state with few frames from being singular.
        counts, scatters = counts + 1, scatters + within
        matrix = np.eye(size)
        for _ in range(self.iterations):
            variances = ((matrix @ scatters) * matrix).sum(axis=2) / counts[:, None]
            for row, inverse in enumerate(np.linalg.inv(np.tensordot(1 / variances.T, scatters, 1))):
                cofactors = np.linalg.inv(matrix)[:, row]
                direction = inverse @ cofactors
                matrix[row] = direction * np.sqrt(counts.sum() / (cofactors @ direction))
        return {"mean": np.zeros(size, np.float32), "matrix": matrix.T.astype(np.float32, order="C")}


def _require_states(step: FeatureStep, model: Model | None, setting: Setting) -> None:
    if model is None and not setting.provides(Transcripts):
        raise Unsuitable(
            f'In the task {setting.task}, give {step.name} a model for its states, such as "gmm".'
        )


def _state_moments(method: Model | None, background: Background) -> tuple[Floats, Floats, Floats]:
    """`_moments` of the frames in each state; of a single mixture, in each Gaussian."""
    model, speech = background.trained(method or Hmm(components=1)), background.speech()
    if isinstance(model, HmmSet):
        frames, states = model.select(speech).frames, model.aligned(speech).states
        each = (_moments(frames[states == state]) for state in range(len(model.topology)))
        counts, sums, seconds = map(np.array, zip(*each, strict=True))
        return counts, sums, seconds
    statistics = model.statistics(speech, "full")
    states = model.gaussians.mixtures
    pooling = np.eye(len(model.gaussians)) if states is None else np.unique(states)[:, None] == states
    return (
        pooling @ statistics.counts,
        pooling @ statistics.first,
        np.tensordot(pooling, statistics.second, 1),
    )


def _moments(frames: Floats) -> tuple[int, Floats, Floats]:
    """The count, `Σ x` and `Σ x·xᵀ`, in float64."""
    second = np.zeros((frames.shape[1], frames.shape[1]))
    for block in blocks(len(frames), _BLOCK):
        exact = frames[block].astype(np.float64)
        second += exact.T @ exact
    return len(frames), frames.sum(axis=0, dtype=np.float64), second


def _principal(scatter: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues that are not negligible, largest first, and their vectors as columns."""
    values, vectors = np.linalg.eigh(scatter)
    kept = np.flatnonzero(values > _LEAST_SPREAD * values.max(initial=0))[::-1]
    return values[kept], vectors[:, kept]
