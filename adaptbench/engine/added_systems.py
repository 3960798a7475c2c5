"""Planning `[outside]` and `[fusions]`: systems that are no point of the grid, but are measured like one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar

from adaptbench.base import InputError, Unsuitable, listing
from adaptbench.data import Description
from adaptbench.data.system_names import find_system
from adaptbench.engine.added_stages import fused_outputs, outside_outputs
from adaptbench.engine.experiment import Experiment, Outputs
from adaptbench.engine.graph import Stage
from adaptbench.engine.protocol import Protocol
from adaptbench.engine.suite import Cell, Choice, Suite
from adaptbench.engine.suite.grammar import EntryParser
from adaptbench.methods import DevSpeakers, FrontEndChain, Fusion, Mark, Method, Setting, names_in
from adaptbench.registry import Registry


class Outside(Method):
    """Stands in a cell for whatever another tool did."""

    kind: ClassVar[str] = "outside"

    file: str

    def as_entry(self) -> Any:
        return {"use": self.name, "file": self.file}

    def marks(self, cell: Mapping[str, Method]) -> Iterator[Mark]:
        reason = "its answers come from another tool, which we could not check for leaks"
        yield Mark("outside", reason, ranked=True)


@dataclass(frozen=True, eq=False)
class AddedCell(Cell):
    """Its one name stands on every axis but the condition."""

    source: str
    """`outside` or `fusion`."""
    parts: tuple[Cell, ...]
    outputs: Mapping[tuple[int, int], Stage[Outputs]]
    """By seed and fold."""

    def __str__(self) -> str:
        return f"{self.scoring.label} under {self.condition.label}"


@dataclass(frozen=True, eq=False)
class _System:
    name: str
    labels: Mapping[str, str]
    cells: dict[Choice, Cell]
    """By condition."""


def added_cells(suite: Suite, experiment: Experiment, registry: Registry) -> list[AddedCell]:
    """Outside files are read here, so that a wrong one is refused before any work."""
    table, where = suite.table, suite.source.where
    if not table.outside and not table.fusions:
        return []
    if not experiment.task.answers:
        raise InputError(f"{where}: the task {table.task} names no `answers`, so no system can be added.")
    _refuse_confusable_names(suite)
    protocol = Protocol(suite, experiment)
    outside = [cell for name, given in table.outside.items() for cell in _outside(name, given, protocol)]
    systems, parser = _systems([*suite.cells, *outside]), EntryParser(registry, suite.source.folder)
    fused: list[AddedCell] = []
    for name, entry in table.fusions.items():
        about = f"{where}: fusions.{name}"
        for choice in parser.choices(Fusion, name, entry, about):
            try:
                fused += _fused(choice, systems, protocol)
            except InputError as error:
                raise InputError(f"{about}: {error}") from None
    return [*outside, *fused]


def _refuse_confusable_names(suite: Suite) -> None:
    names = [*suite.table.outside, *suite.table.fusions]
    labels = {each.entry for axis, own in suite.axes.items() if axis != "condition" for each in own}
    for name in names:
        if not name or "/" in name or name in labels or names.count(name) > 1:
            raise InputError(
                f'{suite.source.where}: "{name}" cannot name an outside system or a fusion. Such a name has '
                "no slash, and differs from every other entry's."
            )


def _outside(name: str, given: Any, protocol: Protocol) -> Iterator[AddedCell]:
    from adaptbench.engine.outside_file import read_outside  # it needs pandas, which workers do without

    experiment = protocol.experiment
    origin, by_condition = read_outside(name, given, protocol)
    choice = Choice(name, {}, Outside(file=origin))
    for condition, answers in by_condition.items():
        outputs = {
            (seed, fold): experiment.graph.stage(
                f"marking {name}", outside_outputs, experiment.task, experiment.trials(fold), own
            )
            for (seed, fold), own in answers.items()
        }
        yield AddedCell(choice, choice, choice, choice, condition, "outside", (), outputs)


def _systems(cells: Sequence[Cell]) -> list[_System]:
    systems: dict[str, _System] = {}
    for cell in cells:
        labels = {axis: label for axis, label in cell.labels.items() if axis != "condition"}
        name = cell.scoring.label if isinstance(cell, AddedCell) else "/".join(labels.values())
        systems.setdefault(name, _System(name, labels, {})).cells[cell.condition] = cell
    return list(systems.values())


def _fused(choice: Choice, systems: Sequence[_System], protocol: Protocol) -> Iterator[AddedCell]:
    fusion: Fusion = choice.method
    experiment, task = protocol.experiment, protocol.experiment.task
    chosen = [find_system(name, systems) for name in fusion.of] or systems
    if len(set(chosen)) < len(chosen):
        raise InputError(f"`of` names one system twice: {listing(each.name for each in chosen)}.")
    if len(chosen) < 2:
        raise InputError("A fusion needs at least 2 systems.")
    shared = [
        condition for condition in protocol.conditions if all(condition in each.cells for each in chosen)
    ]
    if not shared:
        raise InputError("There is no condition under which all of its systems run.")
    for system in chosen:
        try:
            _setting(system.cells[shared[0]], experiment).admit(fusion)
        except Unsuitable as error:
            raise InputError(f"It cannot take {system.name}. {error}") from None
    for condition in shared:
        parts, outputs = tuple(system.cells[condition] for system in chosen), {}
        for seed, fold in product(protocol.seeds, protocol.folds):
            stages = [
                part.outputs[seed, fold]
                if isinstance(part, AddedCell)
                else experiment.outputs(part, fold, seed)
                for part in parts
            ]
            arguments = (task, fusion, experiment.trials(fold), stages)
            outputs[seed, fold] = experiment.graph.stage(names_in(fusion), fused_outputs, *arguments)
        yield AddedCell(choice, choice, choice, choice, condition, "fusion", parts, outputs)


def _setting(cell: Cell, experiment: Experiment) -> Setting:
    if not isinstance(cell, AddedCell):
        return experiment.setting(cell)
    # All that is known of an outside system is that it gives what the task evaluates.
    task, unknown = experiment.task, FrontEndChain()
    provided = (*task.requires, *task.provides, *([DevSpeakers] if task.dev else []))
    return Setting(task.name, Description(), unknown, unknown, provided)
