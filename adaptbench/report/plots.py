"""The figures of a run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from adaptbench.report import notes
from adaptbench.report.boards import COSTS
from adaptbench.report.chart import COLOURS, Axis, Chart, Facet, Series
from adaptbench.report.document import Block
from adaptbench.report.wording import TIME_DECIMALS
from adaptbench.results import MetricInfo, Standings
from adaptbench.stats import Estimate

STEP_TITLE = "Step (sessions adapted on)"


def featured(standings: Standings, most: int = len(COLOURS)) -> list[int]:
    """Which systems stand out from the grey: the best with each adaptation, then with each other entry of
    the suite, then a spread of the rest. The top few alone would often be near twins.
    """
    best: dict[tuple[str, str], int] = {}
    for axis in ("adaptation", "frontend", "scoring", "model"):
        entries = {label: choice["entry"] for label, choice in standings.record["axes"][axis].items()}
        for number, system in enumerate(standings.ranked):
            best.setdefault((axis, entries.get(system.labels[axis], system.labels[axis])), number)
    shown = list(dict.fromkeys(best.values()))[:most]
    rest = [number for number in range(len(standings.systems)) if number not in shown]
    count = min(most - len(shown), len(rest))
    return sorted(shown + [rest[place * len(rest) // count] for place in range(count)])


def panels(
    standings: Standings, metric: MetricInfo, curves: Sequence[tuple[str, Axis, ArrayLike, Estimate]]
) -> list[Facet]:
    """A panel for each title, x axis, x values and estimate, (systems, x values), all on one y axis."""
    factor, styles = 100 if metric.percent else 1, featured(standings)
    names = [standings.short_name(system) for system in standings.systems]
    drawn, reached = [], []
    for title, x_axis, x, estimate in curves:
        low, high = (factor * end for end in estimate[styles].interval(metric.span))
        values = factor * estimate.value
        series = [
            Series(name, None, np.array(own_x), own)
            for name, own_x, own in zip(names, np.broadcast_to(x, values.shape), values, strict=True)
        ]
        for style, number in enumerate(styles):
            series[number] = replace(series[number], style=style, interval=(low[style], high[style]))
        drawn.append((title, x_axis, [each for each in series if np.isfinite(each.y).any()]))
        # A bar may run off the foot of a log scale, rather than stretch it.
        reached += [values, np.where(values[styles] > 0, np.maximum(low, values[styles] / 2), low), high]
    everything = np.concatenate([each.ravel() for each in reached]) if reached else np.empty(0)
    if not np.isfinite(everything).any():
        return []
    y_axis = Axis.around(metric.title + (" (%)" if metric.percent else ""), everything)
    return [Facet(title, x_axis, y_axis, series) for title, x_axis, series in drawn if series]


def _step_axis(standings: Standings) -> Axis:
    axis = Axis.through(STEP_TITLE, range(standings.steps))
    if seconds := notes.seconds_adapted_on(standings):
        return replace(axis, title="Speech adapted on (s)", labels=[f"{each:g}" for each in seconds])
    return axis


def step_chart(standings: Standings, metric: MetricInfo, name: str, caption: str) -> Iterator[Chart]:
    """The metric against the step, with a panel for each condition. Nothing if there is only one step."""
    steps, axis = range(standings.steps), _step_axis(standings)
    estimate = standings.estimate if metric is standings.metric else standings.estimate_of(metric)
    curves = [(title, axis, steps, estimate[:, n]) for n, title in enumerate(standings.conditions)]
    if len(steps) > 1 and (drawn := panels(standings, metric, curves)):
        changes = f" {notes.TEST_SET_CHANGES}" if standings.record["timeline"]["test_set_changes"] else ""
        yield Chart(name, caption + changes, drawn)


def by_step(standings: Standings) -> Iterator[Block]:
    caption = f"{standings.metric.title} as adaptation goes on, under each condition. {_key(standings)}"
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

    curves, parameters, by_condition = [], [], standings.headline(standings.estimate, ["condition"])
    for (key, _), members in families.items():
        if len(members) > 1:
            parameter, x = key.rpartition("/")[2], sorted(members)
            one = choices[members[x[0]]]
            entries = ", ".join(dict.fromkeys(choices[members[value]]["entry"] for value in x))
            rest = [
                f"{name} = {value}" for name, value in one["swept"].items() if not name.endswith(parameter)
            ]
            parameters.append(f"{parameter[:-3].upper()} (dB)" if parameter.endswith("_db") else parameter)
            estimate = by_condition[:, [members[value] for value in x]]
            curves.append((", ".join([entries, *rest]), Axis.through(parameters[-1], x), x, estimate))
    if drawn := panels(standings, standings.metric, curves):
        against = ", ".join(dict.fromkeys(parameters))
        mean = f", {notes.steps_named(standings)}" if standings.steps > 1 else ""
        caption = f"{standings.metric.title} against {against}{mean}. {_key(standings)}"
        yield Chart("by-severity", caption, drawn)


def against_cost(standings: Standings) -> Iterator[Block]:
    drawn = []
    for column, (title, meaning, write) in COSTS.items():
        costs = standings.column(column)[..., -1].mean(axis=1).round(TIME_DECIMALS)
        if len(set(costs[: len(standings.ranked)])) > 1 and np.isfinite(costs).any():
            axis = Axis.around(meaning.capitalize(), costs, write)
            drawn += panels(
                standings, standings.metric, [(title, axis, costs[:, None], standings.overall[:, None])]
            )
    if drawn:
        caption = f"{standings.metric.title}, as on the leaderboard, against cost at the last step."
        yield Chart("cost", f"{caption} {_key(standings)} Times vary from run to run.", drawn)


def _key(standings: Standings) -> str:
    bars = (
        "Bars are 95% intervals; systems whose bars overlap may still differ. "
        if standings.has_intervals
        else ""
    )
    chosen = "In colour: the best system with each method, then a spread of the rest."
    return (bars + chosen * (len(standings.systems) > len(COLOURS))).strip()


def _settings(entry: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Every parameter of a method and of those in it, by its path."""
    if isinstance(entry, Mapping | list):
        for key, inner in entry.items() if isinstance(entry, Mapping) else enumerate(entry):
            yield from _settings(inner, f"{path}/{key}")
    else:
        yield path, entry
