"""Affine transforms of Gaussians' means, in the forms that `mllr` and `fmllr` share."""

from typing import Literal, TypeAlias, get_args

import numpy as np

from adaptbench import Description, Floats, Gaussians, Ints, Statistics

Form: TypeAlias = Literal["full", "block", "diagonal", "bias"]

OCCUPIED = 0.5
"""The count from which a Gaussian says something about a transform."""
_RIDGE = 1e-9


def simpler_forms(form: Form) -> tuple[Form, ...]:
    """This form, then those that it backs off to."""
    forms = get_args(Form)
    return forms[forms.index(form) :]


def inputs_of(form: Form, dimension: int, description: Description) -> Ints:
    """(blocks, width): the columns that each run of consecutive rows of a transform may read."""
    if form == "bias":
        return np.empty((1, 0), np.int64)
    blocks = {"full": 1, "block": description.delta_orders + 1, "diagonal": dimension}[form]
    return np.arange(dimension).reshape(blocks, -1)


def regressed(
    gaussians: Gaussians, seen: Statistics, members: Ints, inputs: Ints, start: Floats, relevance: float
) -> Floats:
    """The means of `members`: `start`, plus the affine function of their prior means that best fits `seen`.

    The prior is `relevance` frames for each parameter of a row, lying at `start`, so it has no units.
    """
    blocks, width = inputs.shape
    means, precisions = gaussians.means[members], 1 / gaussians.variances[members]
    counts = seen.counts[members]
    errors = (seen.first[members] - counts[:, None] * start) * precisions
    weights = (counts + relevance * (width + 1) / len(members))[:, None] * precisions
    standard = (means - means.mean(axis=0)) / np.sqrt(gaussians.variances[members].mean(axis=0))
    design = np.insert(standard[:, inputs], 0, 1, axis=2).transpose(1, 0, 2)[:, None]

    def by_row(values: Floats) -> Floats:
        return values.T.reshape(blocks, -1, len(members), 1)

    normal = (design * by_row(weights)).mT @ design
    normal += _RIDGE * normal[..., :1, :1] * np.eye(width + 1)
    rows = np.linalg.solve(normal, design.mT @ by_row(errors))
    return np.asarray(start + (design @ rows).reshape(-1, len(members)).T)
