"""Tables with a row for each system: the leaderboard, its splits, and several runs side by side."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd

from adaptbench.base import listing
from adaptbench.report import notes
from adaptbench.report.document import Column, Entry, ReportTable, labels
from adaptbench.report.wording import MISSING, Digits, amount, duration, joined, p_value, size
from adaptbench.results import MetricInfo, Standings, frames
from adaptbench.results.standings import marked, name_on, varying_axes
from adaptbench.stats import ALPHA

Row = Mapping[Any, Any]

_COSTS: dict[str, tuple[str, str, Callable[[float], str], str]] = {
    "state_bytes": ("State", "what is kept of one speaker", size, "bytes"),
    "update_seconds": ("Update", "the time to adapt one speaker", duration, "s"),
}


def leaderboard(standings: Standings, against: Sequence[str] = ()) -> ReportTable:
    frame = frames.leaderboard(standings, (), against)
    rows, digits = frame.to_dict("records"), Digits.suiting(standings.metric, standings.overall.value)
    names = [standings.short_name(system) for system in standings.systems]
    baselines, last = _baselines(standings, against), standings.headline_steps[-1]

    def figures(title: str, name: str, digits: Digits, sign: str = "", note: str = "") -> Column:
        return Column(title, [_figure(row, name, digits, sign) for row in rows], optional=True, note=note)

    def plain(title: str, name: str, write: Callable[[Any], str], note: str = "") -> Column:
        entries = [
            MISSING if pd.isna(row[name]) else Entry(write(row[name]), order=row[name]) for row in rows
        ]
        return Column(title, entries, optional=True, note=note)

    verdicts = _with_bars([_verdict(row, digits, baselines, len(rows) > 1) for row in rows], frame, digits)
    columns = [
        replace(plain("#", "rank", str), is_label=True, optional=False),
        labels(standings.name_heading, map(standings.row_name, standings.systems)),
        Column(digits.heading, verdicts, note=standings.metric.explanation),
    ]
    for letter, (name, short) in zip(ascii_lowercase, baselines.items(), strict=False):
        note = f"vs {letter}: this system's {standings.metric.title} less that of {short}."
        columns.append(replace(figures(f"vs {letter}", f"minus_{name}", digits, "+", note), optional=False))
        if standings.has_intervals:
            columns.append(Column("p", [p_value(row[f"p_{name}"]) for row in rows], attached=True))
    if (unadapted := f"{standings.metric.column}_step0") in frame:
        note = f"Step 0: the {standings.metric.title} before any session is adapted on."
        columns.append(figures("Step 0", unadapted, digits, note=note))
    for other in standings.metrics[1:]:
        own = Digits.suiting(other, frame[other.column].to_numpy())
        columns.append(figures(own.heading, other.column, own, note=other.explanation))
    columns += [
        replace(plain(title, name, write, f"{title}: {meaning}, at step {last}."), unit=unit)
        for name, (title, meaning, write, unit) in _COSTS.items()
        if any(write(cost) != write(0) for cost in frame[name].dropna())
    ]
    if "worst" in frame and standings.ranked:
        columns.append(Column("Worst condition", [_worst(row, digits) for row in rows], optional=True))
    columns += [plain(name, name, amount) for name in standings.record["counters"] if (frame[name] > 0).any()]

    remarks = [
        *_key(rows, standings.metrics, baselines),
        notes.averaging(standings),
        *notes.uneven_ties(standings),
        *notes.shared(standings.systems, standings.varying),
        *notes.remarks(standings),
    ]
    key = _paper_key({"": standings}, (), baselines)
    return ReportTable(f"{_heading(digits)}: {notes.title(standings)}", columns, remarks, names, key=key)


def by_step(standings: Standings) -> Iterator[ReportTable]:
    """The figures behind the chart by step. It names no ties, which take long to find in many columns."""
    if standings.steps == 1:
        return
    estimate = standings.estimate
    digits, heat = Digits.suiting(standings.metric, estimate.value), _heat(standings.metric, estimate.value)
    figures = np.stack([estimate.value, *estimate.interval(standings.metric.span)], axis=-1)
    columns = [labels(standings.name_heading, map(standings.row_name, standings.systems))]
    for (number, condition), step in product(enumerate(standings.conditions), range(standings.steps)):
        entries = [digits.entry(*own) for own in figures[:, number, step].tolist()]
        entries = [replace(entry, heat=heat(entry.order)) for entry in entries]
        group = (standings.condition_name(condition),) if len(standings.conditions) > 1 else ()
        columns.append(Column(notes.step_name(standings, step), entries, group=group))
    remarks = [notes.INTERVALS] if standings.has_intervals else []
    names = [standings.short_name(system) for system in standings.systems]
    yield ReportTable(f"{digits.heading} at each step", columns, remarks, names)


def side_by_side(
    runs: Mapping[str, Standings], by: Sequence[str] = (), against: Sequence[str] = ()
) -> ReportTable:
    """A column for each run, by its name, and within it for each condition or step, if `by` has them."""
    first, several = next(iter(runs.values())), len(runs) > 1
    systems = {system.name: system for standings in runs.values() for system in standings.systems}
    axes = varying_axes(list(systems.values())) or first.varying
    names = [name_on(system, axes) for system in systems.values()]
    heading = "system" if any(system.source for system in systems.values()) else "/".join(axes)

    tables = {name: frames.leaderboard(standings, by, against) for name, standings in runs.items()}
    values = np.concatenate([table[first.metric.column].to_numpy() for table in tables.values()])
    digits, heat = Digits.suiting(first.metric, values), _heat(first.metric, values)
    marks: dict[str, list[Mapping[str, Any]]] = {name: [] for name in systems}
    for standings in runs.values():
        for system in standings.systems:
            marks[system.name] += standings.marks(system)
    columns, every_row, remarks = [labels(heading, map(marked, names, marks.values()))], [], []
    for run, standings in runs.items():
        baselines = _baselines(standings, against)
        places: dict[tuple[str, ...], dict[str, Entry]] = {}
        for row in tables[run].to_dict("records"):
            parts = [run] if several or not by else []
            parts += [standings.condition_name(row["condition"])] if "condition" in by else []
            parts += [notes.step_name(standings, row["step"]) for _ in {"step"} & set(by)]
            entry = _verdict(row, digits, baselines, len(standings.systems) > 1)
            places.setdefault(tuple(parts), {})[row["system"]] = replace(entry, heat=heat(entry.order))
            every_row.append(row)
        columns += [
            Column(parts[-1], [own.get(name, MISSING) for name in systems], group=parts[:-1])
            for parts, own in places.items()
        ]
        own_notes = [
            notes.averaging(standings, "condition" not in by, "step" not in by),
            *notes.remarks(standings),
        ]
        remarks += [f"{run}: {' '.join(own_notes)}"] if several else own_notes

    remarks = [
        *_key(every_row, [first.metric], _baselines(first, against)),
        *remarks,
        *notes.shared(list(systems.values()), axes),
        *_unlike(runs),
        *filter(None, [first.metric.explanation]),
    ]
    split = f" by {' and '.join(by)}" if by else ""
    caption = _heading(digits) + split + f": {joined(list(runs)) if several else notes.title(first)}"
    key = [*_paper_key(runs, by, _baselines(first, against)), *_unlike(runs)]
    return ReportTable(caption, columns, remarks, list(systems), key=key)


def _paper_key(runs: Mapping[str, Standings], by: Sequence[str], baselines: Mapping[str, str]) -> list[str]:
    """The least that lets a table be read on its own."""
    tested = any(standings.has_intervals for standings in runs.values())
    facts = [
        (f"{run}: " if len(runs) > 1 else "") + notes.coverage(own, "condition" not in by, "step" not in by)
        for run, own in runs.items()
    ]
    key = [
        *(["Brackets: 95% intervals over speakers."] if tested else []),
        *(
            f"{letter}: differs from {name} (p < {ALPHA}, Holm)."
            for letter, name in zip(ascii_lowercase, baselines.values() if tested else (), strict=False)
        ),
        "; ".join(facts) + ".",
        *(note for standings in runs.values() for note in notes.essentials(standings)),
    ]
    return list(dict.fromkeys(key))


def _unlike(runs: Mapping[str, Standings]) -> Iterator[str]:
    """Runs are matched by label, and a label need not mean the same in each."""
    methods: dict[str, set[str]] = {}
    for standings in runs.values():
        for axis, choices in standings.record["axes"].items():
            for label, choice in choices.items():
                methods.setdefault(f"{axis} {label}", set()).add(repr(choice["method"]))
    if differing := [name for name, settings in methods.items() if len(settings) > 1]:
        yield f"Same label, but other settings from run to run: {listing(differing)}."


def _heading(digits: Digits) -> str:
    return f"{digits.heading} ({'higher' if digits.metric.higher_is_better else 'lower'} is better)"


def _baselines(standings: Standings, against: Sequence[str]) -> dict[str, str]:
    """Short names by full ones."""
    return {system.name: standings.short_name(system) for system in map(standings.find, against)}


def _figure(row: Row, name: str, digits: Digits, sign: str = "") -> Entry:
    return digits.entry(row[name], row[f"{name}_low"], row[f"{name}_high"], sign)


def _worst(row: Row, digits: Digits) -> Entry:
    if row["status"] != "ok":
        return MISSING
    entry = _figure(row, "worst", digits)
    return replace(entry, detail=f"{entry.detail} {row['worst_condition']}".lstrip())


def _verdict(row: Row, digits: Digits, baselines: Mapping[str, str], has_rivals: bool) -> Entry:
    entry = _figure(row, digits.metric.column, digits)
    if entry is MISSING and row["status"] != "ok":
        return Entry(row["status"].partition(" ")[0] if ";" not in row["status"] else "not run")
    marks = "".join(
        letter for letter, name in zip(ascii_lowercase, baselines, strict=False) if row[f"p_{name}"] < ALPHA
    )
    return replace(entry, best=has_rivals and row["tied"] is True, marks=marks)


def _key(rows: Sequence[Row], metrics: Sequence[MetricInfo], baselines: Mapping[str, str]) -> Iterator[str]:
    tested = [row for row in rows if not pd.isna(row["tied"]) and not math.isnan(row[metrics[0].column])]
    if tested:
        certain = any(math.isnan(row[f"{metric.column}_low"]) for row in tested for metric in metrics)
        yield notes.INTERVALS + (
            " There is none where every resample agrees, as with no errors." if certain else ""
        )
    for letter, name in zip(ascii_lowercase, baselines.values() if tested else (), strict=False):
        yield f"{letter}: differs from {name} (paired test, p < {ALPHA} after Holm's correction)."


def _with_bars(entries: Sequence[Entry], frame: pd.DataFrame, digits: Digits) -> list[Entry]:
    name = digits.metric.column
    bars = frame[[f"{name}_low", name, f"{name}_high"]].to_numpy()
    if len(bars) < 2 or np.isnan(bars[:, 0]).all():
        return list(entries)
    bars = np.where(np.isnan(bars), bars[:, 1:2], bars)
    bars = (bars - np.nanmin(bars)) / (np.nanmax(bars) - np.nanmin(bars))
    return [
        replace(entry, bar=None if np.isnan(bar[1]) else tuple(bar))
        for entry, bar in zip(entries, bars, strict=True)
    ]


def _heat(metric: MetricInfo, values: Any) -> Callable[[float | None], float | None]:
    """Half by size and half by rank, so that a few disasters do not wash out every other difference."""
    losses = np.sort(metric.sign * values[np.isfinite(values)])

    def heat(value: float | None) -> float | None:
        if value is None or losses[0] == losses[-1]:
            return None
        loss = metric.sign * value
        return float((loss - losses[0]) / np.ptp(losses) + np.searchsorted(losses, loss) / len(losses)) / 2

    return heat
