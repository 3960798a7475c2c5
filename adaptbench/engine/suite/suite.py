"""A checked suite, and the cells of its grid."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import product, starmap
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from adaptbench import DEFAULT_TASK
from adaptbench.base import InputError, did_you_mean
from adaptbench.data import Description
from adaptbench.engine.suite.files import SuiteSource
from adaptbench.engine.suite.grammar import MOST_CELLS, Choice, EntryParser
from adaptbench.methods import Adaptation, Condition, FrontEnd, Mark, Method, Metric, Model, Scoring
from adaptbench.registry import Registry, build_method

if TYPE_CHECKING:
    from adaptbench.engine.task import Task

AXES: dict[str, type[Method]] = {
    "frontend": FrontEnd,
    "model": Model,
    "adaptation": Adaptation,
    "scoring": Scoring,
    "condition": Condition,
}
Rule: TypeAlias = dict[str, str | list[str]]
"""A label, or several, for some axes."""

CORPUS_KINDS = ("audio", "frames", "embeddings")
_MARKING_RULES = {"bounds": "bound", "controls": "control"}


class SuiteTable(BaseModel):
    """The top level of a suite file."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    task: Any = DEFAULT_TASK
    seeds: list[int] = Field([1], min_length=1, max_length=100)
    sample_rate: int | None = Field(None, ge=4000, le=48000)
    metrics: list[Any] | None = Field(None, min_length=1)
    include: list[Rule] = []
    exclude: list[Rule] = []
    bounds: list[Rule] = []
    controls: list[Rule] = []
    corpus: dict[str, Any] = {}
    background: dict[str, Any] | None = None
    protocol: dict[str, Any] = {}
    conditions: dict[str, Any] = {}
    frontends: dict[str, Any] = {}
    models: dict[str, Any] = {}
    adaptations: dict[str, Any] = {}
    scorings: dict[str, Any] = {}
    outside: dict[str, Any] = {}
    fusions: dict[str, Any] = {}

    @property
    def has_grid(self) -> bool:
        """A suite may hold outside systems alone."""
        return bool(self.frontends or self.adaptations or not self.outside)


@dataclass(frozen=True, eq=False)
class Cell:
    """One system under one condition."""

    frontend: Choice
    model: Choice
    adaptation: Choice
    scoring: Choice
    condition: Choice

    @property
    def choices(self) -> dict[str, Choice]:
        return {axis: getattr(self, axis) for axis in AXES}

    @property
    def labels(self) -> dict[str, str]:
        return {axis: choice.label for axis, choice in self.choices.items()}

    def matches(self, rule: Mapping[str, set[str]]) -> bool:
        # An outside system or a fusion stands on the axis of scorings, and a rule names it by its kind.
        choices = {**self.choices, self.scoring.method.kind: self.scoring}
        return all(axis in choices and choices[axis].is_among(names) for axis, names in rule.items())

    def __str__(self) -> str:
        *system, condition = self.labels.values()
        return f"{'/'.join(system)} under {condition}"


@dataclass(frozen=True, eq=False)
class Suite:
    source: SuiteSource
    table: SuiteTable
    task: "Task"
    axes: Mapping[str, list[Choice]]
    metrics: list[Metric]
    """The first one ranks."""
    cells: list[Cell]
    corpus_kind: str = "audio"

    @classmethod
    def check(cls, source: SuiteSource, registry: Registry) -> Self:
        where = source.where
        task = _task(build_method(SuiteTable, source.amended(), source.folder, where).task, registry, where)
        defaults = {"conditions": {"clean": []}, **task.defaults}
        table = build_method(SuiteTable, source.amended(defaults), source.folder, where)
        left_out = {key: value for key, value in defaults.items() if not getattr(table, key)}
        table = table.model_copy(update={**left_out, "task": task.name})
        if not table.metrics:
            raise InputError(f"{where}: the task {task.name} has no default metric, so give `metrics`.")
        _refuse_repeats(table.seeds, f"{where}: seeds")

        grammar, axes = EntryParser(registry, source.folder), {}
        for axis, kind in AXES.items():
            entries = getattr(table, f"{axis}s")
            if not entries and table.has_grid:
                raise InputError(f"{where}: [{axis}s] needs at least one entry.")
            axes[axis] = [
                choice
                for label, entry in entries.items()
                for choice in grammar.choices(kind, label, entry, f"{where}: {axis}s.{label}")
            ]
            _refuse_repeats((choice.label for choice in axes[axis]), f"{where}: [{axis}s]")
        metrics = [
            choice.method
            for entry in table.metrics or ()
            for choice in grammar.choices(Metric, "", entry, f"{where}: metrics")
        ]
        _refuse_repeats((metric.column for metric in metrics), f"{where}: metrics")
        protocol = build_method(task, table.protocol, source.folder, f"{where}: protocol")
        _check_rules(axes, table, where)
        return cls(source, table, protocol, axes, metrics, _cells(axes, table, "audio", where))

    def marks(self, cell: Cell) -> list[Mark]:
        """Those that the cell's methods declare, then the suite's `bounds` and `controls`."""
        methods = {axis: choice.method for axis, choice in cell.choices.items()}
        marks = [mark for top in methods.values() for each in top.walk() for mark in each.marks(methods)]
        for key, label in _MARKING_RULES.items():
            for rule in _rules_for(getattr(self.table, key), self.corpus_kind):
                if cell.matches(rule):
                    whole = set(rule) == {"condition"}
                    marks.append(Mark(label, "the suite says so", of="condition" if whole else "system"))
        return list(dict.fromkeys(marks))

    def on(self, ready_made: Description) -> Self:
        """For a corpus of ready-made features: a rule may hold for one kind of `corpus` only."""
        kind = "embeddings" if ready_made.embedding else "frames"
        return replace(self, cells=_cells(self.axes, self.table, kind, self.source.where), corpus_kind=kind)


