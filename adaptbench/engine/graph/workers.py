"""Where stages run: in this process, or in local worker processes."""

import os
import signal
import sys
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, cast

from adaptbench.base.errors import InputError, StorageError
from adaptbench.engine.graph.attempt import Failure, attempt, attempt_in_worker, is_deadly, post_mortem
from adaptbench.engine.graph.shipping import packed
from adaptbench.engine.graph.stage import Graph, Stage

Finished = list[tuple[Stage[Any], Failure | None]]

_WORKER_ENVIRONMENT = {
    # Stages are the unit of parallel work; threads within them would only fight over the cores.
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"),
    "VECLIB_MAXIMUM_THREADS": "1",
    # Without these glibc hands each large temporary back to the system, and faults it in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}
# Of workers that die before the stage is seen to begin.
_MOST_DEATHS = 3
# The most that macOS grants. Its default is 256, and each mapped entry of the cache holds one too.
_WANTED_FILES = 10_240
_FILES_A_WORKER = 2
_MOST_WINDOWS_WORKERS = 60


class Workers(ABC):
    """Runs stages whose inputs are ready. Leaving the `with` block stops every worker."""

    def __init__(self) -> None:
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def require_visible(self, paths: Collection[Path]) -> None:  # noqa: B027
        """Refuse the run if some worker cannot see these files."""

    @abstractmethod
    def begin(self, graph: Graph, most_workers: int | None) -> None:
        """Make the graph's stages known, before any is started. `most_workers` bounds a default count."""

    @abstractmethod
    def has_room(self) -> bool: ...

    @abstractmethod
    def start(self, stage: Stage[Any]) -> None: ...

    @abstractmethod
    def finished(self) -> Finished:
        """Wait a moment for stages to end, and return those that have."""


class ThisProcess(Workers):
    """For debuggers and profilers. Nothing guards against a hang or a crash."""

    def __init__(self) -> None:
        super().__init__()
        self._done: Finished = []

    def begin(self, graph: Graph, most_workers: int | None) -> None:
        from threadpoolctl import threadpool_limits

        self._cleanup.enter_context(threadpool_limits(1))

    def has_room(self) -> bool:
        return not self._done

    def start(self, stage: Stage[Any]) -> None:
        self._done.append((stage, attempt(stage)))

    def finished(self) -> Finished:
        done, self._done = self._done, []
        return done


class LocalWorkers(Workers):
    """Spawned processes, each with a pipe of its own, so that a death is pinned on one stage alone.

    A worker lasts as long as the run, whatever it grows to, so a network's weights are loaded once in each.
    """

    def __init__(self, count: int | None, time_limit: float) -> None:
        super().__init__()
        self._wanted, self._time_limit = count, time_limit
        self._processes: dict[Connection, Any] = {}
        self._idle: list[Connection] = []
        self._running: dict[Connection, Stage[Any]] = {}
        self._deaths: Counter[str] = Counter()
        self._cleanup.callback(self._stop_all)

    def begin(self, graph: Graph, most_workers: int | None) -> None:
        import loky

        cores = loky.cpu_count()  # which knows of a container's quota
        self._count = _affordable(self._wanted or min(cores, most_workers or cores))
        while len(self._idle) > self._count:
            self._stop(self._idle.pop())
        self._graph = graph
        self._shipped = Path(self._cleanup.enter_context(TemporaryDirectory()), "graph")
        self._shipped.write_bytes(packed(graph))

    def has_room(self) -> bool:
        return len(self._running) < self._count

    def start(self, stage: Stage[Any]) -> None:
        pipe = self._idle.pop() if self._idle else self._spawn()
        self._running[pipe] = stage
        with suppress(OSError):  # it was killed while idle, as `finished` will find
            pipe.send((self._shipped, stage.key, self._time_limit))

    def finished(self) -> Finished:
        done: Finished = []
        # The timeout lets Ctrl-C through on Windows, and finds a death that a plugin's own child hides.
        ready = wait(list(self._running), timeout=0.5)
        for pipe in [each for each in self._running if each in ready or not self._processes[each].is_alive()]:
            stage = self._running.pop(pipe)
            try:
                outcome = pipe.recv() if pipe.poll() else EOFError()
            except (EOFError, OSError):
                outcome = EOFError()
            if isinstance(outcome, EOFError):
                self._stop(pipe)
                self._deaths[stage.key] += 1
                if is_deadly(self._graph, stage.key) or self._deaths[stage.key] >= _MOST_DEATHS:
                    done.append((stage, post_mortem(self._graph, stage, self._time_limit)))
                else:
                    self.start(stage)
            elif isinstance(outcome, Exception):
                raise outcome
            else:
                self._idle.append(pipe)
                done.append((stage, outcome))
        return done

    def _spawn(self) -> Connection:
        from loky.backend import get_context

        context = get_context("loky")
        ours, theirs = context.Pipe()
        with theirs:
            process = context.Process(target=_serve, args=(theirs, os.getpid()), env=_WORKER_ENVIRONMENT)
            process.start()
        self._processes[ours] = process
        return cast(Connection, ours)

    def _stop_all(self) -> None:
        for pipe in list(self._processes):
            self._stop(pipe)

    def _stop(self, pipe: Connection) -> None:
        from loky.backend.utils import kill_process_tree

        process = self._processes.pop(pipe)
        if process.is_alive():
            kill_process_tree(process)
        pipe.close()


def _affordable(count: int) -> int:
    """As many workers as this process can keep pipes to, once it has raised its limit on open files."""
    if sys.platform == "win32":
        return min(count, _MOST_WINDOWS_WORKERS)
    import resource

    allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= allowed < _WANTED_FILES:
        allowed = _WANTED_FILES if ceiling < 0 else min(_WANTED_FILES, ceiling)
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, ceiling))
    return count if allowed < 0 else max(1, min(count, allowed // 2 // _FILES_A_WORKER))


def _serve(pipe: Connection, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    os.dup2(2, 1)  # what a plugin prints must not end up among the results
    threading.Thread(target=_leave_with, args=(parent,), daemon=True).start()
    with suppress(EOFError):
        while True:
            order = pipe.recv()
            try:
                outcome: Failure | Exception | None = attempt_in_worker(*order)
            except (InputError, StorageError) as error:
                outcome = error
            sys.stdout.flush()
            pipe.send(outcome)


def _leave_with(parent: int) -> None:
    import psutil

    try:
        process = psutil.Process(parent)
        while process.status() != psutil.STATUS_ZOMBIE and process.is_running():
            threading.Event().wait(0.5)
    finally:
        os._exit(1)
