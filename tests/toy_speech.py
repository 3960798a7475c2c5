"""Small mixtures, and frames drawn from them."""

import numpy as np

from adaptbench import Features, Mixture, Speech, seeded
from adaptbench.toolkit.gmm import Gaussians


def random_mixture(components, dimension, seed=1, covariance="diagonal", offset=0.0):
    rng = seeded("mixture", seed)
    covariances = rng.uniform(0.5, 1.5, (components, dimension))
    if covariance == "full":
        factors = rng.normal(0, 0.4, (components, dimension, dimension))
        covariances = factors @ factors.mT + covariances[:, :, None] * np.eye(dimension)
    means = offset + rng.normal(0, 2, (components, dimension))
    return Mixture(
        Gaussians(rng.dirichlet(np.full(components, 10)), means, covariances, np.full(dimension, 1e-3))
    )


def draw(model, count, seed=1):
    rng, gaussians = seeded("draw", seed), model.gaussians.with_covariance_type("full")
    which = rng.choice(len(gaussians), count, p=gaussians.weights)
    noise = rng.normal(size=(count, gaussians.dimension, 1))
    return gaussians.means[which] + (np.linalg.cholesky(gaussians.covariances)[which] @ noise)[..., 0]


def speech_of(*utterances):
    return Speech(Features.of(utterances))
