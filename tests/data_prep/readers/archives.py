"""Reading an archive on disk as the job and `nhg generate` do, without either."""

import csv
import io
from pathlib import Path

from data_prep.config import DataConfig
from data_prep.inputs import open_source
from data_prep.readers.bodies import read_bodies
from data_prep.readers.columns import ArchiveOptions
from data_prep.readers.shards import find_input_shards, read_archive

CASES = Path(__file__).parents[2] / "cases"
TITLE = "Quenby approves bridge"
TEASER = "Quenby council approved a bridge."
STORY = (
    "Quenby council approved a new bridge on Tuesday. It will cross the harbour at the old ferry "
    "stairs, and should open within three years."
)


def records(path, **options):
    options = ArchiveOptions(**options)
    shards = find_input_shards(str(path), options)
    return [record for shard in shards for record in read_archive(shard, options)]


def pairs(path, **options):
    """Each article's headline and body, or the reason for dropping it."""
    return [r.reason if len(r) == 2 else (r.headline, r.body) for r in records(path, **options)]


def bodies(path, **options):
    return list(read_bodies(str(path), **options))


def opened(path, **settings):
    return open_source(str(path), DataConfig(language="en", **settings))


def as_csv(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()
