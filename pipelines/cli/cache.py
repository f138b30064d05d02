"""`nhg cache`: frees the space that local runs have taken."""

from typing import Annotated

import typer

cache = typer.Typer(
    help="Free the space that local runs have taken.", no_args_is_help=True, rich_markup_mode=None
)


@cache.command()
def prune(
    older_than: Annotated[
        float,
        typer.Option(metavar="DAYS", min=0, help="Keep what was used within so many days."),
    ] = 0,
    unfinished: Annotated[
        bool,
        typer.Option("--unfinished", help="Also remove what stopped runs would resume from."),
    ] = False,
    benchmarks: Annotated[
        bool, typer.Option("--benchmarks", help="Also remove what `make bench` keeps.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
) -> None:
    """Remove the cached steps of finished runs. Run folders and registries stay whole."""
    from pipelines.local.pruning import prune_cache

    print(prune_cache(older_than, unfinished, benchmarks, dry_run))
