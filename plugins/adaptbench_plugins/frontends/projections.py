"""Linear projections learned from the background speakers."""

from typing import Literal

import numpy as np
from pydantic import Field

from adaptbench import Background, Features, FeatureStep, Floats, Model, Setting, State, Unsuitable
from adaptbench.base import blocks
from adaptbench.methods import Transcripts
from adaptbench_plugins.models.hmm import Hmm

_BLOCK = 8192
_USUAL_DIMENSIONS = 40
_LEAST_SPREAD = 1e-9  # of the largest: under it, a direction is constant or repeats others


class _Projection(FeatureStep):
    """`fit` returns the `mean` to subtract, and the (inputs, outputs) `matrix`."""

    dimensions: int | None = Field(None, ge=1, description="Outputs. Default: as many as exist, up to 40.")

    def process(self, features: Features, learned: State = None) -> Features:
        return features.with_frames((features.frames - learned["mean"]) @ learned["matrix"])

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
    input to align the frames. Diagonal Gaussians may fit the output worse than they fit cepstra.
    """

    classes: Literal["speakers", "states"] = Field("speakers", description="What to tell apart.")
    model: Model | None = Field(
        None, description="Gives the states; a single mixture, its Gaussians. Default: a small `hmm`."
    )

    def check(self, setting: Setting) -> None:
        if self.classes == "speakers" and self.model is not None:
            raise Unsuitable('lda uses its `model` only with classes = "states".')
        if self.classes == "states" and self.model is None and not setting.provides(Transcripts):
            raise Unsuitable(f'In the task {setting.task}, give lda a model for its states, such as "gmm".')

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
        model = background.trained(self.model or Hmm(components=1))
        statistics = model.statistics(background.speech(), "full")
        assert statistics.second is not None
        states = model.gaussians.mixtures
        pooling = np.eye(len(model.gaussians)) if states is None else np.unique(states)[:, None] == states
        return pooling @ statistics.counts, pooling @ statistics.first, statistics.second.sum(axis=0)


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
