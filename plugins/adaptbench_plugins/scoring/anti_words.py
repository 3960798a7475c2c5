"""Anti-words: models of the speech that each word is mistaken for."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from adaptbench import (
    AcousticModel,
    Background,
    Confidence,
    Context,
    Evidence,
    Floats,
    HmmSet,
    Hypotheses,
    State,
    best_paths,
    normalise_columns,
    rehearsals,
    rows_in,
)

_UNKNOWN = 0.3
_PRIOR_FRAMES = 1.0


class AntiWord(Confidence):
    """Confidence from a word against its anti-word: the mean of `log p(x | state) - log p(x | anti-state)`.

    Each state s has an anti-state, trained on the frames that s takes when a word is heard that was not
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
        for evidence, said in rehearsals(hmms, background, _UNKNOWN):
            offsets, network = evidence.offsets, evidence.hmms.grammar.network(hmms.topology)
            paths = best_paths(network, hmms.stay, evidence.scores, offsets)
            heard = Hypotheses.along(paths, network, hmms.topology.fillers)
            rows, _ = rows_in(heard.rows(offsets)[~heard.right(said)])
            truth = hmms.aligned(replace(evidence.speech, labels=said)).states
            rows = rows[truth[rows] >= 0]
            np.add.at(counts, (paths.states[rows], truth[rows]), 1)
        return (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)

    def cues(self, heard: Hypotheses, evidence: Evidence, context: Context) -> Sequence[Floats]:
        anti, _ = normalise_columns(evidence.scores + np.log(context.learned).T[:, heard.path])
        return [heard.means(evidence.along(heard.path) - anti, evidence.offsets)]
