"""Sending a graph to workers, with the source of loose plugins, notebooks' classes and modules' values."""

import io
import marshal
import pickle
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle

from adaptbench.base import InputError
from adaptbench.engine.graph.stage import Graph
from adaptbench.registry.loose import adopt, loose_sources
from adaptbench.registry.module_state import restore
from adaptbench.registry.source import framework_digest, is_importable
from adaptbench.registry.watch import WATCH, watching

_MEMOISED = type(cache(int))

_adopted_for = [""]


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle drops the file's name, which a traceback needs
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, _MEMOISED) and not is_importable(value):  # it would be sent by name
            return _memoised, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _memoised(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def pickled(value: Any) -> bytes:
    _Pickler(buffer := io.BytesIO()).dump(value)
    return buffer.getvalue()


def packed(graph: Graph) -> bytes:
    return pickle.dumps((framework_digest(), graph.keys.run_token, loose_sources(), pickled(graph)))


@lru_cache(maxsize=1)
def unpacked(shipped: Path | bytes) -> Graph:
    # This pickle comes from the process that started the run, never from a cache or a run folder.
    framework, run, sources, body = pickle.loads(
        shipped.read_bytes() if isinstance(shipped, Path) else shipped
    )
    if framework != framework_digest():
        raise InputError("adaptbench or its libraries changed after this program started. Start it again.")
    if _adopted_for[0] != run:
        WATCH.begin_run()
        adopt(sources)
        _adopted_for[0] = run
    try:
        with watching():
            graph: Graph = pickle.loads(body)
            for code in graph.keys.codes.by_module.values():
                restore(code.states)
    except (Exception, SystemExit) as error:
        raise InputError(f"A worker cannot load the plugins: {type(error).__name__}: {error}") from error
    return graph
