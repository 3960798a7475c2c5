"""Error rates, intervals and paired tests."""

from adaptbench.stats.estimate import ALPHA, FEWEST_SPEAKERS, Estimate, Span
from adaptbench.stats.logistic import logistic, logistic_regression
from adaptbench.stats.measured import Measured
from adaptbench.stats.multiple import confidence_set, holm
from adaptbench.stats.resampling import Pairs, mean_over_folds, speaker_weights
from adaptbench.stats.roc import Roc, RocByPair
from adaptbench.stats.speaker_count import SpeakerCount
from adaptbench.stats.threshold import threshold_bound, threshold_for, tolerance_margin

__all__ = [
    "ALPHA",
    "FEWEST_SPEAKERS",
    "Estimate",
    "Measured",
    "Pairs",
    "Roc",
    "RocByPair",
    "Span",
    "SpeakerCount",
    "confidence_set",
    "holm",
    "logistic",
    "logistic_regression",
    "mean_over_folds",
    "speaker_weights",
    "threshold_bound",
    "threshold_for",
    "tolerance_margin",
]
