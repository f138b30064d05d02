"""The ids that come with the articles of `nhg generate --output`."""

import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from data_prep.readers.bodies import read_bodies_with_ids
from nhg_core.errors import InputError


@pytest.fixture
def ids(tmp_path):
    def read(name, content=None, **options):
        if content is not None:
            (tmp_path / name).write_text(content, encoding="utf-8")
        return [body.id for body in read_bodies_with_ids(str(tmp_path / name), **options)]

    return read


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_a_csv_id_stays_as_written_and_an_empty_one_is_not_numbered(ids):
    table = f"url,text,Article ID\nu,One,007\nu,Two,\n\nu,Four,{2**63}\nu,Five,1.50\n"
    assert ids("a.csv", table) == ["007", None, None, str(2**63), "1.50"]


def test_the_id_follows_its_column_where_two_files_were_joined(ids):
    assert ids("a.csv", "id,text\na,One\ntext,id\nTwo,b\n") == ["a", "b"]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_a_json_id_keeps_its_type(ids, name):
    given = [0, 2**64 + 1, "007", 1.5, None]
    records = [{"id": key, "text": "One"} for key in given]
    text = lines(*records) if name == "a.jsonl" else json.dumps(records)
    assert json.dumps(ids(name, text)) == json.dumps(given)


def test_a_nested_id_is_taken_only_where_it_is_named(ids):
    records = lines(*[{"author": {"id": 9}, "text": "One"}] * 2)
    assert ids("a.jsonl", records) == [1, 2]
    assert ids("a.jsonl", id_column="author.id") == [9, 9]


def test_a_bare_string_among_records_has_no_id(ids):
    assert ids("a.jsonl", lines({"id": "a", "text": "One"}, "Two", None)) == ["a", None, None]


@pytest.mark.parametrize(
    ("column", "expected"),
    [(pa.array([2**63, None], pa.uint64()), [2**63, None]), ([b"\xff\x01", b"a"], ["ff01", "a"])],
)
def test_a_parquet_id_keeps_its_value(ids, tmp_path, column, expected):
    pq.write_table(pa.table({"text": ["One", "Two"], "guid": column}), tmp_path / "a.parquet")
    assert ids("a.parquet") == expected


def test_a_sheet_keeps_numbers_and_text_apart_and_a_sheet_without_ids_gets_none(ids, tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["id", "text"], [3, "One"], ["007", "Two"]):
        workbook.active.append(row)
    other = workbook.create_sheet()
    for row in (["text"], ["Three"]):
        other.append(row)
    workbook.save(tmp_path / "a.xlsx")
    assert ids("a.xlsx") == [3, "007", None]


def test_a_feeds_items_have_their_guids(ids):
    item = "<item><guid>g-1</guid><title>T</title><description>One</description></item>"
    assert ids("a.rss", f"<rss><channel>{item}</channel></rss>") == ["g-1"]


def test_rows_without_a_column_of_ids_are_numbered_from_one(ids):
    assert ids("a.txt", "One\n\nThree\n") == [1, 2, 3]
    assert ids("a.csv", "Title\n\nref,text\nx,One\ny,Two\n") == [1, 2]
    assert ids("a.csv", id_column="ref") == ids("a.csv", id_column="1") == ["x", "y"]


def test_a_missing_column_of_ids_is_named(ids):
    with pytest.raises(InputError, match=r"no column 'ref'.*--id-column.*'id', 'text'"):
        ids("a.csv", "id,text\n1,One\n", id_column="ref")
    with pytest.raises(InputError, match="--id-column needs a table"):
        ids("a.txt", "One\n", id_column="ref")
