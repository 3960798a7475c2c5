"""From phones to phones in context: their statistics on an alignment, and the states that trees tie."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np

from adaptbench import Floats, Ints, Speech, offsets_of
from adaptbench.base import owners, sum_by_utterance
from adaptbench.toolkit.gmm import Gaussians, Statistics
from adaptbench.toolkit.hmm import EDGE, HmmSet, Topology, Tree, TreeGrower, similar_phones

Visit = tuple[str, str, str, int]
"""A stay in one state: the left neighbour, the unit, the right neighbour, and the place in the unit's run."""
Seen = dict[tuple[str, int], dict[tuple[str, str], Floats]]
"""For each unit and place, the frames' `[n, Σx, Σx²]` between each pair of neighbours."""


def in_context(
    model: HmmSet, speech: Speech, phones: set[str], least_frames: int, floor: Floats, least_share: float
) -> tuple[HmmSet, Ints]:
    """HMMs in which `phones` depend on their neighbours, grown on `model`'s alignment of `speech`.

    Every state has one Gaussian. No variance may fall under `floor`, or `least_share` of the states' mean.
    Each frame's new state comes with them, or -1 if its utterance could not be aligned.
    """
    old = model.topology
    visits, lengths, seen = _visits(model, speech, phones)
    size, dimension = 1 + 2 * len(floor), len(floor)
    # A new state must pay for its means and variances, by the minimum description length.
    price = dimension * np.log(len(speech.frames))
    grower = TreeGrower(_questions(old, seen, phones, floor), floor, least_frames, price)

    trees: dict[str, list[Tree]] = defaultdict(list)
    leaves: dict[str, list[Floats]] = {unit: [] for unit in old.units}
    parents: list[int] = []
    for unit in old.units:
        for place, state in enumerate(old.between(EDGE, unit, EDGE)):
            before, own = len(leaves[unit]), seen[unit, place]
            sums = np.reshape(list(own.values()), (-1, size))
            if unit in phones:
                trees[unit].append(grower.grown(list(own), sums, leaves[unit]))
            else:
                leaves[unit].append(sums.sum(axis=0))
            parents += [state] * (len(leaves[unit]) - before)

    topology = replace(old, offsets=offsets_of([len(own) for own in leaves.values()]), trees=dict(trees))
    sums = np.vstack([leaf for own in leaves.values() for leaf in own])
    start = _merged(replace(model.gaussians, floor=floor), np.array(parents))
    gaussians = start.estimated(
        Statistics(sums[:, 0], sums[:, 1:-dimension], sums[:, -dimension:]) + start.as_statistics(1.0)
    )
    floor = np.maximum(floor, least_share * gaussians.variances.mean(axis=0))
    gaussians = replace(gaussians, floor=floor).with_covariances(gaussians.covariances)
    states = [topology.between(*visit[:3])[visit[3]] if visit else -1 for visit in visits]
    tied = replace(model, gaussians=gaussians, topology=topology, stay=model.stay[parents])
    return tied, np.repeat(states, lengths)


def _visits(model: HmmSet, speech: Speech, phones: set[str]) -> tuple[list[Visit | None], list[int], Seen]:
    """The visits on the best paths, with None for an utterance that has none; their frames; their sums."""
    topology, paths = model.topology, model.aligned(speech)
    unit_of = owners(topology.offsets)
    visits: list[Visit | None] = []
    lengths: list[int] = []
    seen: Seen = defaultdict(dict)
    for first, end in pairwise(paths.offsets):
        if not (states := paths.states[first:end]).size or states[0] < 0:
            visits.append(None)
            lengths.append(end - first)
            continue
        starts = np.flatnonzero((np.diff(states, prepend=-1) != 0) | (paths.chains[first:end] >= 0))
        frames, bounds = speech.frames[first:end], np.append(starts, end - first)
        sums = sum_by_utterance(
            np.column_stack([np.ones(len(frames)), frames, np.square(frames, dtype=float)]), bounds
        )
        places = topology.places[states[starts]]
        units = [topology.units[unit] for unit in unit_of[states[starts[places == 0]]]]
        around = [EDGE, *(unit if unit in phones else EDGE for unit in units), EDGE]
        for number, place, own in zip(np.cumsum(places == 0).tolist(), places.tolist(), sums, strict=True):
            left, unit, right = around[number - 1], units[number - 1], around[number + 1]
            visits.append((left, unit, right, place))
            seen[unit, place][left, right] = seen[unit, place].get((left, right), 0) + own
        lengths += np.diff(bounds).tolist()
    return visits, lengths, seen


def _questions(topology: Topology, seen: Seen, phones: set[str], floor: Floats) -> list[tuple[str, ...]]:
    """Sets of phones that start alike, that are alike in the middle, or that end alike."""

    def total(unit: str, share: float) -> Floats:
        place = round(share * (len(topology.between(EDGE, unit, EDGE)) - 1))
        return sum(seen[unit, place].values(), np.zeros(1 + 2 * len(floor)))

    found: list[tuple[str, ...]] = []
    for share in (0, 0.5, 1):
        pause = np.sum([total(unit, share) for unit in topology.fillers], axis=0)
        found += similar_phones(
            {EDGE: pause} | {phone: total(phone, share) for phone in sorted(phones)}, floor
        )
    return list(dict.fromkeys(found))


def _merged(gaussians: Gaussians, states: Ints) -> Gaussians:
    """One Gaussian with the mean and variance of each of these states' mixtures."""
    shares = (states[:, None] == gaussians.mixtures) * gaussians.weights
    means = shares @ gaussians.means
    variances = shares @ (gaussians.variances + gaussians.means**2) - means**2
    return Gaussians(np.ones(len(states)), means, variances, gaussians.floor, np.arange(len(states)))
