"""Showing results: `sections` says what, as a `Document`, and `formats` prints it."""

import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

import click

from adaptbench.base.errors import StorageError
from adaptbench.base.files import write_whole
from adaptbench.report import sections
from adaptbench.report.document import Document
from adaptbench.report.formats import latex, markdown, page, terminal
from adaptbench.report.summary import summary
from adaptbench.results import Run, Standings

_COLUMN_MILLIMETRES = 80


def write_html(run: Run, path: Path) -> None:
    document = sections.report({"": run.standings()}, extent="everything")
    path.write_text(page.render(document), encoding="utf-8")


def print_summary(run: Run) -> None:
    """The leaderboard, then the metric by condition and by step."""
    click.echo("\n" + render(summary(run.standings()), "table"), nl=False)


def render(document: Document, form: str, millimetres: float | None = None) -> str:
    if form == "table":
        return terminal.render(document, shutil.get_terminal_size().columns)
    if form == "latex":
        return latex.render(document, millimetres)
    return {"markdown": markdown.render, "html": page.render}[form](document)


def export_figures(runs: Mapping[str, Standings], folder: Path, millimetres: float | None) -> Iterator[Path]:
    """Each chart as PDF and SVG, with the panels of all runs."""
    from adaptbench.report.formats import figures

    document, width = sections.figures(runs), millimetres or _COLUMN_MILLIMETRES
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for chart in document.charts:
            for suffix, content in figures.drawn(
                chart, list(document.systems), document.caveats, width
            ).items():
                write_whole(path := folder / f"{chart.name}.{suffix}", content)
                yield path
    except OSError as error:
        raise StorageError(f"Cannot write to {folder}: {error.strerror}.") from error
