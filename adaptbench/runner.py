"""Running a suite."""

import re
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from adaptbench.base.archive import write_archive
from adaptbench.engine.graph.attempt import Failure
from adaptbench.engine.messages import introduction, unused_plugins
from adaptbench.engine.plan import Plan, make_plan
from adaptbench.engine.suite import read_suite, with_overrides
from adaptbench.engine.workspace import DEFAULT_TIME_LIMIT, Workspace
from adaptbench.registry import Plugin
from adaptbench.report import groups
from adaptbench.report.rendering import write_html
from adaptbench.results import Run, load
from adaptbench.results.destination import default_folder, replacing, require_replaceable
from adaptbench.results.folder import earlier_runs, stored_record, write_folder
from adaptbench.results.record import cell_results, failure_of, record_of
from adaptbench.results.systems.export import write_systems
from adaptbench.results.utterances import write_utterances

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
    source = with_overrides(read_suite(suite), corpus, pattern, background, set)
    if out is not None:
        require_replaceable(Path(out))
    with Workspace(plugins, jobs, scheduler, timeout, quiet) as workspace:
        plan = make_plan(source, workspace)
        folder = Path(out or default_folder(source.name, *([plan.corpus.name] if corpus else [])))
        require_replaceable(folder)
        for line in (*introduction(plan), *unused_plugins(plan, workspace.registry)):
            workspace.say(line)
        failures = workspace.compute(plan.targets(), "Running")
    _report_failures(plan, failures, workspace)

    record = record_of(plan, failures)
    record["key"] = workspace.graph.keys.of((list(plan.targets()), record["cells"]))
    earlier = None if out and not failures else _place_for_earlier(folder, record["key"])
    with replacing(folder, keep_earlier_as=earlier) as new:
        trials = [plan.experiment.trials(fold).value() for fold in range(len(plan.experiment.folds))]
        utterances = [clip.utterance.id for clip in plan.experiment.utterances]
        write_folder(new, record, trials, utterances, cell_results(plan, failures), plan.experiment.task)
        ran = [repeats for cell, repeats in plan.repeats.items() if not failure_of(plan, cell, failures)]
        write_systems(
            new, plan.experiment, workspace.registry, (each.system for some in ran for each in some)
        )
        write_utterances(new, plan.experiment.utterances, plan.corpus.ready_made)
        written = load(new, workspace.registry.given)
        sections = [*plan.experiment.task.sections(written.standings()), groups.section(written.standings())]
        write_archive(new / "sections.part", sections)
        write_html(written, new / "report.html")
    if earlier:
        workspace.say(f"The earlier run in {folder} is now in {earlier}")
    workspace.say(f"Wrote {folder}; open {folder / 'report.html'}")
    workspace.graph.cache.prune(workspace.cache_limit_gb, keep={stage.key for stage in plan.targets()})
    return load(folder)


def _place_for_earlier(folder: Path, key: str) -> Path | None:
    """A different run is kept if it is in a default folder, or if a run with failures would replace it."""
    earlier = stored_record(folder)
    if earlier is None or earlier.get("key") == key:
        return None
    stamp = re.sub(r"\W", "", f"{earlier.get('created')}"[:19] + f"_{earlier.get('key')}"[:7])
    return earlier_runs(folder) / f"{folder.name}-{stamp}"


def _report_failures(plan: Plan, failures: Mapping[str, Failure], workspace: Workspace) -> None:
    cells: dict[str, list[Failure]] = {}
    for cell in plan.measured:
        if failure := failure_of(plan, cell, failures):
            cells.setdefault(str(failure), []).append(failure)
    for summary, alike in cells.items():
        workspace.say(
            f"\n{alike[0].traceback}{len(alike)} of {len(plan.measured)} cells failed in {summary}\n"
        )
