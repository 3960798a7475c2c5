"""Comparing many systems at once without multiplying the false alarms."""

import numpy as np

from adaptbench.base import Floats, Mask, seeded
from adaptbench.stats.estimate import ALPHA, Estimate, in_errors


def confidence_set(losses: Estimate) -> Mask:
    """(systems,): which cannot be told from the best, where lower is better.

    This is Hansen, Lunde and Nason's model confidence set with the T-max statistic. While the system
    furthest above the set's mean is further than chance allows for the furthest, it leaves the set.

    One noisy member blurs that mean, and would shield a system that the leader beats on every speaker. So
    a system also leaves if it loses to the leader by more than chance allows for any two of the set.
    """
    values, draws = losses.value, losses.figures[:, 1:]
    draws = draws[:, np.isfinite(draws).all(axis=0)]
    kept = np.ones(len(values), bool)
    if draws.shape[1] < 1 / ALPHA:
        return kept
    noise = draws - draws.mean(axis=1, keepdims=True)
    # The standard errors rest on few speakers. This widens the null as Student's t widens the normal.
    freedom = losses.degrees_of_freedom
    doubt = np.sqrt((freedom + 1) / seeded("doubt").chisquare(freedom, draws.shape[1]))
    against_leader = (losses - losses[values.argmin()]).p_value()

    while (count := kept.sum()) > 1:
        if (beaten := kept & (against_leader * count * (count - 1) < ALPHA)).any():
            kept &= ~beaten
            continue
        relative = noise[kept] - noise[kept].mean(axis=0)
        spread = relative.std(axis=1)
        excess = in_errors(values[kept] - values[kept].mean(), spread)
        by_chance = in_errors(relative, spread[:, None]).max(axis=0) * doubt
        if np.mean(by_chance >= excess.max() - 1e-3) > ALPHA:
            break
        kept[np.flatnonzero(kept)[excess >= excess.max() - 1e-3]] = False
    return kept


def holm(p_values: Floats) -> Floats:
    """Holm's correction over all of `p_values`, of any shape. NaN stays NaN and is not counted."""
    flat = p_values.ravel()
    order = np.argsort(flat)[: np.isfinite(flat).sum()]
    corrected = np.full(len(flat), np.nan)
    corrected[order] = np.minimum(1, np.maximum.accumulate(flat[order] * np.arange(len(order), 0, -1)))
    return corrected.reshape(p_values.shape)
