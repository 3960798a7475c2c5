"""`adaptbench run`."""

import sys
from typing import Any

import click

from adaptbench.cli.options import jobs_option, pattern_option, plugin_option, set_option


@click.command()
@click.argument("suite")
@click.option("--corpus", metavar="PATH|NAME", help="The speech to run on, in place of the suite's.")
@pattern_option
@click.option("--background", metavar="PATH|NAME", help="A separate corpus of background speakers.")
@click.option("--out", metavar="DIR", help="The run folder. Default: under runs/.")
@jobs_option
@plugin_option
@set_option
@click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
@click.option(
    "--timeout",
    type=float,
    default=3600,
    metavar="SECONDS",
    show_default=True,
    help="The time limit for one stage.",
)
@click.option(
    "--dry-run", is_flag=True, help="List the roles, the cells and how much is cached; run nothing."
)
def run(
    suite: str,
    corpus: str | None,
    pattern: str | None,
    background: str | None,
    out: str | None,
    settings: tuple[str, ...],
    dry_run: bool,
    **working: Any,
) -> None:
    """Run a suite and print its leaderboard.

    SUITE is a TOML file, or a name from "adaptbench suites".
    """
    from adaptbench import runner
    from adaptbench.base.errors import printable
    from adaptbench.engine import messages
    from adaptbench.engine.plan import make_plan
    from adaptbench.engine.suite import read_suite, with_overrides
    from adaptbench.engine.workspace import Workspace

    if dry_run:
        source = with_overrides(read_suite(suite), corpus, pattern, background, settings)
        with Workspace(**working) as workspace:
            plan = make_plan(source, workspace)
        click.echo(printable("\n".join([*messages.introduction(plan), *messages.dry_run(plan)])))
        return

    result = runner.run(
        suite, corpus=corpus, pattern=pattern, background=background, out=out, set=settings, **working
    )
    from adaptbench.report.rendering import print_summary

    print_summary(result)
    sys.exit(int(result.failed))
