"""Error rates, intervals and paired tests."""

from adaptbench.stats.resampling import Pairs, speaker_weights
from adaptbench.stats.roc import Roc, RocByPair

__all__ = ["Pairs", "Roc", "RocByPair", "speaker_weights"]
