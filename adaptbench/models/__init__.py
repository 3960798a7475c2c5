"""Gaussians, their statistics, and the acoustic models that adaptation works on."""

from adaptbench.models.acoustic import AcousticModel, Weigh
from adaptbench.models.gaussians import Covariance, Gaussians, robust_variance
from adaptbench.models.kernel import Expansion, normalise_columns
from adaptbench.models.mixture import Mixture
from adaptbench.models.speaker import FeatureTransform, Speaker
from adaptbench.models.statistics import Statistics

__all__ = [
    "AcousticModel",
    "Covariance",
    "Expansion",
    "FeatureTransform",
    "Gaussians",
    "Mixture",
    "Speaker",
    "Statistics",
    "Weigh",
    "normalise_columns",
    "robust_variance",
]
