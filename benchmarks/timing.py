"""Timing functions and whole processes."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, TypeVar

import numpy as np
import psutil

T = TypeVar("T")

ADAPTBENCH = (sys.executable, "-m", "adaptbench")

_ENOUGH_SECONDS = 1.5
_MOST_REPEATS = 15


def cpu_seconds(work: Callable[[], T], at_least: int = 2) -> tuple[float, T]:
    """The best of several calls, and the result. A first call may be mostly page faults."""
    times: list[float] = []
    while len(times) < at_least or (sum(times) < _ENOUGH_SECONDS and len(times) < _MOST_REPEATS):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def gemm_floor(multiply_adds: float) -> float:
    """The seconds that this many take at the machine's best float32 rate."""
    return multiply_adds / _best_gemm_rate()


@cache
def _best_gemm_rate() -> float:
    square = np.ones((1500, 1500), np.float32)
    return len(square) ** 3 / cpu_seconds(lambda: square @ square)[0]


@dataclass(frozen=True)
class Finished:
    seconds: float
    cpu_seconds: float
    """Of the process, and of those children that it waited for."""
    peak_bytes: int
    """The largest resident size of any one process, if that was watched."""
    output: str


def run_process(command: Sequence[Any], folder: Path, watch_memory: bool = False) -> Finished:
    """Run a command in `folder`, with the cache in there too."""
    folder.mkdir(parents=True, exist_ok=True)
    environment = {**os.environ, "ADAPTBENCH_CACHE": str(folder / "cache")}
    with TemporaryFile("w+") as output, TemporaryFile("w+") as errors:
        start, before, peak = time.perf_counter(), _children_seconds(), 0
        child = psutil.Popen(
            list(map(str, command)), cwd=folder, env=environment, stdout=output, stderr=errors
        )
        while watch_memory and child.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, *(each.memory_info().rss for each in (child, *child.children(True))))
            time.sleep(0.02)
        code, seconds = child.wait(), time.perf_counter() - start
        for file in (output, errors):
            file.seek(0)
        if code:
            print(errors.read(), file=sys.stderr)
            raise subprocess.CalledProcessError(code, command)
        return Finished(seconds, _children_seconds() - before, peak, output.read())


def _children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system
