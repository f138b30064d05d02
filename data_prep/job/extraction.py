"""The first two steps: cut the input into batches, then turn each batch into pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from data_prep.corpora.base import RawCorpus
from data_prep.job.detokenising import detokenise_column
from data_prep.job.dropped import outcome_rows
from data_prep.job.feedback import feedback_keys
from data_prep.job.near_duplicates import sketch
from data_prep.job.plan import INPUTS_READ, InputBatch, JobPlan
from data_prep.job.time_split import seconds
from data_prep.readers.records import LEFT_OUT, Article, Dropped, Pair
from data_prep.scratch import arrow_stream, write_file
from nhg_core.annotation.record import NO_ANNOTATIONS, Annotations
from nhg_core.corpus import ledger
from nhg_core.corpus.format import (
    ANNOTATION_COLUMNS,
    LEDGER,
    METADATA_COLUMNS,
    PARTS,
    SCORED,
    STORY_SENTENCES,
    TEXT_COLUMNS,
    UNLABELLED,
)
from nhg_core.corpus.overlap import WRITTEN_COLUMNS, article_hashes, text_hashes
from nhg_core.text.detokenise import detokenise
from nhg_core.text.sentences import opening
from nhg_core.text.tokenise import UNK, normalise, tokenise

BATCH_RECORDS = 10_000
BATCH_CHARACTERS = 4_000_000
ARTICLE_ROW = "article"  # a column of a batch's pairs: the row among its articles

_PLAIN_FIELDS = Article._fields[:-1]


def read_input_shard(index: int, job: JobPlan) -> Iterator[InputBatch]:
    """Read one input shard, and store its articles in batches.

    Only this step is bound to one worker per file. Any worker can take a batch from it.
    """
    records = job.raw.read(job.raw.input_shards[index])
    lists_dropped = job.list_dropped or job.raw.owner(index).policy.ledger == "all"
    number = 0
    while True:
        batch, size = InputBatch(f"{index:07}-{number:07}"), 0
        articles: list[Article] = []
        dropped = []  # each with the number of articles before it
        for record in records:
            batch.read += 1
            if isinstance(record, Dropped):
                batch.drop(*record)
                if lists_dropped:
                    dropped.append(
                        (str(len(articles)), job.stored_name(record.location), record.reason)
                    )
            else:
                articles.append(record)
                size += len(record.body) + len(record.headline) + len(record.annotations.amr)
                size += len(record.rejected)
            if batch.read == BATCH_RECORDS or size >= BATCH_CHARACTERS:
                break
        if not batch.read:
            job.scratch.put(f"{INPUTS_READ}/{index}", b"")
            return
        job.scratch.put_table(f"articles/{batch.name}", _article_table(articles))
        if lists_dropped:
            job.scratch.put_table(
                f"dropped/{batch.name}", _table(dropped, ["after", "location", "reason"])
            )
        yield batch
        number += 1


def extract_pairs(batch: InputBatch, job: JobPlan) -> Iterator[InputBatch]:
    """Store a batch's pairs, and beside them the hashes that choosing among them takes."""
    batch = InputBatch(batch.name, batch.read, dict(batch.dropped), list(batch.faults))
    articles = list(_articles(job.scratch.get_table(f"articles/{batch.name}")))
    owner = job.raw.owner(batch.input_shard)
    outcomes = [_extract(article, owner, job) for article in articles]
    for article, outcome in zip(articles, outcomes, strict=True):
        if isinstance(outcome, str):
            batch.drop(outcome, article.id)
        elif outcome.removals:
            batch.count_removals(outcome.removals)
    kept = {row: outcome for row, outcome in enumerate(outcomes) if isinstance(outcome, Pair)}
    columns = _pair_columns([articles[row] for row in kept], list(kept.values()), owner, job)
    splits = [
        PARTS.index((articles[row].split or "train") if pair.headline else UNLABELLED)
        for row, pair in kept.items()
    ]
    pairs = pa.table({name: _strings(column) for name, column in columns.items()})
    pairs, batch.is_detokenised = _with_texts(pairs, job)
    batch.metadata = tuple(
        name for name in METADATA_COLUMNS if pc.any(pc.not_equal(pairs[name], "")).as_py()
    )
    if job.gate:
        pairs = pairs.append_column(ARTICLE_ROW, pa.array(list(kept), pa.int32()))
    job.scratch.put_table(f"pairs/{batch.name}", pairs)
    job.scratch.put_table(f"keys/{batch.name}", _keys(batch, columns, splits, pairs, job))
    if job.list_dropped:
        outcome_table = _table(outcome_rows(articles, outcomes), ["id", "reason", *TEXT_COLUMNS])
        job.scratch.put_table(f"outcomes/{batch.name}", outcome_table)
    # Kept rows alone need no ledger, since the splits show them, unless another input has one.
    if owner.policy.ledger == "all" or (owner.policy.ledger == "kept" and owner is not job.raw):
        _write_ledger(batch, articles, outcomes, job)
    yield batch


