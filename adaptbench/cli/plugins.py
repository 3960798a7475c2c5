"""`adaptbench plugins`."""

import shutil
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from adaptbench import KINDS
from adaptbench.cli.options import plugin_option

if TYPE_CHECKING:
    from adaptbench.registry import Registration


@click.group()
def plugins() -> None:
    """List and explain methods; start and check your own."""


@plugins.command("list")
@click.option("--kind", type=click.Choice(KINDS), help="List only this kind.")
@plugin_option
def list_(kind: str | None, plugins: tuple[str, ...]) -> None:
    """List the methods that a suite may name, and any plugin that is broken."""
    from adaptbench.registry import Registry
    from adaptbench.testing.manual import Manual

    registry = Registry(plugins)
    names = max((len(name) for _, name in registry.entries), default=0)
    room = max(shutil.get_terminal_size((120, 0)).columns - names - 5, 30)
    for each in [kind] if kind else KINDS:
        click.secho(each, bold=True)
        for entry in registry.of_kind(each):
            origin = "" if entry.built_in else f"  [{entry.origin}]"
            summary = textwrap.shorten(Manual(entry.method).summary, room, placeholder=" ...")
            _echo(f"  {entry.method.name:{names}}  {summary}{origin}")
        click.echo()
    if problems := registry.problems():
        click.secho("broken", bold=True)
        _echo("".join(f"  {problem}\n" for problem in problems))
    click.echo("For parameters, formula and source: adaptbench plugins show NAME", err=True)


@plugins.command()
@click.argument("name")
@plugin_option
def show(name: str, plugins: tuple[str, ...]) -> None:
    """Explain a method: formula, source, limits and parameters."""
    from adaptbench.registry import Registry

    _echo("\n\n".join("\n".join(_page(entry)) for entry in Registry(plugins).named(name)))


@plugins.command()
@click.argument("name")
@click.option("--kind", type=click.Choice([*KINDS, "recogniser"]), required=True)
@click.option("--package", is_flag=True, help="Write an installable project with a test, not one file.")
def new(name: str, kind: str, package: bool) -> None:
    """Write NAME.py, a small working plugin to start from."""
    from adaptbench.testing.scaffold import Scaffold

    scaffold = Scaffold(name.removesuffix(".py"), kind, package)
    click.echo(f"Wrote {', '.join(map(str, scaffold.write(Path())))}. Next:")
    click.echo("\n".join(f"  {command}" for command in scaffold.commands))


@plugins.command()
@click.argument("file")
@click.option(
    "--set",
    "settings",
    metavar="PARAMETER=VALUE",
    multiple=True,
    help="Check with this value, in each method that has the parameter. Repeatable.",
)
def check(file: str, settings: tuple[str, ...]) -> None:
    """Try the methods in FILE for what would spoil a comparison.

    That is: unseeded randomness, changed inputs, non-finite output on silence or short clips, a result that
    depends on the rest of the batch, and state that cannot be stored. Exits with 1 if any is found.
    """
    from adaptbench.testing import fault_in
    from adaptbench.testing.files import methods_in

    failed = False
    methods, classes = methods_in(file, settings)
    for method in methods:
        fault = fault_in(method, classes)
        _echo(
            f"{'FAIL' if fault else 'ok  '}  {method.kind} {method.name}"
            + (f": {fault.check}" if fault else "")
        )
        if fault:
            _echo(textwrap.fill(str(fault), 88, initial_indent=" " * 6, subsequent_indent=" " * 6))
            failed = True
    sys.exit(int(failed))


def _page(entry: "Registration") -> Iterator[str]:
    from adaptbench.testing.manual import Manual

    method, manual = entry.method, Manual(entry.method)
    tasks = f" for {', '.join(method.tasks)}" if method.tasks else ""
    yield f"{method.name}: {method.kind} ({manual.role}){tasks}, from {entry.origin}"
    for paragraph in filter(None, manual.text.split("\n\n")):
        laid_out = paragraph.startswith((" ", "- "))
        yield "\n" + (paragraph if laid_out else textwrap.fill(paragraph, 88, break_on_hyphens=False))
    yield "\nParameters" if manual.parameters else "\nIt has no parameters."
    for each in manual.parameters:
        default = f" = {each.default}" if each.default else ""
        yield f"  {each.name}{default}  ({('required; ' if each.required else '')}{each.values})"
        yield from textwrap.wrap(each.meaning, 88, initial_indent=" " * 6, subsequent_indent=" " * 6)


def _echo(text: str) -> None:
    from adaptbench.base.errors import printable

    click.echo(printable(text))
