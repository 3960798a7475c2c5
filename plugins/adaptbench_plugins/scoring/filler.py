"""Filler models: a loop of subword units that can stand for any speech."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from adaptbench import (
    AcousticModel,
    Background,
    Confidence,
    Context,
    Floats,
    Ints,
    Mask,
    Recogniser,
    State,
    Unsuitable,
)
from adaptbench.base import did_you_mean, owners, rows_in
from adaptbench.data import as_spelt_in
from adaptbench.toolkit.hmm import Chain, EmissionScores, HmmHypotheses, HmmSet, Network, Topology, best_paths

_PIECE_STATES = 3
_PIECE = "<filler>"


def pieces(topology: Topology) -> list[Ints]:
    """The subword units, which are phones or whole words cut to a phone's size, as (forms, states) each."""
    return [
        piece
        for runs in topology.runs.values()
        for piece in np.array_split(np.array(runs), max(1, len(runs[0]) // _PIECE_STATES), axis=1)
    ]


def filler_loop(topology: Topology, penalty: float) -> list[Chain]:
    """Any subword units and pauses in any order, at hub 0."""
    return [
        *(Chain(_PIECE, states, 0, 0, -penalty) for piece in pieces(topology) for states in piece.tolist()),
        *topology.pauses(0),
    ]


class Posterior(Confidence):
    """Confidence from a word's posterior, `P(word | x) = p(x | word) P(word) / p(x)`, with a filler for p(x).

    The filler is a loop of all phones, or of whole-word models cut into three-state pieces, so it fits
    words outside the vocabulary too. It is searched word by word, within the recogniser's boundaries. The
    cue is `asinh((log p(x | word) - log p(x | filler)) / frames)`: the best path stands in for each sum
    over paths, and the fit takes the place of P(word).

    It is the cue for unknown words. An unusual voice lowers it for right words too.
    """

    def cues(
        self, hypotheses: HmmHypotheses, emissions: EmissionScores, context: Context
    ) -> Sequence[Floats]:
        return [np.arcsinh(hypotheses.means(_over_filler(hypotheses, emissions), emissions.offsets))]


class Subword(Confidence):
    """Confidence from a word's N subword units, each through a trained line: `Σ (a_i x_i + b_i) / N`.

    `x_i` is the cue of `posterior` over unit i's frames, so a short unit that fits badly counts as much as
    a long one that fits well. The units are phones, or three-state pieces of whole words. The fit draws
    every `a_i` and `b_i` towards a line that all units share, which a rare unit then keeps to. The sum is
    divided by N so that long words are not favoured.
    """

    def cues(
        self, hypotheses: HmmHypotheses, emissions: EmissionScores, context: Context
    ) -> Sequence[Floats]:
        units = pieces(emissions.hmms.topology)
        closed = np.full(len(emissions.hmms.topology), -1)
        for number, piece in enumerate(units):
            closed[piece[:, -1]] = number
        rows, offsets = rows_in(hypotheses.rows(emissions.offsets))
        states = hypotheses.path[rows]
        closes = hypotheses.leaving(emissions.offsets)[rows] & (closed[states] >= 0)
        visit: Ints = np.cumsum(closes) - closes
        values = np.arcsinh(
            np.bincount(visit, _over_filler(hypotheses, emissions)[rows]) / np.bincount(visit)
        )
        unit, word = closed[states[closes]], owners(offsets)[closes]
        slopes, levels = np.zeros((2, len(units), len(hypotheses.words)))
        share = 1 / np.bincount(word)[word]
        np.add.at(slopes, (unit, word), share * values)
        np.add.at(levels, (unit, word), share)
        return [np.vstack([slopes.sum(axis=0), slopes, levels])]


def _over_filler(hypotheses: HmmHypotheses, emissions: EmissionScores) -> Floats:
    """(frames,): within words, the log score of the best path less that of the filler's best path."""
    hmms = emissions.hmms
    rows, offsets = rows_in(hypotheses.rows(emissions.offsets))
    scores = emissions.scores[:, rows]
    paths = best_paths(Network.of(filler_loop(hmms.topology, 0), 0), hmms.stay, scores, offsets)
    leaves = np.append((paths.chains[1:] >= 0) | (np.diff(paths.states) != 0), True)

    def steps(states: Ints, leaving: Mask) -> Floats:
        stay = hmms.stay[states]
        return np.asarray(scores[states, np.arange(len(rows))] + np.log(np.where(leaving, 1 - stay, stay)))

    ratios = np.zeros(emissions.offsets[-1])
    ratios[rows] = steps(hypotheses.path[rows], hypotheses.leaving(emissions.offsets)[rows]) - steps(
        paths.states, leaves
    )
    return ratios


class Spot(Recogniser):
    """Keyword spotting: finds only the `keywords`, and gives all other speech to a filler.

    The search is a loop of the keywords, pauses and the filler's units: phones, or three-state pieces of
    whole words. The filler can spell a keyword too, but pays `penalty` for every unit. It needs no grammar,
    and its cost does not grow with a vocabulary of phone-based words. Every confidence is 1, so follow it
    with a confidence measure. Short keywords are also found inside longer words.
    """

    requires = (HmmSet,)

    keywords: tuple[str, ...] = Field(min_length=1, description="Words of the training transcripts.")
    penalty: float = Field(
        20, ge=0, le=1000, description="For each filler unit. More finds more keywords, and false alarms."
    )

    def fit(self, model: AcousticModel, background: Background) -> State:
        known = HmmSet.required(model).topology.lexicon
        for word in self.keywords:
            if as_spelt_in(known, word) not in known:
                raise Unsuitable(
                    f'The keyword "{word}" is in no training transcript. {did_you_mean(word, known)}'
                )

    def recognise(self, emissions: EmissionScores, context: Context) -> HmmHypotheses:
        topology = emissions.hmms.topology
        keywords = [as_spelt_in(topology.lexicon, word) for word in self.keywords]
        chains = topology.anywhere(keywords, -self.penalty)
        network = Network.of([*chains, *filler_loop(topology, self.penalty)], 0)
        paths = best_paths(network, emissions.hmms.stay, emissions.scores, emissions.offsets)
        return HmmHypotheses.along(paths, network, {_PIECE, *topology.fillers})
