"""Tables of the metrics by a column of the corpus, and whether gaps between groups are more than chance."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from adaptbench.base import InputError, listing
from adaptbench.report import notes
from adaptbench.report.document import Block, Column, Document, Entry, ReportTable, Section, labels
from adaptbench.report.lineup import Lineup
from adaptbench.report.wording import Digits, joined, p_value
from adaptbench.results import Standings
from adaptbench.results.groups import PLACES, Groups, by_group
from adaptbench.results.utterances import BUILT_IN
from adaptbench.stats import ALPHA, FEWEST_SPEAKERS

_MOST_GROUPS_UNASKED = 12
_MARK = "g"


def report(runs: Mapping[str, Standings], by: Sequence[str], against: Sequence[str]) -> Document:
    """A table for each run."""
    tables: list[Block] = []
    answers, caveats, lineup = [], [], Lineup(runs.values())
    for name, standings in runs.items():
        frame, run = by_group(standings, by, against), f"{name}: " if len(runs) > 1 else ""
        tables += lineup.kept([_table(standings, frame, by, against)], standings)
        answers.append(run + _verdict(standings, frame, by))
        caveats += [run + each for each in notes.caveats(standings)]
    title = ", ".join(runs) if len(runs) > 1 else notes.title(next(iter(runs.values())))
    return Document(title, [Section("Groups", tables)], " ".join(answers), caveats, lineup.labels)


def section(standings: Standings) -> Section:
    """The leading system by each of the corpus's own columns that makes a few groups."""
    columns, tables = list(_columns_to_show(standings)) if standings.ranked else [], []
    for column in columns:
        frame = by_group(standings, [column], systems=standings.ranked[:1])
        for metric in standings.metrics:  # each column is one more chance of a false alarm
            frame[f"{metric.column}_gap_p"] *= len(columns)
        tables.append(_table(standings, frame, [column], ()))
    return Section("Groups", tables)


def _columns_to_show(standings: Standings) -> Iterator[str]:
    for column in (str(name) for name in standings.run.utterances if name not in (*BUILT_IN, *PLACES)):
        try:
            groups = Groups.of(standings.run, [column])
        except InputError:  # a value for each clip, such as a file name
            continue
        if 1 < len(groups.labels) <= _MOST_GROUPS_UNASKED:
            yield column


def _group_columns(frame: pd.DataFrame, by: Sequence[str]) -> list[str]:
    return [f"corpus_{name}" if f"corpus_{name}" in frame else name for name in by if name not in PLACES]


def _table(
    standings: Standings, frame: pd.DataFrame, by: Sequence[str], against: Sequence[str]
) -> ReportTable:
    found = {system.name: system for system in standings.systems}
    systems, rows = [found[name] for name in frame["system"]], frame.to_dict("records")
    columns = [
        labels(standings.name_heading, map(standings.row_name, systems)),
        *(
            labels(name, frame[name])
            for name in (*(p for p in PLACES if p in by), *_group_columns(frame, by))
        ),
        Column("Speakers", [Entry(str(count), order=count) for count in frame["speakers"]]),
    ]

    def entries(name: str, digits: Digits, sign: str = "") -> list[Entry]:
        figures = [digits.entry(row[name], row[f"{name}_low"], row[f"{name}_high"], sign) for row in rows]
        return [
            replace(entry, detail="(too few)") if row["speakers"] < FEWEST_SPEAKERS else entry
            for entry, row in zip(figures, rows, strict=True)
        ]

    for metric in standings.metrics:
        digits = Digits.suiting(metric, frame[metric.column].to_numpy())
        marked = zip(entries(metric.column, digits), frame[f"{metric.column}_gap_p"], strict=True)
        own = [replace(entry, marks=_MARK if p < ALPHA else "") for entry, p in marked]
        columns.append(Column(digits.heading, own, note=metric.explanation))
        for baseline in dict.fromkeys(map(standings.find, against if metric is standings.metric else ())):
            title = f"less {standings.short_name(baseline)}"
            columns.append(Column(title, entries(f"minus_{baseline.name}", digits, "+")))
            columns.append(Column("p", list(map(p_value, frame[f"p_{baseline.name}"])), attached=True))
    remarks = [
        _verdict(standings, frame, by),
        f"{_MARK}: differs from the mean of the other groups (p < {ALPHA}, corrected for all tests shown).",
        "A trial belongs to the group of its test clip. A metric that has a threshold takes everyone's, "
        "and not one that suits the group.",
        notes.INTERVALS,
        notes.averaging(standings, "condition" not in by, "step" not in by),
    ]
    if (frame["speakers"] < FEWEST_SPEAKERS).any():
        remarks.append(f"(too few): under {FEWEST_SPEAKERS} speakers, so there is no interval and no test.")
    if "step" not in by and standings.record["timeline"]["test_set_changes"]:
        remarks.append("A group that some step does not test has no mean: add --by step, or choose a --step.")
    caption = f"Results by {joined(list(by))}: {notes.title(standings)}"
    key = [line for line in remarks if line.startswith((f"{_MARK}:", "(too few)", notes.INTERVALS))]
    return ReportTable(caption, columns, remarks, list(map(standings.short_name, systems)), key=key)


def _verdict(standings: Standings, frame: pd.DataFrame, by: Sequence[str]) -> str:
    columns, found = _group_columns(frame, by), []
    split, names = joined(columns), frame[columns].agg(", ".join, axis=1)
    if frame[[f"{metric.column}_gap_p" for metric in standings.metrics]].isna().all(axis=None):
        return (
            f"Gaps by {split} cannot be tested: that takes two groups of {FEWEST_SPEAKERS} speakers or more, "
            "tested at the same steps."
        )
    for metric in standings.metrics:
        real, loss = frame[f"{metric.column}_gap_p"] < ALPHA, metric.sign * frame[f"{metric.column}_gap"]
        word, side = ("worse", loss > 0) if (real & (loss > 0)).any() else ("better", loss < 0)
        if (shown := real & side).any():
            count, among = frame["system"][shown].nunique(), frame["system"].nunique()
            where = f" in {count} of {among} systems" if among > 1 else ""
            found.append(f"{metric.title} is {word} for {listing(names[shown].unique())}{where}")
    if not found:
        return f"No gap by {split} is more than chance. The intervals show how large one could still be."
    return f"The gap by {split} is more than chance: {'; '.join(found)}."
