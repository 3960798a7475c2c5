"""What a run works with: plugins, the stage graph, workers, and a way to tell the user."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

from adaptbench.base import InputError
from adaptbench.base.errors import printable
from adaptbench.engine.graph import Cache, Graph, Stage
from adaptbench.engine.graph.attempt import Failure
from adaptbench.engine.graph.schedule import Progress, compute
from adaptbench.engine.graph.workers import LocalWorkers, ThisProcess, Workers
from adaptbench.engine.intake import Intake
from adaptbench.registry import Plugin, Registry

DEFAULT_TIME_LIMIT = 3600.0


class Workspace:
    """Use it in a `with` block, whose end stops the workers."""

    def __init__(
        self,
        plugins: Iterable[Plugin] = (),
        jobs: int | None = None,
        scheduler: str | None = None,
        timeout: float = DEFAULT_TIME_LIMIT,
        quiet: bool = False,
    ) -> None:
        self.quiet = quiet
        self.registry = Registry(plugins)
        self.graph = Graph(Cache.default())
        self.cache_limit_gb = self.graph.cache.limit_gb
        self.intake = Intake(self.registry, self.graph, self.evaluate)
        self.workers = _workers(jobs, scheduler, timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.workers.__exit__(*details)

    def say(self, text: str) -> None:
        if not self.quiet:
            print(printable(text), file=sys.stderr, flush=True)

    def compute(self, stages: Iterable[Stage[Any]], title: str) -> dict[str, Failure]:
        with self._progress(title) as progress:
            return compute(self.graph, stages, self.workers, progress)

    def evaluate(self, stages: Sequence[Stage[Any]]) -> list[Any]:
        """The stages' values. For checks of the input, so a failure refuses the run."""
        for failure in self.compute(stages, "Checking").values():
            raise InputError(str(failure))
        return [stage.value() for stage in stages]

    @contextmanager
    def _progress(self, title: str) -> Iterator[Progress]:
        """A bar in a terminal or a notebook; in a log, a line for each tenth of a long run."""
        if self.quiet or not (sys.stderr.isatty() or "ipykernel" in sys.modules):
            yield lambda done, total, _: self._log_tenths(title, done, total)
            return
        from rich import progress
        from rich.console import Console

        columns = (progress.BarColumn(20), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
        doing = progress.TextColumn("{task.description:.36}", markup=False, style="dim")
        console = Console(stderr=True)
        with progress.Progress(
            title, *columns, doing, console=console, transient=True, refresh_per_second=5
        ) as bar:
            task = bar.add_task("", total=None)
            yield lambda done, total, about: bar.update(task, completed=done, total=total, description=about)

    def _log_tenths(self, title: str, done: int, total: int) -> None:
        if total >= 500 and done % (total // 10) == 0:
            self.say(f"{title}: {done} of {total} stages")


def _workers(jobs: int | None, scheduler: str | None, timeout: float) -> Workers:
    if timeout <= 0 or (jobs or 0) < 0:
        raise InputError("timeout must be above 0, and jobs at least 0.")
    if scheduler:
        from adaptbench.engine.graph.cluster import DaskWorkers

        return DaskWorkers(scheduler, timeout)
    return ThisProcess() if jobs == 0 else LocalWorkers(jobs, timeout)
