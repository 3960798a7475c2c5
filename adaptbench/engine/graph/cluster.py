"""Running stages on a Dask cluster. Results travel through the shared cache, not through Dask."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import NamedTemporaryFile
from typing import Any

from adaptbench.base import InputError, listing
from adaptbench.engine.graph.attempt import attempt_in_worker, is_deadly, post_mortem
from adaptbench.engine.graph.shipping import packed
from adaptbench.engine.graph.stage import Graph, Stage
from adaptbench.engine.graph.workers import Finished, Workers
from adaptbench.registry.loose import loose_sources
from adaptbench.registry.source import framework_digest, loaded_digest
from adaptbench.registry.watch import watching

_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 600
# Of a stage that is never seen to begin, as when importing a plugin kills the worker.
_MOST_SUBMISSIONS = 10


class DaskWorkers(Workers):
    def __init__(self, address: str, time_limit: float) -> None:
        super().__init__()
        try:
            import distributed
        except ImportError:
            raise InputError('--scheduler needs the extra "dask": pip install ".[dask]"') from None
        self._dask: Any = distributed
        try:
            client = self._dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
            self._client = self._cleanup.enter_context(client)
            client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except (OSError, ValueError) as error:
            self._cleanup.close()
            raise InputError(f"No Dask workers at {address}: {error}") from None
        self._time_limit = time_limit
        self._running: dict[Any, Stage[Any]] = {}
        self._submissions: Counter[str] = Counter()
        self._ended: SimpleQueue[Any] = SimpleQueue()
        self._require_same_code()

    def _require_same_code(self) -> None:
        digests = self._client.run(framework_digest, on_error="return")
        if others := [worker for worker, digest in digests.items() if digest != framework_digest()]:
            self._cleanup.close()
            raise InputError(
                f"Workers {listing(others)} do not have this version of adaptbench, numpy, scipy, soundfile "
                "and soxr. Start them from the same environment."
            )

    def _require_same_plugins(self, graph: Graph) -> None:
        """A worker keeps the modules that it first imported, and would file old results under new keys."""
        sent = loose_sources()
        digests = {
            module: code.sources[module]
            for module, code in graph.keys.codes.by_module.items()
            if module not in sent and code.digest
        }
        for worker, names in self._client.run(_differing, digests).items():
            if names:
                raise InputError(
                    f"The worker at {worker} lacks {listing(names, most=3)}, or it has been edited since the "
                    "worker started. Restart the workers, from the same environment."
                )

    def require_visible(self, paths: Collection[Path]) -> None:
        for worker, missing in self._client.run(_missing, list(paths)).items():
            if missing:
                raise InputError(
                    f"The worker at {worker} cannot see {listing(missing, most=3)}. The corpus, noise files "
                    "and the cache (ADAPTBENCH_CACHE) must be at the same paths on every machine."
                )

    def begin(self, graph: Graph, most_workers: int | None) -> None:
        graph.cache.folder.mkdir(parents=True, exist_ok=True)
        # A folder of the same name on another disk would pass; a file made just now does not.
        with NamedTemporaryFile(dir=graph.cache.folder, prefix="shared-cache-check-") as probe:
            self.require_visible([Path(probe.name)])
        self._require_same_plugins(graph)
        self._graph, self._packed = graph, packed(graph)
        self._ship()

    def _ship(self) -> None:
        # As a task's result, so that the scheduler can supply it again to a worker that joins later.
        self._shipped = self._client.submit(bytes, self._packed, pure=False)

    def has_room(self) -> bool:
        return True

    def start(self, stage: Stage[Any]) -> None:
        if self._shipped.status == "error":
            self._ship()
        self._submissions[stage.key] += 1
        future = self._client.submit(
            _attempt_on_one_thread, self._shipped, stage.key, self._time_limit, pure=False
        )
        self._running[future] = stage
        future.add_done_callback(self._ended.put)

    def finished(self) -> Finished:
        with suppress(Empty):
            future = self._ended.get(timeout=0.5)
            stage = self._running.pop(future)
            try:
                return [(stage, future.result())]
            except self._dask.KilledWorker:  # Dask blames every task that was waiting on that worker
                if is_deadly(self._graph, stage.key) or self._submissions[stage.key] >= _MOST_SUBMISSIONS:
                    return [(stage, post_mortem(self._graph, stage, self._time_limit))]
                self.start(stage)
        return []


def _differing(digests: dict[str, str]) -> list[str]:
    def digest_here(module: str) -> str | None:
        try:
            with watching():
                return loaded_digest(import_module(module).__name__)
        except ImportError:
            return None

    return [module for module, digest in digests.items() if digest_here(module) != digest]


def _missing(paths: list[Path]) -> list[Path]:
    return [path for path in paths if not path.exists()]


def _attempt_on_one_thread(shipped: bytes, key: str, time_limit: float) -> Any:
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)
    return attempt_in_worker(shipped, key, time_limit)
