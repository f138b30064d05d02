"""Each row gives exactly one text, or the reading stops and names the row."""

import csv
import gzip
import io
import json
import sys
import tracemalloc
import zipfile
from collections import deque

import fsspec
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data_prep.readers.bodies import read_bodies
from data_prep.readers.cells import cell_text
from nhg_core.errors import InputError

TEXTS = ["Café opens; it’s small, we hear.", None, 'Staff said "no".\n\nTalks\tresume.', "", "渡轮"]
EXPECTED = [text or "" for text in TEXTS]


def read(name, data, format=None, column=None):
    url = f"memory://bodies/{name}"
    fsspec.filesystem("memory").pipe(url, data.encode() if isinstance(data, str) else data)
    return list(read_bodies(url, format, column))


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([list(rows[0]), *(row.values() for row in rows)])
    return text.getvalue().encode()


def as_parquet(rows):
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), file)
    return file.getvalue()


def as_xlsx(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def as_zip(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


SAVE = {
    "a.csv": as_csv,
    "A.CSV.GZ": lambda rows: gzip.compress(as_csv(rows)),
    "a.csv.zip": lambda rows: as_zip(a=as_csv(rows)),
    "utf16.csv": lambda rows: as_csv(rows, quoting=csv.QUOTE_ALL).decode().encode("utf-16"),
    "a.tsv": lambda rows: as_csv(rows, delimiter="\t"),
    "a.jsonl": lambda rows: "".join(json.dumps(row) + "\n" for row in rows).encode(),
    "a.json": lambda rows: json.dumps(rows, indent=1).encode(),
    "wrapped.json": lambda rows: json.dumps({"status": "ok", "items": rows}).encode(),
    "a.parquet": as_parquet,
    "a.xlsx": lambda rows: as_xlsx([list(rows[0]), *(list(row.values()) for row in rows)]),
}


@pytest.mark.parametrize("name", SAVE)
@pytest.mark.parametrize(
    ("others", "body", "column"),
    [
        ({"id": 7, "summary": "Other."}, "Article Text", None),
        ({"text": "Other."}, "Copy", "copy"),
        ({}, "text", None),
        ({}, "copy", None),
    ],
)
def test_every_format_gives_a_text_for_each_row(name, others, body, column):
    data = SAVE[name]([{**others, body: text} for text in TEXTS])
    assert read(name, data, column=column) == EXPECTED


@pytest.mark.parametrize("name", SAVE)
@pytest.mark.parametrize(("column", "problem"), [(None, "lacks a known"), ("x", "no column 'x'")])
def test_without_the_column_those_seen_are_listed(name, column, problem):
    with pytest.raises(InputError, match=f"{problem}.*--column.*'kind', 'copy'"):
        read(name, SAVE[name]([{"kind": "story", "copy": "The ferry is back."}]), column=column)


@settings(deadline=None, max_examples=200)
@given(st.lists(st.text('ab ,;"\n\\', max_size=8), min_size=1, max_size=6), st.booleans())
def test_valid_csv_is_read_as_written(texts, has_id):
    rows = [{"id": 1, "text": text} if has_id else {"text": text} for text in texts]
    assert read("a.csv", as_csv(rows)) == list(map(cell_text, texts))


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        ("a.txt", 'id,text\n1,"One\n{"text": 2}', ["id,text", '1,"One', '{"text": 2}']),
        ("a.csv.txt", "text\nOne", ["text", "One"]),
        ("a.csv", "id,text\n1,One\n\n2\n,\n3,Two\n\n", ["One", "", "", "", "Two", ""]),
        ("a.csv", "text\nOne, two\n\nThree", ["One, two", "", "Three"]),
        ("a.csv", "Export\n\nid;text\n1;One, two", ["One, two"]),
        ("a.csv", ";text\n0;One", ["One"]),
        ("a.csv", 'text,"Desk\nnotes"\nOne,x', ["One"]),
        ("a.csv", "id,text\r\r\n1,One\r\r\n2,Two\r\r\n", ["One", "Two"]),
        ("a.csv", 'id,text\r1,"One\ntwo"\r2,Three', ["One\ntwo", "Three"]),
        ("a.csv", "id,text\n", []),
        ("a.csv", "", []),
        ("a.tsv", 'id\ttext\n1\t"No" wins\n2\t"A\n3\tB"\n', ['"No" wins', '"A', 'B"']),
        ("a.jsonl", '{"text": "One"}\n\nnull\n{}\n{"Text": ["a"]}', ["One", "", "", "", "a"]),
        ("a.jsonl", '{"text": "a\u2028b"}\n{"text": NaN}', ["a\u2028b", ""]),
        ("a.jsonl", "{}\n" * 120 + '{"text": "One"}', [""] * 120 + ["One"]),
        ("a.jsonl", "{}\n\n", ["", ""]),
        ("a.json", '["One", null, "Two"]', ["One", "", "Two"]),
        ("a.json", '{"id": {"0": 1, "1": 2}, "text": {"0": null, "1": "Two"}}', ["", "Two"]),
        ("a.json", '{"text": "One"}\n\n{"text": "Two"}', ["One", "", "Two"]),
        ("a.json", "", []),
    ],
)
def test_odd_files_keep_their_rows(name, data, expected):
    assert read(name, data) == expected


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", 'id,text\n1,"a\nb"\n2,One, two\n', r"a.csv, line 4 \(row 2\)"),
        ("a.csv", 'id,text\n1,"Open\n2,Two\n', r"line 2 \(row 1\)"),
        ("a.csv", 'id,text\n1,"Open\n2,"Two"\n', r"line 2 \(row 1\)"),
        ("a.csv", 'id,text\n1,"He said "no\n\nand left"\n', r"line 2 \(row 1\)"),
        ("a.csv", "The ferry is back.\nTalks resume.\n", "not like a column's name"),
        ("a.csv", "港口的渡轮今天上午恢复了运行\n", "not like a column's name"),
        ("a.csv", "1,The ferry is back.\n2,Talks resume.\n", "lacks a known body column"),
        ("a.csv", "id,kind,copy\n1,story,Back\n", "lacks a known body column"),
        ("a.csv", "Export\n\ncopy\nThe ferry is back.\n", "--column.*'Export', 'copy'"),
        ("a.csv", "Export\ntext\nOne\n", "--column"),
        ("a.csv", as_parquet([{"text": "One"}]), "not a text file"),
        ("a.csv.zip", as_zip(a="text\nOne", b="text\nTwo"), "several files"),
        ("a.jsonl", '{"text": "One"}\n\n{"text": "Tw\n', "a.jsonl, line 3: not valid JSON"),
        ("a.jsonl", '{"text": "One"}\n[1]\n', "line 2: a record must be"),
        ("a.json", '[{"text": "One"}, {"te', "record 2: cut short"),
        ("a.json", '{"text": ["One", "Two"]}', "as an array"),
        ("a.json", '{"articles": ["One", "Two"]}', "as an array"),
        ("a.parquet", "text\nOne", "not a Parquet file"),
        ("a.xlsx", "text\nOne", "not an xlsx workbook"),
        ("a.xls", "", "save it as xlsx"),
    ],
    ids=lambda value: value if isinstance(value, str) else "binary",
)
def test_what_could_shift_the_rows_is_refused(name, data, message):
    with pytest.raises(InputError, match=message):
        read(name, data)


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.parquet"])
@pytest.mark.parametrize("column", [None, "fields.body"])
def test_nested_fields_are_columns(name, column):
    rows = [{"id": 1, "fields": None}, {"id": 2, "fields": {"by": "Lee", "body": "One"}}]
    assert read(name, SAVE[name](rows), column=column) == ["", "One"]


