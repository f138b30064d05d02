"""The table of `nhg generate --output`, read back by each format's own library."""

import csv
import json
import tracemalloc

import fsspec
import openpyxl
import pyarrow.parquet as pq
import pytest
from openpyxl.utils.escape import unescape

from nhg_core.errors import InputError
from nhg_core.reports.headline_table import COLUMNS, writing_table

WARNINGS = [{"kind": "name", "text": "“Harn” is not there."}, {"kind": "number", "text": "Nor 4."}]
SUFFIXES = ["csv", "jsonl", "xlsx", "parquet"]


def write(file, ids, headline="Ferry returns"):
    with writing_table(str(file)) as table:
        for key in ids:
            table.add({"id": key, "headline": headline, "support": 0.5, "warnings": WARNINGS})
    return file


def sheet_rows(file):
    return list(openpyxl.load_workbook(file).active.iter_rows())


def csv_rows(file):
    with file.open(encoding="utf-8-sig", newline="") as text:
        return list(csv.reader(text))


def test_each_format_holds_the_same_row(tmp_path):
    row = {"id": "007", "headline": "渡轮, “back”", "support": 0.5, "warnings": WARNINGS}
    files = {end: write(tmp_path / f"a.{end}", ["007"], row["headline"]) for end in SUFFIXES}
    assert json.loads(files["jsonl"].read_bytes()) == row
    assert pq.read_table(files["parquet"]).to_pylist() == [row]
    flat = ["007", "渡轮, “back”", 0.5, "name: “Harn” is not there. | number: Nor 4."]
    assert [[cell.value for cell in cells] for cells in sheet_rows(files["xlsx"])] == [
        list(COLUMNS),
        flat,
    ]
    assert csv_rows(files["csv"]) == [list(COLUMNS), list(map(str, flat))]
    assert sorted(tmp_path.iterdir()) == sorted(files.values())


def test_a_table_without_rows_still_has_its_columns(tmp_path):
    assert pq.read_table(write(tmp_path / "a.parquet", [])).column_names == list(COLUMNS)
    assert csv_rows(write(tmp_path / "a.CSV", [])) == [list(COLUMNS)]


@pytest.mark.parametrize(
    ("ids", "stored"),
    [
        ([-1, None, 2**63 - 1], [-1, None, 2**63 - 1]),
        ([1, 2**63], [1, 2**63]),
        ([-1, 2**63], ["-1", str(2**63)]),
        ([1.5, 2.0], [1.5, 2.0]),
        ([*range(10_001), "007"], [*map(str, range(10_001)), "007"]),
    ],
)
def test_parquet_takes_a_type_that_holds_every_id_exactly(tmp_path, ids, stored):
    assert pq.read_table(write(tmp_path / "a.parquet", ids))["id"].to_pylist() == stored


def test_a_sheet_keeps_formulas_errors_control_codes_and_long_numbers_as_text(tmp_path):
    texts = ["=1+1", "#N/A", "a\x00\x1b\r\uffff", "_x0041_", "1e5"]
    _, *rows = sheet_rows(write(tmp_path / "a.xlsx", [*texts, 2**63, 0], "=A1"))
    assert [unescape(row[0].value) for row in rows[:-1]] == [*texts, str(2**63)]
    assert {cell.data_type for row in rows[:-1] for cell in row[:2]} == {"s"}
    assert rows[-1][0].value == 0


def test_csv_guards_a_formula_but_not_a_negative_id(tmp_path):
    _, *rows = csv_rows(write(tmp_path / "a.csv", ["-5", -6, "-5+A1", "a\nb"], "=1+1"))
    assert [row[0] for row in rows] == ["-5", "-6", "'-5+A1", "a\nb"]
    assert rows[0][1] == "'=1+1"


def test_what_a_sheet_cannot_hold_is_refused_and_not_cut(tmp_path):
    with pytest.raises(InputError, match=r"article 2 has more than the 32,767 .* under id"):
        write(tmp_path / "a.xlsx", ["a" * 32_767, "a" * 32_768])
    with pytest.raises(InputError, match="at most 1,048,575"):  # noqa: SIM117
        with writing_table(str(tmp_path / "a.xlsx")) as table:
            table.check_room(1 << 20)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_interrupted_table_leaves_the_old_file_as_it_was(tmp_path, suffix):
    def interrupted():
        yield 1
        raise KeyboardInterrupt

    (file := tmp_path / f"a.{suffix}").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write(file, interrupted())
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "old")


def test_a_replaced_file_keeps_its_mode_and_the_link_to_it(tmp_path):
    (file := tmp_path / "a.csv").touch(0o600)
    (link := tmp_path / "link.csv").symlink_to(file)
    write(link, [1])
    assert (link.is_symlink(), file.stat().st_mode & 0o777, len(csv_rows(file))) == (True, 0o600, 2)


def test_a_table_goes_to_a_url():
    store = fsspec.filesystem("memory")
    try:
        write("memory://headline-table/a.jsonl", [7])
        assert store.find("/headline-table") == ["/headline-table/a.jsonl"]
        assert json.loads(store.cat_file("/headline-table/a.jsonl"))["id"] == 7
    finally:
        store.rm("/headline-table", recursive=True)


@pytest.mark.slow
def test_a_table_goes_to_a_bucket(s3_bucket):
    write(f"{s3_bucket}/a.jsonl", [7])
    store = fsspec.filesystem("s3")
    assert [json.loads(store.cat_file(file))["id"] for file in store.find(s3_bucket)] == [7]


def test_a_store_that_cannot_be_written_is_refused_before_the_work(monkeypatch):
    def deny(*_):
        raise PermissionError("Access Denied")

    monkeypatch.setattr(type(fsspec.filesystem("memory")), "pipe_file", deny)
    with pytest.raises(InputError, match="Access Denied"), writing_table("memory://a/b.csv"):
        pytest.fail("the work began")


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_rows_are_not_kept_in_memory(tmp_path, suffix):
    write(tmp_path / f"first.{suffix}", [1])
    tracemalloc.start()
    try:
        write(tmp_path / f"a.{suffix}", (f"{n}{'a' * 20_000}" for n in range(150)))
        assert tracemalloc.get_traced_memory()[1] < 1_500_000  # half of the ids
    finally:
        tracemalloc.stop()