def _pair_columns(
    articles: list[Article], pairs: list[Pair], owner: RawCorpus, job: JobPlan
) -> dict[str, list[str]]:
    """The corpus's columns for some articles, each with its pair."""
    text = job.raw.text
    columns = {
        "id": [article.id for article in articles],
        "source": [normalise(pair.source, text) for pair in pairs],
        "headline": [normalise(pair.headline, text) for pair in pairs],
        "source_written": [pair.source for pair in pairs],
        "headline_written": [pair.headline for pair in pairs],
        "source_text": [pair.source_text for pair in pairs],
        "headline_text": [pair.headline_text for pair in pairs],
        "date": [article.date for article in articles],
        "section": [article.section for article in articles],
        "weight": [
            article.weight if pair.headline else ""
            for article, pair in zip(articles, pairs, strict=True)
        ],
        "rejected_written": [pair.rejected for pair in pairs],
        "rejected_text": [
            pair.rejected_text or (pair.rejected and detokenise(pair.rejected.split(" "), text))
            for pair in pairs
        ],
    }
    annotations = list(map(owner.annotations, articles, pairs)) if job.annotations else []
    return columns | {name: [getattr(row, name) for row in annotations] for name in job.annotations}


def _with_texts(pairs: pa.Table, job: JobPlan) -> tuple[pa.Table, bool]:
    """The pairs with texts made from the tokens where they had none, and whether any was."""
    is_lacking = pc.equal(pairs["source_text"], "").combine_chunks()
    if not is_lacking.true_count:
        return pairs, False
    lacking = pairs.select(WRITTEN_COLUMNS).filter(is_lacking)
    for name, tokens in zip(TEXT_COLUMNS, lacking.columns, strict=True):
        texts = detokenise_column(tokens.combine_chunks(), job.raw.text)
        filled = pc.replace_with_mask(pairs[name].combine_chunks(), is_lacking, texts)
        pairs = pairs.set_column(pairs.column_names.index(name), name, filled)
    # A test set's empty source is a lone <unk>, in raw text too.
    return pairs, pc.any(pc.not_equal(lacking["source_written"], UNK)).as_py()


def _keys(
    batch: InputBatch,
    columns: dict[str, list[str]],
    splits: list[int],
    pairs: pa.Table,
    job: JobPlan,
) -> pa.Table:
    """All that `selection` knows of each pair."""
    owner, text = job.raw.owner(batch.input_shard), job.raw.text
    written = [columns[name] for name in WRITTEN_COLUMNS]
    letters, story = article_hashes(*written).T
    keys = {
        "split": np.array(splits, dtype=np.int8),
        "source": text_hashes(_split_texts(columns["source"], columns["source_text"], job)),
        "letters": np.ascontiguousarray(letters),
        "story": np.ascontiguousarray(story),
    }
    if job.raw.policy.headlines_overlap:
        keys["headline"] = text_hashes(columns["headline"])
    if job.raw.policy.drop_duplicates:  # with their digits: two days' figures are two stories
        whole = [PARTS.index(split) for split in SCORED] if owner.policy.whole_test_sets else []
        keys["pair"] = text_hashes(
            f"{batch.name} {number}" if split in whole else f"{source}\n{headline}".lower()
            for number, (source, headline, split) in enumerate(zip(*written, splits, strict=True))
        )
    if "date" in batch.metadata:
        keys["date"] = seconds(pairs["date"].to_pylist())
    if job.near_duplicates:
        by_character = not text.language.has_spaces and text.unit == "characters"
        sides = (pairs[name].combine_chunks() for name in WRITTEN_COLUMNS)
        terms, bands = sketch(*sides, by_character=by_character)
        keys["sketch"] = pa.FixedSizeListArray.from_arrays(terms.ravel(), terms.shape[1])
        keys |= {f"band {band}": np.ascontiguousarray(key) for band, key in enumerate(bands.T)}
    return pa.table(keys | feedback_keys(pairs))


