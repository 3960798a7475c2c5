"""Gaussians, their statistics, and the models that are made of them."""

from adaptbench.toolkit.gmm.acoustic import AcousticModel, TrainedByEm, Weigh, last_iterations
from adaptbench.toolkit.gmm.gaussians import Covariance, Gaussians, robust_variance
from adaptbench.toolkit.gmm.kernel import Expansion, normalise_columns
from adaptbench.toolkit.gmm.mixture import Mixture
from adaptbench.toolkit.gmm.statistics import Statistics

__all__ = [
    "AcousticModel",
    "Covariance",
    "Expansion",
    "Gaussians",
    "Mixture",
    "Statistics",
    "TrainedByEm",
    "Weigh",
    "last_iterations",
    "normalise_columns",
    "robust_variance",
]
