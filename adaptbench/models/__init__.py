"""Gaussians, their statistics, and the acoustic models that adaptation works on."""

from adaptbench.models.acoustic import AcousticModel, Weigh
from adaptbench.models.gaussians import Covariance, Gaussians, robust_variance
from adaptbench.models.hmm import (
    LANGUAGE_WEIGHT,
    SILENCE,
    WORD_PENALTY,
    Chain,
    Grammar,
    GrammarKind,
    HmmSet,
    Hypotheses,
    Network,
    Paths,
    Topology,
    best_paths,
    edits,
    hits,
    is_word,
)
from adaptbench.models.kernel import Expansion, normalise_columns
from adaptbench.models.mixture import Mixture
from adaptbench.models.speaker import FeatureTransform, Speaker
from adaptbench.models.statistics import Statistics

__all__ = [
    "LANGUAGE_WEIGHT",
    "SILENCE",
    "WORD_PENALTY",
    "AcousticModel",
    "Chain",
    "Covariance",
    "Expansion",
    "FeatureTransform",
    "Gaussians",
    "Grammar",
    "GrammarKind",
    "HmmSet",
    "Hypotheses",
    "Mixture",
    "Network",
    "Paths",
    "Speaker",
    "Statistics",
    "Topology",
    "Weigh",
    "best_paths",
    "edits",
    "hits",
    "is_word",
    "normalise_columns",
    "robust_variance",
]
