"""The sentences that go with the figures: the answer, what was averaged, and what to beware of."""

from collections.abc import Iterator, Sequence

import numpy as np

from adaptbench.base import counted, listing
from adaptbench.report.wording import Digits, amount, joined
from adaptbench.results import RankedSystem, Standings
from adaptbench.results.folder import SYSTEM_AXES


def title(standings: Standings) -> str:
    return f"{standings.record['name']} on {standings.record['corpus']['name']}"


def from_suite(standings: Standings) -> bool:
    """Otherwise the run only measured other tools' files, and has no audio, conditions or methods."""
    return standings.record["suite"]["sample_rate"] is not None


def answer(standings: Standings) -> str:
    if not standings.ranked:
        why = "Every system is marked" if standings.complete else "No system ran under every condition"
        return f"{why}, so none is ranked."
    metric, others = standings.metric, len(standings.ranked) - 1
    digits = Digits.suiting(metric, standings.overall.value)
    low, high = standings.overall[0].interval(metric.span)
    figure = digits.with_unit(standings.overall.value[0])
    if np.isfinite(low):
        figure += f" (95% interval {digits(float(low))} to {digits(float(high))})"
    leader = standings.row_name(standings.ranked[0])
    name = ("mean " if standings.in_headline(standings.estimate.value)[0].size > 1 else "") + metric.title
    if standings.steps > 1:
        name += f" {'at' if len(standings.headline_steps) == 1 else 'over'} {steps_named(standings)}"
    if not others:
        return f"The {name} of {leader} is {figure}."

    lead = f"{leader} has the {'highest' if metric.higher_is_better else 'lowest'} {name}, {figure}"
    tied = [standings.short_name(standings.systems[number]) for number in np.flatnonzero(standings.tied)[1:]]
    if not standings.speakers:
        return f"{lead}, but that may be chance."
    if not standings.has_intervals:
        return f"{lead}, but with {counted(standings.speakers, 'speaker')} that may be chance."
    system = "system" if len(standings.ranked) == len(standings.systems) else "ranked system"
    if not tied:
        return f"{lead}, and is ahead of every other {system} by more than chance."
    if len(tied) == others:
        return f"{lead}, but no {system} is worse by more than chance."
    return f"{lead}, but {joined(tied) if len(tied) <= 2 else f'{len(tied)} others'} cannot be told from it."


def caveats(standings: Standings) -> list[str]:
    """What nobody may quote a figure without."""
    found = standings.caveats
    if unranked := standings.systems[len(standings.complete) :]:
        names = listing((f"{standings.short_name(system)} ({system.problem})" for system in unranked), 3)
        found.append(f"Not ranked, since they lack cells that the others have: {names}.")
    return found


def averaging(standings: Standings, over_conditions: bool = True, over_steps: bool = True) -> str:
    record, tested = standings.record, standings.record["tested"]
    conditions = [standings.conditions[number] for number in standings.headline_conditions]
    spans = {
        f"{len(conditions)} conditions ({listing(conditions, 4)})": over_conditions and len(conditions) > 1,
        steps_named(standings): over_steps and len(standings.headline_steps) > 1,
        f"{len(record['folds'])} folds": len(record["folds"]) > 1,
        f"{len(record['seeds'])} seeds": len(record["seeds"]) > 1,
    }
    means = joined([what for what, averaged in spans.items() if averaged])
    trials = f"{_range(tested['trials'])} {tested['noun']}"
    trials += " a step" if standings.steps > 1 else ""
    alone = len(conditions if over_conditions else standings.conditions) == 1
    under = f" under the condition {conditions[0]}" if alone and from_suite(standings) else ""
    if over_steps and len(standings.headline_steps) == 1 < standings.steps:
        under += f" at {steps_named(standings)}"
    effective, worth = standings.speakers.effective, ""
    if effective < 0.8 * standings.speakers:
        worth = f" (with unequal test speech, so worth {effective:.0f} equal ones)"
    speakers = f"{counted(standings.speakers, 'speaker')}{worth}, in " if standings.speakers else ""
    for noun, counts in tested["kinds"].items():
        trials += f" ({_range(counts)} of them {noun})"
    return (
        (f"Each figure is a mean over {means}. " if means else "")
        + f"Tested{under}: {speakers}{trials}"
        + (", over all folds." if len(record["folds"]) > 1 else ".")
    )


def coverage(standings: Standings, over_conditions: bool, over_steps: bool) -> str:
    """What `averaging` says, in a few words."""
    conditions = len(standings.headline_conditions)
    parts = [counted(standings.speakers, "speaker") if standings.speakers else "speakers unknown"]
    parts += [f"mean of {conditions} conditions"] if over_conditions and conditions > 1 else []
    if over_steps and standings.steps > 1:
        parts.append(("mean of " if len(standings.headline_steps) > 1 else "") + steps_named(standings))
    return ", ".join(parts)


def steps_named(standings: Standings) -> str:
    """Those of the headline: `step 2`, `steps 1 to 4` or `steps 1 and 3`; with any seconds that they mean."""
    steps, seconds = standings.headline_steps, seconds_adapted_on(standings)

    def spanned(texts: list[str]) -> str:
        return f"{texts[0]} to {texts[-1]}" if 2 < len(steps) == steps[-1] - steps[0] + 1 else joined(texts)

    amounts = f" (adapted on {spanned([f'{seconds[step]:g}' for step in steps])} s)" if seconds else ""
    return f"step{'s' if len(steps) > 1 else ''} {spanned(list(map(str, steps)))}{amounts}"


