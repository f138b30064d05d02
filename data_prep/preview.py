"""How an input would be read: its columns and its first pairs, without a job."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any
from unittest.mock import patch

from data_prep.corpora.base import RawCorpus
from data_prep.readers.cells import cell_text
from data_prep.readers.columns import ArchiveOptions, Columns
from data_prep.readers.records import Article, Pair
from nhg_core.redaction import redact

_PARTS, _PAIRS, _RECORDS = 10, 3, 200  # the most that are listed, shown, and read of each part
_CHARACTERS = 300


def preview_text(source: RawCorpus) -> str:
    lines, pairs = [f"  language: {source.text.language}"], []
    for index, part in enumerate(source.parts[:_PARTS]):
        columns, found = _first_pairs(source, index)
        lines += [f"  {redact(source.name(part))}", f"    {columns}"]
        pairs += found
    if more := len(source.parts[_PARTS:]):
        lines.append(f"  and {more:,} more parts")
    for pair in pairs[:_PAIRS]:
        lines += ["", f"  source:   {_cut(pair.source)}", f"  headline: {_cut(pair.headline)}"]
    if not pairs:
        lines += ["", f"  None of the first {_RECORDS} records gives a pair: check the columns."]
    return "\n".join(lines)


def _first_pairs(source: RawCorpus, index: int) -> tuple[str, list[Pair]]:
    """A part's columns in words, and its pairs. Every reader of tables asks `Columns.find`."""
    find, chosen = Columns.find, []

    def noting(names: Sequence[Any], options: ArchiveOptions) -> Columns | None:
        if columns := find(names, options):
            roles = {"headline": columns.headline, "body": columns.body, "id": columns.id}
            roles |= {"AMR": columns.amr, "split": next(iter(columns.splits), None)}
            named = {role: cell_text(names[at]) for role, at in roles.items() if at is not None}
            chosen.append(", ".join(f"{role} column {name!r}" for role, name in named.items()))
        return columns

    with patch.object(Columns, "find", noting):
        pairs = _pairs(source, index)
        first = list(islice(pairs, 1))
        columns = chosen[-1] if chosen else "a fixed format, without columns to choose"
        return columns, [*first, *islice(pairs, _PAIRS - 1)]


def _pairs(source: RawCorpus, index: int) -> Iterator[Pair]:
    for record in islice(source.read(source.parts[index]), _RECORDS):
        pair = source.owner(index).extract(record) if isinstance(record, Article) else None
        if isinstance(pair, Pair):
            yield pair


def _cut(text: str) -> str:
    return text if len(text) <= _CHARACTERS else f"{text[:_CHARACTERS]} ..."
