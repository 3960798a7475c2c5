"""What happens at a fixed threshold: its value, both errors by step, and what the attackers achieve."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from adaptbench.report import notes, plots
from adaptbench.report.document import Block, Column, Entry, Table, labels
from adaptbench.report.wording import Digits
from adaptbench.results import MetricInfo, Standings


def fixed_threshold(standings: Standings) -> Iterator[Block]:
    protocol = standings.record["suite"]["protocol"]
    if not protocol.get("threshold") or not standings.ranked:
        return
    from adaptbench.tasks.verification.protocol import Threshold

    attacked = "attacker" in next(standings.outcomes(standings.ranked[0], 0, 0)).columns
    names = Threshold.error_metrics + Threshold.attack_metrics * attacked
    metrics = [standings.run.standings(name).metric for name in names]
    yield _outcome(standings, metrics, protocol["threshold"]["far"])
    bars = " Bars are 95% intervals." * standings.has_intervals
    for metric in metrics[: len(Threshold.error_metrics) + 1]:
        caption = f"{metric.title} by step, at the threshold of step 0.{bars}"
        yield from plots.step_chart(standings, metric, f"threshold-{metric.name}", caption)


def _outcome(standings: Standings, metrics: Sequence[MetricInfo], far: float | None) -> Table:
    places = list(product(range(len(standings.conditions)), range(len(standings.ranked))))
    conditions, systems = np.transpose(places)
    names = [standings.short_name(standings.ranked[number]) for number in systems]
    columns = [
        *[labels("Condition", [standings.conditions[number] for number in conditions])]
        * (len(standings.conditions) > 1),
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
    return Table(caption, columns, list(_remarks(standings, metrics, far)), names)


def _threshold(standings: Standings, condition: int, system: int) -> Entry:
    """The first fold's, which a loaded system has; and the range over all folds and seeds."""
    values = [
        float(each["threshold"][0]) for each in standings.outcomes(standings.ranked[system], condition, 0)
    ]
    spread = f"({min(values):.4g} to {max(values):.4g})" * (min(values) < max(values))
    return Entry(f"{values[0]:.4g}", spread, values[0])


def _remarks(standings: Standings, metrics: Sequence[MetricInfo], far: float | None) -> Iterator[str]:
    from adaptbench.tasks.verification.protocol import too_few_trials

    if far:
        yield (
            f"Each threshold was fitted once, at step 0, for {100 * far:g}% false accepts among the dev "
            "speakers. The first fold's is shown, then the range over folds and seeds. The intervals take it "
            "as given, and so leave out the luck of who the dev speakers were."
        )
        dev = [each.dev for each in standings.outcomes(standings.ranked[0], 0, 0) if each.dev]
        tested = standings.record["tested"]
        yield from too_few_trials(far, min(int((~each["target"]).sum()) for each in dev), "dev speakers")
        yield from too_few_trials(far, tested["trials"][-1] - tested["target_trials"][-1], "targets")
    if standings.has_intervals:
        yield notes.INTERVALS
    yield from filter(None, (metric.remark for metric in metrics))
