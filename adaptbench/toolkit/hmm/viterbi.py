"""The Viterbi search: exact and for many utterances at once, or with a beam where that would not fit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self, TypeAlias

import numpy as np

from adaptbench.base import Floats, Ints, Mask, owners, rows_of
from adaptbench.toolkit.hmm.beam import BEAM, BeamSearch
from adaptbench.toolkit.hmm.network import IMPOSSIBLE, Layer, Network
from adaptbench.toolkit.hmm.noise_axis import NoiseAxis

# A frame's scores should stay in the processor's cache, and a batch's back-pointers in memory.
_FRAME_CELLS = 40_000
_BATCH_CELLS = 20_000_000
# Past either of these a search has a beam, unless it is told otherwise.
_EXACT_NODES = 30_000
_EXACT_CELLS = 50_000_000

Watch: TypeAlias = Callable[[Ints, Floats, Floats], None]
"""Is shown some frames' rows, and the best scores there of all nodes and all points, a column a frame."""


@dataclass(frozen=True, eq=False)
class Paths:
    """Each utterance's best path through a network."""

    offsets: Ints
    scores: Floats
    """(utterances,), -inf where no path is as long as the utterance."""
    states: Ints
    """(frames,), -1 in an utterance that has no path."""
    chains: Ints
    """(frames,), the chain by which the path enters a word or pause at this frame, or -1."""

    @classmethod
    def none(cls, offsets: Ints) -> Self:
        frames = int(offsets[-1])
        return cls(offsets, np.full(len(offsets) - 1, -np.inf), np.full(frames, -1), np.full(frames, -1))

    def fill(self, utterances: Ints, scores: Floats, states: Ints, chains: Ints) -> None:
        """Enter what `search` found for these utterances."""
        rows, offsets = rows_of(self.offsets, utterances)
        column = owners(offsets)
        frame = np.arange(len(rows)) - offsets[column]
        self.scores[utterances] = scores
        self.states[rows], self.chains[rows] = states[frame, column], chains[frame, column]

    def put(self, utterance: int, score: float, states: Ints, chains: Ints) -> None:
        """Enter one utterance's path."""
        rows = slice(*self.offsets[utterance : utterance + 2])
        self.scores[utterance], self.states[rows], self.chains[rows] = score, states, chains

    def shortfall(self, scores: Floats) -> Floats:
        """How far each frame's log density on its path falls short of the best in `scores`."""
        return np.asarray(scores[self.states, np.arange(scores.shape[1])] - scores.max(axis=0))

    def segments(self) -> tuple[Ints, Ints, Ints, Ints]:
        """The utterance, chain, first row and end row of every word and pause, in order."""
        first = np.flatnonzero(self.chains >= 0)
        utterance = np.searchsorted(self.offsets, first, side="right") - 1
        end = np.minimum(np.append(first[1:], self.offsets[-1])[: len(first)], self.offsets[utterance + 1])
        return utterance, self.chains[first], first, end


