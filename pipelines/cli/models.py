"""`nhg models`: list a registry's versions, promote one, or roll back."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipelines.cli.options import not_empty

if TYPE_CHECKING:
    from nhg_core.registry.store import Registry

models = typer.Typer(
    help="List a registry's versions, and choose the live one.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

RegistryUrl = Annotated[
    str,
    typer.Option("--registry", metavar="DIR", callback=not_empty, help="A folder or bucket URL."),
]


@models.command("list")
def list_versions(
    url: RegistryUrl,
    as_json: Annotated[
        bool, typer.Option("--json", help="With each decision and its evidence.")
    ] = False,
) -> None:
    """Show every version, what the gate found, and where its model is."""
    from nhg_core.reports.terminal import versions_text

    registry = _open(url)
    history = registry.history()
    urls = {number: registry.model_url(version) for number, version in history.versions.items()}
    if not as_json:
        print(versions_text(history, urls))
        return
    versions: list[dict[str, Any]] = [
        {
            "version": number,
            "status": history.status(number),
            "model": urls[number],
            **version.model_dump(exclude={"folder", "recipe"}),
            "events": [
                event.model_dump(include={"action", "time", "evidence"})
                for event in history.events
                if event.version == number
            ],
        }
        for number, version in history.versions.items()
    ]
    print(json.dumps({"live": history.live, "versions": versions}, indent=2))


@models.command()
def promote(
    version: Annotated[int, typer.Argument(help="Its number in `nhg models list`.")],
    url: RegistryUrl,
) -> None:
    """Make a version live, whatever the gate found."""
    from nhg_core.registry import promotion

    promotion.promote(_open(url), version)
    print(f"Version {version} is live.")


@models.command()
def rollback(url: RegistryUrl) -> None:
    """Go back to the version that was live before. Repeat it to go further back."""
    from nhg_core.registry.promotion import roll_back

    print(f"Version {roll_back(_open(url))} is live again.")


def _open(url: str) -> "Registry":
    from nhg_core.registry.store import Registry

    return Registry(url)
