"""`adaptbench compare`."""

from pathlib import Path

import click

from adaptbench.cli.options import plugin_option
from adaptbench.cli.output import emit, format_option, metric_option, out_option, step_option


@click.command()
@click.argument("folder", metavar="RUN")
@click.argument("system_a")
@click.argument("system_b")
@format_option
@metric_option
@step_option
@out_option
@plugin_option
def compare(
    folder: str,
    system_a: str,
    system_b: str,
    form: str,
    metric: str | None,
    step: tuple[str, ...],
    out: Path | None,
    plugins: tuple[str, ...],
) -> None:
    """Say whether two systems really differ.

    It gives their paired difference, its interval and p-value: overall, by condition and by step.
    Name a system by any part of its name that is unambiguous.
    """
    from adaptbench.report import analysis
    from adaptbench.report.formats import spreadsheet
    from adaptbench.report.rendering import render
    from adaptbench.results import frames, load

    standings = load(folder, plugins).standings(metric, step)
    pair = standings.find(system_a), standings.find(system_b)
    if form == "csv":
        emit(spreadsheet.render(frames.comparison(standings, *pair)), form, out)
    else:
        emit(render(analysis.comparison(standings, *pair), form), form, out)