def test_a_named_field_may_first_appear_late():
    data = '{"id": 1}\n' * 120 + '{"copy": "One"}'
    assert read("a.jsonl", data, column="copy") == [""] * 120 + ["One"]


def test_sheets_with_the_column_follow_each_other():
    first = [["Export"], ["id", "text"], [1, "One"], [], [2, "Two"], [""]]
    data = as_xlsx([["Notes"], ["None yet"]], first, [["text"], ["Three"]])
    assert read("a.xlsx", data) == ["One", "", "Two", "Three"]


def test_the_format_overrides_the_name():
    assert read("a.csv", "text\nOne", "text") == ["text", "One"]
    assert read("a.txt", "text\nOne", "csv") == ["One"]
    with pytest.raises(InputError, match="give --format"):
        read("a.txt", "text\nOne", column="text")


@pytest.mark.parametrize("format", ["csv", "jsonl", "json", "parquet", "xlsx"])
def test_standard_input_may_be_a_table(format, monkeypatch):
    data = SAVE[f"a.{format}"]([{"id": 1, "text": text} for text in TEXTS])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert list(read_bodies("-", format)) == EXPECTED


def test_a_local_table_is_checked_to_its_end_at_once(tmp_path):
    (file := tmp_path / "a.csv").write_text("id,text\n" + "1,One\n" * 900 + "2,a,b\n")
    with pytest.raises(InputError, match="row 901"):
        read_bodies(str(file))


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.json"])
def test_memory_stays_flat(name, tmp_path):
    (file := tmp_path / name).write_bytes(SAVE[name]([{"id": 1, "text": "ferry " * 2000}] * 2000))
    tracemalloc.start()
    deque(read_bodies(str(file)), maxlen=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < file.stat().st_size / 2
