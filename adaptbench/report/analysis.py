"""Tables that explain a leaderboard: two systems compared, each axis's effect, sweeps, and hard speakers."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from adaptbench.base import counted
from adaptbench.report import notes
from adaptbench.report.document import Block, Column, Document, Entry, PairTests, ReportTable, Section, labels
from adaptbench.report.wording import Digits, p_value
from adaptbench.results import RankedSystem, Standings, frames
from adaptbench.stats import ALPHA

_WORST_SPEAKERS = 5
_MOST_PAIRED = 100
_MOST_TESTS = 5000
"""The pairs grow with the square of the systems, and every run waits for its page."""
_CORRECTION = "The p-values of conditions and steps, but not their intervals, have Holm's correction."


def comparison(standings: Standings, first: RankedSystem, second: RankedSystem) -> Document:
    frame, metric = frames.comparison(standings, first, second), standings.metric
    digits = Digits.suiting(metric, frame[["first", "second"]].to_numpy())
    places = _place_names(standings, zip(frame["by"], frame["label"], strict=True))
    columns = [
        labels("", places),
        Column("A", [digits.entry(value) for value in frame["first"]]),
        Column("B", [digits.entry(value) for value in frame["second"]]),
        *_differences("A less B", frame, digits),
    ]
    remarks = [
        notes.averaging(standings).replace("Each figure", "The overall figure"),
        *([notes.INTERVALS] if standings.has_intervals else []),
        *([_CORRECTION] if standings.has_intervals and len(frame) > 1 else []),
        *notes.shared([first, second], standings.varying),
        *notes.remarks(standings, [first, second]),
        *filter(None, [metric.explanation]),
    ]
    a, b = standings.row_name(first), standings.row_name(second)
    difference, p = frame["difference"][0], frame["p"][0]
    gap = digits.finer(frame["difference"].to_numpy())(abs(difference)) + (
        " points" if metric.percent else ""
    )
    ahead, behind = (a, b) if metric.sign * difference < 0 else (b, a)
    chance = f"p {'<' if p < 0.001 else '='} {p_value(p).text.lstrip('<')}"
    if difference == 0:
        answer = f"{a} and {b} have the same {metric.title}."
    elif p < ALPHA:
        answer = f"{ahead} is better than {behind}, by {gap} in {metric.title} ({chance})."
    else:
        doubt = chance if standings.has_intervals else "too few speakers to test"
        answer = f"{ahead} leads {behind} by {gap} in {metric.title}, which may be chance ({doubt})."
    table = ReportTable(f"{digits.heading} of A = {a} and B = {b}", columns, remarks)
    return Document(
        notes.title(standings), [Section("Comparison", [table])], answer, notes.caveats(standings)
    )


def pair_tests(standings: Standings) -> Iterator[Block]:
    """What `comparison` finds, for every two systems at once."""
    systems = standings.complete[:_MOST_PAIRED]
    if len(systems) < 2 or not standings.has_intervals:
        return
    places, estimate = frames.by_place(standings, standings.estimate[: len(systems)])
    remarks = [f"{notes.INTERVALS} The p-value makes no allowance for looking at many pairs."]
    if len(places) > 1 and len(systems) * (len(systems) - 1) // 2 * len(places) > _MOST_TESTS:
        places, estimate = places[:1], estimate[:, :1]
        remarks.append("With so many systems, only adaptbench compare tests each condition and step.")
    if len(systems) < len(standings.complete):
        remarks.append(f"The best {len(systems)} systems are offered here; adaptbench compare takes any.")
    digits, tests, verdicts = Digits.suiting(standings.metric, estimate.value), [], []
    for number in range(len(systems) - 1):
        difference = estimate[number] - estimate[number + 1 :]
        p_values = np.array([frames.corrected(own) for own in difference.p_value()])
        figures = np.stack([difference.value, *difference.interval(), p_values], axis=-1).tolist()
        tests.append([[_tested(digits, *place) for place in pair] for pair in figures])
        ahead = -np.sign(standings.metric.sign * difference.value[:, 0])
        verdicts.append(np.where(p_values[:, 0] < ALPHA, ahead, 0).astype(int).tolist())
    yield PairTests(
        [standings.short_name(system) for system in systems],
        [digits.heading, digits.difference_heading],
        _place_names(standings, places),
        [[digits.entry(value).text for value in own] for own in estimate.value.tolist()],
        tests,
        verdicts,
        remarks + ([_CORRECTION] if len(places) > 1 else []),
    )


def _tested(digits: Digits, difference: float, low: float, high: float, p: float) -> tuple[str, str]:
    entry = digits.entry(difference, low, high, "+")
    return f"{entry.text} {entry.detail}".rstrip(), p_value(p).text


def _place_names(standings: Standings, places: Iterable[tuple[str, str]]) -> list[str]:
    return [
        notes.step_name(standings, int(label)) if by == "step" else standings.condition_name(label) or by
        for by, label in places
    ]


def effects(standings: Standings) -> Iterator[Block]:
    frame = frames.effects(standings)
    if frame.empty:
        return
    digits, rows = Digits.suiting(standings.metric, standings.overall.value), frame.to_dict("records")
    wins = [
        Entry(f"{row['better_in']} of {row['pairs']}", order=row["better_in"] / row["pairs"]) for row in rows
    ]
    in_some = "A change that is better in only some pairs depends on the other choices."
    columns = [
        labels("Axis", list(frame["axis"])),
        labels("Change", [f"{row['reference']} to {row['label']}" for row in rows]),
        *_differences(digits.difference_heading, frame, digits),
        Column("Better in", wins, optional=True, note=in_some),
    ]
    remarks = [
        "Each row is the mean over the pairs of ranked systems that differ in nothing else, and starts "
        "from the suite's first entry on that axis.",
        *([f"{notes.INTERVALS} The p-values have Holm's correction."] if standings.has_intervals else []),
    ]
    caption = f"What each choice changes in {standings.metric.title}, all else equal"
    yield ReportTable(caption, columns, remarks, brief=True)


def sweeps(standings: Standings) -> Iterator[Block]:
    options = [(option, system) for system in standings.systems for option in system.sweep]
    if not options:
        return
    tried, measured = [option for option, _ in options], standings.run.measured(standings.metric)
    dev = standings.in_headline(standings.gathered(measured.dev, tried).mean(axis=2)).mean(axis=(1, 2))
    tested = standings.headline(standings.estimate_of(standings.metric, tried))
    digits = Digits.suiting(standings.metric, tested.value)
    folds = [sum(each is option for each in system.chosen) for option, system in options]
    columns = [
        labels("System", [standings.short_name(option) for option in tried]),
        Column("Dev", [digits.entry(value) for value in dev]),
        Column("Chosen in", [Entry(counted(count, "fold") if count else "", order=count) for count in folds]),
        Column("Test", list(map(digits.entry, tested.value, *tested.interval(standings.metric.span)))),
    ]
    remark = (
        "The leaderboard has what the dev speakers chose. The best test figure here is flattered by chance."
    )
    names = [standings.short_name(system) for _, system in options]
    caption, edges = (
        f"{digits.heading} of each value that was tried",
        notes.edges(standings, standings.systems),
    )
    yield ReportTable(caption, columns, [remark], names, warnings=list(edges))


def worst_speakers(standings: Standings) -> Iterator[Block]:
    if not standings.ranked:
        return
    figures = standings.by_speaker()[: len(standings.ranked)]
    tested = np.flatnonzero(np.isfinite(figures[0]))
    if len(set(figures[0, tested])) < 2:
        return
    figures = figures[:, tested]
    losses = standings.metric.sign * figures[0]
    worst = np.argsort(-losses, kind="stable")[: min(_WORST_SPEAKERS, (losses > losses.min()).sum())]
    digits = Digits.suiting(standings.metric, figures[0, worst])
    shown = {standings.short_name(standings.ranked[0]): figures[0]}
    if len(figures) > 1:
        shown["Median system"] = np.nanmedian(figures, axis=0)
    names = [standings.record["speakers"][number] for number in tested[worst]]
    columns = [
        Column(title, [digits.entry(value) for value in (*own[worst], np.median(own))])
        for title, own in shown.items()
    ]
    remark = (
        "Each figure is from one speaker's model, at the last step"
        + (", as a mean over conditions" if len(standings.conditions) > 1 else "")
        + ". It rests on few trials, so take it as a hint of whose recordings to listen to."
    )
    caption = f"{digits.heading} of the speakers who fare worst with the leading system"
    yield ReportTable(
        caption, [labels("Speaker", [*names, f"median of all {len(tested)}"]), *columns], [remark]
    )


def _differences(title: str, frame: pd.DataFrame, digits: Digits) -> list[Column]:
    figures = frame[["difference", "difference_low", "difference_high"]].to_numpy()
    digits = digits.finer(figures[:, 0])
    return [
        Column(title, [digits.entry(value, low, high, "+") for value, low, high in figures]),
        Column("p", [p_value(p) for p in frame["p_corrected"]]),
    ]
