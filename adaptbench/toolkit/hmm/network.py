"""The graph that every search runs on: chains of HMM states that lead from hub to hub."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from adaptbench.base import Floats, Ints, Mask, offsets_of, rows_of

IMPOSSIBLE = np.float32(-1e30)
"""The log of zero. It is finite so that the difference of two is never NaN."""
CONTINUED = "<continued>"
"""The name of a chain that carries on the word which an earlier chain began."""
_CHEAP_PADDING = 100


class Chain(NamedTuple):
    """One way to say a word, or a pause. A path spends at least a frame in each state, in order."""

    name: str
    states: Sequence[int]
    source: int
    target: int
    weight: float = 0.0


class Link(NamedTuple):
    """A step between hubs that takes no time. A hub is the target of chains or of links, never both."""

    source: int
    target: int
    weight: float


class Layer(NamedTuple):
    """The ways into some points, padded to one table so that a frame needs one gather for them all."""

    targets: Ints
    sources: Ints
    """(ways, targets)."""
    weights: Floats


@dataclass(frozen=True, eq=False)
class Network:
    """Chains laid end to end as nodes. Weights are natural logs.

    A search keeps scores at *points*: first each chain's exit, then each hub.
    """

    names: tuple[str, ...]
    states: Ints
    """(nodes,), the HMM state that each node emits from."""
    offsets: Ints
    """Chain `c` is nodes `offsets[c]:offsets[c + 1]`."""
    sources: Ints
    targets: Ints
    weights: Floats
    starts: Ints
    """The first hub of each part. A network has one part, until it is joined with others."""
    ends: Ints
    """The hub at which each part's paths end."""
    links: Sequence[Link] = field(default=())

    @classmethod
    def of(cls, chains: Sequence[Chain], end: int, links: Sequence[Link] = ()) -> Self:
        """Paths lead from hub 0 to hub `end`."""
        names, states, sources, targets, weights = zip(*chains, strict=True)
        nodes = np.array([state for chain in states for state in chain])
        offsets = offsets_of([len(chain) for chain in states])
        ways = np.array(sources), np.array(targets), np.array(weights, np.float32)
        return cls(names, nodes, offsets, *ways, np.array([0]), np.array([end]), links)

    @classmethod
    def join(cls, parts: Sequence[Self], copies: Sequence[int]) -> Self:
        """Copies of networks without links, side by side, for searching each with its own utterance."""
        chosen = np.repeat(np.arange(len(parts)), copies)
        chains, chain_offsets = rows_of(offsets_of([len(part.names) for part in parts]), chosen)
        nodes, _ = rows_of(offsets_of([len(part.states) for part in parts]), chosen)
        hubs = offsets_of(np.array([part.hubs for part in parts])[chosen])
        shift = np.repeat(hubs[:-1], np.diff(chain_offsets))
        return cls(
            tuple(itertools.chain(*(part.names * count for part, count in zip(parts, copies, strict=True)))),
            np.concatenate([part.states for part in parts])[nodes],
            offsets_of(np.concatenate([part.offsets[1:] - part.offsets[:-1] for part in parts])[chains]),
            np.concatenate([part.sources for part in parts])[chains] + shift,
            np.concatenate([part.targets for part in parts])[chains] + shift,
            np.concatenate([part.weights for part in parts])[chains],
            hubs[:-1],
            hubs[:-1] + np.array([part.ends[0] for part in parts])[chosen],
        )

    @property
    def chains(self) -> int:
        return len(self.sources)

    @cached_property
    def hubs(self) -> int:
        return 1 + int(np.concatenate([self.sources, self.targets, self.ends, *self.link_table[:2]]).max())

    @property
    def points(self) -> int:
        return self.chains + self.hubs

    @cached_property
    def opens(self) -> Mask:
        """(chains,): which start a word or a pause."""
        return np.array([name != CONTINUED for name in self.names])

    @cached_property
    def link_table(self) -> tuple[Ints, Ints, Floats]:
        """The links' sources, targets and weights."""
        sources, targets, weights = np.array(self.links, np.float64).reshape(-1, 3).T
        return sources.astype(int), targets.astype(int), weights

    def nodes_of(self, name: str) -> Ints:
        """The nodes of every chain of this name."""
        return np.flatnonzero(np.repeat(np.array(self.names, object) == name, np.diff(self.offsets)))

    @cached_property
    def ways(self) -> tuple[Ints, Floats, Ints]:
        """The sources and weights of the ways into every point, and each point's offset among them."""
        links = self.link_table
        sources = np.concatenate([np.arange(self.chains), links[0] + self.chains])
        targets = np.concatenate([self.targets, links[1]]) + self.chains
        weights = np.concatenate([np.zeros(self.chains), links[2]]).astype(np.float32)
        order = np.argsort(targets, kind="stable")
        return sources[order], weights[order], offsets_of(np.bincount(targets, minlength=self.points))

    def layer(self, targets: Ints) -> Layer:
        sources, weights, offsets = self.ways
        rows = offsets[targets] + np.arange((offsets[targets + 1] - offsets[targets]).max())[:, None]
        real = rows < offsets[targets + 1]
        rows = np.where(real, rows, offsets[targets])
        return Layer(targets, sources[rows], np.where(real, weights[rows], IMPOSSIBLE))

    @cached_property
    def rounds(self) -> list[list[Layer]]:
        """Layers in the order in which scores spread: from exits to hubs, then along the links.

        Points with about as many ways in share a layer, which keeps the padding small.
        """
        sources, _, offsets = self.ways
        degrees = np.diff(offsets)
        known, rounds = degrees == 0, []
        while not known.all():
            waiting = np.diff(offsets_of((~known[sources]).astype(int))[offsets])
            ready = np.flatnonzero(~known & (waiting == 0))
            sizes = _layer_sizes(degrees[ready])
            rounds.append([self.layer(ready[sizes == size]) for size in np.unique(sizes)])
            known[ready] = True
        return rounds


def _layer_sizes(degrees: Ints) -> Ints:
    """How many ways each point is padded to. A few points join a larger layer, which saves a gather."""
    sizes, current = degrees.copy(), degrees.max()
    for degree in np.unique(degrees)[::-1]:
        if (current - degree) * np.count_nonzero(degrees == degree) > _CHEAP_PADDING:
            current = degree
        sizes[degrees == degree] = current
    return sizes
