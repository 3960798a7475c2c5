"""A set of hidden Markov models, as one acoustic model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import ClassVar, Self

import numpy as np

from adaptbench.base import Floats, Ints, Unsuitable, owners, sum_by_utterance
from adaptbench.data import Speech
from adaptbench.methods import DecoderInput
from adaptbench.toolkit.gmm import AcousticModel, Covariance, Statistics
from adaptbench.toolkit.hmm.alignment import Batch, TranscriptGroup, in_pieces, transcribed_batches
from adaptbench.toolkit.hmm.beam import BeamSearch
from adaptbench.toolkit.hmm.emissions import Emissions
from adaptbench.toolkit.hmm.forward import Occupancy, forward_backward
from adaptbench.toolkit.hmm.grammar import Grammar
from adaptbench.toolkit.hmm.hypotheses import HmmHypotheses
from adaptbench.toolkit.hmm.network import Network
from adaptbench.toolkit.hmm.topology import UNKNOWN, Topology
from adaptbench.toolkit.hmm.viterbi import Paths, best_paths, search

_STAY_RANGE = (0.05, 0.995)
_EXACT_CELLS = 10_000_000
_ALIGNMENT_BEAM = 1000.0
# What stands in for an unknown word fits any speech, and under a beam would outlast the right path.
_UNKNOWN_TOLL = 3.0


@dataclass(frozen=True, eq=False)
class HmmSet(AcousticModel):
    """Left-to-right HMMs whose states are the mixtures of `gaussians`.

    Speech is aligned with its labels; speech without labels, with the words that the model recognises in it.
    The frames of an unknown word add no statistics, nor does an utterance with fewer frames than its words
    have states. An utterance of more than about a minute is aligned with a beam, and cut between words.
    """

    needed_as: ClassVar[str] = "HMMs"

    topology: Topology
    stay: Floats
    """(states,), the probability of spending the next frame in the same state."""
    grammar: Grammar

    @classmethod
    def decoder_inputs(cls, models: Sequence[Self], parts: Sequence[Speech]) -> Iterator["EmissionScores"]:
        """One search serves all models that differ in their Gaussians only."""
        pairs = zip(models, parts, strict=True)
        for _, alike in groupby(pairs, lambda pair: (pair[0].topology.units, pair[0].stay.tobytes())):
            yield EmissionScores(*zip(*alike, strict=True))

    @property
    def units(self) -> tuple[str, ...]:
        """The phone, word or filler that each Gaussian belongs to."""
        numbers = owners(self.topology.offsets)[self.gaussians.mixtures]
        return tuple(self.topology.units[number] for number in numbers)

    def select(self, speech: Speech) -> Speech:
        """Pauses stay, because the model has states for them. Digital silence goes."""
        return speech.only(speech.features.audible)

    def fresh(self, speech: Speech, components: int, rng: np.random.Generator) -> Self:
        return self

    def state_scores(self, speech: Speech) -> Floats:
        """(states, frames): each state's log density."""
        return self._emissions.of_frames(self.select(speech).frames)

    def labelled(self, speech: Speech) -> Speech:
        """The selected speech with its own labels, or else with the words that the model recognises."""
        speech = self.select(speech)
        if speech.labels is not None:
            return speech
        network = self.grammar.network(self.topology)
        paths = best_paths(network, self.stay, self.state_scores(speech), speech.features.offsets)
        return replace(speech, labels=HmmHypotheses.along(paths, network, self.topology.fillers).transcripts)

    def log_likelihoods(self, speech: Speech) -> Floats:
        """A frame's expected log density, plus an even share of what the transitions cost.

        So an utterance's frames sum to its forward log-likelihood. Where an utterance cannot be aligned,
        each frame has the log density of the state that fits it best.
        """
        speech = self._alignable(speech)
        offsets, lengths = speech.features.offsets, speech.features.lengths
        values, totals = np.zeros(len(speech.frames)), np.full(len(speech), -np.inf)
        for batch, occupancy in self._occupancies(speech):
            totals[batch.utterances] = occupancy.log_likelihoods + batch.levels
            for group in batch.groups:
                expected = np.einsum("sf,sf->f", group.by_state(occupancy.posteriors), group.log_densities)
                values[group.rows[group.real]] = expected[group.real.ravel()]
        values += np.repeat((totals - sum_by_utterance(values, offsets)) / np.maximum(lengths, 1), lengths)
        if (lost := ~np.isfinite(values)).any():
            values[lost] = self._emissions.of_frames(speech.frames[lost]).max(axis=0)
        return values.astype(np.float32)

    def statistics(self, speech: Speech, second: Covariance | None = None) -> Statistics:
        return self.expected(speech, second)[0]

    def statistics_by_utterance(self, speech: Speech, second: Covariance | None) -> Iterator[Statistics]:
        """Each utterance's `statistics`, without its log-likelihood, from one search for them all."""
        offsets, speech = self.select(speech).features.offsets, self._alignable(speech)
        wanted = replace(self._emissions.expansion, products=second)
        found: list[list[tuple[Ints, Floats]]] = [[] for _ in offsets[1:]]
        for group, posteriors in self._posteriors(speech):
            for column, rows in enumerate(group.rows.T):
                sums = (
                    posteriors[:, column :: group.rows.shape[1]].copy() @ wanted.terms(speech.frames[rows]).T
                )
                found[np.searchsorted(offsets, rows[0], "right") - 1].append((group.mixtures.gaussians, sums))
        for pieces in found:
            total = np.zeros((len(self.gaussians), wanted.size))
            for gaussians, own in pieces:
                total[gaussians] += own
            yield wanted.statistics(total, 0.0)

    def averaged(self, speech: Speech, values: Floats) -> Floats:
        """(frames, columns): the Gaussians' rows of `values`, summed with each frame's posteriors."""
        speech, values = self._alignable(speech), values.astype(np.float32)
        result = np.zeros((len(speech.frames), values.shape[1]), np.float32)
        for group, posteriors in self._posteriors(speech):
            own = posteriors.T @ values[group.mixtures.gaussians]
            result[group.rows[group.real]] = own[group.real.ravel()]
        return result

    def re_estimated(self, speech: Speech) -> tuple[Self, Statistics]:
        """One Baum-Welch iteration. Unlike `trained`, it moves the transitions too."""
        statistics, transitions = self.expected(speech, self.gaussians.covariance)
        return self.maximised(statistics, transitions), statistics

    def expected(self, speech: Speech, second: Covariance | None) -> tuple[Statistics, Floats]:
        """The transitions' counts are (2, states): the visits to each state, and the frames spent in it."""
        speech = self._alignable(speech)
        expansion = self._emissions.expansion
        wanted = replace(expansion, products=second)
        sums = np.zeros((len(self.gaussians), wanted.size))
        visits, frames = np.zeros((2, len(self.stay)))
        totals = np.zeros(len(speech))
        for batch, occupancy in self._occupancies(speech):
            totals[batch.utterances] = np.nan_to_num(occupancy.log_likelihoods + batch.levels, neginf=0)
            unknown = batch.network.nodes_of(UNKNOWN)
            occupancy.posteriors[:, unknown] = occupancy.visits[unknown] = 0
            visits += np.bincount(batch.network.states, occupancy.visits, len(visits))
            frames += np.bincount(batch.network.states, occupancy.posteriors.sum(axis=0), len(visits))
            for group in batch.groups:
                rows, posteriors = group.rows.ravel(), group.by_gaussian(occupancy.posteriors, speech.weights)
                reusable = second in (None, expansion.products)
                terms = group.terms[: wanted.size] if reusable else wanted.terms(speech.frames[rows])
                sums[group.mixtures.gaussians] += posteriors @ terms.T
        if speech.weights is not None:
            features = speech.features
            totals *= sum_by_utterance(speech.weights, features.offsets) / np.maximum(features.lengths, 1)
        return wanted.statistics(sums, float(totals.sum())), np.array([visits, frames])

    def maximised(self, statistics: Statistics, transitions: Floats) -> Self:
        visits, frames = transitions
        stay = np.where(frames > 1, np.clip(1 - visits / np.maximum(frames, 1), *_STAY_RANGE), self.stay)
        return replace(super().maximised(statistics, transitions), stay=stay)

    def aligned(self, speech: Speech) -> Paths:
        """The best path through each utterance's words. Its `chains` count in `topology.transcribed`."""
        speech = self.labelled(speech)
        paths, networks = Paths.none(speech.features.offsets), self._networks(speech)
        for utterance, network in self._too_long(speech):
            scores = self.state_scores(speech.take([utterance])).T
            tolls = _UNKNOWN_TOLL * np.bincount(network.nodes_of(UNKNOWN), minlength=len(network.states))
            paths.put(utterance, *BeamSearch(network, self.stay, tolls).best_path(scores, _ALIGNMENT_BEAM))
            networks[utterance] = None
        for batch in transcribed_batches(self._emissions, networks, speech.features):
            lengths = speech.features.lengths[batch.utterances, None]
            totals, states, chains = search(
                batch.network, self.stay, iter(batch.emissions[..., None]), lengths
            )
            first_chains: Ints = np.searchsorted(batch.network.sources, batch.network.starts)
            paths.fill(batch.utterances, totals + batch.levels, states, np.maximum(chains - first_chains, -1))
        return paths

    def segments(self, speech: Speech) -> Iterator[tuple[int, str, int, int]]:
        """The utterance, name, first row and end row of each word and filler on the `aligned` paths."""
        speech = self.labelled(speech)
        networks = self._networks(speech)
        for utterance, chain, first, end in np.transpose(self.aligned(speech).segments()).tolist():
            if network := networks[utterance]:
                yield utterance, network.names[chain], first, end

    @cached_property
    def _emissions(self) -> Emissions:
        return Emissions(self.gaussians)

    def _networks(self, speech: Speech) -> list[Network | None]:
        labels = speech.labels or ()
        distinct = {words: self.topology.transcribed(words) for words in set(labels)}
        return list(map(distinct.__getitem__, labels))

    def _too_long(self, speech: Speech) -> list[tuple[int, Network]]:
        """The utterances for which a table of every frame and node would not fit."""
        labels, lengths = speech.labels or (), speech.features.lengths
        nodes = {words: len(own.states) for words in set(labels) if (own := self.topology.transcribed(words))}
        suspects = np.flatnonzero(lengths * max(nodes.values(), default=0) > _EXACT_CELLS).tolist()
        networks = ((number, self.topology.transcribed(labels[number])) for number in suspects)
        return [(n, own) for n, own in networks if own and lengths[n] * len(own.states) > _EXACT_CELLS]

    def _alignable(self, speech: Speech) -> Speech:
        """The `labelled` speech, with utterances that are too long cut between words on their best path."""
        speech = self.labelled(speech)
        if not (too_long := self._too_long(speech)):
            return speech
        pieces = [[(0, words)] for words in speech.labels or ()]
        for utterance, network in too_long:
            words, path = pieces[utterance][0][1], self.aligned(speech.take([utterance]))
            if not np.isfinite(path.scores[0]):
                raise Unsuitable(
                    f'The long recording that starts "{" ".join(words[:8])}" cannot be aligned with its '
                    f"{len(words):,} words. Check its transcript, or cut it into segments of under a minute."
                )
            pieces[utterance] = in_pieces(network, self.topology, words, path)
        offsets = speech.features.offsets
        starts = [offset + start for offset, own in zip(offsets, pieces, strict=False) for start, _ in own]
        features = replace(speech.features, offsets=np.array([*starts, offsets[-1]]), sessions=None)
        return Speech(features, tuple(words for own in pieces for _, words in own), speech.weights)

    def _posteriors(self, speech: Speech) -> Iterator[tuple[TranscriptGroup, Floats]]:
        for batch, occupancy in self._occupancies(speech):
            occupancy.posteriors[:, batch.network.nodes_of(UNKNOWN)] = 0
            for group in batch.groups:
                yield group, group.by_gaussian(occupancy.posteriors, speech.weights)

    def _occupancies(self, speech: Speech) -> Iterator[tuple[Batch, Occupancy]]:
        for batch in transcribed_batches(self._emissions, self._networks(speech), speech.features):
            lengths = speech.features.lengths[batch.utterances]
            yield batch, forward_backward(batch.network, self.stay, batch.emissions, lengths)


@dataclass(frozen=True, eq=False)
class EmissionScores(DecoderInput):
    """What a recogniser of HMMs is handed. The parts' models differ in their Gaussians only."""

    @property
    def hmms(self) -> HmmSet:
        """The first model, for the topology, transitions and grammar that all share."""
        return HmmSet.required(self.models[0])

    @cached_property
    def scores(self) -> Floats:
        """(states, frames): each HMM state's log density."""
        return np.hstack(
            [model.state_scores(part) for model, part in zip(self.models, self.parts, strict=True)]
        )

    def along(self, states: Ints) -> Floats:
        """(frames,): the log density of one state at each frame."""
        return np.asarray(self.scores[states, np.arange(len(states))])
