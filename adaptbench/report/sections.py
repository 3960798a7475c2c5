"""Putting a report together."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from adaptbench.base import Floats
from adaptbench.report import analysis, boards, notes, plots, provenance
from adaptbench.report.document import Block, Column, Document, Listing, Section, Table, labels
from adaptbench.report.wording import Digits
from adaptbench.results import Standings

_SUMMARY_SYSTEMS = 12
_SUMMARY_CONDITIONS = 2


def _heat_map(standings: Standings) -> Iterator[Block]:
    if len(standings.conditions) > 1:
        table = boards.side_by_side({"": standings}, ["condition"])
        # The other notes stand just above, under the leaderboard.
        yield replace(table, notes=[notes.averaging(standings, over_conditions=False)])


SECTIONS: dict[str, Callable[[Standings], Iterable[Block]]] = {
    "Failures": provenance.failures,
    "By step": plots.by_step,
    "By severity": plots.by_severity,
    "By condition": _heat_map,
    "Each choice": analysis.effects,
    "Sweeps": analysis.sweeps,
    "DET curves": plots.det_curves,
    "Cost": plots.against_cost,
    "Speakers": analysis.worst_speakers,
    "How it was made": provenance.making,
}
"""What follows the leaderboard, in order. A section that yields nothing for a run is left out."""

TABLES = ["Failures", "By condition", "Each choice", "Sweeps", "Speakers"]
"""The sections that formats without figures can add."""


def report(
    runs: Mapping[str, Standings],
    by: Sequence[str] = (),
    against: Sequence[str] = (),
    sections: Iterable[str] = (),
) -> Document:
    """The leaderboard, or the runs side by side; then these `sections` of each run."""
    first, several = next(iter(runs.values())), len(runs) > 1
    table = boards.side_by_side(runs, by, against) if by or several else boards.leaderboard(first, against)
    parts = [Section("Leaderboard", [table])]
    for title in sections:
        for run, standings in runs.items():
            if blocks := list(SECTIONS[title](standings)):
                parts.append(Section(f"{title}: {run}" if several else title, blocks))

    def each(say: Callable[[Standings], list[str]]) -> list[str]:
        return [f"{run}: {line}" if several else line for run, own in runs.items() for line in say(own)]

    answer = " ".join(each(lambda standings: [notes.answer(standings)]))
    return Document(", ".join(runs) if several else notes.title(first), parts, answer, each(notes.caveats))


def summary(standings: Standings) -> Document:
    """What a run prints when it ends: short tables, without the intervals of each step and condition."""
    shown, conditions = plots.featured(standings, _SUMMARY_SYSTEMS), standings.conditions
    values = standings.estimate.value[shown]
    digits = Digits.suiting(standings.metric, values)
    names = labels("/".join(standings.varying), [standings.short_name(standings.systems[n]) for n in shown])

    def table(split: str, titles: Iterable[object], figures: Floats) -> Table:
        columns = zip(map(str, titles), figures.T, strict=True)
        entries = [Column(title, [digits.entry(value) for value in own]) for title, own in columns]
        return Table(f"{digits.heading} by {split}", [names, *entries])

    def steps(which: str, figures: Floats) -> Table:
        with_mean = np.column_stack([figures, figures.mean(axis=1)])
        return table(f"step, {which}", [*range(standings.steps), "mean"], with_mean)

    if standings.steps > 1 and len(conditions) <= _SUMMARY_CONDITIONS:
        blocks = [steps(name, values[:, number]) for number, name in enumerate(conditions)]
    else:
        blocks = [table("condition", conditions, values.mean(axis=2))] * (len(conditions) > 1)
        blocks += [steps("as a mean over conditions", values.mean(axis=1))] * (standings.steps > 1)
    total = len(standings.systems)
    some = [f"Apart from the leaderboard, these are {len(shown)} of the {total} systems."] * (
        len(shown) < total
    )
    more = f'All columns and intervals: adaptbench report "{standings.run.folder}" [--by step]'
    parts = [
        replace(boards.leaderboard(standings), brief=True),
        *blocks,
        *some * bool(blocks),
        Listing("", more),
    ]
    return Document(
        notes.title(standings), [Section("", parts)], notes.answer(standings), notes.caveats(standings)
    )
