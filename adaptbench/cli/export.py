"""`adaptbench export`."""

from pathlib import Path

import click

from adaptbench.cli.options import jobs_option, pattern_option, plugin_option, set_option


@click.command()
@click.argument("suite")
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="A new folder.")
@click.option("--corpus", metavar="PATH|NAME", help="The speech to export, in place of the suite's.")
@pattern_option
@click.option("--background", metavar="PATH|NAME", help="A separate corpus of background speakers.")
@jobs_option
@plugin_option
@set_option
def export(
    suite: str,
    out: Path,
    corpus: str | None,
    pattern: str | None,
    background: str | None,
    jobs: int | None,
    plugins: tuple[str, ...],
    settings: tuple[str, ...],
) -> None:
    """Write a suite's audio and trials for another tool.

    The folder gets the audio under each condition, utterances.csv with each clip's role, trials.csv, and
    the same as Kaldi directories. The suite's [outside] table brings the tool's answers back.
    """
    from adaptbench.engine.export import export_protocol
    from adaptbench.engine.suite import read_suite, with_overrides
    from adaptbench.engine.workspace import Workspace

    source = with_overrides(read_suite(suite), corpus, pattern, background, settings)
    with Workspace(plugins, jobs) as workspace:
        export_protocol(source, out, workspace)
