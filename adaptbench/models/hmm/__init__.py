"""Hidden Markov models of words, and the searches that align and recognise speech with them."""

from adaptbench.models.hmm.grammar import LANGUAGE_WEIGHT, WORD_PENALTY, Grammar, GrammarKind
from adaptbench.models.hmm.hypotheses import Hypotheses, edits, hits
from adaptbench.models.hmm.model import HmmSet
from adaptbench.models.hmm.network import Chain, Network
from adaptbench.models.hmm.topology import SILENCE, Topology, is_word
from adaptbench.models.hmm.viterbi import Paths, best_paths

__all__ = [
    "LANGUAGE_WEIGHT",
    "SILENCE",
    "WORD_PENALTY",
    "Chain",
    "Grammar",
    "GrammarKind",
    "HmmSet",
    "Hypotheses",
    "Network",
    "Paths",
    "Topology",
    "best_paths",
    "edits",
    "hits",
    "is_word",
]
