"""Every built-in method's own stages, on a small input and on two that are ten times larger."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

from adaptbench.engine.graph.schedule import upstream
from adaptbench.engine.plan import make_plan
from adaptbench.engine.suite import read_suite
from adaptbench.engine.suite.grammar import EntryParser
from adaptbench.engine.workspace import Workspace
from adaptbench.methods import Method
from adaptbench.registry import Registry
from adaptbench.testing.fixtures import placements

HEADER = ("Kind", "Method", "Task", "Small, ms", "10x the speakers", "5x the length, at 16 kHz")

_NEEDED: dict[str, dict[str, Any]] = {
    "one-of": {"choices": [[], "noise"]},
    "unsupervised": {"adapt": "map"},
    "spot": {"keywords": ["zero", "one"]},
}
# Each is a corpus and a protocol. Panels and cohorts are held fixed, so that the job grows tenfold.
_SIZES: list[tuple[dict[str, int], dict[str, int]]] = [
    ({"speakers": 16}, {"background": 8, "dev": 4}),
    ({"speakers": 160}, {"background": 80, "dev": 40}),
    ({"speakers": 16, "words": 6, "rate": 16000}, {"background": 8, "dev": 4}),
]


def rows() -> Iterator[tuple[str, ...]]:
    registry = Registry()
    with TemporaryDirectory() as cache, mock.patch.dict(os.environ, ADAPTBENCH_CACHE=cache):
        for (kind, name), entry in sorted(registry.entries.items()):
            if entry.built_in and kind not in ("corpus", "task", "gate"):
                (method,) = EntryParser(registry, Path()).methods(entry.method, _NEEDED.get(name, {}), name)
                for fixture in placements(method):
                    suite = dict(fixture.plan.suite.source.table)
                    suite |= {
                        f"{axis}s": {"only": _entry(each.method)}
                        for axis, each in fixture.cell.choices.items()
                    }
                    if kind == "metric":
                        suite["metrics"] = [method]
                    small, *larger = (_seconds(method, suite, *size) for size in _SIZES)
                    growth = (f"{each / small:.1f}x" if small else "" for each in larger)
                    yield (kind, name, fixture.plan.experiment.task.name, f"{1000 * small:,.0f}", *growth)


def _entry(method: Method) -> Any:
    return steps if isinstance(steps := method.as_entry(), list) else method


def _seconds(
    method: Method, suite: dict[str, Any], corpus: dict[str, int], protocol: dict[str, int]
) -> float:
    """CPU time of the stages that name the method, reading their input and writing their result included."""
    fixed = {} if suite["task"].name == "words" else {"panel_size": 4, "cohort": 8}
    sized = {"corpus": suite["corpus"] | corpus, "protocol": suite["protocol"] | protocol | fixed}
    with Workspace(jobs=0, quiet=True) as workspace:
        stages = upstream(make_plan(read_suite(suite | sized), workspace).targets(), stop=lambda _: False)
        own = [stage for stage in stages if method.name in stage.about.replace(",", " ").split()]
        total = 0.0
        for stage in own:
            for need in stage.needs:
                need.value()
            start = time.process_time()
            stage.compute()
            total += time.process_time() - start
    return total
