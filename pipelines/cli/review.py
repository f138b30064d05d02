"""`nhg review`: export a sample of a run for people to label, and score their sheet."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from nhg_core.errors import InputError
from nhg_core.logs import log
from pipelines.cli.options import not_empty

if TYPE_CHECKING:
    from nhg_core.evaluation.review_sheet import SheetRow


def review(
    run: Annotated[str, typer.Argument(metavar="RUN", callback=not_empty, help="A run folder.")],
    export: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", callback=not_empty, help="Write a sample to this new CSV file."
        ),
    ] = None,
    score: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", callback=not_empty, help="Score a filled-in CSV or xlsx file."
        ),
    ] = None,
    split: Annotated[
        str, typer.Option(metavar="validation|test|duc2004", help="The set to export from.")
    ] = "validation",
    size: Annotated[int, typer.Option(metavar="N", min=1, help="Examples to export.")] = 100,
    seed: Annotated[int, typer.Option(metavar="N", help="Another gives another sample.")] = 0,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of the CSV file, where it is misread.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print unrounded JSON.")] = False,
) -> None:
    """Export a sample of a run to label, or score one with new references."""
    from nhg_core.evaluation.analysis import RunAnalysis
    from nhg_core.evaluation.human_review import export_sample, score_sample
    from nhg_core.evaluation.metrics import read_metrics
    from nhg_core.reports.terminal import review_text

    if export and not score:
        count = export_sample(RunAnalysis(run), export, split, size, seed)
        log.info("review: wrote %d examples: fill them in, then use --score %s", count, export)
        print(export)
    elif score and not export:
        results = score_sample(RunAnalysis(run), read_sheet(score, encoding), score)
        if as_json:
            print(json.dumps({name: scores.stored() for name, scores in results.items()}))
        else:
            print(review_text(results, read_metrics(run).label))
    else:
        raise InputError("give either --export FILE or --score FILE")


def read_sheet(url: str, encoding: str | None = None) -> list["SheetRow"]:
    """The rows of a filled-in CSV or xlsx file.

    This joins the table readers to the review sheet, since the library may not import `data_prep`.
    """
    from data_prep.readers.sheets import read_sheets
    from nhg_core.evaluation.review_columns import is_header
    from nhg_core.evaluation.review_sheet import read_rows

    if not (sheets := read_sheets(url, is_header, encoding)):
        raise InputError(
            f"{url} has no header with the column `id` beside `category` or `new reference`: "
            "start from a file that --export wrote"
        )
    return [row for sheet in sheets for row in read_rows(sheet.header, sheet.rows)]
