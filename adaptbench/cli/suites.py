"""`adaptbench suites`."""

import click


@click.group(invoke_without_command=True)
@click.pass_context
def suites(ctx: click.Context) -> None:
    """List the built-in suites."""
    from adaptbench.engine.suite import built_in_suites

    if ctx.invoked_subcommand is None:
        found = built_in_suites()
        for name, path in found.items():
            summary = path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")
            click.echo(f"{name:{max(map(len, found))}}  {summary}")


@suites.command()
@click.argument("name")
def show(name: str) -> None:
    """Print a built-in suite, as a start for your own."""
    from adaptbench.base import InputError, did_you_mean
    from adaptbench.engine.suite import built_in_suites

    found = built_in_suites()
    if name not in found:
        raise InputError(f'There is no built-in suite "{name}". {did_you_mean(name, found)}')
    click.echo(found[name].read_text(encoding="utf-8"), nl=False)
