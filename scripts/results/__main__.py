"""`python -m scripts.results`."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import click

import adaptbench
from adaptbench import InputError
from scripts.results.pages import Command, commands, with_tables
from scripts.results.tables import Runs, table

ROOT = Path(__file__).parents[2]
RESULTS = ROOT / "docs" / "results"
_PROGRAMS = {"adaptbench": [sys.executable, "-m", "adaptbench"], "python": [sys.executable]}


class Absent(Exception):
    """A run that was not made."""


@click.command()
@click.argument("names", metavar="[PAGE]...", nargs=-1)
@click.option("--runs", type=Path, default=ROOT / "runs", help="The folder of run folders. Default: runs/.")
@click.option("--data", type=Path, envvar="ADAPTBENCH_DATA", help="The corpora. Default: ADAPTBENCH_DATA.")
@click.option("--reuse", is_flag=True, help="Make only the runs that the folder lacks.")
@click.option("--slow", is_flag=True, help="Also make the runs that are marked slow.")
@click.option("--jobs", metavar="N", help="Passed on to each `adaptbench run`.")
def main(
    names: tuple[str, ...], runs: Path, data: Path | None, reuse: bool, slow: bool, jobs: str | None
) -> None:
    """Run the commands of the pages under docs/results/, or of those named, and rewrite their tables."""
    pages = [Path(name) if Path(name).is_file() else RESULTS / f"{name}.md" for name in names]
    runs.mkdir(parents=True, exist_ok=True)
    failed = False
    for page in pages or sorted(set(RESULTS.glob("*.md")) - {RESULTS / "README.md"}):
        try:
            for command in commands(page.read_text("utf-8")):
                if (slow or not command.slow) and not (reuse and (runs / command.run).exists()):
                    _execute(command, runs, data, jobs)
            opened = cache(partial(_opened, runs))
            page.write_text(with_tables(page.read_text("utf-8"), partial(_renewed, runs=opened)), "utf-8")
            click.echo(f"Wrote {page}")
        except (InputError, OSError, tomllib.TOMLDecodeError) as error:
            click.echo(f"{page}: {error}", err=True)
            failed = True
    sys.exit(int(failed))


def _execute(command: Command, runs: Path, data: Path | None, jobs: str | None) -> None:
    """In a folder laid out as the reader's would be: examples/, data/ and runs/ side by side."""
    program, *arguments = command.words
    if jobs and arguments[0] == "run":
        arguments += ["--jobs", jobs]
    before = os.times()
    with tempfile.TemporaryDirectory() as folder:
        # A copy, since a suite's `../data` would follow a link back to the repository.
        shutil.copytree(ROOT / "examples", Path(folder, "examples"))
        for name, target in {"runs": runs, "data": data}.items():
            if target:
                Path(folder, name).symlink_to(target.resolve(), target_is_directory=True)
        done = subprocess.run([*_PROGRAMS[program], *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"{shlex.join(command.words)} failed:\n{done.stderr}")
    after = os.times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    click.echo(f"{command.run}: {seconds:.0f} CPU seconds")


def _opened(runs: Path, name: str) -> adaptbench.Run:
    if not (runs / name).exists():
        raise Absent(runs / name)
    return adaptbench.load(runs / name)


def _renewed(description: Mapping[str, Any], runs: Runs) -> str | None:
    try:
        return table(description, runs)
    except Absent as absent:
        click.echo(
            f"A table stays as it was, since there is no {absent}. Is its command marked slow?", err=True
        )
        return None


if __name__ == "__main__":
    main()
