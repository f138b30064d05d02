"""One table of formats serves every adapter."""

from typing import get_args

import pytest

from data_prep.config import ArchiveFormat
from data_prep.readers import detect, reuters
from data_prep.readers.records import Article
from data_prep.readers.tables import RecordTable, Row
from tests.data_prep.readers.test_bodies import read as bodies
from tests.data_prep.readers.test_formats import read as articles


def test_the_setting_names_every_format():
    assert set(get_args(ArchiveFormat)) == {*detect.FORMATS, "huggingface", "text"}


def test_a_new_format_needs_only_its_reader_and_a_line(monkeypatch):
    def read_tables(stream, name, request):
        lines = request.open_text(stream).read().splitlines()[1:]
        records = (dict(field.split("=") for field in line.split("&")) for line in lines)
        yield RecordTable(name, (Row(name, record) for record in records))

    monkeypatch.setattr(reuters, "read_forms", read_tables, raising=False)
    entry = detect.FileFormat("reuters:read_forms", magic=b"FORMS")
    monkeypatch.setitem(detect.FORMATS, "forms", entry)
    data = "FORMS\nid=1&title=A&text=a\nid=2&text=b\n"
    first, second = articles(data)
    assert (first, second.reason) == (Article("1", "A", "a"), "no_headline")
    assert bodies("a", data, "forms") == ["a", "b"]


@pytest.mark.parametrize(
    ("url", "format"),
    [
        ("a.NDJSON.gz", "jsonl"),
        ("https://news.example/a.pq?as=b.csv", "parquet"),
        ("a.csv.txt", None),
        ("a.gz", None),
    ],
)
def test_a_name_tells_the_format_before_any_compression(url, format):
    assert detect.format_by_name(url) == format
