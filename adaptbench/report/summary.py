"""What a run prints when it ends."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from adaptbench.base import Floats
from adaptbench.report import boards, notes, plots
from adaptbench.report.document import Block, Column, Document, Listing, ReportTable, Section, labels
from adaptbench.report.wording import Digits
from adaptbench.results import Standings

_MOST_SYSTEMS = 12
_FEW_CONDITIONS = 2


def summary(standings: Standings) -> Document:
    """The leaderboard, then short tables by condition and by step."""
    shown, total = plots.featured(standings, _MOST_SYSTEMS), len(standings.systems)
    tables = [*_by_condition(standings, shown), *_by_step(standings, shown)] if standings.ranked else []
    blocks: list[Block] = [replace(boards.leaderboard(standings), brief=True), *tables]
    if tables and len(shown) < total:
        blocks.append(
            f"After the leaderboard, only {len(shown)} of the {total} systems are shown: the best with each "
            "method, then a spread of the rest."
        )
    more = f'Every column and interval: adaptbench report "{standings.run.folder}"'
    blocks.append(Listing("", more + (" [--by step]" if standings.steps > 1 else "")))
    return Document(
        notes.title(standings), [Section("", blocks)], notes.answer(standings), notes.caveats(standings)
    )


def _by_condition(standings: Standings, shown: Sequence[int]) -> Iterator[ReportTable]:
    if len(standings.conditions) > 1:
        table = boards.side_by_side({"": standings}, ["condition"])
        few = len(standings.conditions) <= _FEW_CONDITIONS
        columns = [
            replace(column, entries=[each if few else replace(each, detail="") for each in entries])
            for column in table.columns
            for entries in [[column.entries[number] for number in shown]]
        ]
        heading = Digits(standings.metric, 1).heading
        steps = f", {notes.steps_named(standings)}" if standings.steps > 1 else ""
        yield ReportTable(f"{heading} by condition{steps}", columns)


def _by_step(standings: Standings, shown: Sequence[int]) -> Iterator[ReportTable]:
    if standings.steps == 1:
        return
    values = standings.estimate.value[shown]
    digits = Digits.suiting(standings.metric, values)
    names = labels(standings.name_heading, [standings.row_name(standings.systems[n]) for n in shown])
    splits: dict[str, Floats] = {
        "as a mean over conditions": values[:, standings.headline_conditions].mean(axis=1)
    }
    if len(standings.conditions) <= _FEW_CONDITIONS:
        splits = dict(
            zip(map(standings.condition_name, standings.conditions), values.swapaxes(0, 1), strict=True)
        )
    for number, (which, figures) in enumerate(splits.items(), 1):
        columns = [
            Column(notes.step_name(standings, step, prefix=""), [digits.entry(value) for value in own])
            for step, own in enumerate(figures.T)
        ]
        warn = number == len(splits) and standings.record["timeline"]["test_set_changes"]
        yield ReportTable(
            f"{digits.heading} by step, {which}",
            [names, *columns],
            ([notes.TEST_SET_CHANGES] if warn else []),
        )
