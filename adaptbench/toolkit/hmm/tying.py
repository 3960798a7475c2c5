"""Decision trees that say which state a phone has between two neighbours, and how they are grown.

After Young, Odell and Woodland (1994). The questions are found by clustering the phones, so no language's
phonetics is needed.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TypeAlias

import numpy as np

from adaptbench.base import Floats, Stored

EDGE = ""
"""The neighbour of a phone that stands next to a pause, an end of the utterance or a whole-word HMM."""


@dataclass(frozen=True, eq=False)
class Question(Stored):
    """Is the neighbour on this `side`, 0 for left and 1 for right, one of the `phones`?"""

    side: int
    phones: tuple[str, ...]
    yes: "Tree"
    no: "Tree"


Tree: TypeAlias = Question | int
"""A leaf is the number of a state within its phone."""


def leaf_of(tree: Tree, left: str, right: str) -> int:
    while isinstance(tree, Question):
        tree = tree.yes if (left, right)[tree.side] in tree.phones else tree.no
    return tree


def leaves_of(tree: Tree) -> list[int]:
    return [*leaves_of(tree.yes), *leaves_of(tree.no)] if isinstance(tree, Question) else [tree]


def log_likelihood(sums: Floats, floor: Floats) -> Floats:
    """Of some frames under their own Gaussian, up to a constant a frame. `sums` end in `[n, Σx, Σx²]`."""
    counts = sums[..., :1]
    means, squares = np.split(sums[..., 1:] / np.maximum(counts, 1e-9), 2, axis=-1)
    spread = squares - means**2
    variances = np.maximum(spread, floor)
    return np.asarray(-0.5 * (counts * (np.log(variances) + spread / variances)).sum(axis=-1))


def similar_phones(sums: Mapping[str, Floats], floor: Floats) -> Iterator[tuple[str, ...]]:
    """Each phone, and each cluster on the way to one, always merging the two that lose least likelihood."""
    clusters: dict[tuple[str, ...], Floats] = {(phone,): own for phone, own in sums.items()}
    yield from clusters
    while len(clusters) > 2:
        names, own = list(clusters), np.array(list(clusters.values()))
        one, other = np.transpose(list(combinations(range(len(names)), 2)))
        apart = log_likelihood(own, floor)
        best = np.argmin(apart[one] + apart[other] - log_likelihood(own[one] + own[other], floor))
        first, second = names[one[best]], names[other[best]]
        clusters[merged := tuple(sorted(first + second))] = clusters.pop(first) + clusters.pop(second)
        yield merged


@dataclass(frozen=True)
class TreeGrower:
    """Splits by the question that gains most likelihood, while that gains enough and leaves enough frames."""

    questions: Sequence[tuple[str, ...]]
    floor: Floats
    least_frames: float
    least_gain: float

    def grown(self, neighbours: Sequence[tuple[str, str]], sums: Floats, leaves: list[Floats]) -> Tree:
        """From the `[n, Σx, Σx²]` of one state in each context. Each leaf's sums are added to `leaves`."""
        asked = [(side, phones) for side in (0, 1) for phones in self.questions]
        answers = np.array([[pair[side] in phones for pair in neighbours] for side, phones in asked], bool)

        def split(members: np.ndarray) -> Tree:
            whole, yes = sums[members].sum(axis=0), answers[:, members] @ sums[members]
            gains = log_likelihood(yes, self.floor) + log_likelihood(whole - yes, self.floor)
            gains -= log_likelihood(whole, self.floor)
            gains[np.minimum(yes[:, 0], whole[0] - yes[:, 0]) < self.least_frames] = -np.inf
            if gains[best := int(gains.round(3).argmax())] < self.least_gain:
                leaves.append(whole)
                return len(leaves) - 1
            chosen = answers[best, members]
            return Question(*asked[best], split(members[chosen]), split(members[~chosen]))

        return split(np.arange(len(sums)))
