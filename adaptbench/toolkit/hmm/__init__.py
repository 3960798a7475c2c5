"""Hidden Markov models of words, the searches that align and recognise speech, and confidences."""

from adaptbench.toolkit.hmm.confidence import Confidence
from adaptbench.toolkit.hmm.emissions import AlignedFrames
from adaptbench.toolkit.hmm.grammar import LANGUAGE_WEIGHT, WORD_PENALTY, Grammar, GrammarKind
from adaptbench.toolkit.hmm.hypotheses import HmmHypotheses
from adaptbench.toolkit.hmm.jackknife import jackknife_folds
from adaptbench.toolkit.hmm.model import EmissionScores, HmmSet
from adaptbench.toolkit.hmm.network import Chain, Network
from adaptbench.toolkit.hmm.topology import SILENCE, Topology
from adaptbench.toolkit.hmm.tying import EDGE, Question, Tree, TreeGrower, similar_phones
from adaptbench.toolkit.hmm.viterbi import Paths, best_paths

__all__ = [
    "EDGE",
    "LANGUAGE_WEIGHT",
    "SILENCE",
    "WORD_PENALTY",
    "AlignedFrames",
    "Chain",
    "Confidence",
    "EmissionScores",
    "Grammar",
    "GrammarKind",
    "HmmHypotheses",
    "HmmSet",
    "Network",
    "Paths",
    "Question",
    "Topology",
    "Tree",
    "TreeGrower",
    "best_paths",
    "jackknife_folds",
    "similar_phones",
]
