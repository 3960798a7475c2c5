"""Sending a graph, with the code of loose plugins and notebooks' classes, to workers."""

import io
import marshal
import pickle
from functools import lru_cache
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle

from adaptbench.engine.graph.stage import Graph


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle drops the file's name, which a traceback needs
            return marshal.loads, (marshal.dumps(value),)
        return super().reducer_override(value)


def packed(graph: Graph) -> bytes:
    _Pickler(buffer := io.BytesIO()).dump(graph)
    return buffer.getvalue()


@lru_cache(maxsize=1)
def unpacked(shipped: Path | bytes) -> Graph:
    # This pickle comes from the process that started the run, never from a cache or a run folder.
    graph: Graph = pickle.loads(shipped.read_bytes() if isinstance(shipped, Path) else shipped)
    return graph
