"""From a suite to the stages that answer it. Whatever cannot work is refused here, before any work."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adaptbench.base import InputError, Unsuitable, listing
from adaptbench.graph import Stage
from adaptbench.intake import Corpus
from adaptbench.registry import build_method
from adaptbench.runner.workspace import Workspace
from adaptbench.stats import Measured
from adaptbench.suite import Cell, Suite, SuiteSource
from adaptbench.systems.keeping import Keep
from adaptbench.tasks import DEFAULTS, TASKS, Outputs, Task
from adaptbench.tasks.measure import measure

HIGHEST_DEFAULT_RATE = 16_000
MOST_TRIALS = 2_000_000_000
"""Over all cells, steps, seeds and folds: 8 GB of scores."""
MOST_REPEATS = 50_000
"""Cells times seeds times folds."""


@dataclass(frozen=True, eq=False)
class Repeat:
    """One cell with one seed in one fold."""

    seed: int
    fold: int
    outputs: Stage[Outputs]
    figures: Stage[dict[str, Measured]]
    system: Keep


@dataclass(frozen=True, eq=False)
class Plan:
    suite: Suite
    corpus: Corpus
    background: Corpus | None
    task: Task
    repeats: dict[Cell, list[Repeat]]
    """Seed by seed, and within a seed fold by fold."""

    @property
    def corpora(self) -> list[Corpus]:
        return [self.corpus, *([self.background] if self.background else [])]

    def targets(self, cell: Cell | None = None) -> Iterator[Stage[Any]]:
        """The stages that a run folder is made from; or those of one cell."""
        for repeats in [self.repeats[cell]] if cell else self.repeats.values():
            for repeat in repeats:
                yield from (self.task.trials(repeat.fold), repeat.outputs, repeat.figures)
                yield from repeat.system.stages()


def make_plan(source: SuiteSource, workspace: Workspace) -> Plan:
    suite = Suite.check(source, workspace.registry, DEFAULTS)
    table, where = suite.table, source.where
    task_type = TASKS[table.task]
    protocol = build_method(task_type.protocol_type, table.protocol, source.folder, f"{where}: protocol")
    if not table.corpus:
        raise InputError(f"{where} has no [corpus]. Add one, or give --corpus.")
    corpus = workspace.intake.open(table.corpus, source.folder, f"{where}: corpus", protocol.pseudo_sessions)
    suite = suite.on(corpus.ready_made) if corpus.ready_made else suite
    background = None
    if table.background is not None:
        background = workspace.intake.open(table.background, source.folder, f"{where}: background")
        if (background.ready_made is None) != (corpus.ready_made is None):
            raise InputError(f"{where}: [corpus] and [background] must both be audio, or both be features.")

    corpora = [corpus, *([background] if background else [])]
    rates = {clip.rate for each in corpora for clip in each.clips() if clip.rate}
    rate = table.sample_rate or min([*rates, HIGHEST_DEFAULT_RATE])
    try:
        task = task_type(protocol, corpus, background, workspace.graph, rate)
    except InputError as error:  # how the corpus was read is often the cause
        raise InputError("\n".join([f"{where}: {error}", *corpus.notes, *corpus.caveats])) from None
    _refuse_oversize(suite, task)
    _refuse_unsuitable(suite, task)
    workspace.workers.require_visible(set(_input_paths(suite, corpora)))

    trials = [task.trials(fold) for fold in range(len(task.folds))]
    about = "metric " + ", ".join(metric.name for metric in suite.metrics)

    def repeat(cell: Cell, seed: int, fold: int) -> Repeat:
        outputs = task.outputs(cell, fold, seed)
        figures = workspace.graph.stage(
            about, measure, suite.metrics, trials[fold], outputs, len(task.speakers)
        )
        return Repeat(seed, fold, outputs, figures, Keep.of(task, cell, seed, fold, outputs))

    repeats = {
        cell: [repeat(cell, seed, fold) for seed in table.seeds for fold in range(len(trials))]
        for cell in suite.cells
    }
    return Plan(suite, corpus, background, task, repeats)


def _refuse_oversize(suite: Suite, task: Task) -> None:
    runs = len(suite.cells) * len(suite.table.seeds)
    trials = runs * sum(sum(task.trial_counts(fold)) for fold in range(len(task.folds)))
    if trials > MOST_TRIALS or runs * len(task.folds) > MOST_REPEATS:
        raise InputError(
            f"{suite.source.where}: cells x seeds x folds is {runs * len(task.folds):,}, with {trials:,} "
            f"trials in all; the limits are {MOST_REPEATS:,} and {MOST_TRIALS:,}. Split the grid into "
            "several suites, or use fewer sessions or a smaller protocol.panel_size."
        )


def _refuse_unsuitable(suite: Suite, task: Task) -> None:
    refused: dict[str, list[Cell]] = {}
    for cell in suite.cells:
        try:
            task.check(cell, suite.metrics)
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
