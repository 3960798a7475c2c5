"""`adaptbench cache`."""

import click


@click.group()
def cache() -> None:
    """Show or shrink the cache of computed stages."""


@cache.command()
def info() -> None:
    """Show where the cache is and how large."""
    from adaptbench.engine.graph import Cache

    store = Cache.default()
    usage = store.usage()
    click.echo(f"Folder  {store.folder} (ADAPTBENCH_CACHE)")
    click.echo(f"Size    {usage.bytes / 1e6:,.1f} MB in {usage.entries:,} entries")
    click.echo(f"Limit   {store.limit_gb:g} GB (ADAPTBENCH_CACHE_GB)")


@cache.command()
@click.option(
    "--keep-gb",
    type=click.FloatRange(0),
    default=0,
    show_default=True,
    help="Keep this much, the most recently used.",
)
def prune(keep_gb: float) -> None:
    """Delete cached stages. Run folders and fetched corpora are not touched."""
    from adaptbench.engine.graph import Cache

    deleted = Cache.default().prune(keep_gb)
    click.echo(f"Deleted {deleted.entries:,} entries, {deleted.bytes / 1e6:,.1f} MB")
