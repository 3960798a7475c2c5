"""The figures of a run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from adaptbench.report import notes
from adaptbench.report.chart import MOST_COLOURED, Axis, Chart, Facet, Series
from adaptbench.report.document import Block
from adaptbench.report.wording import TIME_DECIMALS, parameter_title
from adaptbench.results import MetricInfo, Standings
from adaptbench.stats import Estimate

_COST_AXES = {
    "state_bytes": ("State", "Kept of one speaker (kB)", 1e-3),
    "update_seconds": ("Update", "Time to adapt one speaker (ms)", 1e3),
}


def featured(standings: Standings, most: int = MOST_COLOURED) -> list[int]:
    """Which systems stand out from the grey: the best with each adaptation, then with each other entry of
    the suite, then a spread of the rest. The top few alone would often be near twins.
    """
    best: dict[tuple[str, str], int] = {}
    for axis in ("adaptation", "frontend", "scoring", "model"):
        entries = {label: choice["entry"] for label, choice in standings.record["axes"][axis].items()}
        for number, system in enumerate(standings.complete):
            best.setdefault((axis, entries.get(system.labels[axis], system.labels[axis])), number)
    shown = list(dict.fromkeys(best.values()))[:most]
    rest = [number for number in range(len(standings.systems)) if number not in shown]
    count = min(most - len(shown), len(rest))
    return sorted(shown + [rest[place * len(rest) // count] for place in range(count)])


def panels(
    standings: Standings, metric: MetricInfo, curves: Sequence[tuple[str, Axis, ArrayLike, Estimate]]
) -> list[Facet]:
    """A panel for each title, x axis, x values and estimate, (systems, x values), all on one y axis."""
    factor = 100 if metric.percent else 1
    y_axis = Axis(metric.title + (" (%)" if metric.percent else ""))
    drawn = []
    for title, x_axis, x, estimate in curves:
        y, low, high = (factor * each for each in (estimate.value, *estimate.interval(metric.span)))
        across = np.broadcast_to(x, y.shape).astype(float)
        series = [
            Series(standings.short_name(system), across[n], y[n], (low[n], high[n]))
            for n, system in enumerate(standings.systems)
            if np.isfinite(across[n] + y[n]).any()
        ]
        drawn += [Facet(title, x_axis, y_axis, series)] if series else []
    return drawn


def step_chart(
    standings: Standings, metric: MetricInfo, name: str, caption: str, target: float | None = None
) -> Iterator[Chart]:
    """The metric against the step, with a panel for each condition. Nothing if there is only one step.

    `target` puts a dashed line at that height, in the axis's units: 1 for 1%.
    """
    steps = list(range(standings.steps))
    axis = Axis("Sessions adapted on", "linear", ticks=steps)
    if seconds := notes.seconds_adapted_on(standings):
        axis = replace(axis, title="Speech adapted on (s)", labels=[f"{each:g}" for each in seconds])
    estimate = standings.estimate if metric is standings.metric else standings.estimate_of(metric)
    titles = map(standings.condition_name, standings.conditions)
    curves = [(title, axis, steps, estimate[:, n]) for n, title in enumerate(titles)]
    if len(steps) > 1 and (drawn := panels(standings, metric, curves)):
        changes = f" {notes.TEST_SET_CHANGES}" if standings.record["timeline"]["test_set_changes"] else ""
        line = "" if target is None else " The dashed line is the target."
        yield Chart(name, caption + line + changes, [replace(panel, target=target) for panel in drawn])


def by_step(standings: Standings) -> Iterator[Block]:
    caption = f"{standings.metric.title} as adaptation goes on, under each condition.{_key(standings)}"
    return step_chart(standings, standings.metric, "by-step", caption)


def by_severity(standings: Standings) -> Iterator[Block]:
    """Against any number, such as the SNR, in which some conditions differ and in nothing else."""
    choices = [standings.record["axes"]["condition"][label] for label in standings.conditions]
    families: dict[tuple[str, str], dict[float, int]] = {}
    for number, choice in enumerate(choices):
        settings = dict(_settings(choice["method"]))
        for key, value in settings.items():
            if type(value) in (int, float):
                families.setdefault((key, repr(settings | {key: None})), {})[value] = number

    curves, by_condition = [], standings.headline(standings.estimate, ["condition"])
    for (key, _), members in families.items():
        if len(members) > 1:
            parameter, x = key.rpartition("/")[2], sorted(members)
            one = choices[members[x[0]]]
            entries = ", ".join(dict.fromkeys(choices[members[value]]["entry"] for value in x))
            rest = [f"{name}={value}" for name, value in one["swept"].items() if not name.endswith(parameter)]
            title = f"{entries}[{','.join(rest)}]" if rest else entries
            axis = Axis(parameter_title(parameter), "linear", ticks=x)
            curves.append((title, axis, x, by_condition[:, [members[value] for value in x]]))
    if drawn := panels(standings, standings.metric, curves):
        against = ", ".join(dict.fromkeys(panel.x.title for panel in drawn))
        steps = f", {notes.steps_named(standings)}" if standings.steps > 1 else ""
        yield Chart(
            "by-severity", f"{standings.metric.title} against {against}{steps}.{_key(standings)}", drawn
        )


def against_cost(standings: Standings) -> Iterator[Block]:
    drawn, step = [], standings.headline_steps[-1]
    for column, (title, meaning, factor) in _COST_AXES.items():
        costs = standings.in_headline(standings.column(column))[..., -1].mean(axis=1).round(TIME_DECIMALS)
        if len(set(costs[np.isfinite(costs)])) > 1:
            curve = (title, Axis(meaning), factor * costs[:, None], standings.overall[:, None])
            drawn += panels(standings, standings.metric, [curve])
    if drawn:
        caption = f"{standings.metric.title}, as on the leaderboard, against cost at step {step}."
        yield Chart("cost", f"{caption}{_key(standings)} Times vary from run to run.", drawn)


def _key(standings: Standings) -> str:
    bars = " Bars are 95% intervals; systems whose bars overlap may still differ."
    return bars if standings.has_intervals else ""


def _settings(entry: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Every parameter of a method and of those in it, by its path."""
    if isinstance(entry, Mapping | list):
        for key, inner in entry.items() if isinstance(entry, Mapping) else enumerate(entry):
            yield from _settings(inner, f"{path}/{key}")
    else:
        yield path, entry
