"""`nhg check`: gives each headline of a table a support score and warnings."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from nhg_core.errors import InputError
from pipelines.cli.generate import Device
from pipelines.cli.options import text_option

if TYPE_CHECKING:
    from data_prep.readers.headline_rows import HeadlineRow

_ROWS_AT_ONCE, _CHARACTERS_AT_ONCE = 64, 1_000_000


def check(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="A table of headlines and bodies; - is standard input."
        ),
    ],
    headline_column: Annotated[
        str | None,
        text_option("--headline-column", "NAME|N", "Found by its usual names unless given."),
    ] = None,
    body_column: Annotated[
        str | None, text_option("--body-column", "NAME|N", "Found by its usual names unless given.")
    ] = None,
    file_format: Annotated[
        Literal["csv", "tsv", "jsonl", "json", "parquet", "xlsx", "xml", "reuters"] | None,
        typer.Option("--format", help="Of the input, in place of what its content tells."),
    ] = None,
    encoding: Annotated[
        str | None, text_option("--encoding", "NAME", "Of the input. Recognised unless given.")
    ] = None,
    language: Annotated[
        str, text_option("--language", "CODE", "Of the articles, in ISO 639. The default is en.")
    ] = "en",
    entailment: Annotated[
        str | None,
        text_option("--entailment", "NAME", "Another NLI model, by its hub name or its folder."),
    ] = None,
    no_entailment: Annotated[
        bool, typer.Option("--no-entailment", help="Judge by words alone, with no download.")
    ] = False,
    device: Device = "auto",
) -> None:
    """Check each row's headline against its body, and print a line of JSON for it, in order."""
    from data_prep.readers.columns import ArchiveOptions
    from data_prep.readers.headline_rows import read_headline_rows
    from nhg_core.checks.support import DEFAULT_ENTAILMENT
    from nhg_core.generation.checker import HeadlineChecker
    from nhg_core.reports.headline_table import json_line
    from nhg_core.storage.text_files import check_encoding
    from nhg_core.text.language import get_language

    if entailment and no_entailment:
        raise InputError("--entailment cannot go with --no-entailment: leave one of them out")
    try:
        expected = get_language(language)
    except ValueError as error:
        raise InputError(f"--language {error}") from None
    check_encoding(encoding)
    options = ArchiveOptions(
        format=file_format,
        headline_column=headline_column,
        body_column=body_column,
        encoding=encoding,
    )
    name = None if no_entailment else entailment or DEFAULT_ENTAILMENT
    checker = HeadlineChecker(expected, name, device)
    for batch in _batches(read_headline_rows(file, options)):
        checks = checker.check([row.headline for row in batch], [row.body for row in batch])
        text = "".join(f"{json_line(each.to_json())}\n" for each in checks)
        sys.stdout.buffer.write(text.encode(errors="replace"))
        sys.stdout.buffer.flush()


def _batches(rows: "Iterator[HeadlineRow]") -> "Iterator[list[HeadlineRow]]":
    """Enough rows to batch by length, and few enough to keep memory flat."""
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += len(row.body)
        if len(batch) == _ROWS_AT_ONCE or size > _CHARACTERS_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
