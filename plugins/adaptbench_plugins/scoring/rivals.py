"""Confidences that ask what else the search might have found."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from adaptbench import Confidence, Context, Floats, Ints
from adaptbench.base import owners, rows_in
from adaptbench.toolkit.hmm import LANGUAGE_WEIGHT, EmissionScores, HmmHypotheses, Network, best_paths

_WIDEST_MARGIN = 1e4


class Margin(Confidence):
    """Confidence from how far a word is ahead of its best rival, for each frame and in all.

    Every word of the vocabulary is aligned with the word's frames and the pauses on either side, and so is
    a pause alone. The grammar plays no part. The cues are `asinh(lead / frames)` and `asinh(lead / 12)`.

    It tells confusable words apart, but a word outside the vocabulary may well be much nearer to one word
    than to the rest. It costs about one more search.
    """

    def cues(
        self, hypotheses: HmmHypotheses, emissions: EmissionScores, context: Context
    ) -> Sequence[Floats]:
        hmms = emissions.hmms
        choices = [(word,) for word in dict.fromkeys((*hmms.grammar.words, *hypotheses.words))]
        parts = [part for words in (*choices, ()) if (part := hmms.topology.transcribed(words))]
        network = Network.join(parts, [1] * len(parts))
        frames, offsets = rows_in(_with_pauses(hypotheses, emissions))
        ending = np.full(offsets[-1], -1)
        ending[offsets[1:] - 1] = np.arange(len(hypotheses.words))
        totals = np.empty((len(parts), len(hypotheses.words)))

        def note_totals(rows: Ints, nodes: Floats, points: Floats) -> None:
            if len(done := np.flatnonzero(ending[rows] >= 0)):
                totals[:, ending[rows[done]]] = points[:, done][network.chains + network.ends]

        best_paths(network, hmms.stay, emissions.scores[:, frames], offsets, note_totals)
        place = {word: number for number, (word,) in enumerate(choices)}
        is_own = np.arange(len(parts))[:, None] == [place[word] for word in hypotheses.words]
        lead = totals.T[is_own.T] - np.where(is_own, -np.inf, totals).max(axis=0)
        lead = lead.clip(-_WIDEST_MARGIN, _WIDEST_MARGIN)
        return [np.arcsinh(lead / hypotheses.lengths), np.arcsinh(lead / LANGUAGE_WEIGHT)]


class ActiveHypotheses(Confidence):
    """Confidence from the log of the mean number of hypotheses that are active towards a word's end.

    A hypothesis is a node of the search whose best path is within `beam` of the best of all: one that a
    pruned search would keep. They are few where one word stands out. They are also many wherever the
    grammar allows many words, however clear the speech.
    """

    beam: float = Field(100, gt=0, le=10_000, description="In nats below the frame's best hypothesis.")
    frames: int = Field(10, ge=1, le=1000, description="How many of a word's last frames are counted.")

    def cues(
        self, hypotheses: HmmHypotheses, emissions: EmissionScores, context: Context
    ) -> Sequence[Floats]:
        active = np.zeros(emissions.offsets[-1])

        def count(rows: Ints, nodes: Floats, points: Floats) -> None:
            active[rows] = np.count_nonzero(nodes >= nodes.max(axis=0) - self.beam, axis=0)

        best_paths(hypotheses.searched, emissions.hmms.stay, emissions.scores, emissions.offsets, count)
        ends = replace(hypotheses, spans=np.maximum(hypotheses.spans, hypotheses.spans[:, 1:] - self.frames))
        return [np.log(ends.means(active, emissions.offsets))]


class Stability(Confidence):
    """Confidence from whether a word is found again when the insertion penalty is changed.

    The speech is searched again with each of `shifts` added to the penalty. The cue is the share of the
    word's frames, over those searches, that go to the same word. It finds words that were inserted, split
    or merged. With isolated words the penalty changes nothing, and every word gets the same confidence.
    """

    shifts: tuple[float, ...] = Field(
        (-80, -40, 40, 80), min_length=1, description="Changes of the penalty. Each costs a search."
    )

    def cues(
        self, hypotheses: HmmHypotheses, emissions: EmissionScores, context: Context
    ) -> Sequence[Floats]:
        hmms, network, offsets = emissions.hmms, hypotheses.searched, emissions.offsets
        is_word = np.isin(network.names, list(hmms.topology.lexicon))
        others = set(np.array(network.names)[~is_word])
        before, same = _by_frame(hypotheses, offsets), np.zeros(offsets[-1])
        for shift in self.shifts:
            shifted = replace(network, weights=network.weights - np.float32(shift) * is_word)
            paths = best_paths(shifted, hmms.stay, emissions.scores, offsets)
            same += _by_frame(HmmHypotheses.along(paths, shifted, others), offsets) == before
        return [hypotheses.means(same, offsets) / len(self.shifts)]


def _with_pauses(hypotheses: HmmHypotheses, emissions: EmissionScores) -> Ints:
    """Each word's first and end row, widened over the pauses on either side of it."""
    topology, offsets = emissions.hmms.topology, emissions.offsets
    pauses = [state for unit in topology.fillers for state in topology.states[unit]]
    spoken = np.concatenate([[-1], np.flatnonzero(~np.isin(hypotheses.path, pauses)), offsets[-1:]])
    (first, end), owner = hypotheses.rows(offsets).T, owners(hypotheses.offsets)
    before, after = spoken[np.searchsorted(spoken, first) - 1] + 1, spoken[np.searchsorted(spoken, end)]
    return np.stack([np.maximum(before, offsets[owner]), np.minimum(after, offsets[owner + 1])], axis=1)


def _by_frame(hypotheses: HmmHypotheses, offsets: Ints) -> NDArray[np.object_]:
    """The word at each frame, or None."""
    words = np.empty(offsets[-1], object)
    words[rows_in(hypotheses.rows(offsets))[0]] = np.repeat(
        np.array(hypotheses.words, object), hypotheses.lengths
    )
    return words
