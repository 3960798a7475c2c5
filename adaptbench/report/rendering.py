"""Showing results: `sections` says what, as a `Document`, and `formats` prints it."""

import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

import click

from adaptbench.base.errors import StorageError
from adaptbench.report import sections
from adaptbench.report.document import Document
from adaptbench.report.formats import latex, markdown, page, terminal
from adaptbench.report.summary import summary
from adaptbench.results import Run, Standings


def write_html(run: Run, path: Path) -> None:
    document = sections.report({"": run.standings()}, extent="everything")
    path.write_text(page.render(document), encoding="utf-8")


def print_summary(run: Run) -> None:
    """The leaderboard, then the metric by condition and by step."""
    click.echo("\n" + render(summary(run.standings()), "table"), nl=False)


def render(document: Document, form: str) -> str:
    if form == "table":
        return terminal.render(document, shutil.get_terminal_size().columns)
    return {"markdown": markdown.render, "latex": latex.render, "html": page.render}[form](document)


def export_figures(runs: Mapping[str, Standings], folder: Path) -> Iterator[Path]:
    """With several runs, each has a numbered folder: their names are users' text, not paths."""
    from adaptbench.report.formats import figures

    for number, standings in enumerate(runs.values(), 1):
        own = folder / f"run-{number}" if len(runs) > 1 else folder
        document = sections.report({"": standings}, extent="everything")
        try:
            own.mkdir(parents=True, exist_ok=True)
            for chart in document.charts:
                yield from figures.export(chart, document.caveats, own)
        except OSError as error:
            raise StorageError(f"Cannot write to {own}: {error.strerror}.") from error
