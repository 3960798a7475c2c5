"""Recognising words by the best path through the HMMs."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from adaptbench import Context, Floats, Recogniser
from adaptbench.toolkit.hmm import (
    LANGUAGE_WEIGHT,
    WORD_PENALTY,
    EmissionScores,
    GrammarKind,
    HmmHypotheses,
    HmmSet,
    Network,
    Paths,
    best_paths,
)


class Viterbi(Recogniser):
    """The words that maximise `log p(frames, best path | words) + weight · log P(words) - penalty · count`.

    The kinds of `grammar` are those of `hmm`, and `auto` is the model's own. Another kind tests one model
    under several grammars; an adaptation's first pass would not follow it, so that pairing is refused.
    Pauses are optional around every word.

    The search is exact for up to several hundred words. A larger network, or a recording of minutes, is
    searched with a `beam` of 250, which may lose the best path. A word's confidence is the geometric
    mean over its frames of the path's density over the best state's. It ranks words, but is no probability.
    """

    requires = (HmmSet,)

    grammar: GrammarKind = Field("auto", description="Which sequences of words may be recognised.")
    weight: float = Field(LANGUAGE_WEIGHT, ge=0, le=100, description="Scales the grammar's log probability.")
    penalty: float = Field(
        WORD_PENALTY, ge=-1000, le=1000, description="Taken from a path's log score for each word."
    )
    beam: float | None = Field(
        None, ge=0, description="Paths this far behind the best, in nats, are dropped. 0: none, ever."
    )

    def recognise(self, emissions: EmissionScores, context: Context) -> HmmHypotheses:
        hmms = emissions.hmms
        network = self.network(hmms)
        paths, shortfall = self.search(network, emissions, context)
        hypotheses = HmmHypotheses.along(paths, network, hmms.topology.fillers)
        return replace(hypotheses, confidences=np.exp(hypotheses.means(shortfall, emissions.offsets)))

    def network(self, hmms: HmmSet) -> Network:
        return hmms.grammar.network(hmms.topology, self.grammar, self.weight, self.penalty)

    def search(self, network: Network, emissions: EmissionScores, context: Context) -> tuple[Paths, Floats]:
        """The best paths, and how far each frame's log density on them falls short of the best."""
        scores = emissions.scores
        paths = best_paths(network, emissions.hmms.stay, scores, emissions.offsets, beam=self.beam)
        return paths, paths.shortfall(scores)
