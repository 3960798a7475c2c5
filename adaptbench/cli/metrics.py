"""`adaptbench metrics`."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from adaptbench.cli.options import plugin_option
from adaptbench.cli.output import emit, format_option, out_option

if TYPE_CHECKING:
    from adaptbench.results import Run

_FILE: dict[str, Any] = {"type": click.Path(path_type=Path), "metavar": "FILE"}


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--trials", **_FILE, help='The labels: "enrol test target|nontarget" or "1|0 enrol test".')
@click.option("--text", **_FILE, help="The reference transcripts. Each FILE then holds hypotheses.")
@click.option("--utt2spk", **_FILE, help="Each utterance's speaker. Default: from the IDs.")
@click.option("--metric", "measure", metavar="NAME", multiple=True, help="The first one ranks. Repeatable.")
@click.option(
    "--prior",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="The target prior of the detection costs. Default: 0.01.",
)
@click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    help="threshold.score=N for scores, or spelling=exact for words.",
)
@click.option(
    "--against", metavar="SYSTEM", multiple=True, help="Test against this. Default: the first FILE."
)
@format_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with rates as fractions.")
@out_option
@plugin_option
def metrics(
    files: tuple[Path, ...],
    settings: tuple[str, ...],
    against: tuple[str, ...],
    form: str,
    as_json: bool,
    out: Path | None,
    **options: Any,
) -> None:
    """Rank score files, or transcripts, from any tool.

    Each FILE is one system. It has "enrol test score label" on each line; or, with --trials, "enrol test
    score", where a higher score means the same speaker; or, with --text, "utterance words...".
    """
    from adaptbench import evaluation
    from adaptbench.base.errors import printable
    from adaptbench.engine.suite import read_suite, with_overrides
    from adaptbench.report import sections, several
    from adaptbench.report.formats import spreadsheet
    from adaptbench.report.rendering import render

    if as_json and (against or form != "table"):
        raise click.UsageError("--json takes no --format or --against. For the tests, use --format csv.")
    protocol = with_overrides(read_suite({}), settings=settings).amended()
    run = evaluation.metrics(files, protocol=protocol, **options)
    runs = {"": run.standings()}
    baselines = against or ([runs[""].in_suite_order[0].name] if len(files) > 1 else [])
    if as_json:
        click.echo(printable("".join(f"{each}\n" for each in run.record["caveats"])), err=True, nl=False)
        emit(json.dumps(_figures(run), indent=1) + "\n", "json", out)
    elif form == "csv":
        emit(spreadsheet.render(several.leaderboards(runs, (), baselines)), form, out)
    else:
        document = sections.report(runs, (), baselines, "everything" if form == "html" else "leaderboard")
        emit(render(document, form), form, out)


def _figures(run: "Run") -> dict[str, Any]:
    """One system's; or for several, each one's under its name."""
    tested = run.record["tested"]
    counts = {
        tested["noun"]: tested["trials"][0],
        **{kind.replace(" ", "_"): own[0] for kind, own in tested["kinds"].items()},
        "speakers": tested["speakers"] or None,
    }
    columns = [metric.column + suffix for metric in run.metrics for suffix in ("", "_low", "_high")]
    systems = {
        row["system"]: {
            **{name: row[name] if math.isfinite(row[name]) else None for name in columns},
            **counts,
        }
        for row in run.leaderboard().to_dict("records")
    }
    return systems if len(systems) > 1 else systems.popitem()[1]
