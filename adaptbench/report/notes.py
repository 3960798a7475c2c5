"""The sentences that go with the figures: the answer, what was averaged, and what to beware of."""

from collections.abc import Iterator, Sequence

import numpy as np

from adaptbench.base import counted, listing
from adaptbench.report.wording import Digits, amount, joined
from adaptbench.results import RankedSystem, Standings
from adaptbench.results.folder import SYSTEM_AXES


def title(standings: Standings) -> str:
    return f"{standings.record['name']} on {standings.record['corpus']['name']}"


def answer(standings: Standings) -> str:
    if not standings.ranked:
        return "No system ran under every condition, so none is ranked."
    metric, others = standings.metric, len(standings.ranked) - 1
    digits = Digits.suiting(metric, standings.overall.value)
    low, high = standings.overall[0].interval(metric.span)
    figure = digits.with_unit(standings.overall.value[0])
    if np.isfinite(low):
        figure += f" (95% interval {digits(float(low))} to {digits(float(high))})"
    leader = standings.short_name(standings.ranked[0])
    name = ("mean " if standings.estimate.value[0].size > 1 else "") + metric.title
    if not others:
        return f"The {name} of {leader} is {figure}."

    lead = f"{leader} has the {'highest' if metric.higher_is_better else 'lowest'} {name}, {figure}"
    tied = [standings.short_name(standings.systems[number]) for number in np.flatnonzero(standings.tied)[1:]]
    if not standings.has_intervals:
        return f"{lead}, but with {counted(standings.speakers, 'speaker')} that may be chance."
    if not tied:
        return f"{lead}, and is ahead of every other system by more than chance."
    if len(tied) == others:
        return f"{lead}, but no system is worse by more than chance."
    return f"{lead}, but {joined(tied) if len(tied) <= 2 else f'{len(tied)} others'} cannot be told from it."


def caveats(standings: Standings) -> list[str]:
    """What nobody may quote a figure without."""
    found = standings.caveats
    if unranked := standings.systems[len(standings.ranked) :]:
        names = listing((f"{standings.short_name(system)} ({system.problem})" for system in unranked), 3)
        found.append(f"Not ranked, since they lack cells that the others have: {names}.")
    return found


def averaging(standings: Standings, over_conditions: bool = True, over_steps: bool = True) -> str:
    record, tested = standings.record, standings.record["tested"]
    seconds = seconds_adapted_on(standings)
    amounts = f" (adapted on 0 to {seconds[-1]:g} s)" if seconds else ""
    spans = {
        f"{len(standings.conditions)} conditions ({listing(standings.conditions, 4)})": over_conditions
        and len(standings.conditions) > 1,
        f"steps 0 to {standings.steps - 1}{amounts}": over_steps and standings.steps > 1,
        f"{len(record['folds'])} folds": len(record["folds"]) > 1,
        f"{len(record['seeds'])} seeds": len(record["seeds"]) > 1,
    }
    means = joined([what for what, averaged in spans.items() if averaged])
    trials = f"{_range(tested['trials'])} {tested['noun']}"
    trials += " a step" if standings.steps > 1 else ""
    under = f" under the condition {standings.conditions[0]}" if len(standings.conditions) == 1 else ""
    for noun, counts in tested["kinds"].items():
        trials += f" ({_range(counts)} of them {noun})"
    return (
        (f"Each figure is a mean over {means}. " if means else "")
        + f"Tested{under}: {counted(standings.speakers, 'speaker')}, in {trials}"
        + (", over all folds." if len(record["folds"]) > 1 else ".")
    )


def seconds_adapted_on(standings: Standings) -> list[float]:
    """By each step, if steps are amounts of speech. Nothing if they are sessions."""
    seconds = standings.record["timeline"].get("seconds")
    return [0, *seconds] if seconds else []


def step_name(standings: Standings, step: int, prefix: str = "step ") -> str:
    seconds = seconds_adapted_on(standings)
    return f"{seconds[step]:g} s" if seconds else f"{prefix}{step}"


def shared(system: RankedSystem, named: Sequence[str]) -> Iterator[str]:
    """The labels that a table leaves out, if its names have only the `named` axes."""
    if rest := [f"{axis} {system.labels[axis]}" for axis in SYSTEM_AXES if axis not in named]:
        yield f"All share {joined(rest)}."


def remarks(standings: Standings, systems: Sequence[RankedSystem] = ()) -> Iterator[str]:
    """What else bears on a table of these `systems`; by default, of all."""
    systems = systems or standings.systems
    if standings.record["timeline"]["test_set_changes"]:
        yield TEST_SET_CHANGES
    if decided := [f"{standings.short_name(each)} ({each.choices})" for each in systems if each.chosen]:
        yield (
            "[dev] marks a sweep decided on each fold's dev speakers, and measured on the rest: "
            f"{listing(decided, 2)}."
        )
    elif standings.has_sweeps and not standings.has_dev:
        yield (
            "The best value of a sweep is picked here on the test speakers, which flatters it. "
            "Set protocol.dev to pick it on others."
        )
    for counter in standings.record["counters"]:
        means = standings.column(counter, systems).mean(axis=(1, 2))
        if most := [number for number in np.argsort(-means, kind="stable") if means[number] > 0]:
            counts = (f"{amount(means[n])} in {standings.short_name(systems[n])}" for n in most)
            yield f"Counter {counter}, as a mean per condition, step and fold: {listing(counts, 2)}."


TEST_SET_CHANGES = "The test set changes at each step, so compare within a step, not across steps."
INTERVALS = "In brackets: the 95% interval, from resampling speakers."


def _range(counts: list[int]) -> str:
    return f"{min(counts):,}" if min(counts) == max(counts) else f"{min(counts):,} to {max(counts):,}"
