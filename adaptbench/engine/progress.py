"""Showing how far a run has come: a bar in a terminal or a notebook, and a line a minute in a log."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from adaptbench.engine.graph.schedule import Pace, Progress

_LOG_SECONDS = 60
_BAR_SECONDS = 0.2
# Before this, starting the workers is most of what has been timed.
_SETTLING_SECONDS = 3


@contextmanager
def showing_progress(title: str, quiet: bool) -> Iterator[Progress]:
    if quiet:
        yield lambda pace: None
    elif sys.stderr.isatty() or "ipykernel" in sys.modules:
        with _bar(title) as show:
            yield _at_most_every(_BAR_SECONDS, show)
    else:
        yield _at_most_every(_LOG_SECONDS, lambda pace: _log(title, pace))


def time_left(pace: Pace) -> str:
    if pace.elapsed < _SETTLING_SECONDS or not (seconds := pace.seconds_left):
        return ""
    if seconds < 90:
        return f"about {5 * round(seconds / 5) or 5} s left"
    return f"about {seconds / 60:.0f} min left" if seconds < 90 * 60 else f"about {seconds / 3600:.1f} h left"


def _log(title: str, pace: Pace) -> None:
    parts = filter(None, (f"{title}: {pace.done:,} of {pace.total:,} stages", time_left(pace)))
    print(", ".join(parts), file=sys.stderr, flush=True)


@contextmanager
def _bar(title: str) -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.BarColumn(16),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[left]}"),
        progress.TextColumn("{task.description:.28}", markup=False, style="dim"),
    )
    console = Console(stderr=True)
    with progress.Progress(title, *columns, console=console, transient=True, refresh_per_second=5) as bar:
        task = bar.add_task("", total=None, left="")
        yield lambda pace: bar.update(
            task, completed=pace.done, total=pace.total, description=pace.about, left=time_left(pace)
        )


def _at_most_every(seconds: float, show: Progress) -> Progress:
    due = seconds

    def sometimes(pace: Pace) -> None:
        nonlocal due
        if pace.elapsed >= due:
            due = pace.elapsed + seconds
            show(pace)

    return sometimes
