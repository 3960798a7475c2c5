"""`adaptbench show`."""

from pathlib import Path

import click

from adaptbench.cli.options import pattern_option, plugin_option, set_option


@click.command()
@click.argument("suite")
@click.argument("audio_file", type=Path, required=False)
@click.option("--out", metavar="DIR", type=Path, help="Where to write. Default: under runs/.")
@click.option(
    "--seconds",
    type=click.FloatRange(0.1),
    default=10,
    show_default=True,
    help="The most of the clip to use.",
)
@click.option("--channel", type=click.IntRange(0), metavar="N", help="Of a stereo file, counted from 0.")
@click.option("--corpus", metavar="PATH|NAME", help="The speech to use, in place of the suite's.")
@pattern_option
@plugin_option
@set_option
def show(
    suite: str,
    audio_file: Path | None,
    out: Path | None,
    seconds: float,
    channel: int | None,
    corpus: str | None,
    pattern: str | None,
    plugins: tuple[str, ...],
    settings: tuple[str, ...],
) -> None:
    """Draw and play one clip under each condition and front-end.

    It writes a picture for each front-end, the degraded and denoised audio, and a page that holds both.
    Without AUDIO_FILE it takes a test clip from the suite's corpus.
    """
    from adaptbench.base.errors import printable
    from adaptbench.cli.clip_views import clip_views, write_views
    from adaptbench.engine.suite import read_suite, with_overrides
    from adaptbench.engine.workspace import Workspace
    from adaptbench.results.destination import default_folder

    if channel is not None and not audio_file:
        raise click.UsageError("--channel needs an AUDIO_FILE. For a corpus, use --set corpus.channel=N.")
    source = with_overrides(read_suite(suite), corpus, pattern, settings=settings)
    with Workspace(plugins, jobs=0) as workspace:
        found = clip_views(source, audio_file, seconds, channel, workspace)
    folder = out or default_folder("show", source.name, *([audio_file.stem] if audio_file else []))
    page, *files = write_views(found, folder)
    click.echo(printable("\n".join(map(str, files))))
    workspace.say(f"Open {page}")
