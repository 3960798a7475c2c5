"""The Cauchy weight that the robust methods share."""

import numpy as np

from adaptbench import AcousticModel, Background, Floats


def cauchy_weights(log_likelihoods: Floats, beta: float, centre: float | None = None) -> Floats:
    """w = 1 / (1 + z/β), with z = max(0, centre - log p). The centre defaults to the frames' own median.

    Rheem, Lee and Lee print z = log p. That down-weights the likeliest frames, has a pole at -β, and
    changes with the features' units; the excess over a robust centre does none of these.
    """
    if centre is None:
        centre = float(np.median(log_likelihoods))
    return np.asarray(1 / (1 + np.maximum(0, centre - log_likelihoods) / beta))


def typical_log_likelihood(model: AcousticModel, background: Background) -> float:
    """The median over the background speakers' frames: what ordinary speech scores."""
    return float(
        np.median(np.concatenate([model.log_likelihoods(each) for each in background.each_session()]))
    )
