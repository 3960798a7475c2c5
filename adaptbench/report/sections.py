"""Putting a report together."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from adaptbench.report import analysis, boards, keywords, login, notes, plots, provenance
from adaptbench.report.document import Block, Document, Section
from adaptbench.results import Standings


def _heat_map(standings: Standings) -> Iterator[Block]:
    if len(standings.conditions) > 1:
        table = boards.side_by_side({"": standings}, ["condition"])
        # The other notes stand just above, under the leaderboard.
        yield replace(table, notes=[notes.averaging(standings, over_conditions=False)])


SECTIONS: dict[str, Callable[[Standings], Iterable[Block]]] = {
    "Failures": provenance.failures,
    "By step": plots.by_step,
    "Fixed threshold": login.fixed_threshold,
    "By severity": plots.by_severity,
    "By condition": _heat_map,
    "Each choice": analysis.effects,
    "Sweeps": analysis.sweeps,
    "DET curves": plots.det_curves,
    "Keywords": keywords.misses_against_false_alarms,
    "Cost": plots.against_cost,
    "Speakers": analysis.worst_speakers,
    "How it was made": provenance.making,
}
"""What follows the leaderboard, in order. A section that yields nothing for a run is left out."""

TABLES = ["Failures", "Fixed threshold", "By condition", "Each choice", "Sweeps", "Speakers"]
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