def marks(standings: Standings, systems: Sequence[RankedSystem] = ()) -> Iterator[str]:
    """What each mark on these `systems`, by default on all, and on the conditions means."""
    meanings = {}
    for system in systems or standings.systems:
        for mark in standings.marks(system):
            aside = not mark["ranked"] and system not in standings.ranked
            meanings[mark["label"], mark["reason"]] = "not ranked, because " if aside else ""
    for number, label in enumerate(standings.conditions):
        for mark in standings.condition_marks(label):
            aside = number not in standings.headline_conditions
            meanings[mark["label"], mark["reason"]] = (
                f"the condition {label} enters no mean, because " if aside else ""
            )
    for (label, reason), effect in meanings.items():
        yield f"({label}): {effect}{reason.rstrip('.')}."


def seconds_adapted_on(standings: Standings) -> list[float]:
    """By each step, if steps are amounts of speech. Nothing if they are sessions."""
    seconds = standings.record["timeline"].get("seconds")
    return [0, *seconds] if seconds else []


def step_name(standings: Standings, step: int, prefix: str = "step ") -> str:
    seconds = seconds_adapted_on(standings)
    return f"{seconds[step]:g} s" if seconds else f"{prefix}{step}"


def shared(systems: Sequence[RankedSystem], named: Sequence[str]) -> Iterator[str]:
    """The labels that a table leaves out, if its names have only the `named` axes."""
    grid = [system for system in systems if not system.source]
    if grid and (rest := [f"{axis} {grid[0].labels[axis]}" for axis in SYSTEM_AXES if axis not in named]):
        yield f"{'All' if len(grid) == len(systems) else 'The systems of the grid'} share {joined(rest)}."


def uneven_ties(standings: Standings) -> Iterator[str]:
    """Why a system may be tied with the best while one with a better figure is not."""
    tied = np.flatnonzero(standings.tied)
    if len(tied) and tied[-1] >= len(tied):
        worse, better = (
            standings.short_name(standings.systems[n]) for n in (tied[-1], np.flatnonzero(~standings.tied)[0])
        )
        yield (
            f"{worse} is tied with the best although {better}, with a better figure, is not: "
            f"{worse}'s gap to the best varies more from speaker to speaker, so it could be chance."
        )


def essentials(standings: Standings, systems: Sequence[RankedSystem] = ()) -> Iterator[str]:
    """The remarks that even a paper's table must carry."""
    yield from marks(standings, systems)
    if standings.record["timeline"]["test_set_changes"]:
        yield TEST_SET_CHANGES
    if standings.has_sweeps and not standings.has_dev:
        yield "The best value of a sweep is picked here on the test speakers, which flatters it."


def remarks(standings: Standings, systems: Sequence[RankedSystem] = ()) -> Iterator[str]:
    """What else bears on a table of these `systems`; by default, of all."""
    systems = systems or standings.systems
    yield from essentials(standings, systems)
    if decided := [f"{standings.short_name(each)} ({each.choices})" for each in systems if each.chosen]:
        yield (
            "[dev] marks a sweep decided on each fold's dev speakers, and measured on the rest: "
            f"{listing(decided, 2)}."
        )
    elif standings.has_sweeps and not standings.has_dev:
        yield "Set protocol.dev to pick a sweep's value on other speakers."
    yield from edges(standings, systems)
    for counter in standings.record["counters"]:
        means = standings.in_headline(standings.column(counter, systems)).mean(axis=(1, 2))
        if most := [number for number in np.argsort(-means, kind="stable") if means[number] > 0]:
            counts = (f"{amount(means[n])} in {standings.short_name(systems[n])}" for n in most)
            yield f"Counter {counter}, as a mean per condition, step and fold: {listing(counts, 2)}."


def edges(standings: Standings, systems: Sequence[RankedSystem]) -> Iterator[str]:
    """Where dev speakers chose the least or the greatest of three or more numbers."""
    found = []
    for system in systems:
        for axis in SYSTEM_AXES if system.chosen else ():
            tried, chosen = (
                [standings.record["axes"][axis][each.labels[axis]]["swept"] for each in some]
                for some in (system.sweep, system.chosen)
            )
            for key in tried[0]:
                values = {each[key] for each in tried if type(each.get(key)) in (int, float)}
                for edge, word in (
                    ((min(values), "lowest"), (max(values), "highest")) if len(values) > 2 else ()
                ):
                    if any(each.get(key) == edge for each in chosen):
                        found.append(f"the {word} {key} ({edge:g}) for {system.labels[axis]}")
    if found:
        yield (
            f"Dev speakers chose the edge of the range: {listing(dict.fromkeys(found), 4)}. "
            "A better value may lie beyond it."
        )


TEST_SET_CHANGES = "The test set changes at each step, so compare within a step, not across steps."
INTERVALS = "In brackets: the 95% interval, from resampling speakers."


def _range(counts: list[int]) -> str:
    return f"{min(counts):,}" if min(counts) == max(counts) else f"{min(counts):,} to {max(counts):,}"
