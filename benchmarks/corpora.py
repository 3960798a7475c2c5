"""Reading real corpora from an empty cache, and what the search for copies adds to that."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

from adaptbench.engine.intake import checking, copies
from adaptbench.engine.workspace import Workspace
from benchmarks.real_speech import corpus_folder

HEADER = ("Corpus", "Clips", "Reading (CPU s)", "Finding copies (CPU s)", "Added")

_PATTERNS = {
    "arabic-commands": "{text}/{speaker}_NO_{session}",
    "an4/wav": "*/{speaker}/*",
    "librispeech/test-clean": "{speaker}/{session}/*",
    "speechocean762": "{speaker}/*",
}
_REPEATS = 3


def rows() -> Iterator[tuple[str, ...]]:
    """Of those corpora that are in `ADAPTBENCH_DATA`."""
    for name, pattern in _PATTERNS.items():
        if path := corpus_folder(name):
            total, search, clips = min(_opened(path, pattern) for _ in range(_REPEATS))
            reading = total - search
            yield name, f"{clips:,}", f"{reading:.2f}", f"{search:.3f}", f"{search / reading:.1%}"


def _opened(path: Path, pattern: str) -> tuple[float, float, int]:
    spent: list[float] = []

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start = time.process_time()
            result = function(*arguments)
            spent.append(time.process_time() - start)
            return result

        return call

    with (
        TemporaryDirectory() as cache,
        mock.patch.dict(os.environ, ADAPTBENCH_CACHE=cache),
        mock.patch.dict(vars(checking), fingerprints=timed(vars(checking)["fingerprints"])),
        mock.patch.object(copies, "find_copies", timed(copies.find_copies)),
        Workspace(jobs=0, quiet=True) as workspace,
    ):
        start = time.process_time()
        corpus = workspace.intake.open({"path": str(path), "pattern": pattern}, Path.cwd(), "corpus")
        return time.process_time() - start, sum(spent), len(list(corpus.clips()))
