"""The systems that a report shows, under one set of names for all its runs, tables and charts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from adaptbench.report.chart import Chart
from adaptbench.report.document import Block, PairTests, ReportTable
from adaptbench.report.plots import featured
from adaptbench.report.wording import readable
from adaptbench.results import RankedSystem, Standings
from adaptbench.results.standings import marked, name_on, varying_axes


class Lineup:
    def __init__(self, runs: Iterable[Standings]) -> None:
        runs = list(runs)
        shown = [(standings, system) for standings in runs for system in standings.systems]
        self._axes = varying_axes([system for _, system in shown]) or runs[0].varying
        self._names: dict[str, str] = {}
        for standings, system in shown:
            name = marked(readable(name_on(system, self._axes)), standings.marks(system))
            self._names.setdefault(system.name, name)
        first = [standings.systems[number] for standings in runs for number in featured(standings)]
        self.labels = {
            self._names[system.name]: self._labels(system) for system in first + [each for _, each in shown]
        }
        """Each system's label on the axes that differ, by its name. The first have first call on colours."""

    def _labels(self, system: RankedSystem) -> Mapping[str, str]:
        return {system.source: system.name} if system.source else {a: system.labels[a] for a in self._axes}

    def kept(self, blocks: Sequence[Block], standings: Standings) -> Iterator[Block]:
        """One run's blocks, without the systems that are not shown and with the others' names made alike."""
        every, shown = standings.run.standings().systems, {system.name for system in standings.systems}
        names = {
            name: self._names.get(system.name) if system.name in shown else None
            for system in every
            for name in (system.name, standings.short_name(system))
        }
        return _following(blocks, {**self._names, **names})


def _following(blocks: Sequence[Block], names: Mapping[str, str | None]) -> Iterator[Block]:
    for block in blocks:
        if isinstance(block, Chart):
            panels = [
                replace(panel, series=series)
                for panel in block.panels
                if (
                    series := [
                        replace(s, name=name) for s in panel.series if (name := names.get(s.name, s.name))
                    ]
                )
            ]
            yield from [replace(block, panels=panels)] if panels else []
        elif isinstance(block, ReportTable) and block.systems:
            systems = [names.get(name, name) for name in block.systems]
            rows = [row for row, name in enumerate(systems) if name is not None]
            columns = [replace(each, entries=[each.entries[row] for row in rows]) for each in block.columns]
            kept = [name for name in systems if name is not None]
            yield from [replace(block, columns=columns, systems=kept)] if rows else []
        elif isinstance(block, PairTests):
            yield replace(block, systems=[names.get(name) or name for name in block.systems])
        else:
            yield block
