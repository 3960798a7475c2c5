"""Where stages run: in this process, or in local worker processes."""

import os
import signal
import threading
from abc import ABC, abstractmethod
from collections.abc import Collection
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from adaptbench.engine.graph.attempt import Failure, attempt, attempt_in_worker, post_mortem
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
    def begin(self, graph: Graph) -> None:
        """Make the graph's stages known, before any is started."""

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

    def begin(self, graph: Graph) -> None:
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
    """Spawned processes, each a pool of its own, so that a death is pinned on one stage alone."""

    def __init__(self, count: int | None, time_limit: float) -> None:
        super().__init__()
        self._count, self._time_limit = count or 0, time_limit
        self._idle: list[Any] = []
        self._running: dict[Future[Failure | None], tuple[Stage[Any], Any]] = {}
        self._tried_again: set[str] = set()

    def begin(self, graph: Graph) -> None:
        import loky

        self._count = self._count or loky.cpu_count()  # which knows of a container's quota
        self._graph = graph
        self._shipped = Path(self._cleanup.enter_context(TemporaryDirectory()), "graph")
        self._shipped.write_bytes(packed(graph))

    def has_room(self) -> bool:
        return len(self._running) < self._count

    def start(self, stage: Stage[Any]) -> None:
        pool = self._idle.pop() if self._idle else self._spawn()
        try:
            future = pool.submit(attempt_in_worker, self._shipped, stage.key, self._time_limit)
        except BrokenExecutor:  # killed while it was idle
            self.start(stage)
        else:
            self._running[future] = (stage, pool)

    def finished(self) -> Finished:
        done: Finished = []
        # The timeout lets Ctrl-C through on Windows.
        for future in wait(self._running, timeout=0.5, return_when=FIRST_COMPLETED).done:
            stage, pool = self._running.pop(future)
            if not isinstance(future.exception(), BrokenExecutor):
                self._idle.append(pool)
                done.append((stage, future.result()))
            elif stage.key in self._tried_again:
                done.append((stage, post_mortem(self._graph, stage, self._time_limit)))
            else:  # the system may have killed it through no fault of the stage's
                self._tried_again.add(stage.key)
                self.start(stage)
        return done

    def _spawn(self) -> Any:
        from loky import ProcessPoolExecutor

        pool = ProcessPoolExecutor(
            1, initializer=_settle_in, initargs=(os.getpid(),), env=_WORKER_ENVIRONMENT
        )
        self._cleanup.callback(pool.shutdown, kill_workers=True)
        return pool


def _settle_in(parent: int) -> None:
    import psutil

    def leave_with_parent() -> None:
        try:
            process = psutil.Process(parent)
            while process.status() != psutil.STATUS_ZOMBIE and process.is_running():
                threading.Event().wait(0.5)
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    os.dup2(2, 1)  # what a plugin prints must not end up among the results
    threading.Thread(target=leave_with_parent, daemon=True).start()
