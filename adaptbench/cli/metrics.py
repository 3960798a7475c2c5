"""`adaptbench metrics`."""

import json
from pathlib import Path

import click

from adaptbench.cli.options import plugin_option


@click.command()
@click.argument("scores", type=click.Path(path_type=Path))
@click.option(
    "--trials",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help='The labels: "enrol test target|nontarget" or "1|0 enrol test" on each line.',
)
@click.option(
    "--prior",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="The target prior of the detection costs. Default: 0.01.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with rates as fractions.")
@plugin_option
def metrics(
    scores: Path, trials: Path | None, prior: float | None, as_json: bool, plugins: tuple[str, ...]
) -> None:
    """Measure a score file from any tool.

    SCORES has "enrol test score label" on each line; or, with --trials, "enrol test score". A higher score
    means the same speaker.
    """
    from adaptbench.base.errors import printable
    from adaptbench.data import read_scores
    from adaptbench.methods import Metric
    from adaptbench.registry import Registry
    from adaptbench.report.rendering import render
    from adaptbench.report.score_file import Evaluation

    listed, values, unused = read_scores(scores, trials)
    if unused:
        click.echo(printable(f"Scores of no trial in {trials}, which are left out: {unused:,}."), err=True)
    if values[listed.is_target].mean() < values[~listed.is_target].mean():
        click.echo("Targets score lower than non-targets. If these are distances, negate them.", err=True)
    methods = [
        method.model_validate({"prior": prior} if prior and "prior" in method.model_fields else {})
        for method in (entry.method for entry in Registry(plugins).entries.values())
        if issubclass(method, Metric)
        and set(method.columns) == {"score", "target"}
        and not method.needs_dev
        and not any(field.is_required() for field in method.model_fields.values())
    ]
    evaluation = Evaluation.of(
        listed, values, sorted(methods, key=lambda each: (not each.percent, each.span))
    )
    if as_json:
        click.echo(json.dumps(evaluation.as_json(), indent=1))
    else:
        click.echo(render(evaluation.document(scores.name), "table"), nl=False)
