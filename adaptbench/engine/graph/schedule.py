"""Bringing a set of stages into the cache, in parallel and in dependency order."""

import heapq
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from adaptbench.engine.graph.attempt import Failure
from adaptbench.engine.graph.stage import Graph, Stage
from adaptbench.engine.graph.workers import Workers

Progress = Callable[["Pace"], None]
"""Told whenever stages end, and at least twice a second while workers are busy."""


class Pace:
    """How far a run has come, and how long the rest should take."""

    def __init__(self, stages: list[Stage[Any]]) -> None:
        self.total, self.done, self.about = len(stages), 0, ""
        self._begun = time.monotonic()
        self._left = Counter(stage.about for stage in stages)
        self._timed: Counter[str] = Counter()
        self._seconds: dict[str, float] = defaultdict(float)
        self._started: dict[str, float] = {}

    def start(self, stage: Stage[Any]) -> None:
        self._started[stage.key] = time.monotonic()

    def end(self, stage: Stage[Any]) -> None:
        self.done, self.about = self.done + 1, stage.about
        self._left[stage.about] -= 1
        if (started := self._started.pop(stage.key, None)) is not None:
            self._timed[stage.about] += 1
            self._seconds[stage.about] += time.monotonic() - started

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._begun

    @property
    def seconds_left(self) -> float:
        """A stage is taken to cost what those of the same methods did, or else what the usual one did."""
        spent = sum(self._seconds.values())
        usual = spent / max(self._timed.total(), 1)
        work = sum(
            count * (self._seconds[about] / self._timed[about] if self._timed[about] else usual)
            for about, count in self._left.items()
        )
        return self.elapsed * work / spent if spent else 0


def upstream(targets: Iterable[Stage[Any]], stop: Callable[[Stage[Any]], bool]) -> list[Stage[Any]]:
    """The targets and all they need, each after its needs, short of the stages where `stop` holds."""
    found: list[Stage[Any]] = []
    visited: set[str] = set()

    def visit(stage: Stage[Any]) -> None:
        if stage.key not in visited:
            visited.add(stage.key)
            if not stop(stage):
                for need in stage.needs:
                    visit(need)
                found.append(stage)

    for target in targets:
        visit(target)
    return found


def missing(targets: Iterable[Stage[Any]]) -> list[Stage[Any]]:
    """What must be computed. Nothing behind a cached result is, even if it has been pruned."""
    return upstream(targets, stop=lambda stage: stage.key in stage.cache)


def compute(
    graph: Graph, stages: list[Stage[Any]], workers: Workers, progress: Progress, most_workers: int | None
) -> dict[str, Failure]:
    """Compute what `missing` gave. Returns, by key, the failure that stopped each that has no result."""
    pace = Pace(stages)
    order = {stage.key: number for number, stage in enumerate(stages)}
    waiting = {stage.key: {need.key for need in stage.needs if need.key in order} for stage in stages}
    dependants: dict[str, list[Stage[Any]]] = defaultdict(list)
    for stage in stages:
        for key in waiting[stage.key]:
            dependants[key].append(stage)
    ready = [order[key] for key, needs in waiting.items() if not needs]
    failures: dict[str, Failure] = {}

    def settle(stage: Stage[Any], failure: Failure | None) -> None:
        del waiting[stage.key]
        pace.end(stage)
        if failure:
            failures[stage.key] = failure
        for dependant in dependants[stage.key]:
            if dependant.key in waiting:
                waiting[dependant.key].discard(stage.key)
                if failure:
                    settle(dependant, failure)
                elif not waiting[dependant.key]:
                    heapq.heappush(ready, order[dependant.key])

    if stages:
        workers.begin(graph, most_workers)
    while waiting:
        while ready and workers.has_room():
            pace.start(stage := stages[heapq.heappop(ready)])
            workers.start(stage)
        for stage, failure in workers.finished():
            settle(stage, failure)
        progress(pace)
    return failures
