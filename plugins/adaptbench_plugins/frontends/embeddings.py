"""Preparing embeddings for scoring."""

import numpy as np

from adaptbench import Background, Features, FeatureStep, Floats, State


def unit_length(vectors: Floats) -> Floats:
    """Each row over its Euclidean length. A row of zeros stays."""
    lengths = np.linalg.norm(vectors.astype(np.float64), axis=1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


class Centre(FeatureStep):
    """Subtract the mean of the background speakers' vectors.

    Embeddings often share a large common part, which crowds every cosine towards 1. The background should
    come from the same microphones and rooms as the users: the mean of other speech leaves an offset.
    """

    def fit(self, background: Background) -> State:
        return background.frames().mean(axis=0, dtype=np.float64)

    def process(self, features: Features, learned: State = None) -> Features:
        return features.with_frames(features.frames - learned)


class LengthNorm(FeatureStep):
    """Scale each vector to length 1: x / |x|.

    Every utterance then weighs the same in a template, and the vectors suit `plda`'s Gaussians better.
    Put `centre` before it.
    """

    def process(self, features: Features, learned: State = None) -> Features:
        return features.with_frames(unit_length(features.frames))
