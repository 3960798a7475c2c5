"""Aligning utterances with their transcripts. Each is scored against its own words' states only."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from adaptbench.base import Floats, Ints, Mask
from adaptbench.data import Features, Words
from adaptbench.toolkit.hmm.emissions import Emissions, Mixtures
from adaptbench.toolkit.hmm.network import Network
from adaptbench.toolkit.hmm.topology import Topology
from adaptbench.toolkit.hmm.viterbi import Paths, batches, padded_rows

_BATCH_CELLS = 1_500_000
_GROUP_FRAMES = 2048
_PIECE_FRAMES = 500
_NEGLIGIBLE = np.float32(1e-8)


@dataclass(frozen=True, eq=False)
class TranscriptGroup:
    """Utterances with one transcript, scored in one GEMM. Frames run over (time, utterances), padded."""

    rows: Ints
    real: Mask
    mixtures: Mixtures
    """The distinct states of the transcript's network."""
    state_of_node: Ints
    """As positions in `mixtures.states`."""
    nodes: slice
    """Its place in the batch's joined network."""
    terms: Floats
    log_densities: Floats
    """(states, frames)."""
    relative_densities: Floats | None

    def by_state(self, posteriors: Floats) -> Floats:
        """(states, frames), from the batch's posteriors of nodes."""
        own = posteriors[: len(self.rows), self.nodes].reshape(self.rows.size, -1)
        merged: Floats = np.eye(len(self.log_densities), dtype=np.float32)[:, self.state_of_node] @ own.T
        merged *= merged > _NEGLIGIBLE
        return merged

    def by_gaussian(self, posteriors: Floats, weights: Floats | None) -> Floats:
        """(Gaussians, frames), times the frames' weights. It uses up `relative_densities`."""
        own = self.by_state(posteriors)
        if weights is not None:
            own *= weights[self.rows.ravel()]
        return self.mixtures.shared_out(own, self.relative_densities)


@dataclass(frozen=True, eq=False)
class Batch:
    groups: list[TranscriptGroup]
    utterances: Ints
    network: Network
    """A part for each utterance."""
    emissions: Floats
    """(time, nodes), each measured from its frame's best state so that float32 sums stay precise."""
    levels: Floats
    """(utterances,), what that took from each one's log-likelihood."""


def transcribed_batches(
    emissions: Emissions, networks: Sequence[Network | None], features: Features
) -> Iterator[Batch]:
    """The utterances that have a network and some frames."""
    sizes = {network: len(network.states) if network else 0 for network in set(networks)}
    widths, lengths = np.fromiter(map(sizes.__getitem__, networks), int, len(networks)), features.lengths
    for batch in batches(lengths, widths, _BATCH_CELLS):
        alike: dict[Network, list[int]] = defaultdict(list)
        for utterance in batch.tolist():
            if (network := networks[utterance]) is not None:
                alike[network].append(utterance)
        densities = np.zeros((lengths[batch[0]], widths[batch].sum()), np.float32)
        groups: list[TranscriptGroup] = []
        levels, most = [], max(1, _GROUP_FRAMES // len(densities))
        for network, members in alike.items():
            states, places = np.unique(network.states, return_inverse=True)
            mixtures = emissions.mixtures(states)
            state_of_node = np.argsort(mixtures.states)[places]
            for start in range(0, len(members), most):
                utterances = np.array(members[start : start + most])
                rows, real = padded_rows(features.offsets, utterances)
                terms = emissions.expansion.terms(features.frames.take(rows.ravel(), axis=0))
                log_densities, relative = mixtures.densities(terms)
                peaks = log_densities.max(axis=0)
                first = groups[-1].nodes.stop if groups else 0
                nodes = slice(first, first + len(utterances) * len(state_of_node))
                densities[: len(rows), nodes] = (log_densities - peaks)[state_of_node].T.reshape(
                    len(rows), -1
                )
                levels.append((peaks.reshape(rows.shape) * real).sum(axis=0, dtype=np.float64))
                groups.append(
                    TranscriptGroup(
                        rows, real, mixtures, state_of_node, nodes, terms, log_densities, relative
                    )
                )
        joined = Network.join(list(alike), [len(members) for members in alike.values()])
        yield Batch(groups, np.concatenate(list(alike.values())), joined, densities, np.concatenate(levels))


def in_pieces(network: Network, topology: Topology, words: Words, path: Paths) -> list[tuple[int, Words]]:
    """The first frame and the words of each piece of one utterance, given its best path.

    A cut waits a while for a pause, where no phone loses its neighbour.
    """
    said = topology.aligned_labels(words)
    _, chains, starts, _ = path.segments()
    cuts, passed = [(0, 0)], 0
    for chain, start in zip(chains.tolist(), starts.tolist(), strict=True):
        source, waited = network.sources[chain], start - cuts[-1][0]
        moves_on = source != network.targets[chain]
        # An unknown word's units and the pauses among them loop at one hub, so they stay with that word.
        inside = passed and not topology.knows(said[passed - 1])
        if waited > (2 * _PIECE_FRAMES if moves_on else _PIECE_FRAMES) and (moves_on or not inside):
            cuts.append((start, passed))
        passed += moves_on
    return [(start, said[first:end]) for (start, first), (_, end) in pairwise([*cuts, (0, len(said))])]
