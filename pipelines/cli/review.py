"""`nhg review`."""

import csv
import io
import json
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nhg_core.errors import InputError
from nhg_core.logs import log
from pipelines.cli.options import not_empty

if TYPE_CHECKING:
    from nhg_core.evaluation.human_review import SheetRow

_NO_HEADER = (
    "has no header with the column `id` beside `category` or `new reference`: "
    "start from a file that --export wrote"
)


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
    from nhg_core.reports.terminal import review_text

    if export and not score:
        count = export_sample(RunAnalysis(run), export, split, size, seed)
        log.info("review: wrote %d examples: fill them in, then use --score %s", count, export)
        print(export)
    elif score and not export:
        results = score_sample(RunAnalysis(run), read_sheet(score, encoding), score)
        print(json.dumps(results) if as_json else review_text(results))
    else:
        raise InputError("give either --export FILE or --score FILE")


def read_sheet(url: str, encoding: str | None = None) -> list["SheetRow"]:
    """Here and not in the library, which may not import the table readers of `data_prep`."""
    from nhg_core.storage.text_files import bounded_lines, decoded, open_binary

    try:
        "a".encode(encoding or "utf-8")
    except LookupError:
        raise InputError(f"there is no encoding {encoding!r}: try cp1252 or gb18030") from None
    with open_binary(url) as stream:
        if stream.peek().startswith(b"PK\x03\x04"):
            return _workbook_rows(io.BytesIO(stream.read()), url)
        return _delimited_rows(bounded_lines(decoded(stream, encoding), url), url)


def _workbook_rows(file: io.BytesIO, name: str) -> list["SheetRow"]:
    from data_prep.readers.xlsx import open_sheets
    from nhg_core.evaluation.human_review import is_header, read_rows

    tables = []
    with open_sheets(file, name) as sheets:
        for sheet in sheets:
            numbered = enumerate(_rows_with_errors(sheet), 1)
            rows = ((f"{name}, sheet {sheet.title}, row {n}", cells) for n, cells in numbered)
            if header := next((cells for _, cells in rows if is_header(cells)), None):
                tables.append(list(read_rows(header, rows)))
    if not tables:
        raise InputError(f"{name} {_NO_HEADER}")
    return [row for table in tables for row in table]


def _rows_with_errors(sheet: Any) -> Iterator[list[str]]:
    """An archive's reader blanks a cell such as #NAME?, but here it stands for someone's work."""
    from data_prep.readers.xlsx import sheet_rows

    sheet.reset_dimensions()
    for texts, row in zip(sheet_rows(sheet), sheet.iter_rows(), strict=True):
        cells = zip(texts, row, strict=True)
        yield [str(cell.value) if cell.data_type == "e" else text for text, cell in cells]


def _delimited_rows(text: Iterator[str], name: str) -> list["SheetRow"]:
    from data_prep.readers import csv as delimited
    from nhg_core.evaluation.human_review import is_header, read_rows

    delimited.allow_long_cells()
    lines = delimited.Lines(text, name)

    def rows(delimiter: str, width: int) -> Iterator[tuple[str, list[str]]]:
        for place, cells, _ in delimited.split_rows(lines, delimiter, width):
            if cells is None:  # skipping it would lose someone's work without a word
                raise InputError(f"{place}: a quote is left open, or a cell stands under no header")
            yield place, cells

    for line in islice(lines, delimited.HEADER_REACH):
        lines.start_record()
        for delimiter in delimited.DELIMITERS:
            header = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if is_header(header):
                return list(read_rows(header, rows(delimiter, len(header))))
    raise InputError(f"{name} {_NO_HEADER}")
