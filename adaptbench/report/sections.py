"""Putting a report together."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from adaptbench.report import analysis, boards, groups, notes, plots, provenance
from adaptbench.report.chart import Chart
from adaptbench.report.document import Block, Document, Section
from adaptbench.report.lineup import Lineup
from adaptbench.results import Standings
from adaptbench.results.groups import PLACES


def _heat_map(standings: Standings) -> Iterator[Block]:
    if len(standings.conditions) > 1:
        table = boards.side_by_side({"": standings}, ["condition"])
        # The other notes stand just above, under the leaderboard.
        yield replace(table, notes=[notes.averaging(standings, over_conditions=False)])


def _other_sweep_choices(standings: Standings) -> Iterator[Block]:
    """The task's sections were made with the run, when sweeps were decided on the adapted steps."""
    usual = {system.name: system.choices for system in standings.run.standings().systems}
    if any(system.choices != usual[system.name] for system in standings.systems):
        yield "Here, [dev] stands for the values chosen on the adapted steps, not for the leaderboard's."


def _sections(standings: Standings, figures: bool) -> Iterator[Section]:
    """What follows the leaderboard, in order. Without `figures`, only what any format can show."""

    def made(title: str, blocks: Callable[[Standings], Iterable[Block]], shown: bool = True) -> Section:
        return Section(title, list(blocks(standings)) if shown else [])

    yield made("Failures", provenance.failures)
    yield made("By step", lambda own: [*plots.by_step(own), *boards.by_step(own)], figures)
    yield made("Two systems", analysis.pair_tests, figures)
    for section in standings.run.sections:
        blocks = [each for each in section.blocks if figures or not isinstance(each, Chart)]
        yield replace(section, blocks=[*_other_sweep_choices(standings), *blocks] if blocks else [])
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
    lineup = Lineup(runs.values())
    parts = [Section("Leaderboard", list(lineup.kept([table], first)))]
    for run, standings in runs.items() if extent != "leaderboard" else ():
        for section in _sections(standings, figures=extent == "everything"):
            if blocks := list(lineup.kept(section.blocks, standings)):
                parts.append(Section(f"{section.title}: {run}" if several else section.title, blocks))

    answer = " ".join((f"{run}: " if several else "") + notes.answer(own) for run, own in runs.items())
    title = ", ".join(runs) if several else notes.title(first)
    return Document(title, parts, answer, _caveats(runs), lineup.labels, first.metric.meaning)


def _caveats(runs: Mapping[str, Standings]) -> list[str]:
    """Each is said once, with the runs that it holds for unless that is all."""
    holding: dict[str, list[str]] = {}
    for run, standings in runs.items():
        for caveat in notes.caveats(standings):
            holding.setdefault(caveat, []).append(run)
    return [line if len(own) == len(runs) else f"{', '.join(own)}: {line}" for line, own in holding.items()]


def figures(runs: Mapping[str, Standings]) -> Document:
    """Every chart once, with the panels of all runs."""
    lineup = Lineup(runs.values())
    charts: dict[str, Chart] = {}
    for run, standings in runs.items():
        stored = (block for section in standings.run.sections for block in section.blocks)
        made = [
            *plots.by_step(standings),
            *stored,
            *plots.by_severity(standings),
            *plots.against_cost(standings),
        ]
        for chart in lineup.kept(made, standings):
            if isinstance(chart, Chart):
                own = [replace(each, row=run) if len(runs) > 1 else each for each in chart.panels]
                earlier = charts[chart.name].panels if chart.name in charts else []
                charts[chart.name] = replace(chart, panels=[*earlier, *own])
    return Document("", [Section("", list(charts.values()))], caveats=_caveats(runs), systems=lineup.labels)
