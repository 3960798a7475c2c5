"""Which systems, steps and conditions a run's headline covers."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from adaptbench.base import InputError, did_you_mean
from adaptbench.results.ranking import RankedSystem

StepChoice: TypeAlias = int | str | Sequence[int | str] | None
"""A step's number, "last" or "all"; or several of these. None: the adapted steps."""


def chosen_steps(choice: StepChoice, count: int) -> list[int]:
    """Step 0 has adapted on nothing, so by default it counts only where there is no other."""
    wanted = [choice] if isinstance(choice, str) or not isinstance(choice, Sequence) else choice
    named: dict[str, Sequence[int]] = {"last": [count - 1], "all": range(count)}
    named |= {str(step): [step] for step in range(count)}
    steps: set[int] = set()
    for each in () if choice is None else wanted:
        if str(each) not in named:
            raise InputError(f'There is no step "{each}". Give a number from 0 to {count - 1}, last or all.')
        steps.update(named[str(each)])
    return sorted(steps) or list(range(1, count)) or [0]


def has_labels(system: RankedSystem, name: str) -> bool:
    """Whether it has every label of a name such as `cmn/map`. A sweep's entry stands for all its values."""
    labels = {*system.labels.values(), *(label.partition("[")[0] for label in system.labels.values())}
    return set(name.split("/")) <= labels or f"/{name}/" in f"/{system.name}/"


def require_known(names: Sequence[str], systems: Sequence[RankedSystem]) -> None:
    for name in names:
        if not any(has_labels(system, name) for system in systems):
            known = {label for system in systems for label in system.labels.values()}
            raise InputError(f'There is no system "{name}". {did_you_mean(name, known)}')


def marks_in(cells: Sequence[Mapping[str, Any]], of: str) -> list[Mapping[str, Any]]:
    """The distinct marks that these cells of run.json put on their "system", or on their "condition"."""
    marks = (mark for cell in cells for mark in cell.get("marks", ()) if mark["of"] == of)
    return list({(mark["label"], mark["reason"]): mark for mark in marks}.values())


def set_aside(marks: Sequence[Sequence[Mapping[str, Any]]]) -> list[bool]:
    """Which systems get no rank, or which conditions stay out of the headline, given each one's marks.

    Bounds and controls are set aside for the sake of the others. With no others, they are compared.
    """
    labels = [{mark["label"] for mark in own if not mark["ranked"]} for own in marks]
    return [bool(own - {"bound", "control"} if all(labels) else own) for own in labels]
