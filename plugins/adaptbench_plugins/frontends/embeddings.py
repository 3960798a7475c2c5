"""Preparing embeddings for scoring."""

import numpy as np
from pydantic import Field

from adaptbench import Background, Features, FeatureStep, Floats, State, Unsuitable
from adaptbench.methods import DevSpeakers, FeatureVectors, Role


def unit_length(vectors: Floats) -> Floats:
    """Each row over its Euclidean length. A row of zeros stays."""
    lengths = np.linalg.norm(vectors.astype(np.float64), axis=1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))


def in_domain_vectors(background: Background, method: str) -> Floats:
    """The dev speakers' vectors, without their labels."""
    dev = background.supplied(DevSpeakers)
    if dev is None or len(vectors := dev.speech.frames()) < 2:
        raise Unsuitable(f"{method} needs at least 2 vectors from dev speakers: set protocol.dev.")
    return vectors.astype(np.float64)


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


class Coral(FeatureStep):
    """Correlation alignment: give the background's vectors the mean and covariance of the `dev` speakers'.

    x ← (x - μ_b)·C_b^(-1/2)·C_d^(1/2) + μ_d, where each C has `ridge` times the identity added, in units of
    the background's standard deviations. Sources: Sun, Feng and Saenko (2016); for speakers, Alam,
    Bhattacharya and Kenny (2018). Only background speech is moved, so that what is trained on it afterwards,
    such as `centre`, `lda` or `plda`, suits the users' domain. The dev speakers' labels are not used.

    It needs many more dev vectors than dimensions. With few dev speakers it takes their voices for the
    domain, and where the domains already agree it can only add noise.
    """

    requires = (FeatureVectors, DevSpeakers)

    on: tuple[Role, ...] = Field(("background",), min_length=1, description="The speech it applies to.")
    ridge: float = Field(1, gt=0, description="Higher moves the covariance less. The paper's is 1.")

    def fit(self, background: Background) -> State:
        own, wanted = background.frames().astype(np.float64), in_domain_vectors(background, self.name)
        units = np.where(own.std(axis=0) > 0, own.std(axis=0), 1)
        recolour = self._power(own / units, -0.5) @ self._power(wanted / units, 0.5) * units / units[:, None]
        return recolour, wanted.mean(axis=0) - own.mean(axis=0) @ recolour

    def process(self, features: Features, learned: State = None) -> Features:
        recolour, offset = learned
        return features.with_frames(features.frames @ recolour + offset)

    def _power(self, vectors: Floats, exponent: float) -> Floats:
        values, axes = np.linalg.eigh(np.atleast_2d(np.cov(vectors.T, bias=True)))
        return np.asarray(axes * (np.maximum(values, 0) + self.ridge) ** exponent @ axes.T)
