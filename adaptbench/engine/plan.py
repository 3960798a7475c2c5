"""From a suite to the stages that answer it. Whatever cannot work is refused here, before any work."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from adaptbench.base import InputError, Unsuitable, listing
from adaptbench.engine.added_stages import measure_added
from adaptbench.engine.added_systems import AddedCell, added_cells
from adaptbench.engine.deployment.frontend import signature
from adaptbench.engine.experiment import Corpora, Experiment, Outputs
from adaptbench.engine.graph import Stage
from adaptbench.engine.intake import Corpus
from adaptbench.engine.measure import measure
from adaptbench.engine.suite import Cell, Suite, SuiteSource
from adaptbench.engine.workspace import Workspace
from adaptbench.methods import names_in
from adaptbench.stats import Measured

HIGHEST_DEFAULT_RATE = 16_000
MOST_TRIALS = 2_000_000_000
"""Over all cells, steps, seeds and folds: 8 GB of scores."""
MOST_REPEATS = 50_000
"""Cells times seeds times folds."""


@dataclass(frozen=True, eq=False)
class SystemParts:
    """What one cell's system learned in one fold with one seed, as stages."""

    cell: Cell
    seed: int
    fold: int
    parts: Mapping[str, Any]
    outputs: Stage[Outputs]

    @classmethod
    def of(
        cls, experiment: Experiment, cell: Cell, seed: int, fold: int, outputs: Stage[Outputs]
    ) -> "SystemParts":
        parts = experiment.parts(cell, fold, seed)
        frontend = cell.frontend.method
        if not experiment.corpus.ready_made:
            arguments = (frontend, parts["frontend"], experiment.rate)
            parts["signature"] = experiment.graph.stage(names_in(frontend), signature, *arguments)
        return cls(cell, seed, fold, parts, outputs)

    def stages(self) -> Iterator[Stage[Any]]:
        return _stages_in(self.parts)


def _stages_in(tree: Any) -> Iterator[Stage[Any]]:
    if isinstance(tree, Stage):
        yield tree
    elif isinstance(tree, Mapping | list):
        for item in tree.values() if isinstance(tree, Mapping) else tree:
            yield from _stages_in(item)


@dataclass(frozen=True, eq=False)
class Repeat:
    """One cell with one seed in one fold."""

    seed: int
    fold: int
    outputs: Stage[Outputs]
    figures: Stage[dict[str, Measured]]
    system: SystemParts


@dataclass(frozen=True, eq=False)
class Plan:
    suite: Suite
    corpus: Corpus
    background: Corpus | None
    experiment: Experiment
    repeats: dict[Cell, list[Repeat]]
    """Seed by seed, and within a seed fold by fold."""
    added: dict[AddedCell, list[Repeat]]
    """The same for outside systems and fusions, which have no parts to keep."""

    @cached_property
    def measured(self) -> dict[Cell, list[Repeat]]:
        """Every cell of the results."""
        return dict([*self.repeats.items(), *self.added.items()])

    @property
    def corpora(self) -> list[Corpus]:
        return [self.corpus, *([self.background] if self.background else [])]

    def targets(self, cell: Cell | None = None) -> Iterator[Stage[Any]]:
        """The stages that a run folder is made from; or those of one cell."""
        for repeats in [self.measured[cell]] if cell else self.measured.values():
            for repeat in repeats:
                yield from (self.experiment.trials(repeat.fold), repeat.outputs, repeat.figures)
                yield from repeat.system.stages()


