"""Opening a corpus folder and reading its splits, which stay memory-mapped."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from nhg_core.annotation.record import Annotations
from nhg_core.corpus.evaluation_set import (
    REPORTED_SETS,
    EvaluationSet,
    LazyEvaluationSet,
    evenly_spaced_rows,
)
from nhg_core.corpus.format import (
    ANNOTATION_COLUMNS,
    CORPUS,
    DUC_FOLDER,
    DUC_SETS,
    LEDGER,
    REJECTED_COLUMNS,
    SCORED,
    TEXT_COLUMNS,
    UNLABELLED,
    CorpusManifest,
    read_corpus_manifest,
)
from nhg_core.corpus.ledger import SCHEMA, LedgerRow, ledger_table
from nhg_core.corpus.overlap import NO_HASHES, WRITTEN_COLUMNS, Hashes, is_among, table_hashes
from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.storage.scratch import scratch_folder
from nhg_core.text.config import TextConfig
from nhg_core.text.language import UNDETERMINED
from nhg_core.text.language_id import detect_language
from nhg_core.text.tokenise import UNK, normalise

if TYPE_CHECKING:  # it takes a second to import, and only training and the data check need it
    import datasets

_HELD_OUT_ONE_IN = 20
_ROWS_FOR_LANGUAGE = 200
_BLOCK_ROWS = 50_000
_BLOCKS_BETWEEN_MERGES = 16
_ROWS_READ_AT_ONCE = 8_192
_BUFFER_BYTES = 1 << 20
_SCORED_COLUMNS = (*WRITTEN_COLUMNS, *TEXT_COLUMNS, *REJECTED_COLUMNS, *ANNOTATION_COLUMNS)


class Corpus:
    """An open corpus folder: its splits, evaluation sets and ledger. `open_corpus` makes one."""

    def __init__(self, url: str, manifest: CorpusManifest, folder: Path, cache: Path) -> None:
        self.url = url
        self.manifest = manifest
        self._folder = folder
        self._cache = cache

    @cached_property
    def text(self) -> TextConfig:
        """Its text settings. Those of version 1 call any language but Chinese English."""
        text = self.manifest.text
        is_doubtful = text.version == 1 and text.language.has_english_rules
        if not is_doubtful or (language := detect_language(self.first_sources())) == text.language:
            return text
        log.warning(
            f"{self.url} was prepared as English, but looks like {language}: it is scored under "
            "unicode. Prepare its articles again to get that language's sentences and words"
        )
        # Its tokens stay those of a language with spaces.
        return text.model_copy(
            update={"language": language if language.has_spaces else UNDETERMINED}
        )

    @cached_property
    def has_texts(self) -> bool:
        """Whether `TEXT_COLUMNS` hold text as it was written, and not tokens joined again."""
        name = next(
            (name for name in ("train", *SCORED) if self.manifest.counts.kept.get(name)), ""
        )
        if self.manifest.detokenised or not name:
            return False
        with self._naming_damage(name):
            return set(TEXT_COLUMNS) <= set(pq.read_schema(self._files(name)[0]).names)

    def first_sources(self) -> list[str]:
        """The first sources as written, from which a language can be told."""
        name = next(
            (name for name in ("train", *SCORED) if self.manifest.counts.kept.get(name)), ""
        )
        rows = range(min(self.manifest.counts.kept.get(name, 0), _ROWS_FOR_LANGUAGE))
        with self._naming_damage(name):
            tables = (
                parquet_chunks(self._files(name), ["source_written"], rows, len(rows))
                if rows
                else ()
            )
            return [text for table in tables for text in table["source_written"].to_pylist()]

    def split(self, name: str) -> datasets.Dataset | None:
        """The rows of a split in their stored order, or None if it has none."""
        if not (files := self._files(name)):
            return None
        import datasets

        datasets.disable_progress_bars()
        return datasets.Dataset.from_parquet(self._links(name, files), cache_dir=str(self._cache))

    def training_data(
        self, validation_size: int | None = None
    ) -> tuple[datasets.Dataset, EvaluationSet]:
        """Pairs to train on, and others to validate on, held out if the corpus has none."""
        train, held_out = self._train, self._held_out
        validation = self.split("validation")
        if validation is None:
            if held_out.all() or not held_out.any():
                raise InputError(
                    f"{self.url} has no validation pairs, and too few to hold some out"
                )
            log.info(
                "the corpus has no validation split: holding out %d training pairs", held_out.sum()
            )
            train, validation = (train.select(np.flatnonzero(s)) for s in (~held_out, held_out))
        if validation_size:  # before the texts are read
            validation = validation.select(evenly_spaced_rows(len(validation), validation_size))
        columns = [column for column in _SCORED_COLUMNS if column in validation.column_names]
        return train, self._as_evaluation_set("validation", validation.select_columns(columns)[:])

    def unlabelled(self) -> datasets.Dataset | None:
        """Articles without headlines: `id`, `source`, `source_written` and any annotations."""
        return self.split(UNLABELLED)

    def frequent_words(self, count: int) -> list[str]:
        """The commonest words of the pairs that `training_data` trains on, without <unk>."""
        blocks = (
            column.filter(~self._held_out[start : start + len(block)])
            for start, block in self._train_blocks("source", "headline")
            for column in block.columns
        )
        return frequent_words(blocks, count)

    def training_hashes(self) -> Hashes:
        """The sorted hashes of all that a model can learn from: pairs, and unlabelled articles."""
        hashes = _hashes(self.training_data(validation_size=1)[0]).ravel()
        if (articles := self.unlabelled()) is not None:
            hashes = np.concatenate([hashes, _hashes(articles)[:, 0]])
        return np.unique(hashes)

    def hashes(self, name: str) -> Hashes:
        """The hashes by which `overlap` knows each row of a split: (rows, 2)."""
        return _hashes(self.split(name))

    def ledger(self) -> pa.Table:
        """The stored ledger or, without one, what the splits tell of their rows."""
        with self._naming_damage(LEDGER):
            files = sorted((self._folder / LEDGER).glob("*.arrow"))
            tables = [pa.ipc.open_stream(file.read_bytes()).read_all() for file in files]
        for split, block in () if tables else self.blocks():
            texts = zip(
                block["id"], block["headline_written"], block["source_written"], strict=True
            )
            rows = [LedgerRow(name, "", h, s, h, s, split != "train") for name, h, s in texts]
            tables.append(ledger_table(rows, file=""))
        return pa.concat_tables([SCHEMA.empty_table(), *tables])

    def blocks(self) -> Iterator[tuple[str, dict[str, list[str]]]]:
        """The ids and the words as written of all pairs, each block with its split."""
        for name in ("train", *SCORED):
            if (rows := self.split(name)) is not None:
                for block in rows.select_columns(["id", *WRITTEN_COLUMNS]).iter(_BLOCK_ROWS):
                    yield name, block

    def stream(self, name: str, columns: Sequence[str]) -> Iterator[dict[str, list[str]]]:
        """A split's rows in blocks, without any training pair that is also to be scored."""
        scored = None
        if name == "train" and self.manifest.training_overlap:
            blocks = (block for part in SCORED for block in self.stream(part, WRITTEN_COLUMNS))
            scored = np.unique(table_hashes(blocks))
        with self._naming_damage(name):
            for file in self._files(name):
                with pq.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False) as parquet:
                    wanted = columns if scored is None else None
                    for batch in parquet.iter_batches(_ROWS_READ_AT_ONCE, columns=wanted):
                        if scored is not None:
                            batch = batch.filter(
                                ~is_among(table_hashes([batch.to_pydict()]), scored)
                            )
                        yield batch.select(columns).to_pydict()

    def sections(self, name: str) -> list[str] | None:
        """The section of each row of a split, or None if the corpus has no sections."""
        if "section" not in self.manifest.metadata or name in DUC_SETS:
            return None
        return [cell for block in self.stream(name, ["section"]) for cell in block["section"]]

    def later_than(self, name: str, learnt: Hashes) -> Hashes:
        """The sorted hashes of a part's rows that are newer than every training pair in `learnt`.

        A model has learnt nothing of the days that its test set came from.
        """
        if not any(info.since for info in self.manifest.splits.values()):
            return NO_HASHES
        since, latest = self.manifest.splits["test"].since or "", ""
        for block in self.stream("train", [*WRITTEN_COLUMNS, "date"]):
            dates = compress(block["date"], is_among(table_hashes([block]), learnt))
            latest = max([latest, *(date for date in dates if date[: len(since)] <= since)])
        later = [
            table_hashes([block])[np.array(block["date"]) > latest, 1]
            for block in self.stream(name, [*WRITTEN_COLUMNS, "date"])
        ]
        return np.unique(np.concatenate([NO_HASHES, *later]))

    def is_open(self) -> bool:
        """Whether the corpus's files are here, as they are not on another machine."""
        return self._cache.is_dir()

    def evaluation_set(self, name: str) -> EvaluationSet | None:
        """Load a split or a DUC set whole, or return None if the corpus lacks it."""
        if name in DUC_SETS:
            return self._duc(name)
        return items.load() if (items := self._lazy_set(name)) else None

    def reported_sets(
        self, validation_size: int | None = None, test_size: int | None = None
    ) -> list[LazyEvaluationSet]:
        """The sets that a run scores, each whole or an even sample of the given size."""
        sizes = {"validation": validation_size, "test": test_size}
        sets = filter(None, map(self._lazy_set, REPORTED_SETS))
        sets_with_sections = (replace(items, sections=self.sections(items.name)) for items in sets)
        return [items.sample(sizes.get(items.name)) for items in sets_with_sections]

    def _lazy_set(self, name: str) -> LazyEvaluationSet | None:
        if name in DUC_SETS:
            return LazyEvaluationSet.of(items) if (items := self._duc(name)) else None
        if not (files := self._files(name)):
            return None

        def read(rows: Sequence[int], size: int) -> Iterator[EvaluationSet]:
            with self._naming_damage(name):
                for table in parquet_chunks(files, _SCORED_COLUMNS, rows, size):
                    yield self._as_evaluation_set(name, table.to_pydict())

        total = self.manifest.counts.kept[name]
        return LazyEvaluationSet(
            name, self._protocol, self.text.language, total, range(total), read
        )

    def _files(self, name: str) -> list[Path]:
        """The Parquet files of a split, which hold as many rows as the manifest says."""
        expected = self.manifest.counts.kept.get(name, 0)
        if not expected:
            return []
        files = sorted((self._folder / name).glob("*.parquet"))
        with self._naming_damage(name):
            stored = sum(pq.read_metadata(file).num_rows for file in files)
        if stored != expected:
            raise InputError(
                f"{self.url}/{name} holds {stored:,} pairs, but its manifest says {expected:,}: "
                "prepare the corpus again"
            )
        return files

    @contextmanager
    def _naming_damage(self, name: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:
            raise InputError(f"{self.url}/{name} holds a damaged file: {error}") from None

    @property
    def _protocol(self) -> str:
        return self.text.language.protocol

    @cached_property
    def _train(self) -> datasets.Dataset:
        if (rows := self.split("train")) is None:
            raise InputError(f"the corpus {self.url} has no training pairs")
        if not self.manifest.training_overlap:
            return rows
        scored = np.unique(np.concatenate([self.hashes(name) for name in SCORED]))
        is_scored = is_among(_hashes(rows), scored)
        if is_scored.all():
            raise InputError(f"every training pair of {self.url} is in validation or test too")
        log.info(f"leaving out {is_scored.sum():,} training pairs that are in validation or test")
        kept = rows.data.table.filter(~is_scored)
        import datasets

        return datasets.Dataset(kept, fingerprint=self.manifest.fingerprint)

    @cached_property
    def _held_out(self) -> np.ndarray:
        """For each pair of the train split, whether it is lent to validation."""
        held_out = np.zeros(len(self._train), dtype=bool)
        if not self.manifest.counts.kept.get("validation"):
            for start, block in self._train_blocks("source"):
                sources = block["source"].cast(pa.large_binary()).to_pylist()
                sums = np.fromiter(map(zlib.crc32, sources), np.uint32, len(block))
                held_out[start : start + len(block)] = sums % _HELD_OUT_ONE_IN == 0
        return held_out

    def _train_blocks(self, *columns: str) -> Iterator[tuple[int, pa.Table]]:
        table = self._train.data.table.select(columns)
        for start in range(0, len(table), _BLOCK_ROWS):
            yield start, table.slice(start, _BLOCK_ROWS)

    def _as_evaluation_set(self, name: str, columns: Mapping[str, list[str]]) -> EvaluationSet:
        # Rare words stay as they are: as <unk>, any two of them would match each other.
        written = columns["source_written"]
        sources = [normalise(text, self.text) for text in written]
        references = [(normalise(text, self.text),) for text in columns["headline_written"]]
        present = [column for column in ANNOTATION_COLUMNS if column in columns]
        cells = zip(*(columns[column] for column in present), strict=True)
        annotations = _annotations([dict(zip(present, row, strict=True)) for row in cells])
        return EvaluationSet(
            name,
            sources,
            list(references),
            self._protocol,
            written,
            annotations,
            self.text.language,
            texts=columns["source_text"] if self.has_texts else None,
            reference_texts=columns["headline_text"] if self.has_texts else None,
            rejected=columns.get("rejected_written"),
            rejected_texts=columns.get("rejected_text") if self.has_texts else None,
        )

    def _duc(self, name: str) -> EvaluationSet | None:
        file = self._folder / DUC_FOLDER / f"{name}.jsonl"
        if not file.exists():
            return None
        items = [json.loads(line) for line in file.read_bytes().splitlines()]
        sources = [item["source"] for item in items]
        references = [tuple(item["references"]) for item in items]
        return EvaluationSet(name, sources, references, "duc", annotations=_annotations(items))

    def _links(self, name: str, files: list[Path]) -> list[str]:
        # `datasets` reads its paths as patterns, which a folder named "news [2026]" would break.
        links = [self._cache / f"{name}-{index:06}.parquet" for index in range(len(files))]
        for link, file in zip(links, files, strict=True):
            with suppress(FileExistsError):  # the processes of a distributed run share this folder
                link.symlink_to(file.resolve())
        return [str(link) for link in links]


@contextmanager
def open_corpus(url: str) -> Iterator[Corpus]:
    """Open the corpus at a path or URL, for as long as the context lasts."""
    read_corpus_manifest(url)  # so that a fault in it is reported under the user's name for it
    with CORPUS.reading(url, private=True) as copy, scratch_folder() as cache:
        yield Corpus(url, read_corpus_manifest(str(copy.path)), copy.path, cache)


def parquet_chunks(
    files: Sequence[Path], columns: Sequence[str], rows: Sequence[int], size: int
) -> Iterator[pa.Table]:
    """Yield the rising `rows`, `size` at a time, with those of `columns` that the files have."""
    wanted, start, pending = np.asarray(rows), 0, []
    for file in files:
        # Without a buffer, a whole row group is read at once, however large its writer made it.
        with pq.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False) as parquet:
            present = [name for name in columns if name in parquet.schema_arrow.names]
            batches = parquet.iter_batches(_ROWS_READ_AT_ONCE, columns=present, use_threads=False)
            for batch in batches:
                first, last = np.searchsorted(wanted, [start, start + len(batch)])
                pending.append(pa.Table.from_batches([batch.take(wanted[first:last] - start)]))
                start += len(batch)
                while sum(map(len, pending)) >= size:
                    table = pa.concat_tables(pending)
                    yield table.slice(0, size)
                    pending = [table.slice(size)]
    if any(map(len, pending)):
        yield pa.concat_tables(pending)


