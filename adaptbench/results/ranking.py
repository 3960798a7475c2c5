"""A run's systems, the cells behind each, and the choice among a sweep's values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from adaptbench.base import Floats, InputError, Ints, listing
from adaptbench.data.system_names import find_system
from adaptbench.results.folder import SYSTEM_AXES

ABSENT = -1


@dataclass(frozen=True, eq=False)
class RankedSystem:
    labels: Mapping[str, str]
    """By axis."""
    cells: Ints
    """(conditions, folds): the number of the cell that stands for it there, or `ABSENT`."""
    problem: str
    """Why it cannot be ranked, if it cannot."""
    sweep: Sequence["RankedSystem"] = ()
    """For a sweep that was decided on `dev` speakers: what there was to choose from."""
    chosen: Sequence["RankedSystem"] = ()
    """And the choice in each fold."""
    source: str = ""
    """`outside` or `fusion` for a system that is no point of the grid. Its name then stands on every axis."""

    @property
    def name(self) -> str:
        return self.labels[SYSTEM_AXES[0]] if self.source else "/".join(self.labels.values())

    def whole(self) -> Self:
        """Itself, for a comparison, which takes every cell."""
        if self.problem:
            raise InputError(f"{self.name} cannot be compared ({self.problem}).")
        return self

    @property
    def deployed(self) -> "RankedSystem":
        """Itself; or of a sweep, the value that most folds chose."""
        return max(self.chosen, key=self.chosen.count, default=self)

    @property
    def choices(self) -> str:
        """The choice in each fold, or the one that all folds made."""
        names = [
            each.name
            if self.source
            else "/".join(label for axis, label in each.labels.items() if label != self.labels[axis])
            for each in self.chosen
        ]
        return "; ".join(names[:1] if len(set(names)) == 1 else names)


def conditions_of(record: Mapping[str, Any]) -> list[str]:
    used = {cell["condition"] for cell in record["cells"]}
    return [label for label in record["axes"]["condition"] if label in used]


def systems_of(record: Mapping[str, Any]) -> list[RankedSystem]:
    conditions = conditions_of(record)
    numbers: dict[tuple[str, ...], dict[str, int]] = {}
    for number, cell in enumerate(record["cells"]):
        numbers.setdefault(tuple(cell[axis] for axis in SYSTEM_AXES), {})[cell["condition"]] = number

    systems = []
    for labels, own in numbers.items():
        failed = [condition for condition, number in own.items() if record["cells"][number]["failure"]]
        excluded = [condition for condition in conditions if condition not in own]
        problems = {"failed": failed, "excluded": excluded}
        problem = "; ".join(f"{what} under {listing(where, 3)}" for what, where in problems.items() if where)
        cells = np.array([[own.get(condition, ABSENT)] * len(record["folds"]) for condition in conditions])
        source = record["cells"][next(iter(own.values()))].get("source", "")
        systems.append(
            RankedSystem(dict(zip(SYSTEM_AXES, labels, strict=True)), cells, problem, source=source)
        )
    return systems


def sweeps_among(systems: Sequence[RankedSystem], record: Mapping[str, Any]) -> list[list[RankedSystem]]:
    """The systems, grouped by the suite's entries: within a group only swept parameters differ."""
    groups: dict[tuple[str, ...], list[RankedSystem]] = {}
    for system in systems:
        entries = tuple(record["axes"][axis][label]["entry"] for axis, label in system.labels.items())
        groups.setdefault(entries, []).append(system)
    return list(groups.values())


def decided(
    sweep: Sequence[RankedSystem], dev_losses: Floats, record: Mapping[str, Any], conditions: Sequence[int]
) -> list[RankedSystem]:
    """One system in place of those in `sweep` that ran, then any that did not.

    Each fold chooses for itself, by `dev_losses`, (cells, folds, steps), under `conditions`. One choice
    for all folds would leak, since one fold's dev speakers are tested in another.
    """
    whole = [system for system in sweep if not system.problem]
    if len(whole) < 2:
        return list(sweep)
    losses = np.array([dev_losses[system.cells[conditions, 0]].mean(axis=(0, 2)) for system in whole])
    chosen = [whole[best] for best in losses.argmin(axis=0)]
    labels = {
        axis: f"{record['axes'][axis][label]['entry']}[dev]"
        if any(system.labels[axis] != label for system in whole)
        else label
        for axis, label in whole[0].labels.items()
    }
    cells = np.stack([system.cells[:, 0] for system in chosen], axis=1)
    one = replace(whole[0], labels=labels, cells=cells, sweep=whole, chosen=chosen)
    return [one, *(system for system in sweep if system.problem)]


def find(wanted: str, systems: Sequence[RankedSystem]) -> RankedSystem:
    """One of the systems, or else a value of one's sweep."""
    return find_system(wanted, systems, [option for system in systems for option in system.sweep])
