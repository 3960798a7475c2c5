"""Bringing a set of stages into the cache, in parallel and in dependency order."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from adaptbench.engine.graph.attempt import Failure
from adaptbench.engine.graph.stage import Graph, Stage
from adaptbench.engine.graph.workers import Workers

Progress = Callable[[int, int, str], None]
"""Told the number of stages done, their total, and what the last one was about."""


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
    graph: Graph, targets: Iterable[Stage[Any]], workers: Workers, progress: Progress
) -> dict[str, Failure]:
    """Compute what is missing. Returns, by key, the failure that stopped each stage that has no result."""
    stages = missing(targets)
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
        workers.begin(graph)
    while waiting:
        while ready and workers.has_room():
            workers.start(stages[heapq.heappop(ready)])
        for stage, failure in workers.finished():
            settle(stage, failure)
            progress(len(stages) - len(waiting), len(stages), stage.about)
    return failures
