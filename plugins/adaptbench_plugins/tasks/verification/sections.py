"""The report's DET curves."""

from collections.abc import Iterator

import numpy as np

from adaptbench import Floats
from adaptbench.report import (
    Axis,
    Block,
    Chart,
    Facet,
    Series,
)
from adaptbench.results import Standings
from adaptbench.stats import Roc

_MOST_DET_PANELS = 6


def det_curves(standings: Standings) -> Iterator[Block]:
    tested = standings.record["tested"]
    last, folds = standings.steps - 1, len(standings.record["folds"])
    targets, trials = tested["kinds"]["target trials"][last], tested["trials"][last]
    fewest = np.clip(100 * folds / (trials - targets), 0.01, 5)
    x_axis = Axis("False accepts (%)", "probit", (fewest, 60))
    y_axis = Axis("Misses (%)", "probit", (np.clip(100 * folds / targets, 0.01, 5), 90))
    rates = np.geomspace(fewest, 60, 48)

    drawn = []
    shown = np.unique(np.linspace(0, len(standings.conditions) - 1, _MOST_DET_PANELS).round().astype(int))
    for condition in shown:
        series = []
        for system in standings.systems:
            if curves := [each.roc for each in standings.outcomes(system, condition, last)]:
                misses = np.mean([_miss_at(rates / 100, roc) for roc in curves], axis=0)
                series.append(Series(standings.short_name(system), rates, 100 * misses))
        drawn += (
            [Facet(standings.conditions[condition], x_axis, y_axis, series, diagonal=True)] if series else []
        )
    some = f", for {len(shown)} of the conditions" if len(shown) < len(standings.conditions) else ""
    caption = (
        f"DET curves at step {last}{some}, on probit axes. Lower left is better, and the dotted line is "
        "where the two errors are equal."
        + (" Misses are a mean over folds and seeds." if folds * len(standings.record["seeds"]) > 1 else "")
    )
    if drawn:
        yield Chart("det", caption, drawn)


def _miss_at(false_accepts: Floats, roc: Roc) -> Floats:
    return np.interp(false_accepts, roc.false_accept[0, ::-1], roc.miss[0, ::-1])
