"""The forms of an affine transform, the classes of Gaussians that share one, and its estimation."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias, get_args

import numpy as np

from adaptbench import Description, Floats, Ints, Unsuitable
from adaptbench.base import did_you_mean
from adaptbench.toolkit.gmm import Gaussians, Statistics

Form: TypeAlias = Literal["full", "block", "diagonal", "bias"]
FORM = "The shape of A. A block is the statics, or one order of deltas."
RELEVANCE = "How many frames the prior is worth, for each parameter in a row of the transform."

_OCCUPIED = 0.5
_RIDGE = 1e-9
_SPLIT_ITERATIONS = 10


def inputs_of(form: Form, dimension: int, description: Description) -> Ints:
    """(blocks, width): the columns that each run of consecutive rows of A may read."""
    if form == "bias":
        return np.empty((1, 0), np.int64)
    blocks = {"full": 1, "block": description.delta_orders + 1, "diagonal": dimension}[form]
    return np.arange(dimension).reshape(blocks, -1)


def supported_form(wish: Form, counts: Floats, dimension: int, description: Description) -> Form | None:
    """The richest form, up to `wish`, that has an occupied Gaussian for every parameter of a row."""
    forms: tuple[Form, ...] = get_args(Form)
    occupied = np.count_nonzero(counts >= _OCCUPIED)
    simpler = forms[forms.index(wish) :]
    return next(
        (form for form in simpler if inputs_of(form, dimension, description).shape[1] < occupied), None
    )


def regressed(
    gaussians: Gaussians, seen: Statistics, members: Ints, inputs: Ints, start: Floats, relevance: float
) -> Floats:
    """The means of `members`: `start`, plus the affine function of their prior means that best fits `seen`.

    The prior is made of frames that lie at `start`, so it does not depend on the features' units.
    """
    blocks, width = inputs.shape
    means, variances, counts = gaussians.means[members], gaussians.variances[members], seen.counts[members]
    errors = (seen.first[members] - counts[:, None] * start) / variances
    weights = (counts + relevance * (width + 1) / len(members))[:, None] / variances
    standard = (means - means.mean(axis=0)) / np.sqrt(variances.mean(axis=0))
    design = np.insert(standard[:, inputs], 0, 1, axis=2).transpose(1, 0, 2)[:, None]

    def by_row(values: Floats) -> Floats:
        return values.T.reshape(blocks, -1, len(members), 1)

    normal = (design * by_row(weights)).mT @ design
    normal += _RIDGE * normal[..., :1, :1] * np.eye(width + 1)
    rows = np.linalg.solve(normal, design.mT @ by_row(errors))
    return np.asarray(start + (design @ rows).reshape(-1, len(members)).T)


def split_tree(points: Floats, leaves: int) -> tuple[list[Ints], list[Ints]]:
    """The nodes under the root of a binary tree of clusters, parents first; and its leaves.

    The most scattered leaf is split, along its principal axis and then by 2-means.
    """
    nodes: list[Ints] = []
    tips: list[Ints] = [np.arange(len(points))]
    while len(tips) < leaves:
        scatters = [len(tip) * (points[tip] - points[tip[0]]).var(axis=0).sum() for tip in tips]
        if max(scatters) == 0:
            break
        members = tips.pop(int(np.argmax(scatters)))
        centred = points[members] - points[members].mean(axis=0)
        upper = np.linalg.svd(centred, full_matrices=False).U[:, 0] > 0
        for _ in range(_SPLIT_ITERATIONS):
            high, low = centred[upper].mean(axis=0), centred[~upper].mean(axis=0)
            upper = (centred - (high + low) / 2) @ (high - low) > 0
        halves = [members[upper], members[~upper]]
        nodes += halves
        tips += halves
    return nodes, tips


def named_classes(units: Sequence[str], groups: Mapping[str, Sequence[str]]) -> list[Ints]:
    """The Gaussians of each group of units, a group before those that lie within it."""
    for name, group in groups.items():
        if unknown := sorted(set(group) - set(units)):
            hint = did_you_mean(unknown[0], set(units))
            raise Unsuitable(f'The group "{name}" names "{unknown[0]}", which the model lacks. {hint}')
    classes = [np.flatnonzero(np.isin(units, group)) for group in groups.values()]
    return sorted(classes, key=len, reverse=True)