def _split_texts(sources: list[str], source_texts: list[str], job: JobPlan) -> list[str]:
    """For each pair, the tokens whose hash decides its split."""
    text = job.raw.text
    if not job.sentences_as_context or text.sentences == 1:
        return sources
    return [
        normalise(tokenise(opening(source_text, 1, text), text), text) if source_text else source
        for source, source_text in zip(sources, source_texts, strict=True)
    ]


def story_texts(batch: str, rows: Sequence[int], job: JobPlan) -> list[str]:
    """For a batch's articles at `rows`, more of each than its source keeps, or else ""."""
    raw, sentences = job.raw.owner(InputBatch(batch).input_shard), job.raw.text.sentences
    if sentences is None or sentences >= STORY_SENTENCES or not rows:
        return [""] * len(rows)
    longer = replace(raw, text=raw.text.model_copy(update={"sentences": STORY_SENTENCES}))
    articles = _articles(job.scratch.get_table(f"articles/{batch}").take(list(rows)))
    pairs = map(longer.extract, articles)
    return [pair.source_text if isinstance(pair, Pair) else "" for pair in pairs]


def _extract(article: Article, raw: RawCorpus, job: JobPlan) -> Pair | str:
    """The article's pair, or the reason for dropping it."""
    pair = raw.extract(article)
    if isinstance(pair, str):
        return pair
    is_scored = article.split in SCORED
    if is_scored and not pair.headline:  # to learn from it would be to learn from a test set
        return "no_headline"
    if job.duc and not (is_scored and raw.policy.whole_test_sets):
        return job.duc.match(article.id, normalise(pair.source, job.raw.text)) or pair
    return pair


def _write_ledger(
    batch: InputBatch, articles: Sequence[Article], outcomes: Sequence[Pair | str], job: JobPlan
) -> None:
    lists_dropped = job.raw.owner(batch.input_shard).policy.ledger == "all"
    dropped = job.scratch.get_table(f"dropped/{batch.name}").to_pylist() if lists_dropped else []
    rows = [
        (int(entry["after"]), ledger.LedgerRow(entry["location"], entry["reason"]))
        for entry in dropped
        if entry["reason"] not in LEFT_OUT
    ]
    for position, (article, pair) in enumerate(zip(articles, outcomes, strict=True)):
        saved = article.headline, article.body
        if isinstance(pair, Pair) and pair.headline:
            is_scored = article.split in SCORED
            row = ledger.LedgerRow(article.id, "", *saved, pair.headline, pair.source, is_scored)
            rows.append((position, row))
        elif lists_dropped and isinstance(pair, str) and pair not in LEFT_OUT:
            rows.append((position, ledger.LedgerRow(article.id, pair, *saved)))
    rows.sort(key=lambda row: row[0])
    file = job.stored_name(job.raw.name(job.raw.input_shards[batch.input_shard]))
    table = ledger.ledger_table([row for _, row in rows], file)
    write_file(f"{job.output}/{LEDGER}/{batch.name}.arrow", arrow_stream(table, "zstd"))


def _article_table(articles: list[Article]) -> pa.Table:
    """Without columns for annotations unless there are some, as most jobs have none."""
    *columns, annotations = _columns(articles, len(Article._fields))
    names = list(_PLAIN_FIELDS)
    if annotations.count(NO_ANNOTATIONS) < len(articles):
        columns += _columns(annotations, len(ANNOTATION_COLUMNS))
        names += ANNOTATION_COLUMNS
    return pa.table([_strings(column) for column in columns], names=names)


def _articles(table: pa.Table) -> Iterator[Article]:
    columns = [column.to_pylist() for column in table.columns]
    plain, annotations = columns[: len(_PLAIN_FIELDS)], columns[len(_PLAIN_FIELDS) :]
    return map(Article, *plain, *([map(Annotations, *annotations)] if annotations else []))


def _table(rows: Sequence[Sequence[str | None]], names: Sequence[str]) -> pa.Table:
    return pa.table([_strings(column) for column in _columns(rows, len(names))], names=list(names))


def _columns(rows: Sequence[Sequence[Any]], width: int) -> list[tuple[Any, ...]]:
    return list(zip(*rows, strict=True)) if rows else [()] * width


def _strings(values: Sequence[str | None]) -> pa.Array:
    try:
        return pa.array(values, pa.string())
    except UnicodeEncodeError:  # JSON can hold half of a surrogate pair
        return pa.array([v and v.encode(errors="ignore").decode() for v in values], pa.string())
