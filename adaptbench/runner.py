"""Running a suite."""

import os
import traceback
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from adaptbench.base.archive import write_archive
from adaptbench.base.errors import StorageError
from adaptbench.engine.graph.attempt import Failure
from adaptbench.engine.messages import introduction, unused_plugins
from adaptbench.engine.plan import Plan, make_plan
from adaptbench.engine.suite import read_suite, with_overrides
from adaptbench.engine.workspace import DEFAULT_TIME_LIMIT, Workspace
from adaptbench.registry import Plugin
from adaptbench.registry.loose import loose_sources
from adaptbench.registry.watch import opened_files
from adaptbench.report import groups
from adaptbench.report.rendering import write_html
from adaptbench.results import Run, load
from adaptbench.results.destination import default_folder, replacing, require_replaceable
from adaptbench.results.folder import write_folder
from adaptbench.results.guard import path_digests
from adaptbench.results.record import cell_results, failure_of, record_of
from adaptbench.results.systems.export import write_systems
from adaptbench.results.utterances import write_utterances
from adaptbench.testing.fairness import unfair_cells

__all__ = ["run"]


def run(
    suite: str | PathLike[str] | Mapping[str, Any],
    *,
    corpus: str | PathLike[str] | None = None,
    pattern: str | None = None,
    background: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    plugins: Iterable[Plugin] = (),
    set: Mapping[str, Any] | Iterable[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float = DEFAULT_TIME_LIMIT,
    quiet: bool = False,
) -> Run:
    """Run every cell of a suite, write a run folder, and open it. The options are those of `adaptbench run`.

    `suite` is a file, the name of a built-in suite, or a dict shaped like a suite file. In a dict, or in
    `set={"adaptations.mine": Mine}`, a method may also be a class or an instance. `plugins` are files or
    classes that the suite may then name.

    Raises `InputError` for input that is refused. A cell that fails does not raise: see `results.status`.
    """
    with opened_files() as inputs:
        source = with_overrides(read_suite(suite), corpus, pattern, background, set)
        if out is not None:
            require_replaceable(Path(out))
        with Workspace(plugins, jobs, scheduler, timeout, quiet) as workspace:
            plan = make_plan(source, workspace)
            digests = path_digests(filter(os.path.isfile, [*inputs, *dict(loose_sources().values())]))
            folder = Path(out or default_folder(source.name, *([plan.corpus.name] if corpus else [])))
            require_replaceable(folder)
            record, failures = _compute(plan, workspace)

    with replacing(folder, workspace.say, keep_users_files=out is not None) as new:
        written, error = _write(new, plan, {**record, "inputs": digests}, failures, workspace)
    cache = workspace.graph.cache
    cache.prune(workspace.cache_limit_gb, keep={stage.key for stage in plan.targets()})
    if error:
        workspace.say("".join(traceback.format_exception(error)))
        raise StorageError(
            f"The results are kept in {folder}, but its report failed: {type(error).__name__}: {error}"
        ) from error
    workspace.say(f"Wrote {folder}; open {folder / 'report.html'}")
    return written.moved_to(folder)


def _compute(plan: Plan, workspace: Workspace) -> tuple[dict[str, Any], dict[str, Failure]]:
    """Bring every cell into the cache. Gives the content of run.json, and the failures."""
    for line in (*introduction(plan), *unused_plugins(plan, workspace.registry)):
        workspace.say(line)
    methods = (each for own in plan.suite.axes.values() for choice in own for each in choice.method.walk())
    most_workers = min(filter(None, (method.most_workers for method in methods)), default=None)
    targets = list(plan.targets())
    failures = workspace.compute(targets, "Running", most_workers)
    _report_failures(plan, failures, workspace)
    ran = [cell for cell in plan.measured if not failure_of(plan, cell, failures)]
    unfair = unfair_cells(plan, ran, workspace, most_workers)

    record = record_of(plan, failures)
    for cell, entry in zip(plan.measured, record["cells"], strict=True):
        entry["marks"] += map(asdict, unfair.get(cell, ()))
    graph = workspace.graph
    read = [graph.cache.inputs_of(stage.key) for stage in targets]
    record["key"] = graph.keys.of((targets, record["suite"], record["cells"], read))
    return record, failures


def _write(
    folder: Path, plan: Plan, record: dict[str, Any], failures: Mapping[str, Failure], workspace: Workspace
) -> tuple[Run, Exception | None]:
    """Also gives what went wrong in making the report, which is no reason to lose the results."""
    experiment = plan.experiment
    trials = [experiment.trials(fold).value() for fold in range(len(experiment.folds))]
    utterances = [clip.utterance.id for clip in experiment.utterances]
    write_folder(folder, record, trials, utterances, cell_results(plan, failures), experiment.task)
    ran = [repeats for cell, repeats in plan.repeats.items() if not failure_of(plan, cell, failures)]
    write_systems(folder, experiment, workspace.registry, (each.system for some in ran for each in some))
    write_utterances(folder, experiment.utterances, plan.corpus.ready_made)
    written = load(folder, workspace.registry.given).measured_by(plan.suite.metrics)
    write_archive(folder / "sections.part", [])
    try:
        sections = [*experiment.task.sections(written.standings()), groups.section(written.standings())]
        write_archive(folder / "sections.part", sections)
        write_html(written, folder / "report.html")
    except Exception as error:
        (folder / "report.html").unlink(missing_ok=True)
        return written, error
    return written, None


def _report_failures(plan: Plan, failures: Mapping[str, Failure], workspace: Workspace) -> None:
    cells: dict[str, list[Failure]] = {}
    for cell in plan.measured:
        if failure := failure_of(plan, cell, failures):
            cells.setdefault(str(failure), []).append(failure)
    for summary, alike in cells.items():
        workspace.say(
            f"\n{alike[0].traceback}{len(alike)} of {len(plan.measured)} cells failed in {summary}\n"
        )
