"""Whether one group of speakers fares otherwise than the other groups, by more than chance."""

from collections.abc import Sequence

import numpy as np

from adaptbench.base import Floats
from adaptbench.stats.estimate import FEWEST_SPEAKERS, Estimate, in_errors

_TINY = 1e-40  # groups without errors have no variance


def gaps(groups: Sequence[Estimate], disjoint: bool) -> tuple[Floats, Floats]:
    """Each (groups, ...): a group's figure less the mean of the others', and its uncorrected p-value.

    Groups that are too small for an interval take no part, and get NaN. Groups that share speakers get a
    paired test. `disjoint` ones must pass Welch's test, and also Student's on the pooled spread: speakers'
    rates are skewed, so a small group that lacks a hard speaker looks both good and steady.
    """
    differences, p_values = np.full((2, len(groups), *groups[0].value.shape), np.nan)
    large = [number for number, group in enumerate(groups) if group.speakers >= FEWEST_SPEAKERS]
    if len(large) < 2:
        return differences, p_values
    freedom = np.array([groups[number].degrees_of_freedom for number in large])
    variances = np.stack([groups[number].standard_error ** 2 for number in large], axis=-1)
    pooled = variances @ ((freedom + 1) * freedom) / freedom.sum()
    figures = np.stack([groups[number].figures for number in large], axis=-1)
    for place, number in enumerate(large):
        contrast = np.where(np.arange(len(large)) == place, 1, -1 / (len(large) - 1))
        gap = Estimate(figures @ contrast, groups[number].speakers)
        differences[number] = gap.value
        if disjoint:
            parts = variances * contrast**2
            satterthwaite = (parts.sum(-1) ** 2 + _TINY) / ((parts**2 + _TINY) / freedom).sum(-1)
            welch = _two_sided(gap.value, np.maximum(parts.sum(-1), gap.standard_error**2), satterthwaite)
            student = _two_sided(gap.value, pooled * (contrast**2 / (freedom + 1)).sum(), freedom.sum())
            p_values[number] = np.maximum(welch, student)
        else:
            p_values[number] = gap.p_value()
    return differences, p_values


def _two_sided(gap: Floats, variance: Floats, freedom: Floats) -> Floats:
    from scipy.special import stdtr

    return np.asarray(2 * stdtr(freedom, -np.abs(in_errors(gap, np.sqrt(variance)))))
