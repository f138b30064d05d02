"""A preview of how an input would be read: its columns and its first pairs, without a job."""

from collections.abc import Iterator
from itertools import islice

from data_prep.corpora.base import RawCorpus
from data_prep.readers.records import Article, Pair
from data_prep.readers.shards import shard_columns
from nhg_core.redaction import redact

_SHARDS, _PAIRS, _RECORDS = 10, 3, 200  # the most listed, shown, and read of each shard
_CHARACTERS = 300


def preview_text(raw: RawCorpus) -> str:
    """The text that a dry run prints about its input."""
    lines = [f"  language: {raw.text.language}"]
    pairs: list[Pair] = []
    for index, shard in enumerate(raw.input_shards[:_SHARDS]):
        columns = shard_columns(shard) or "a fixed format, without columns to choose"
        lines += [f"  {redact(raw.name(shard))}", f"    {columns}"]
        pairs += islice(_pairs(raw, index), max(0, _PAIRS - len(pairs)))
    if more := len(raw.input_shards[_SHARDS:]):
        lines.append(f"  and {more:,} more files")
    for pair in pairs[:_PAIRS]:
        lines += ["", f"  source:   {_cut(pair.source)}", f"  headline: {_cut(pair.headline)}"]
    if not pairs:
        lines += ["", f"  None of the first {_RECORDS} records gives a pair: check the columns."]
    return "\n".join(lines)


def _pairs(raw: RawCorpus, index: int) -> Iterator[Pair]:
    for record in islice(raw.read(raw.input_shards[index]), _RECORDS):
        pair = raw.owner(index).extract(record) if isinstance(record, Article) else None
        if isinstance(pair, Pair):
            yield pair


def _cut(text: str) -> str:
    return text if len(text) <= _CHARACTERS else f"{text[:_CHARACTERS]} ..."
