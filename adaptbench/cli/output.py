"""What the commands that print results share."""

import os
from collections.abc import Iterator
from pathlib import Path

import click

format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "markdown", "latex", "html"]),
    default="table",
    show_default=True,
)
metric_option = click.option(
    "--metric",
    metavar="NAME",
    help="Default: the suite's first. One that the run lacks is measured from its stored outputs.",
)
step_option = click.option(
    "--step",
    metavar="N|last|all",
    multiple=True,
    help="The steps that a figure is the mean of. Default: the adapted ones, from 1 on. Repeatable.",
)
out_option = click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE", help="Write here, as UTF-8."
)


def emit(text: str, form: str, out: Path | None) -> None:
    """Only a table is in the terminal's encoding. The other formats are files, even when redirected."""
    from adaptbench.base.files import write_whole
    from adaptbench.results.guard import require_overwritable

    if out is None:
        click.echo(text if form == "table" else text.encode(), nl=False)
        return
    require_overwritable(out, _paths_given())
    write_whole(out, click.unstyle(text).encode())


def _paths_given() -> Iterator[Path]:
    """Those of the command's arguments and options that could be inputs."""
    context = click.get_current_context(silent=True)
    for name, value in context.params.items() if context else ():
        for each in value if isinstance(value, tuple) else (value,):
            if name != "out" and isinstance(each, str | Path) and os.path.exists(each):  # noqa: PTH110
                yield Path(each)