def frequent_words(blocks: Iterable[pa.ChunkedArray], count: int) -> list[str]:
    """The most frequent words of blocks of normalised texts. Ties go by spelling.

    Arrow does the counting, so that only the result becomes Python strings.
    """
    tables = []
    for texts in blocks:
        counted = pc.value_counts(pc.list_flatten(pc.ascii_split_whitespace(texts)))
        tables.append(pa.table({"word": counted.field("values"), "count": counted.field("counts")}))
        if len(tables) > _BLOCKS_BETWEEN_MERGES:
            tables = [_merged(tables)]
    counts = _merged(tables).filter(~pc.field("word").isin(["", UNK]))
    ranked = counts.sort_by([("count", "descending"), ("word", "ascending")])
    return ranked["word"][:count].to_pylist()


def _merged(tables: list[pa.Table]) -> pa.Table:
    sums = pa.concat_tables(tables).group_by("word", use_threads=False)
    total = sums.aggregate([("count", "sum")])
    return pa.table({"word": total["word"], "count": total["count_sum"]})


def _hashes(rows: datasets.Dataset | None) -> Hashes:
    if rows is None:
        return table_hashes([])
    blocks = rows.select_columns([name for name in WRITTEN_COLUMNS if name in rows.column_names])
    return table_hashes(
        {"headline_written": [""] * len(block["source_written"]), **block}
        for block in blocks.iter(_BLOCK_ROWS)
    )


def _annotations(rows: Sequence[Mapping[str, Any]]) -> list[Annotations] | None:
    annotations = [Annotations(*(row.get(key) or "" for key in ANNOTATION_COLUMNS)) for row in rows]
    return annotations if any(map(any, annotations)) else None
