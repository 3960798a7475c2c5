"""Hidden Markov models of words, the searches that align and recognise speech, and confidences."""

from adaptbench.toolkit.hmm.confidence import Confidence
from adaptbench.toolkit.hmm.grammar import LANGUAGE_WEIGHT, WORD_PENALTY, Grammar, GrammarKind
from adaptbench.toolkit.hmm.hypotheses import HmmHypotheses
from adaptbench.toolkit.hmm.jackknife import jackknife_folds
from adaptbench.toolkit.hmm.model import EmissionScores, HmmSet
from adaptbench.toolkit.hmm.network import Chain, Network
from adaptbench.toolkit.hmm.topology import SILENCE, Topology
from adaptbench.toolkit.hmm.viterbi import Paths, best_paths

__all__ = [
    "LANGUAGE_WEIGHT",
    "SILENCE",
    "WORD_PENALTY",
    "Chain",
    "Confidence",
    "EmissionScores",
    "Grammar",
    "GrammarKind",
    "HmmHypotheses",
    "HmmSet",
    "Network",
    "Paths",
    "Topology",
    "best_paths",
    "jackknife_folds",
]