def make_plan(source: SuiteSource, workspace: Workspace, grid_only: bool = False) -> Plan:
    suite = Suite.check(source, workspace.registry)
    table, where = suite.table, source.where
    if not table.corpus:
        raise InputError(f"{where} has no [corpus]. Add one, or give --corpus.")
    corpus = workspace.intake.open(
        table.corpus, source.folder, f"{where}: corpus", suite.task.pseudo_sessions
    )
    suite = suite.on(corpus.ready_made) if corpus.ready_made else suite
    background = None
    if table.background is not None:
        background = workspace.intake.open(
            table.background, source.folder, f"{where}: background", one_role=True
        )
        if (background.ready_made is None) != (corpus.ready_made is None):
            raise InputError(f"{where}: [corpus] and [background] must both be audio, or both be features.")

    corpora = [corpus, *([background] if background else [])]
    rates = {clip.rate for each in corpora for clip in each.clips() if clip.rate}
    rate = table.sample_rate or min([*rates, HIGHEST_DEFAULT_RATE])
    try:
        experiment = suite.task.experiment(Corpora(corpus, background, workspace.graph, rate))
        trials = [experiment.trials(fold) for fold in range(len(experiment.folds))]
        if background:
            workspace.intake.refuse_shared_recordings(corpus, background)
    except InputError as error:  # how the corpus was read is often the cause
        raise InputError("\n".join([f"{where}: {error}", *corpus.notes, *corpus.caveats])) from None
    _refuse_oversize(suite, experiment)
    _refuse_unsuitable(suite, experiment)
    workspace.workers.require_visible(set(_input_paths(suite, corpora)))

    about = "metric " + ", ".join(metric.name for metric in suite.metrics)

    def repeat(cell: Cell, seed: int, fold: int) -> Repeat:
        outputs = experiment.outputs(cell, fold, seed)
        figures = workspace.graph.stage(
            about, measure, suite.metrics, trials[fold], outputs, len(experiment.speakers)
        )
        return Repeat(seed, fold, outputs, figures, SystemParts.of(experiment, cell, seed, fold, outputs))

    repeats = {
        cell: [repeat(cell, seed, fold) for seed in table.seeds for fold in range(len(trials))]
        for cell in suite.cells
    }

    def added_repeat(cell: AddedCell, seed: int, fold: int) -> Repeat:
        outputs = cell.outputs[seed, fold]
        arguments = (suite.metrics, trials[fold], outputs, len(experiment.speakers))
        figures = workspace.graph.stage(about, measure_added, *arguments)
        return Repeat(seed, fold, outputs, figures, SystemParts(cell, seed, fold, {}, outputs))

    added = {
        cell: [added_repeat(cell, seed, fold) for seed in table.seeds for fold in range(len(trials))]
        for cell in ([] if grid_only else added_cells(suite, experiment, workspace.registry))
    }
    return Plan(suite, corpus, background, experiment, repeats, added)


def _refuse_oversize(suite: Suite, experiment: Experiment) -> None:
    runs = len(suite.cells) * len(suite.table.seeds)
    trials = runs * sum(sum(experiment.trial_counts(fold)) for fold in range(len(experiment.folds)))
    if trials > MOST_TRIALS or runs * len(experiment.folds) > MOST_REPEATS:
        raise InputError(
            f"{suite.source.where}: cells x seeds x folds is {runs * len(experiment.folds):,}, with "
            f"{trials:,} trials in all; the limits are {MOST_REPEATS:,} and {MOST_TRIALS:,}. Split the "
            "grid into several suites, or use fewer sessions or speakers."
        )


def _refuse_unsuitable(suite: Suite, experiment: Experiment) -> None:
    refused: dict[str, list[Cell]] = {}
    for cell in suite.cells:
        try:
            experiment.check(cell, suite.metrics)
        except Unsuitable as error:
            refused.setdefault(str(error), []).append(cell)
    lines = [f"{suite.source.where}: some cells cannot work."]
    for reason, cells in refused.items():
        lines += [f"- {reason}", f"  In {listing(cells, most=2)}."]
        if rule := _exclude_rule(cells, suite):
            lines.append(f"  To leave them out, add to exclude: {rule}")
    if refused:
        raise InputError("\n".join(lines))


def _exclude_rule(cells: list[Cell], suite: Suite) -> str:
    """The rule that names the entries of these cells on each axis where they are not all of them."""
    parts = []
    for axis, choices in suite.axes.items():
        entries = list(dict.fromkeys(cell.choices[axis].entry for cell in cells))
        if len(entries) < len({choice.entry for choice in choices}):
            names = ", ".join(f'"{entry}"' for entry in entries)
            parts.append(f"{axis} = {names}" if len(entries) == 1 else f"{axis} = [{names}]")
    return f"{{ {', '.join(parts)} }}" if parts else ""


def _input_paths(suite: Suite, corpora: list[Corpus]) -> Iterator[Path]:
    """Every file that a method names, and one of each corpus."""
    for choice in (choice for choices in suite.axes.values() for choice in choices):
        for _, value in (parameter for method in choice.method.walk() for parameter in method):
            yield from (
                each for each in (value if isinstance(value, tuple) else [value]) if isinstance(each, Path)
            )
    yield from filter(None, (next(corpus.clips()).utterance.path for corpus in corpora))
