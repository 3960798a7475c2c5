"""Confidences that can be read off the best path."""

from collections.abc import Sequence

import numpy as np

from adaptbench import Confidence, Context, Floats
from adaptbench.toolkit.gmm import normalise_columns
from adaptbench.toolkit.hmm import EmissionScores, HmmHypotheses


class Acoustic(Confidence):
    """Confidence from the acoustic score per frame: the mean of `log p(x | state) - log Σ_s p(x | s)`.

    The state is the one on the best path, and the sum is over all states, of which only those active at
    the frame add anything. It takes out how well any speech would fit the frame, and needs no further
    search. A wrong word that differs from the right one in a short sound still scores well.
    """

    def cues(
        self, hypotheses: HmmHypotheses, emissions: EmissionScores, context: Context
    ) -> Sequence[Floats]:
        totals, _ = normalise_columns(np.copy(emissions.scores))
        return [hypotheses.means(emissions.along(hypotheses.path) - totals, emissions.offsets)]


class Duration(Confidence):
    """Confidence from a word's timing, in three cues.

    They are the log of its frames; the square of the log of its frames over those that its states expect,
    `Σ 1 / (1 - P(stay))`; and the share of its states that get a single frame, which is how a path hurries
    through sounds that were not said. Fast and slow speakers lose confidence for no fault.
    """

    def cues(
        self, hypotheses: HmmHypotheses, emissions: EmissionScores, context: Context
    ) -> Sequence[Floats]:
        leaves = hypotheses.leaving(emissions.offsets)
        hurried = leaves & np.append(True, leaves[:-1])
        states, hurry, expected = (
            hypotheses.means(values, emissions.offsets)
            for values in (leaves, hurried, leaves / (1 - emissions.hmms.stay[hypotheses.path]))
        )
        return [np.log(hypotheses.lengths), np.log(expected) ** 2, hurry / states]
