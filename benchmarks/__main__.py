"""`python -m benchmarks [PART]...` prints a Markdown table for each part."""

import sys
from collections.abc import Iterable, Sequence
from importlib import import_module

import click
from threadpoolctl import threadpool_info, threadpool_limits

from benchmarks.race import Race

QUICK_RACES = ("features", "mixtures", "metrics", "hmms", "grid")
RACES = (*QUICK_RACES, "networks")
TABLES = ("growth", "commands", "plugins", "adaptations", "corpora")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice([*RACES, *TABLES]))
def main(parts: Sequence[str]) -> None:
    """With no PARTS, every race but that of networks. Exits with 1 if two results disagree."""
    modules = {name: import_module(f"benchmarks.{name}") for name in parts or QUICK_RACES}
    libraries = {(each["internal_api"], each.get("architecture", "")) for each in threadpool_info()}
    click.echo(f"Matrix products: {', '.join(sorted(' '.join(each) for each in libraries if each[1]))}")
    with threadpool_limits(1):  # for the peers too; their libraries are loaded by now
        races = [race for name, module in modules.items() if name in RACES for race in module.races()]
        if races:
            _print(Race.HEADER, (race.cells() for race in races))
        for module in (module for name, module in modules.items() if name in TABLES):
            _print(module.HEADER, module.rows())
    sys.exit(not all(race.agrees for race in races))


def _print(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    click.echo(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        click.echo(f"| {' | '.join(row)} |")


main()
