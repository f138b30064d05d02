"""`nhg export`."""

from typing import Annotated

import typer

from pipelines.cli.options import not_empty


def export(
    model: Annotated[
        str,
        typer.Option(
            "--model", metavar="MODEL", callback=not_empty, help="A model folder with a backbone."
        ),
    ],
    out: Annotated[
        str, typer.Option(metavar="DIR", callback=not_empty, help="A new or empty folder.")
    ],
) -> None:
    """Write a fine-tuned backbone as a folder that plain transformers opens."""
    from nhg_core.models.backbone.export import export as export_backbone

    export_backbone(model, out)
    print(out)
