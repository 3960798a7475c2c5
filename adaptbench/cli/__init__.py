"""The `adaptbench` command. A command's module imports heavy code only inside its function."""

import atexit
import gc
import io
import sys
from importlib import import_module
from typing import Any

import click

from adaptbench import __version__

# Each is defined, under its own name, in the module of that name.
COMMANDS = ("run", "report", "compare", "metrics", "export", "show", "suites", "plugins", "corpus", "cache")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("Stopped. Finished work is cached, so the same command resumes.", err=True)
            sys.exit(130)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except Exception as error:
            from adaptbench.base import InputError
            from adaptbench.base.errors import StorageError, printable

            if not isinstance(error, InputError | StorageError):
                raise
            click.echo(f"Error: {printable(str(error))}", err=True)
            sys.exit(2 if isinstance(error, InputError) else 1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="adaptbench")
def main() -> None:
    """Compare speech adaptation methods across sessions and noise.

    Try: adaptbench run quick

    Exit codes: 0, all cells ran; 1, some failed and the rest are reported; 2, the input was refused.
    """
    # Collecting garbage among freshly imported modules, and again at exit, is a fifth of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it has no Greek and no Chinese
        sys.stdout.reconfigure(errors="backslashreplace")
