"""A checked suite, and the cells of its grid."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from adaptbench.base import InputError, did_you_mean
from adaptbench.methods import Adaptation, Condition, FrontEnd, Method, Metric, Model, Scoring
from adaptbench.registry import Registry, build_method
from adaptbench.signal import Description
from adaptbench.suite.files import SuiteSource
from adaptbench.suite.grammar import MOST_CELLS, Choice, Grammar

AXES: dict[str, type[Method]] = {
    "frontend": FrontEnd,
    "model": Model,
    "adaptation": Adaptation,
    "scoring": Scoring,
    "condition": Condition,
}
CORPUS_KINDS = ("audio", "frames", "embeddings")


class SuiteTable(BaseModel):
    """The top level of a suite file."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    task: str = "verification"
    seeds: list[int] = Field([1], min_length=1, max_length=100)
    sample_rate: int | None = Field(None, ge=4000, le=48000)
    metrics: list[Any] | None = Field(None, min_length=1)
    exclude: list[dict[str, str | list[str]]] = []
    corpus: dict[str, Any] = {}
    background: dict[str, Any] | None = None
    protocol: dict[str, Any] = {}
    conditions: dict[str, Any] = {}
    frontends: dict[str, Any] = {}
    models: dict[str, Any] = {}
    adaptations: dict[str, Any] = {}
    scorings: dict[str, Any] = {}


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

    def __str__(self) -> str:
        *system, condition = self.labels.values()
        return f"{'/'.join(system)} under {condition}"


@dataclass(frozen=True, eq=False)
class Suite:
    source: SuiteSource
    table: SuiteTable
    axes: Mapping[str, list[Choice]]
    metrics: list[Metric]
    """The first one ranks."""
    cells: list[Cell]

    @classmethod
    def check(
        cls, source: SuiteSource, registry: Registry, defaults: Mapping[str, Mapping[str, Any]]
    ) -> Self:
        """`defaults` gives, for each task, the tables and metrics that a suite may leave out."""
        where = source.where
        task = build_method(SuiteTable, source.amended(), source.folder, where).task
        if task not in defaults:
            raise InputError(f'{where}: there is no task "{task}". {did_you_mean(task, defaults)}')
        table = build_method(SuiteTable, source.amended(defaults[task]), source.folder, where)
        table = table.model_copy(
            update={k: v for k, v in defaults[table.task].items() if not getattr(table, k)}
        )
        _refuse_repeats(table.seeds, f"{where}: seeds")

        grammar, axes = Grammar(registry, source.folder), {}
        for axis, kind in AXES.items():
            entries = getattr(table, f"{axis}s")
            if not entries:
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
        return cls(source, table, axes, metrics, _cells(axes, table.exclude, "audio", where))

    def on(self, ready_made: Description) -> Self:
        """For a corpus of ready-made features: an `exclude` rule may hold for one kind of `corpus` only."""
        kind = "embeddings" if ready_made.embedding else "frames"
        return replace(self, cells=_cells(self.axes, self.table.exclude, kind, self.source.where))


def _cells(
    axes: Mapping[str, list[Choice]], exclude: list[dict[str, str | list[str]]], corpus: str, where: str
) -> list[Cell]:
    if (count := math.prod(map(len, axes.values()))) > MOST_CELLS:
        sizes = " x ".join(f"{len(choices)} {axis}s" for axis, choices in axes.items())
        raise InputError(f"{where}: the grid has {count:,} cells ({sizes}); the limit is {MOST_CELLS:,}.")
    rules = [
        {axis: _matching(axes, axis, labels, where) for axis, labels in rule.items() if axis != "corpus"}
        for rule in exclude
        if corpus in _kinds(rule.get("corpus", CORPUS_KINDS), where)
    ]
    cells = [Cell(*choices) for choices in product(*axes.values())]
    cells = [
        cell
        for cell in cells
        if not any(all(getattr(cell, axis) in found for axis, found in rule.items()) for rule in rules)
    ]
    if not cells:
        raise InputError(f"{where}: exclude leaves no cell to run.")
    return cells


def _kinds(kinds: str | Iterable[str], where: str) -> set[str]:
    wanted = {kinds} if isinstance(kinds, str) else set(kinds)
    for kind in wanted - set(CORPUS_KINDS):
        raise InputError(f'{where}: exclude names a corpus of "{kind}". {did_you_mean(kind, CORPUS_KINDS)}')
    return wanted


def _matching(
    axes: Mapping[str, list[Choice]], axis: str, labels: str | list[str], where: str
) -> set[Choice]:
    if axis not in axes:
        raise InputError(f'{where}: exclude names the axis "{axis}". {did_you_mean(axis, axes)}')
    wanted = {labels} if isinstance(labels, str) else set(labels)
    known = {name for choice in axes[axis] for name in (choice.entry, choice.label)}
    for label in wanted - known:
        raise InputError(f'{where}: exclude names the {axis} "{label}". {did_you_mean(label, known)}')
    return {choice for choice in axes[axis] if wanted & {choice.entry, choice.label}}


def _refuse_repeats(names: Iterable[object], where: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f'{where} has "{name}" {count} times; each must differ.')
