"""`adaptbench report`."""

from pathlib import Path

import click

from adaptbench.cli.options import plugin_option
from adaptbench.cli.output import emit, format_option, metric_option, out_option, step_option


@click.command()
@click.argument("folders", metavar="RUN...", nargs=-1, required=True)
@format_option
@click.option(
    "--by",
    metavar="condition|step|COLUMN",
    multiple=True,
    help="Split the figures, also by a column of the corpus such as gender, or by duration. Repeatable.",
)
@metric_option
@step_option
@click.option(
    "--only",
    metavar="SYSTEM",
    multiple=True,
    help='Keep the systems with these labels, as in "cmn/map". Repeatable.',
)
@click.option("--against", metavar="SYSTEM", multiple=True, help="Test against this baseline. Repeatable.")
@click.option("--all", "everything", is_flag=True, help="Add the tables that explain the leaderboard.")
@out_option
@click.option(
    "--figures",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Also write each figure here, as PDF and SVG.",
)
@click.option(
    "--width",
    type=click.FloatRange(40, 400),
    metavar="MM",
    help="The width of figures (default 80), and the most that a LaTeX table may take (default 121).",
)
@plugin_option
def report(
    folders: tuple[str, ...],
    form: str,
    by: tuple[str, ...],
    metric: str | None,
    step: tuple[str, ...],
    only: tuple[str, ...],
    against: tuple[str, ...],
    everything: bool,
    out: Path | None,
    figures: Path | None,
    width: float | None,
    plugins: tuple[str, ...],
) -> None:
    """Print a run's leaderboard, or several runs side by side.

    RUN is a folder that "adaptbench run" wrote. SYSTEM is any part of a name that is unambiguous.
    """
    from adaptbench.base.errors import printable
    from adaptbench.report import sections, several
    from adaptbench.report.formats import spreadsheet
    from adaptbench.report.rendering import export_figures, render
    from adaptbench.results import load

    runs = several.named([load(folder, plugins) for folder in folders], metric, step, only)
    by = tuple(dict.fromkeys(by))
    if form == "csv":
        emit(spreadsheet.render(several.leaderboards(runs, by, against)), form, out)
    else:
        plain_look = form == "table" and len(runs) == 1 and not by and not against
        document = sections.report(
            runs,
            by,
            against,
            "everything" if form == "html" else "tables" if everything or plain_look else "leaderboard",
        )
        emit(render(document, form, width), form, out)
    if figures:
        for path in export_figures(runs, figures, width):
            click.echo(printable(f"Wrote {path}"), err=True)
