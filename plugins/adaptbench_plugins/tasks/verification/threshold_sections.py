"""The report's tables on the fixed threshold: what it gave, what its promise costs, and what to ship."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from adaptbench import Floats, Metric, Outcomes
from adaptbench.base import listing
from adaptbench.report import INTERVALS, Block, Column, Digits, Entry, ReportTable, labels, step_chart
from adaptbench.results import DeployedParts, MetricInfo, RankedSystem, Standings
from adaptbench.stats import tolerance_margin
from adaptbench_plugins.metrics.login import Frr
from adaptbench_plugins.tasks.verification.threshold import Threshold, too_few_trials

_MORE_SPEAKERS = (1, 2, 4)


def fixed_threshold(
    standings: Standings, threshold: Threshold | None, shown: Sequence[Metric], models: int = 1
) -> Iterator[Block]:
    """The first of `shown` is the rate that `far` is about, for an impostor who meets so many `models`."""
    if not threshold or not standings.complete:
        return
    # A run of format 1 has none recorded: it took the plain estimate.
    confidence = standings.record["suite"]["protocol"]["threshold"].get("confidence", 0)
    measured = {each.name for each in standings.run.metrics}
    metrics = [standings.run.standings(each.name if each.name in measured else each).metric for each in shown]
    rows = _Rows(standings)
    yield _outcome(rows, metrics, threshold.far, confidence)
    if threshold.far:
        yield from _to_ship(rows)
    if threshold.far and confidence:
        yield _cost(rows, threshold.far / models, confidence)
    bars = " Bars are 95% intervals." if standings.has_intervals else ""
    for metric in metrics[:3]:
        caption = f"{metric.title} by step, at the fixed threshold.{bars}"
        target = 100 * threshold.far if threshold.far and metric is metrics[0] else None
        yield from step_chart(standings, metric, f"threshold-{metric.name}", caption, target)


class _Rows:
    """Each system under each condition."""

    def __init__(self, standings: Standings) -> None:
        self.standings, self.last = standings, standings.steps - 1
        self.places = list(product(range(len(standings.conditions)), standings.complete))
        self.dev = min(len(roles["dev"]) for roles in standings.record["folds"])

    def outcomes(self) -> Iterator[list[Outcomes]]:
        """For each row, every fold and seed at the last step."""
        return (list(self.standings.outcomes(system, number, self.last)) for number, system in self.places)

    def table(self, caption: str, columns: Sequence[Column], notes: Sequence[str]) -> ReportTable:
        standings, systems = self.standings, [system for _, system in self.places]
        conditions = labels(
            "Condition", [standings.condition_name(standings.conditions[n]) for n, _ in self.places]
        )
        leading = [
            *([conditions] if len(standings.conditions) > 1 else []),
            labels(standings.name_heading, map(standings.row_name, systems)),
        ]
        return ReportTable(caption, [*leading, *columns], notes, list(map(standings.short_name, systems)))


def _outcome(rows: _Rows, metrics: Sequence[MetricInfo], far: float | None, confidence: float) -> ReportTable:
    standings = rows.standings
    columns = [Column("Threshold", [_range_of_thresholds(each) for each in rows.outcomes()])]
    conditions = [number for number, _ in rows.places]
    systems = [standings.systems.index(system) for _, system in rows.places]
    for metric in metrics:
        estimate = standings.estimate_of(metric)[systems, conditions]
        last = estimate[:, -1]
        digits = Digits.suiting(metric, last.value)
        columns.append(
            Column(digits.heading, list(map(digits.entry, last.value, *last.interval(metric.span))))
        )
        if metric is metrics[0] and rows.last and far:
            note = f"Highest: the {metric.title} of the worst step."
            columns.append(Column("Highest", list(map(digits.entry, estimate.value.max(axis=1))), note=note))
    notes = [
        *([_how_fitted(rows, far, confidence)] if far else []),
        *([INTERVALS] if standings.has_intervals else []),
        *filter(None, (metric.explanation for metric in metrics)),
    ]
    table = rows.table(f"Errors at the fixed threshold, at the last step ({rows.last})", columns, notes)
    return replace(table, warnings=list(_warnings(rows, metrics[0], far))) if far else table


def _range_of_thresholds(outcomes: Sequence[Outcomes]) -> Entry:
    values = [float(each["threshold"][0]) for each in outcomes]
    spread = f"({min(values):.4g} to {max(values):.4g})" if min(values) < max(values) else ""
    return Entry(f"{values[0]:.4g}", spread, values[0])


def _how_fitted(rows: _Rows, far: float, confidence: float) -> str:
    aim = (
        f"so that new speakers meet at most {100 * far:g}% false accepts at every step, with "
        f"{100 * confidence:g}% confidence"
        if confidence
        else f"for {100 * far:g}% false accepts among them at step 0, which new speakers may exceed"
    )
    return (
        f"Each threshold was fitted on {rows.dev} dev speakers, {aim}. The first fold's is shown, then the "
        "range over folds and seeds. The intervals take it as given."
    )


def _warnings(rows: _Rows, metric: MetricInfo, far: float) -> Iterator[str]:
    standings = rows.standings
    highest = standings.estimate_of(metric, standings.complete).value.max(axis=(1, 2))
    if over := [
        standings.short_name(each)
        for each, rate in zip(standings.complete, highest, strict=True)
        if rate > far
    ]:
        yield f"At some step the measured {metric.title} is above {100 * far:g}% with {listing(over)}."
    first = next(rows.outcomes())
    dev = min(int((~each.dev["target"]).sum()) for each in first if each.dev)
    tested = rows.standings.record["tested"]
    yield from too_few_trials(far, dev, "dev speakers")
    yield from too_few_trials(far, tested["trials"][-1] - tested["kinds"]["target trials"][-1], "targets")


def _to_ship(rows: _Rows) -> Iterator[Block]:
    standings = rows.standings
    kept = DeployedParts(standings.run.folder)

    def part(name: str, condition: int, system: RankedSystem) -> Floats:
        value = kept.get({**system.deployed.labels, "condition": standings.conditions[condition]}, name)
        return np.atleast_1d(np.nan if value is None else value)

    thresholds = np.array([part("threshold", *place)[0] for place in rows.places])
    if np.isnan(thresholds).all():
        return
    rejects = np.array([part("false_rejects", *place)[[0, -1]] for place in rows.places])
    digits = Digits.suiting(MetricInfo.of(Frr()), rejects)
    columns = [
        Column(
            "Threshold",
            [Entry("-") if np.isnan(each) else Entry(f"{each:.4g}", order=each) for each in thresholds],
        ),
        *(
            Column(f"FRR % at step {step}", list(map(digits.entry, rejects[:, column])))
            for step, column in {0: 0, rows.last: 1}.items()
        ),
    ]
    roles = standings.record["folds"][0]
    note = (
        "This is the system that load_system gives. It has the first fold's background speakers, and its "
        f"threshold, gate and calibration are fitted on all {len(roles['dev']) + len(roles['targets'])} "
        "others. The false rejects are theirs. Nobody is left to count its false accepts on: the folds above "
        "test the same procedure."
    )
    yield rows.table("The threshold to ship", columns, [note])


def _cost(rows: _Rows, far: float, confidence: float) -> ReportTable:
    counts = [rows.dev * times for times in _MORE_SPEAKERS]
    margins = np.array([*(tolerance_margin(far, confidence, count) for count in counts), 0])
    rejects = np.array(
        [np.mean([_rejects(each, margins / margins[0]) for each in own], axis=0) for own in rows.outcomes()]
    )
    digits = Digits.suiting(MetricInfo.of(Frr()), rejects)
    titles = [f"{counts[0]} dev speakers", *(f"with {count}" for count in counts[1:]), "no margin"]
    columns = [
        Column(title, list(map(digits.entry, own))) for title, own in zip(titles, rejects.T, strict=True)
    ]
    note = (
        "The threshold lies a margin above the plain estimate, to allow for who the dev speakers happened to "
        "be. The first column was measured. The next two are forecasts, which shrink that margin as it would "
        "for normal scores. The last is what no number of speakers would remove."
    )
    caption = f"What the promise costs: FRR % at the last step ({rows.last}), and with more dev speakers"
    return rows.table(caption, columns, [note])


def _rejects(outcomes: Outcomes, shares: Floats) -> Floats:
    """The false reject rate with each of these shares of the margin."""
    own = outcomes.take(np.flatnonzero(outcomes["target"]))
    thresholds = own["threshold"][0] - own["margin"][0] * (1 - shares)
    passed = (own["score"] >= thresholds[:, None]) & own.columns.get("chosen", True)
    return np.asarray(1 - passed.mean(axis=1))
