"""What a run works with: plugins, the stage graph, workers, and a way to tell the user."""

import shutil
import sys
import time
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, Self

from adaptbench.base import InputError
from adaptbench.base.errors import printable
from adaptbench.engine.graph import Cache, Graph, Stage
from adaptbench.engine.graph.attempt import Failure
from adaptbench.engine.graph.schedule import compute, missing
from adaptbench.engine.graph.stage import changed_meanwhile
from adaptbench.engine.graph.workers import LocalWorkers, ThisProcess, Workers
from adaptbench.engine.intake import Intake
from adaptbench.engine.progress import showing_progress
from adaptbench.registry import Plugin, Registry
from adaptbench.registry.watch import WATCH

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
        self.quiet, self._begun_ns = quiet, time.time_ns()
        WATCH.begin_run()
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

    def compute(
        self, targets: Iterable[Stage[Any]], title: str, most_workers: int | None = None
    ) -> dict[str, Failure]:
        """Bring the targets into the cache. Returns, by key, what stopped each stage that has no result."""
        targets = list(targets)
        stages = missing(targets)
        self._require_room(stages)
        with showing_progress(title, self.quiet or not stages) as progress:
            failures = compute(self.graph, stages, self.workers, progress, most_workers)
        return self._edited_meanwhile(targets) | failures

    def evaluate(self, stages: Sequence[Stage[Any]]) -> list[Any]:
        """The stages' values. For checks of the input, so a failure refuses the run."""
        for failure in self.compute(stages, "Checking").values():
            raise InputError(str(failure))
        return [stage.value() for stage in stages]

    def _require_room(self, stages: list[Stage[Any]]) -> None:
        folder = self.graph.cache.folder
        if needed := sum(stage.size for stage in stages):
            free = shutil.disk_usage(next(each for each in (folder, *folder.parents) if each.exists())).free
            if needed > free:
                raise InputError(
                    f"This run would add about {needed / 1e9:,.3g} GB to the cache in {folder}, whose "
                    f'disk has {free / 1e9:,.3g} GB free. Make room with "adaptbench cache prune", set '
                    "ADAPTBENCH_CACHE to a larger disk, or run fewer conditions and front-ends at once."
                )

    def _edited_meanwhile(self, stages: Iterable[Stage[Any]]) -> dict[str, Failure]:
        """Each stage saw its files stay the same, but two stages of one cell may have seen two versions."""
        store = self.graph.cache
        edited = cache(lambda record: store.inputs.edited_since(record, self._begun_ns))
        return {
            stage.key: Failure("a plugin's input", changed_meanwhile(files))
            for stage in stages
            if (files := edited(store.inputs_of(stage.key)))
        }


def _workers(jobs: int | None, scheduler: str | None, timeout: float) -> Workers:
    if timeout <= 0 or (jobs or 0) < 0:
        raise InputError("timeout must be above 0, and jobs at least 0.")
    if scheduler:
        from adaptbench.engine.graph.cluster import DaskWorkers

        return DaskWorkers(scheduler, timeout)
    return ThisProcess() if jobs == 0 else LocalWorkers(jobs, timeout)
