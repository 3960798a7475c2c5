"""Putting a report together."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from adaptbench.report import analysis, boards, groups, notes, plots, provenance
from adaptbench.report.chart import Chart
from adaptbench.report.document import Block, Document, Section
from adaptbench.results import Standings
from adaptbench.results.groups import PLACES

if TYPE_CHECKING:
    pass


def _heat_map(standings: Standings) -> Iterator[Block]:
    if len(standings.conditions) > 1:
        table = boards.side_by_side({"": standings}, ["condition"])
        # The other notes stand just above, under the leaderboard.
        yield replace(table, notes=[notes.averaging(standings, over_conditions=False)])


def _sections(standings: Standings, figures: bool) -> Iterator[Section]:
    """What follows the leaderboard, in order. Without `figures`, only what any format can show."""

    def made(title: str, blocks: Callable[[Standings], Iterable[Block]], shown: bool = True) -> Section:
        return Section(title, list(blocks(standings)) if shown else [])

    yield made("Failures", provenance.failures)
    yield made("By step", plots.by_step, figures)
    for section in standings.run.sections:
        yield replace(
            section, blocks=[each for each in section.blocks if figures or not isinstance(each, Chart)]
        )
    yield made("By severity", plots.by_severity, figures)
    yield made("By condition", _heat_map)
    yield made("Each choice", analysis.effects)
    yield made("Sweeps", analysis.sweeps)
    yield made("Cost", plots.against_cost, figures)
    yield made("Speakers", analysis.worst_speakers)
    yield made("How it was made", provenance.making, figures)


def report(
    runs: Mapping[str, Standings],
    by: Sequence[str] = (),
    against: Sequence[str] = (),
    extent: Literal["leaderboard", "tables", "everything"] = "leaderboard",
) -> Document:
    """The leaderboard, or the runs side by side; then so much more of each run."""
    if set(by) - set(PLACES):
        return groups.report(runs, by, against)
    first, several = next(iter(runs.values())), len(runs) > 1
    table = boards.side_by_side(runs, by, against) if by or several else boards.leaderboard(first, against)
    parts = [Section("Leaderboard", [table])]
    for run, standings in runs.items() if extent != "leaderboard" else ():
        for section in _sections(standings, figures=extent == "everything"):
            if section.blocks:
                parts.append(replace(section, title=f"{section.title}: {run}") if several else section)

    def each(say: Callable[[Standings], list[str]]) -> list[str]:
        return [f"{run}: {line}" if several else line for run, own in runs.items() for line in say(own)]

    answer = " ".join(each(lambda standings: [notes.answer(standings)]))
    return Document(", ".join(runs) if several else notes.title(first), parts, answer, each(notes.caveats))
