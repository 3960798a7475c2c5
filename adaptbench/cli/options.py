"""Options that several commands share."""

import click

plugin_option = click.option(
    "--plugin",
    "plugins",
    metavar="FILE",
    multiple=True,
    help="A Python file of your own methods. Repeatable.",
)
pattern_option = click.option(
    "--pattern", help='How a folder\'s paths are read. Default: "{speaker}/{session}/*".'
)
jobs_option = click.option(
    "--jobs",
    "-j",
    type=click.IntRange(0),
    metavar="N",
    help="Worker processes. Default: one a core. 0 runs in this process, for a debugger.",
)
set_option = click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    help="Change the suite, as in protocol.sessions=5. Repeatable.",
)
