"""Running one stage in a worker, so that whatever goes wrong comes back as a named failure."""

import faulthandler
import threading
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash

from adaptbench.base import InputError
from adaptbench.base.errors import StorageError
from adaptbench.engine.graph.shipping import unpacked
from adaptbench.engine.graph.stage import Graph, Stage

# The time limit is one timer a process, so a worker with several threads runs one stage at a time.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Failure:
    about: str
    """The methods that were at work."""
    reason: str
    traceback: str = ""

    def __str__(self) -> str:
        return f"{self.about}: {self.reason}"


def attempt(stage: Stage[Any]) -> Failure | None:
    try:
        if stage.key not in stage.cache:  # another run may have got there first
            stage.compute()
    except StorageError:
        raise
    except InputError as error:  # its message is the whole explanation
        return Failure(stage.about, str(error))
    except (Exception, SystemExit) as error:
        return Failure(stage.about, f"{type(error).__name__}: {error}", traceback.format_exc())
    return None


def attempt_in_worker(shipped: Path | bytes, key: str, time_limit: float) -> Failure | None:
    """As `attempt`, but a hang ends the process, and a hang or a crash leaves its traceback in a file."""
    with _ONE_AT_A_TIME:
        graph = unpacked(shipped)
        stage, traces = graph.stages[key], _trace_files(graph, key)
        if is_deadly(graph, key):
            return post_mortem(graph, stage, time_limit)
        trace = traces[traces[0].exists()]
        try:
            trace.parent.mkdir(parents=True, exist_ok=True)
            trace.touch()
        except OSError as error:
            raise graph.cache.unwritable(error) from error
        try:
            with trace.open("w") as file:
                faulthandler.enable(file, all_threads=False)
                # Unlike a Python timer, this fires even while compiled code holds the interpreter.
                faulthandler.dump_traceback_later(time_limit, exit=True, file=file)
                try:
                    return attempt(stage)
                finally:
                    faulthandler.cancel_dump_traceback_later()
                    faulthandler.disable()
        finally:
            for each in traces:
                each.unlink(missing_ok=True)


def is_deadly(graph: Graph, key: str) -> bool:
    """Whether the stage has hung once, or has twice been running when its worker died.

    The system may kill a worker through no fault of the stage's, and one that only waited there is blameless.
    """
    first, second = _trace_files(graph, key)
    return _timed_out(first) or second.exists()


def post_mortem(graph: Graph, stage: Stage[Any], time_limit: float) -> Failure:
    """The failure of a stage whose worker died."""
    first, second = _trace_files(graph, stage.key)
    trace = second if second.exists() else first
    reason = "its worker died (a crash, an exit or a lack of memory)"
    if _timed_out(trace):
        reason = f"it ran past the time limit of {time_limit:g} s (see --timeout)"
    text = trace.read_text(errors="replace") if trace.exists() else ""
    for each in (first, second):
        each.unlink(missing_ok=True)
    return Failure(stage.about, reason, text)


def _trace_files(graph: Graph, key: str) -> list[Path]:
    """Of a first attempt and of a second."""
    names = (xxhash.xxh3_128_hexdigest(f"{graph.keys.run_token}{key}{each}".encode()) for each in "12")
    return [graph.cache.path(key).with_name(f"{name}.trace") for name in names]


def _timed_out(trace: Path) -> bool:
    return trace.exists() and trace.read_bytes().startswith(b"Timeout")