def batches(lengths: Ints, widths: Ints, cells: int) -> Iterator[Ints]:
    """Utterances of similar length, few enough that frames × their summed widths is within `cells`."""
    order = np.argsort(-lengths, kind="stable")
    order = order[(lengths[order] > 0) & (widths[order] > 0)]
    reach = np.cumsum(widths[order])
    start = 0
    while start < len(order):
        room = min(cells // lengths[order[start]], _FRAME_CELLS) - widths[order[start]]
        end = max(start + 1, int(np.searchsorted(reach, reach[start] + room, side="right")))
        yield order[start:end]
        start = end


def padded_rows(offsets: Ints, utterances: Ints) -> tuple[Ints, Mask]:
    """(frames, utterances): each one's rows, the last repeated to fill its column; and which are real."""
    first, end = offsets[utterances], offsets[utterances + 1]
    rows = first + np.arange((end - first).max())[:, None]
    return np.minimum(rows, end - 1), rows < end


def best_paths(
    network: Network,
    stay: Floats,
    scores: Floats,
    offsets: Ints,
    watch: Watch | None = None,
    noise_moves: Floats | None = None,
    beam: float | None = None,
) -> Paths:
    """Search one network with every utterance. `scores` are log densities, (states, frames).

    Paths that fall `beam` behind the best are dropped; 0 drops none. By default the search is exact, except
    for a large network or a long utterance. A search that is watched, or has a noise, is always exact.

    With `noise_moves`, a noise's transition probabilities, the search has three dimensions. Row
    `n × states + s` of `scores` is then speech state `s` in noise state `n`, and the paths' `states`
    are such rows. The noise may start and end in any state. Such a search cannot be watched.
    """
    paths, lengths = Paths.none(offsets), np.diff(offsets)
    noises = 1 if noise_moves is None else len(noise_moves)
    by_frame = np.ascontiguousarray(scores.T).reshape(-1, noises, len(stay))
    nodes = len(network.states)
    large = (nodes > _EXACT_NODES) | (lengths * nodes > _EXACT_CELLS) if beam is None else beam > 0
    pruned = large & (lengths > 0) & (watch is None and noise_moves is None)
    if pruned.any():
        searcher = BeamSearch(network, stay)
        for utterance in np.flatnonzero(pruned).tolist():
            own = slice(*offsets[utterance : utterance + 2])
            paths.put(utterance, *searcher.best_path(by_frame[own, 0], beam or BEAM))
    for batch in batches(lengths, np.where(pruned, 0, noises * nodes), _BATCH_CELLS):
        rows, real = padded_rows(offsets, batch)
        peaks = np.empty(rows.shape, np.float32)
        emissions = map(partial(_emissions, network, by_frame), rows, peaks)
        show = watch and partial(_show, watch, rows, real.sum(axis=1))
        noise = None if noise_moves is None else NoiseAxis(noise_moves)
        columns = lengths[batch].repeat(noises)[None]
        totals, states, chains = search(network, stay, emissions, columns, show, noise)
        best = totals.reshape(-1, noises).argmax(axis=1) + noises * np.arange(len(batch))
        levels = (peaks * real).sum(axis=0, dtype=np.float64)
        paths.fill(batch, totals[best] + levels, states[:, best], chains[:, best])
    return paths


def _emissions(network: Network, by_frame: Floats, rows: Ints, peaks: Floats) -> Floats:
    """(nodes, columns) for one row of each utterance, less their best states' scores, which go to `peaks`.

    Float32 sums then keep their precision.
    """
    densities = by_frame.take(rows, axis=0).reshape(-1, by_frame.shape[2]).T.copy()
    densities.max(axis=0).reshape(len(rows), -1).max(axis=1, out=peaks)
    densities -= peaks.repeat(by_frame.shape[1])
    return densities.take(network.states, axis=0)


def _show(watch: Watch, rows: Ints, running: Ints, frame: int, nodes: Floats, points: Floats) -> None:
    """A batch has its longest utterances first, so those still running are its first columns."""
    live = slice(running[frame])
    watch(rows[frame, live], nodes[:, live], points[:, live])


def search(
    network: Network,
    stay: Floats,
    emissions: Iterator[Floats],
    lengths: Ints,
    show: Callable[[int, Floats, Floats], None] | None = None,
    noise: NoiseAxis | None = None,
) -> tuple[Floats, Ints, Ints]:
    """Each path's score, and its states and entered chains as (frames, paths).

    There is a path for each entry of `lengths`, (parts, columns). A frame's emissions are (nodes, columns).
    """
    first, last = network.offsets[:-1], network.offsets[1:] - 1
    shape = (len(network.states), lengths.shape[1])
    log_stay = np.log(stay).astype(np.float32)[network.states, None].repeat(shape[1], axis=1)
    leave_odds = np.log((1 - stay) / stay).astype(np.float32)[network.states, None].repeat(shape[1], axis=1)
    entries, entry_weights = network.sources + network.chains, network.weights[:, None]

    moved = np.empty((lengths.max(), *shape), bool)
    points = np.full((len(moved) + 1, network.points, shape[1]), IMPOSSIBLE)
    points[0, network.chains + network.starts] = 0
    _spread(points[0], network.rounds[1:])
    staying, leaving = np.full(shape, IMPOSSIBLE), np.full((shape[0] + 1, shape[1]), IMPOSSIBLE)
    moving = leaving[:-1]
    for frame, densities in enumerate(emissions):
        moving[first] = points[frame].take(entries, axis=0) + entry_weights
        np.greater(moving, staying, out=moved[frame])
        np.maximum(staying, moving, out=staying)
        if noise:
            noise.advance(staying)
        staying += densities
        staying += log_stay
        np.add(staying, leave_odds, out=leaving[1:])
        points[frame + 1, : network.chains] = leaving.take(last + 1, axis=0)
        _spread(points[frame + 1], network.rounds)
        if show:
            show(frame, staying, points[frame + 1])
    totals, states, chains, columns = _trace(network, moved, points, lengths, noise)
    if noise:
        states += (states >= 0) * len(stay) * (columns % noise.size)
    return totals, states, chains


def _spread(points: Floats, rounds: list[list[Layer]]) -> None:
    for layers in rounds:
        for targets, sources, weights in layers:
            ways = points.take(sources, axis=0)
            ways += weights[:, :, None]
            points[targets] = np.maximum.reduce(ways)


def _trace(
    network: Network, moved: Mask, points: Floats, lengths: Ints, noise: NoiseAxis | None
) -> tuple[Floats, Ints, Ints, Ints]:
    """Walk back from each path's end. The way into a hub is worked out only where a path passes it."""
    part, column = np.indices(lengths.shape).reshape(2, -1)
    lengths, hub = lengths.ravel(), network.chains + network.ends[part]
    totals = points[lengths, hub, column].astype(np.float64)
    totals[totals < IMPOSSIBLE / 2] = -np.inf
    lengths = np.where(np.isfinite(totals), lengths, 0)
    chain_at = np.full(len(network.states), -1)
    chain_at[network.offsets[:-1]] = np.arange(network.chains)

    nodes, chains, columns = np.zeros((3, len(moved), len(lengths)), np.intp)
    node, at_hub = np.zeros_like(lengths), np.zeros(len(lengths), bool)
    real = np.arange(len(moved))[:, None] < lengths
    ending = np.arange(len(moved))[:, None] == lengths - 1
    for frame in reversed(range(len(moved))):
        passing = (at_hub | ending[frame]).nonzero()[0]
        if len(passing):
            chain = _best_exits(network, points[frame + 1], hub[passing], column[passing])
            node[passing] = network.offsets[chain + 1] - 1
        nodes[frame] = node
        if noise:
            columns[frame] = column
            column = np.where(real[frame], noise.origins(frame, node, column), column)
        entered = moved[frame, node, column] & real[frame]
        chains[frame] = chain = np.where(entered, chain_at[node], -1)
        at_hub = chain >= 0
        hub[at_hub] = network.chains + network.sources[chain[at_hub]]
        node -= entered
    chains[~network.opens[chains]] = -1
    return totals, np.where(real, network.states[nodes], -1), chains, columns


def _best_exits(network: Network, points: Floats, point: Ints, column: Ints) -> Ints:
    """The chain by which the best path came to each point."""
    sources, weights, offsets = network.ways
    while len(hubs := (point >= network.chains).nonzero()[0]):
        ways, _ = padded_rows(offsets, point[hubs])
        best = (points[sources[ways], column[hubs]] + weights[ways]).argmax(axis=0)
        point[hubs] = sources[offsets[point[hubs]] + best]
    return point
