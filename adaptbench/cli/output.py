"""What the commands that print results share."""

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
out_option = click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE", help="Write here, as UTF-8."
)


def emit(text: str, form: str, out: Path | None) -> None:
    """Only a table is in the terminal's encoding. The other formats are files, even when redirected."""
    from adaptbench.base.errors import StorageError

    if out is None:
        click.echo(text if form == "table" else text.encode(), nl=False)
        return
    try:
        out.write_text(click.unstyle(text), encoding="utf-8")
    except OSError as error:
        raise StorageError(f"Cannot write {out}: {error.strerror}.") from error
