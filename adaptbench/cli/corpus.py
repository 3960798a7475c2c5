"""`adaptbench corpus`."""

import sys
from typing import Any

import click

from adaptbench.cli.options import jobs_option, pattern_option, plugin_option, set_option


@click.group()
def corpus() -> None:
    """Check a corpus, or download a public one."""


@corpus.command()
@click.argument("path", metavar="PATH|NAME|SUITE")
@pattern_option
@click.option("--all", "everyone", is_flag=True, help="List every speaker and session, however many.")
@set_option
@jobs_option
@plugin_option
def inspect(
    path: str, pattern: str | None, everyone: bool, settings: tuple[str, ...], **working: Any
) -> None:
    """Show a corpus as a run would read it, and every problem in it.

    PATH is a folder, a table, a Kaldi directory or a manifest. Give a suite's .toml file to see its [corpus],
    with keep, drop and the rest applied, and whether that suite would be refused.
    """
    from adaptbench.base import InputError
    from adaptbench.base.errors import printable
    from adaptbench.engine.intake.summary import summary
    from adaptbench.engine.plan import make_plan
    from adaptbench.engine.suite import read_suite, with_overrides
    from adaptbench.engine.workspace import Workspace

    if path.endswith(".toml"):
        suite, where = read_suite(path), f"{path}: corpus"
    else:
        suite, where = read_suite({"corpus": {"path": path}}), "corpus"
    suite = with_overrides(suite, pattern=pattern, settings=settings)
    tables = suite.amended()
    with Workspace(**working) as workspace:
        found, problems = workspace.intake.survey(tables.get("corpus", {}), suite.folder, where)
        if not problems and tables.keys() - {"corpus"}:
            try:
                make_plan(suite, workspace)
            except InputError as error:
                problems = [str(error)]
    click.echo(printable("\n".join(summary(found, problems, everyone))))
    sys.exit(2 if problems else 0)


@corpus.command()
@click.argument("name", required=False)
@click.option(
    "--from", "origin", metavar="URL|FILE", help="A mirror, or a copy of the archive. It is verified too."
)
@plugin_option
def fetch(name: str | None, origin: str | None, plugins: tuple[str, ...]) -> None:
    """Download a public corpus, so that "--corpus NAME" works. With no NAME, list them."""
    from rich import progress
    from rich.console import Console

    from adaptbench.base import InputError, did_you_mean
    from adaptbench.engine.intake.sources import sources
    from adaptbench.registry import Registry

    downloads = {
        key: source.download for key, source in sources(Registry(plugins)).items() if source.download
    }
    if name is None:
        for key, each in downloads.items():
            click.echo(f"{key:<24}{'fetched' if each.folder(key).is_dir() else each.size:<24}{each.licence}")
        return
    if name not in downloads:
        raise InputError(f'No corpus to fetch is called "{name}". {did_you_mean(name, downloads)}')

    download = downloads[name]
    click.echo(f"Licence  {download.licence}\nCredit   {download.credit}\nSize     {download.size}", err=True)
    if not download.folder(name).is_dir():
        click.echo(f"From     {origin or download.url}", err=True)
        columns = (progress.BarColumn(), progress.DownloadColumn(), progress.TransferSpeedColumn())
        with progress.Progress(*columns, console=Console(stderr=True)) as bar:
            task = bar.add_task(name, total=None)
            download.fetch(
                name,
                origin or download.url,
                lambda done, total: bar.update(task, completed=done, total=total or None),
            )
    click.echo(f"{name} is in {download.folder(name)}. Use it with --corpus {name}")