def _task(given: Any, registry: Registry, where: str) -> "type[Task]":
    if isinstance(given, str):
        try:
            given = registry.find("task", given)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
    if not isinstance(given, type) or getattr(given, "kind", None) != "task":
        raise InputError(f"{where}: task must be the name of a task, or its class; not {given!r}.")
    return given


def _cells(axes: Mapping[str, list[Choice]], table: SuiteTable, corpus: str, where: str) -> list[Cell]:
    included = [
        {axis: [each for each in axes[axis] if each.is_among(names)] for axis, names in rule.items()}
        for rule in _rules_for(table.include, corpus)
    ]
    grids = [{**axes, **rule} for rule in included] if table.include else [axes]
    if (count := sum(math.prod(map(len, grid.values())) for grid in grids)) > MOST_CELLS:
        sizes = " x ".join(f"{len(choices)} {axis}s" for axis, choices in axes.items())
        raise InputError(f"{where}: the grid has {count:,} cells ({sizes}); the limit is {MOST_CELLS:,}.")
    place = {choice: number for choices in axes.values() for number, choice in enumerate(choices)}
    chosen = {choices for grid in grids for choices in product(*grid.values())}
    in_order = starmap(Cell, sorted(chosen, key=lambda choices: [place[each] for each in choices]))
    excluded = _rules_for(table.exclude, corpus)
    cells = [cell for cell in in_order if not any(map(cell.matches, excluded))]
    if not cells and table.has_grid:
        raise InputError(f"{where}: {'include with ' if table.include else ''}exclude leaves no cell to run.")
    return cells


def _rules_for(rules: Iterable[Rule], corpus: str) -> list[dict[str, set[str]]]:
    """Those that hold for this kind of corpus."""
    return [
        {axis: _as_set(labels) for axis, labels in rule.items() if axis != "corpus"}
        for rule in rules
        if corpus in _as_set(rule.get("corpus", corpus))
    ]


def _check_rules(axes: Mapping[str, list[Choice]], table: SuiteTable, where: str) -> None:
    grid = {axis: {name for each in own for name in (each.entry, each.label)} for axis, own in axes.items()}
    added = {"outside": set(table.outside), "fusion": set(table.fusions)}
    for key in ("include", "exclude", *_MARKING_RULES):
        known = {**grid, "corpus": set(CORPUS_KINDS), **(added if key in _MARKING_RULES else {})}
        for rule in getattr(table, key):
            for axis, labels in rule.items():
                if axis not in known:
                    raise InputError(f'{where}: {key} names the axis "{axis}". {did_you_mean(axis, known)}')
                for label in sorted(_as_set(labels) - known[axis]):
                    own = [kind for kind in added if kind in known and label in added[kind]]
                    hint = f'Write {{ {own[0]} = "{label}" }}.' if own else did_you_mean(label, known[axis])
                    raise InputError(f'{where}: {key} names the {axis} "{label}". {hint}')
            if rule.keys() & added and len(system := sorted(rule.keys() - {"condition", "corpus"})) > 1:
                raise InputError(
                    f"{where}: {key} has a rule for {' and '.join(system)}, which no system has."
                )


def _as_set(labels: str | list[str]) -> set[str]:
    return {labels} if isinstance(labels, str) else set(labels)


def _refuse_repeats(names: Iterable[object], where: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f'{where} has "{name}" {count} times; each must differ.')
