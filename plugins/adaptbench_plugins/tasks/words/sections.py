"""Misses against false alarms, for a run that measures keywords."""

from collections.abc import Iterator

import numpy as np

from adaptbench.report import Axis, Block, Chart, Facet, Series
from adaptbench.results import Standings
from adaptbench_plugins.metrics.confidence import Misses
from adaptbench_plugins.metrics.detections import Detections

_FALSE_ALARMS = np.geomspace(0.5, 100, 64)


def misses_against_false_alarms(standings: Standings) -> Iterator[Block]:
    metrics = (each["method"] for each in standings.record["metrics"])
    keywords = next((each["keywords"] for each in metrics if each["use"] == Misses.name), None)
    if keywords is None:
        return
    last, everyone = standings.steps - 1, np.ones(len(standings.record["speakers"]))
    drawn: dict[str, list[Series]] = {}
    for number, condition in enumerate(standings.conditions):
        for system in standings.systems:
            curves = [
                np.interp(_FALSE_ALARMS, *Detections.of(each, keywords).curve(everyone))
                for each in standings.outcomes(system, number, last)
            ]
            if curves:
                series = Series(standings.short_name(system), _FALSE_ALARMS, 100 * np.mean(curves, 0))
                drawn.setdefault(condition, []).append(series)
    if not drawn:
        return
    x_axis = Axis("False alarms a keyword and hour", "log")
    y_axis = Axis("Misses (%)")
    caption = (
        f"Keywords missed at step {last}, as the threshold on the confidence falls. Lower left is better. "
        "A curve that goes flat has no more detections to accept."
    )
    yield Chart("misses", caption, [Facet(name, x_axis, y_axis, own) for name, own in drawn.items()])
