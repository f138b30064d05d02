"""`nhg models`: list or show a registry's versions, promote one, roll back, or prune."""

import json
import os
from typing import TYPE_CHECKING, Annotated

import typer

from nhg_core.errors import InputError
from pipelines.cli.options import not_empty, text_option

if TYPE_CHECKING:
    from nhg_core.registry.store import Registry

models = typer.Typer(
    help="Look at a registry's versions, choose the live one, and delete old ones.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

RegistryUrl = Annotated[
    str,
    typer.Option("--registry", metavar="DIR", callback=not_empty, help="A folder or bucket URL."),
]
Reason = Annotated[str | None, text_option("--reason", "TEXT", "Why, for the registry's log.")]
Author = Annotated[
    str | None,
    text_option("--by", "NAME", "Who decided. By default $NHG_USER, or else your login name."),
]


@models.command("list")
def list_versions(
    url: RegistryUrl,
    as_json: Annotated[
        bool, typer.Option("--json", help="With each decision and its evidence.")
    ] = False,
) -> None:
    """Show every version, what the gate found, and where its model is."""
    from nhg_core.registry.describing import summarise_version
    from nhg_core.reports.terminal import versions_text

    registry = _open(url)
    history = registry.history()
    versions = [summarise_version(registry, history, number) for number in history.versions]
    if as_json:
        print(json.dumps({"live": history.live, "versions": versions}, indent=2))
    else:
        print(
            versions_text(history, {own["version"]: own["model"] or "pruned" for own in versions})
        )


@models.command()
def show(
    url: RegistryUrl,
    version: Annotated[
        int | None, typer.Argument(help="Its number in `nhg models list`. By default the live one.")
    ] = None,
    only_settings: Annotated[
        bool, typer.Option("--settings", help="Only the settings, without the comments.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="With all scores and files.")] = False,
) -> None:
    """Show a version's history, scores, data, libraries and settings, as a file for --config."""
    from nhg_core.registry.describing import describe_version
    from nhg_core.registry.record import settings_yaml
    from nhg_core.reports.version_text import version_text

    # The settings may name the registry, and be used from another folder.
    registry = _open(os.path.abspath(url) if os.path.isdir(url) else url)
    described = describe_version(registry, version)
    if only_settings and not described["settings"]:
        number = described["version"]
        raise InputError(f"an earlier NHG stored version {number}, and kept no settings")
    if as_json:
        print(json.dumps(described["settings"] if only_settings else described, indent=2))
    elif only_settings:
        print(settings_yaml(described["settings"]), end="")
    else:
        print(version_text(described, registry.url))


@models.command()
def promote(
    version: Annotated[int, typer.Argument(help="Its number in `nhg models list`.")],
    url: RegistryUrl,
    reason: Reason = None,
    by: Author = None,
) -> None:
    """Make a version live, whatever the gate found."""
    from nhg_core.registry import promotion

    promotion.promote(_open(url), version, reason, by)
    print(f"Version {version} is live.")


@models.command()
def rollback(url: RegistryUrl, reason: Reason = None, by: Author = None) -> None:
    """Go back to the version that was live before. Repeat it to go further back."""
    from nhg_core.registry.promotion import roll_back

    print(f"Version {roll_back(_open(url), reason, by)} is live again.")


@models.command()
def prune(
    url: RegistryUrl,
    keep: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help="Keep only N of the earlier live versions to roll back to. By default, all.",
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would go, and delete nothing.")
    ] = False,
) -> None:
    """Delete the weights of versions that were turned down or rolled back.

    The live version and what a rollback needs always stay. So do every version's report, scores,
    settings and history.
    """
    from nhg_core.registry import pruning

    registry = _open(url)
    freed = pruning.prune(registry, keep, dry_run)
    history = registry.history()
    lines = {n: f"kept, as {why}" for n, why in pruning.needed_versions(history, keep).items()}
    for number, size in freed.items():
        verb = "would be pruned" if dry_run else "pruned"
        lines[number] = f"{verb}, {size / 1e6:,.1f} MB"
    for number, line in sorted(lines.items()):
        print(f"Version {number} ({history.status(number)}): {line}")
    print(f"{'Would free' if dry_run else 'Freed'} {sum(freed.values()) / 1e6:,.1f} MB.")
    if keep is None and history.earlier[1:]:
        print("To free more, give --keep N: then only N rollbacks in a row stay possible.")


def _open(url: str) -> "Registry":
    from nhg_core.registry.store import Registry

    return Registry(url)
