"""What the tasks' sections on the causes of errors share."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from adaptbench import Floats, InputError, Metric, Outcomes
from adaptbench.base import counted, listing
from adaptbench.report import INTERVALS, Block, Column, Digits, Entry, ReportTable, labels
from adaptbench.results import MetricInfo, RankedSystem, Standings
from adaptbench.stats import Estimate, speaker_weights
from adaptbench_plugins.metrics.login import Frr

MOST_ROWS = 10
PERCENT = Digits(MetricInfo.of(Frr()), 1)


def at_step(standings: Standings, system: RankedSystem, step: int) -> Iterator[Outcomes]:
    """Of every fold and seed, under each condition that counts."""
    for condition in standings.headline_conditions:
        yield from standings.outcomes(system, condition, step)


def whose(standings: Standings) -> str:
    """Which trials a table of the leading system counts."""
    text = f"Of {standings.short_name(standings.ranked[0])} at the last step ({standings.steps - 1})"
    if len(standings.conditions) > 1:
        names = [standings.conditions[number] for number in standings.headline_conditions]
        text += f", under {counted(len(names), 'condition')} ({listing(names)})"
    repeats = [kind for kind in ("folds", "seeds") if len(standings.record[kind]) > 1]
    return text + (f", over all {' and '.join(repeats)}." if repeats else ".")


def rates(title: str, errors: Sequence[int] | pd.Series, trials: Sequence[int] | pd.Series) -> Column:
    """In percent, each with the counts behind it."""
    entries = [
        Entry(PERCENT(wrong / count), f"({wrong:,} of {count:,})", wrong / count) if count else Entry("-")
        for wrong, count in zip(errors, trials, strict=True)
    ]
    return Column(title, entries)


def made_worse(standings: Standings) -> Iterator[Block]:
    """How many speakers each system left worse off than they were before it adapted."""
    if standings.steps == 1 or standings.record["timeline"]["test_set_changes"]:
        return
    try:
        metric = standings.run.method_of(standings.metric)
    except InputError:  # a folder of format 1 makes its sections when it is read, perhaps without the plugin
        return
    changes = {}
    for system, last in zip(standings.complete, standings.by_speaker(), strict=False):
        change = standings.metric.sign * (last - _at_the_start(standings, system, metric)).round(9)
        if np.nansum(np.abs(change)):
            changes[system] = change
    if not changes:
        return
    weights = speaker_weights(len(standings.record["speakers"]))
    worse, tested = (np.array(list(map(test, changes.values()))) for test in (lambda c: c > 0, np.isfinite))
    with np.errstate(invalid="ignore"):
        share = Estimate((worse @ weights.T) / (tested @ weights.T), int(standings.speakers))
    counts = {"Worse": 1, "Same": 0, "Better": -1}
    columns = [
        labels(standings.name_heading, map(standings.row_name, changes)),
        Column("Worse %", list(map(PERCENT.entry, share.value, *share.interval("fraction")))),
        *(
            Column(
                title,
                [Entry(str(n := int((np.sign(each) == sign).sum())), order=n) for each in changes.values()],
            )
            for title, sign in counts.items()
        ),
    ]
    notes = [
        f"Each speaker's own {standings.metric.title} at the last step against step 0, on the same test "
        "speech. It rests on few trials, so some speakers get worse by chance alone.",
        *([INTERVALS] if standings.has_intervals else []),
    ]
    names = list(map(standings.short_name, changes))
    yield ReportTable("Speakers whom adaptation made worse", columns, notes, names)


def _at_the_start(standings: Standings, system: RankedSystem, metric: Metric) -> Floats:
    """(speakers,): as `Standings.by_speaker`, at step 0."""
    count = len(standings.record["speakers"])
    sums, counts, plain = np.zeros(count), np.zeros(count), np.ones((1, count))
    for outcomes in at_step(standings, system, 0):
        order = np.argsort(outcomes.speaker, kind="stable")
        speakers, starts = np.unique(outcomes.speaker[order], return_index=True)
        for speaker, rows in zip(speakers, np.split(order, starts[1:]), strict=True):
            with np.errstate(all="ignore"), suppress(InputError):  # a speaker's trials may lack a class
                if np.isfinite(value := metric.measure(outcomes.take(rows), plain)[0]):
                    sums[speaker] += value
                    counts[speaker] += 1
    return sums / np.where(counts, counts, np.nan)
