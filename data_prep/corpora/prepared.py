"""A corpus folder as input, to be given a DUC filter, or splits or annotations that it lacks."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from data_prep.config import DataConfig
from data_prep.corpora.base import Policy, RawCorpus
from data_prep.readers.records import Article, Dropped, Pair
from nhg_core.annotation.record import Annotations
from nhg_core.corpus.format import (
    ANNOTATION_COLUMNS,
    CARRIED_OVER,
    CORPUS,
    HELD_OUT,
    HELD_OUT_BY_DATE,
    LEDGER,
    METADATA_COLUMNS,
    PARTS,
    SCORED,
    UNLABELLED,
    WEIGHT_COLUMN,
    CorpusManifest,
)
from nhg_core.corpus.overlap import WRITTEN_COLUMNS, Hashes, is_among, table_hashes
from nhg_core.errors import InputError
from nhg_core.storage.folders import file_system
from nhg_core.storage.inventory import own_files
from nhg_core.storage.listing import published_files

_FIXED = (
    *("recipe", "tokenized", "min_rating", "encoding"),
    *("headline_column", "body_column", "date_column", "section_column"),
    *("weight_column", "rejected_column"),
)


@dataclass(frozen=True)
class PreparedCorpus(RawCorpus):
    """A corpus folder as input. Each Parquet file is an input shard.

    The words as written are read, so that rare words are judged by the new training split.
    Each side of an article holds them on its first line, and then its untokenised text.
    """

    manifest: CorpusManifest

    def read(self, shard: str) -> Iterator[Article | Dropped]:
        fs, path = file_system(shard)
        folder = path.split("/")[-2]
        split = None if folder == UNLABELLED else folder
        with fs.open(path) as file:
            for batch in pq.ParquetFile(file).iter_batches(batch_size=10_000):
                for row in batch.drop_columns("source").to_pylist():
                    annotations = Annotations(*(row.get(name) or "" for name in ANNOTATION_COLUMNS))
                    source, headline, rejected = (
                        f"{row.get(f'{side}_written', '')}\n{row.get(f'{side}_text') or ''}"
                        for side in ("source", "headline", "rejected")
                    )
                    date, section, weight = (
                        row.get(name) or "" for name in (*METADATA_COLUMNS, WEIGHT_COLUMN)
                    )
                    optional = date, section, weight, rejected, annotations
                    yield Article(row["id"], headline, source, split, *optional)

    def provided_annotations(self) -> set[str]:
        has_all_splits = all(self.manifest.counts.kept.values())  # pairs held out have no trees
        return set(self.manifest.annotations) - (set() if has_all_splits else {"parse"})

    def overlaps(self) -> bool:
        """Whether a training pair is also among those to be scored, as in a corpus of NHG 0.1."""

        def hashes(splits: Collection[str]) -> Iterator[Hashes]:
            for shard in self.input_shards:
                fs, path = file_system(shard)
                if path.split("/")[-2] in splits:
                    with fs.open(path) as file:
                        table = pq.read_table(file, columns=WRITTEN_COLUMNS)
                    yield table_hashes([table.to_pydict()])

        scored = np.unique(np.concatenate([table_hashes([]), *hashes(SCORED)]))
        return any(is_among(block, scored).any() for block in hashes(["train"]))

    def extract(self, article: Article) -> Pair | str:
        source, _, source_text = article.body.partition("\n")
        headline, _, headline_text = article.headline.partition("\n")
        rejected, _, rejected_text = article.rejected.partition("\n")
        return Pair(source, headline, source_text, headline_text, (), rejected, rejected_text)


def open_prepared(url: str, manifest: CorpusManifest, config: DataConfig) -> RawCorpus:
    """Open a corpus folder, and check its files against its manifest.

    Of `config`, a `min_count` applies. Settings that need the first input are refused.
    """
    _refuse_other_settings(url, manifest, config)
    fs, path = file_system(url)
    shards: list[str] = []
    own = sorted(own_files(CORPUS.read_manifest(url), published_files(fs, path)))
    for split in PARTS:
        files, rows = [f"{path}/{name}" for name in own if name.startswith(f"{split}/")], 0
        for file in files:
            try:
                with fs.open(file) as stream:
                    rows += pq.read_metadata(stream).num_rows
            except pa.ArrowInvalid:
                raise InputError(f"{file} is damaged: prepare the corpus again") from None
        if rows != (listed := manifest.counts.kept.get(split, 0)):
            raise InputError(
                f"{url} has {rows:,} {split} pairs, and its manifest lists {listed:,}: "
                "prepare the corpus again"
            )
        shards += map(fs.unstrip_protocol, files)
    is_given = "min_count" in config.model_fields_set
    min_count = config.min_count if is_given else manifest.settings.get("min_count")
    has_ledger = any(name.startswith(f"{LEDGER}/") for name in own)
    policy = Policy(
        min_count, CARRIED_OVER, whole_test_sets=True, ledger="none" if has_ledger else "kept"
    )
    return PreparedCorpus(tuple(shards), manifest.text, policy, manifest)


def _refuse_other_settings(url: str, manifest: CorpusManifest, config: DataConfig) -> None:
    text = manifest.text
    fixed = {key: manifest.settings.get(key) for key in _FIXED}
    fixed |= {"language": text.language.code, "sentences": text.sentences}
    if text.language.has_chinese_rules:
        fixed["chinese_unit"] = text.unit
    for split in ("validation", "test"):
        if split in manifest.splits and manifest.splits[split].origin in (
            HELD_OUT,
            HELD_OUT_BY_DATE,
        ):
            fixed[f"{split}_share"] = manifest.settings.get(f"{split}_share")
    if "test_share" in fixed:
        fixed["split_by"] = manifest.settings.get("split_by", "random")
    given = config.model_dump(mode="json")
    for key in sorted(config.model_fields_set.intersection(fixed)):
        wanted = given[key]
        if wanted != fixed[key] and (wanted is not None or key == "sentences"):
            raise InputError(
                f"{url} is a corpus that was prepared with {key}={json.dumps(fixed[key])}, so "
                f"{key}={json.dumps(wanted)} cannot apply: leave it out, or prepare the "
                "articles again"
            )
