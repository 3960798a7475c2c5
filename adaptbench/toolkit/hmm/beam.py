"""The Viterbi search with a beam, whose cost follows the paths that it keeps and not the network's size."""

from typing import NamedTuple, Self

import numpy as np

from adaptbench.base import Floats, Ints, Mask, offsets_of
from adaptbench.toolkit.hmm.network import Network

BEAM = 250.0
"""In nats. It must be well over what the grammar takes from a word as it starts."""

_MOST_TOKENS = 5000
# A word's end leads to every word, so it is held to this share of the beam.
_WORD_END_SHARE = 0.4
_WIDENINGS = (1, 4)
_FRAMES_BETWEEN_SWEEPS = 500


class Tokens(NamedTuple):
    """The ends of some paths."""

    vertices: Ints
    scores: Floats
    origins: Ints
    """Each one's place among the tokens of the frame before."""

    def take(self, chosen: Ints | Mask) -> Self:
        return type(self)(self.vertices[chosen], self.scores[chosen], self.origins[chosen])


class BeamSearch:
    """A network as one graph, whose vertices are its nodes and then its hubs."""

    def __init__(self, network: Network, stay: Floats, tolls: Floats | float = 0.0) -> None:
        """`tolls` are taken from a path's score for every frame that it spends in each node."""
        self._network, size = network, len(network.states)
        nodes, links = np.arange(size), network.link_table
        following = nodes + 1
        following[network.offsets[1:] - 1] = size + network.targets
        sources = np.concatenate([nodes, nodes, size + network.sources, size + links[0]])
        targets = np.concatenate([nodes, following, network.offsets[:-1], size + links[1]])
        own = stay[network.states]
        weights = np.concatenate([np.log(own) - tolls, np.log1p(-own) - tolls, network.weights, links[2]])
        order = np.argsort(sources, kind="stable")
        self._targets, self._weights = targets[order], weights[order]
        self._degrees = np.bincount(sources, minlength=size + network.hubs)
        self._ends = offsets_of(self._degrees)[1:]
        self._best, self._winner = np.full(len(self._degrees), -np.inf), np.zeros(len(self._degrees), int)
        self._margins = np.zeros(len(self._degrees))
        self._margins[size + np.intersect1d(network.targets, links[0])] = 1 - _WORD_END_SHARE
        self._chain_at = np.full(size, -1)
        self._chain_at[network.offsets[:-1]] = np.where(network.opens, np.arange(network.chains), -1)

    def best_path(self, by_frame: Floats, beam: float) -> tuple[float, Ints, Ints]:
        """The score, states and entered chains, as in `Paths`. The beam widens if no path reaches the end."""
        for factor in _WIDENINGS:
            if found := self._searched(by_frame, factor * beam):
                return found
        return -np.inf, np.full(len(by_frame), -1), np.full(len(by_frame), -1)

    def _searched(self, by_frame: Floats, beam: float) -> tuple[float, Ints, Ints] | None:
        states = self._network.states
        tokens = Tokens(len(states) + self._network.starts[:1], np.zeros(1), np.zeros(1, int))
        history: list[tuple[Ints, Ints]] = []
        least, margins = -np.inf, beam * self._margins
        for frame, densities in enumerate(by_frame, 1):
            tokens = self._moved(tokens, least, margins)[0]
            if not len(tokens.scores):
                return None
            scores = tokens.scores + densities[states[tokens.vertices]]
            least = scores.max() - beam
            kept = (scores >= least).nonzero()[0]
            if len(kept) > _MOST_TOKENS:
                kept = scores.argpartition(-_MOST_TOKENS)[-_MOST_TOKENS:]
            tokens = tokens._replace(scores=scores).take(kept)
            history.append((tokens.vertices, tokens.origins))
            if frame % _FRAMES_BETWEEN_SWEEPS == 0:
                _forget_dead_ends(history)
        end = len(states) + self._network.ends[0]
        rounds = (hubs.take(hubs.vertices == end) for hubs in self._moved(tokens, -np.inf, margins)[1])
        if not (ended := [pair for own in rounds for pair in zip(own.scores, own.origins, strict=True)]):
            return None
        score, origin = max(ended)
        return float(score), *self._traced(history, int(origin) // 2)

    def _moved(self, tokens: Tokens, least: float, margins: Floats) -> tuple[Tokens, list[Tokens]]:
        """The best way into each node, and into the hubs that were passed in each round on the way.

        An origin is doubled, and is odd if the way was through a hub.
        """
        size, arrived, passed = len(self._network.states), [], []
        origins = 2 * np.arange(len(tokens.scores)) + (tokens.vertices >= size)
        tokens = tokens._replace(origins=origins)
        while len(tokens.scores):
            degrees = self._degrees[tokens.vertices]
            token = np.arange(len(degrees)).repeat(degrees)
            arcs = (self._ends[tokens.vertices] - degrees.cumsum())[token] + np.arange(len(token))
            reached = Tokens(
                self._targets[arcs], tokens.scores[token] + self._weights[arcs], tokens.origins[token]
            )
            kept, at_hub = reached.scores >= least + margins[reached.vertices], reached.vertices >= size
            arrived.append(reached.take((kept & ~at_hub).nonzero()[0]))
            tokens = reached.take((kept & at_hub).nonzero()[0])
            if len(tokens.scores):
                passed.append(tokens := self._recombined(tokens._replace(origins=tokens.origins | 1)))
        return self._recombined(Tokens(*map(np.concatenate, zip(*arrived, strict=True)))), passed

    def _recombined(self, tokens: Tokens) -> Tokens:
        """The best at each vertex."""
        np.maximum.at(self._best, tokens.vertices, tokens.scores)
        best = (tokens.scores == self._best[tokens.vertices]).nonzero()[0]
        vertices = tokens.vertices[best]
        self._best[vertices], self._winner[vertices] = -np.inf, best
        return tokens.take(best[self._winner[vertices] == best])

    def _traced(self, history: list[tuple[Ints, Ints]], token: int) -> tuple[Ints, Ints]:
        nodes, entered = np.empty((2, len(history)), int)
        for frame in reversed(range(len(history))):
            nodes[frame] = history[frame][0][token]
            token, entered[frame] = divmod(history[frame][1][token], 2)
        return self._network.states[nodes], np.where(entered, self._chain_at[nodes], -1)


def _forget_dead_ends(history: list[tuple[Ints, Ints]]) -> None:
    """Drop the latest frames' tokens that no path still leads back to, so that memory stays small."""
    first = len(history) - _FRAMES_BETWEEN_SWEEPS
    for frame in range(len(history) - 1, first, -1):
        nodes, origins = history[frame]
        alive, places = np.unique(origins // 2, return_inverse=True)
        history[frame] = nodes, 2 * places + origins % 2
        history[frame - 1] = history[frame - 1][0][alive], history[frame - 1][1][alive]
