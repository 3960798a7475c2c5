"""The task's parts of the report: errors at the fixed threshold, and DET curves."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from adaptbench import Floats
from adaptbench.report import (
    INTERVALS,
    Axis,
    Block,
    Chart,
    Column,
    Digits,
    Entry,
    Facet,
    ReportTable,
    Series,
    featured,
    labels,
    step_chart,
)
from adaptbench.results import MetricInfo, Standings
from adaptbench.stats import Roc
from adaptbench_plugins.metrics.login import Absorbed, AttackerFar, Far, Frr
from adaptbench_plugins.tasks.verification.threshold import Threshold, too_few_trials

_MOST_DET_PANELS = 6


def fixed_threshold(standings: Standings, threshold: Threshold | None) -> Iterator[Block]:
    if not threshold or not standings.ranked:
        return

    attacked = "attacker" in next(standings.outcomes(standings.ranked[0], 0, 0)).columns
    shown = [Far(), Frr(), *([AttackerFar(), Absorbed()] if attacked else [])]
    measured = {each.name for each in standings.run.metrics}
    metrics = [standings.run.standings(each.name if each.name in measured else each).metric for each in shown]
    yield _outcome(standings, metrics, threshold.far)
    bars = " Bars are 95% intervals." if standings.has_intervals else ""
    for metric in metrics[:3]:
        caption = f"{metric.title} by step, at the threshold of step 0.{bars}"
        yield from step_chart(standings, metric, f"threshold-{metric.name}", caption)


def _outcome(standings: Standings, metrics: Sequence[MetricInfo], far: float | None) -> ReportTable:
    places = list(product(range(len(standings.conditions)), range(len(standings.ranked))))
    conditions, systems = np.transpose(places)
    names = [standings.short_name(standings.ranked[number]) for number in systems]
    columns = [
        *(
            [labels("Condition", [standings.conditions[number] for number in conditions])]
            if len(standings.conditions) > 1
            else []
        ),
        labels("/".join(standings.varying), names),
        Column("Threshold", [_threshold(standings, *place) for place in places]),
    ]
    for metric in metrics:
        estimate = standings.estimate_of(metric)[systems, conditions, -1]
        digits = Digits.suiting(metric, estimate.value)
        columns.append(
            Column(digits.heading, list(map(digits.entry, estimate.value, *estimate.interval(metric.span))))
        )
    caption = f"Errors at the fixed threshold, at the last step ({standings.steps - 1})"
    return ReportTable(caption, columns, list(_remarks(standings, metrics, far)), names)


def _threshold(standings: Standings, condition: int, system: int) -> Entry:
    """The first fold's, which a loaded system has; and the range over all folds and seeds."""
    values = [
        float(each["threshold"][0]) for each in standings.outcomes(standings.ranked[system], condition, 0)
    ]
    spread = f"({min(values):.4g} to {max(values):.4g})" if min(values) < max(values) else ""
    return Entry(f"{values[0]:.4g}", spread, values[0])


def _remarks(standings: Standings, metrics: Sequence[MetricInfo], far: float | None) -> Iterator[str]:

    if far:
        yield (
            f"Each threshold was fitted once, at step 0, for {100 * far:g}% false accepts among the dev "
            "speakers. The first fold's is shown, then the range over folds and seeds. The intervals take it "
            "as given, and so leave out the luck of who the dev speakers were."
        )
        dev = [each.dev for each in standings.outcomes(standings.ranked[0], 0, 0) if each.dev]
        tested = standings.record["tested"]
        yield from too_few_trials(far, min(int((~each["target"]).sum()) for each in dev), "dev speakers")
        yield from too_few_trials(far, tested["trials"][-1] - tested["kinds"]["target trials"][-1], "targets")
    if standings.has_intervals:
        yield INTERVALS
    yield from filter(None, (metric.remark for metric in metrics))


def det_curves(standings: Standings) -> Iterator[Block]:
    tested, styles = standings.record["tested"], featured(standings)
    last, folds = standings.steps - 1, len(standings.record["folds"])
    targets, trials = tested["kinds"]["target trials"][last], tested["trials"][last]
    x_axis = Axis.probit("False accepts (%)", np.clip(100 * folds / (trials - targets), 0.01, 5), 60)
    y_axis = Axis.probit("Misses (%)", np.clip(100 * folds / targets, 0.01, 5), 90)
    rates = np.geomspace(*x_axis.ends, 64)

    drawn = []
    shown = np.unique(np.linspace(0, len(standings.conditions) - 1, _MOST_DET_PANELS).round().astype(int))
    for condition in shown:
        series = []
        for style, system in enumerate(standings.systems[number] for number in styles):
            if curves := [each.roc for each in standings.outcomes(system, condition, last)]:
                misses = np.mean([_miss_at(rates / 100, roc) for roc in curves], axis=0)
                series.append(Series(standings.short_name(system), style, rates, 100 * misses))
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
