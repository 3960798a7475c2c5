"""Anti-words: models of the speech that each word is mistaken for."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from adaptbench import AcousticModel, Background, Confidence, Context, Floats, State
from adaptbench.base import rows_in
from adaptbench.toolkit.gmm import normalise_columns
from adaptbench.toolkit.hmm import EmissionScores, HmmHypotheses, HmmSet, best_paths, jackknife_folds

_UNKNOWN = 0.3
_PRIOR_FRAMES = 1.0


class AntiWord(Confidence):
    """Confidence from a word against its anti-word: the mean of `log p(x | state) - log p(x | anti-state)`.

    Each state s has an anti-state, trained on the frames that s takes when a word is found that was not
    said. To get such errors for every word, held-out background speakers are recognised with three words
    in ten left out of the vocabulary. An anti-state is a tied mixture, `Σ_r w(s, r) p(x | r)`, where
    w(s, r) is the share of those frames that truly belong to state r. So it has no Gaussians of its own,
    and follows the HMMs as they are adapted.

    It knows only the confusions within the training vocabulary.
    """

    def fit(self, model: AcousticModel, background: Background) -> State:
        hmms = HmmSet.required(model)
        size = len(hmms.topology)
        counts = np.full((size, size), _PRIOR_FRAMES / size)
        for emissions, said in jackknife_folds(hmms, background, _UNKNOWN):
            offsets, network = emissions.offsets, emissions.hmms.grammar.network(hmms.topology)
            paths = best_paths(network, hmms.stay, emissions.scores, offsets)
            hypotheses = HmmHypotheses.along(paths, network, hmms.topology.fillers)
            rows, _ = rows_in(hypotheses.rows(offsets)[~hypotheses.right(said)])
            truth = hmms.aligned(replace(emissions.speech, labels=said)).states
            rows = rows[truth[rows] >= 0]
            np.add.at(counts, (paths.states[rows], truth[rows]), 1)
        return (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)

    def cues(
        self, hypotheses: HmmHypotheses, emissions: EmissionScores, context: Context
    ) -> Sequence[Floats]:
        anti, _ = normalise_columns(emissions.scores + np.log(context.learned).T[:, hypotheses.path])
        return [hypotheses.means(emissions.along(hypotheses.path) - anti, emissions.offsets)]
