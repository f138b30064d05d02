"""A preview of how an input would be read: its columns and its first pairs, without a job."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any
from unittest.mock import patch

from data_prep.corpora.base import RawCorpus
from data_prep.readers.cells import cell_text
from data_prep.readers.columns import ArchiveOptions, Columns
from data_prep.readers.records import Article, Pair
from nhg_core.redaction import redact

_SHARDS, _PAIRS, _RECORDS = 10, 3, 200  # the most listed, shown, and read of each shard
_CHARACTERS = 300


def preview_text(raw: RawCorpus) -> str:
    """The text that a dry run prints about its input."""
    lines, pairs = [f"  language: {raw.text.language}"], []
    for index, shard in enumerate(raw.input_shards[:_SHARDS]):
        columns, first_pairs = _first_pairs(raw, index)
        lines += [f"  {redact(raw.name(shard))}", f"    {columns}"]
        pairs += first_pairs
    if more := len(raw.input_shards[_SHARDS:]):
        lines.append(f"  and {more:,} more files")
    for pair in pairs[:_PAIRS]:
        lines += ["", f"  source:   {_cut(pair.source)}", f"  headline: {_cut(pair.headline)}"]
    if not pairs:
        lines += ["", f"  None of the first {_RECORDS} records gives a pair: check the columns."]
    return "\n".join(lines)


def _first_pairs(raw: RawCorpus, index: int) -> tuple[str, list[Pair]]:
    """A shard's columns in words, and its pairs. Every table goes through `Columns.find`."""
    find, chosen = Columns.find, []

    def noting(names: Sequence[Any], options: ArchiveOptions) -> Columns | None:
        if columns := find(names, options):
            roles = {"headline": columns.headline, "body": columns.body, "id": columns.id}
            roles |= {"AMR": columns.amr, "split": next(iter(columns.splits), None)}
            named = {
                role: cell_text(names[position])
                for role, position in roles.items()
                if position is not None
            }
            chosen.append(", ".join(f"{role} column {name!r}" for role, name in named.items()))
        return columns

    with patch.object(Columns, "find", noting):
        pairs = _pairs(raw, index)
        first = list(islice(pairs, 1))
        columns = chosen[-1] if chosen else "a fixed format, without columns to choose"
        return columns, [*first, *islice(pairs, _PAIRS - 1)]


def _pairs(raw: RawCorpus, index: int) -> Iterator[Pair]:
    for record in islice(raw.read(raw.input_shards[index]), _RECORDS):
        pair = raw.owner(index).extract(record) if isinstance(record, Article) else None
        if isinstance(pair, Pair):
            yield pair


def _cut(text: str) -> str:
    return text if len(text) <= _CHARACTERS else f"{text[:_CHARACTERS]} ..."
