"""A run's systems, the cells behind each, and the choice among a sweep's values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from adaptbench.base import Floats, InputError, Ints, did_you_mean, listing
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

    @property
    def name(self) -> str:
        return "/".join(self.labels.values())

    @property
    def choices(self) -> str:
        """The choice in each fold, or the one that all folds made."""
        names = [
            "/".join(label for axis, label in each.labels.items() if label != self.labels[axis])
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
        systems.append(RankedSystem(dict(zip(SYSTEM_AXES, labels, strict=True)), cells, problem))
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
    return [RankedSystem(labels, cells, "", whole, chosen), *(system for system in sweep if system.problem)]


def find(wanted: str, systems: Sequence[RankedSystem]) -> RankedSystem:
    """By its name, or any part that is unambiguous. Whole labels come first: `map` is not `robust-map`."""
    parts = wanted.split("/")
    for matches in (
        lambda system: wanted == system.name,
        lambda system: f"/{wanted}/" in f"/{system.name}/",
        lambda system: all(part in system.labels.values() for part in parts),
        lambda system: all(
            any(part in (label, label.partition("[")[0]) for label in system.labels.values())
            for part in parts
        ),
        lambda system: all(part in system.name for part in parts),
    ):
        for among in (systems, [option for system in systems for option in system.sweep]):
            found = list(filter(matches, among))
            if len(found) == 1:
                return found[0]
            if found:
                names = listing((system.name for system in found), 8)
                raise InputError(f'"{wanted}" could be any of {len(found)} systems: {names}.')
    known = {name for system in systems for name in (system.name, *system.labels.values())}
    raise InputError(f'There is no system "{wanted}". {did_you_mean(wanted, known)}')
