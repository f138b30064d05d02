"""Small files that would take much memory or time are refused for their true cause."""

import bz2
import gzip
import io
import json
import tracemalloc
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nhg_core.errors import InputError
from nhg_core.storage.text_files import open_binary
from tests.data_prep.readers.archives import CASES, STORY, TITLE, bodies, pairs
from tests.data_prep.samples import write


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def workbook(part, old, new):
    book = openpyxl.Workbook()
    book.active.append(["title", "text"])
    book.active.append([TITLE, STORY])
    book.save(data := io.BytesIO())
    members = {name: zipfile.ZipFile(data).read(name) for name in zipfile.ZipFile(data).namelist()}
    return zipped(members | {part: members.get(part, old).replace(old, new)})


def assert_refused(file, cause):
    tracemalloc.start()
    try:
        for read in (pairs, bodies):
            with pytest.raises(InputError, match=cause):
                read(file)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("around", ["[{}]", '{{"a": [{}]}}', "{}"])
def test_a_deep_json_document_is_refused(tmp_path, around):
    record = f'{{"headline": "a b", "body": "It sold.", "x": {"[" * 100_000}{"]" * 100_000}}}'
    assert_refused(write(tmp_path / "a.json", around.format(record)), "limit of 100 levels")


def test_a_deep_line_is_refused():
    assert_refused(CASES / "limits/deep-700.jsonl", r"line 3: .*limit of 100 levels")


def test_brackets_in_strings_are_no_nesting(tmp_path):
    texts = ['[\\"{' * 30_000, "[" * 200 + "\\", "[" * 200]
    rows = [{"title": TITLE, "text": text} for text in texts]
    assert bodies(write(tmp_path / "a.json", json.dumps(rows))) == texts
    assert bodies(write(tmp_path / "a.jsonl", "\n".join(map(json.dumps, rows)))) == texts


def test_a_repeated_parquet_cell_is_refused_for_its_length():
    assert_refused(CASES / "limits/repeated-cell.parquet", "row 1: the record is longer")


def test_a_parquet_dictionary_may_not_expand_without_bound(tmp_path):
    cells = pa.DictionaryArray.from_arrays([0] * 1000, ["a" * 1_000_000])
    table = pa.table({"title": [TITLE] * len(cells), "text": cells})
    pq.write_table(table, tmp_path / "a.parquet", compression="zstd", store_schema=False)
    with pytest.raises(InputError, match="unpacks to more than"):
        bodies(tmp_path / "a.parquet")


def test_a_workbook_whose_strings_unpack_hugely_is_refused(tmp_path):
    data = workbook("xl/sharedStrings.xml", b"</sst>", b"<si><t>a</t></si>" * 10**6 + b"</sst>")
    assert_refused(write(tmp_path / "a.xlsx", data), "unpacks to more than 16 MB")


def test_a_sheet_is_read_whatever_size_it_claims(tmp_path):
    data = workbook("xl/worksheets/sheet1.xml", b"A1:B2", b"A1:XFD1048576")
    assert pairs(write(tmp_path / "a.xlsx", data)) == [(TITLE, STORY)]


def test_a_row_beyond_the_last_of_any_sheet_is_refused(tmp_path):
    data = workbook("xl/worksheets/sheet1.xml", b'<row r="2"', b'<row r="2000000000"')
    with pytest.raises(InputError, match="limit of 1,048,576 rows"):
        pairs(write(tmp_path / "a.xlsx", data))


def test_a_compressed_file_may_not_expand_without_bound(tmp_path):
    file = write(tmp_path / "a.bz2", bz2.compress(b"\n" * 10**6) * 1000)
    with pytest.raises(InputError, match="500 times its size"), open_binary(str(file)) as stream:
        stream.read()


def test_layers_of_packing_share_one_limit(tmp_path):
    line = json.dumps({"title": TITLE, "text": STORY * 200}) + "\n"
    inner = gzip.compress(line.encode() * 40, 1) * 100  # each layer alone is within the limit
    with pytest.raises(InputError, match="unpacks to more than"):
        bodies(write(tmp_path / "a.jsonl.zip", zipped({"a.jsonl.gz": inner})))


def test_archives_nest_three_deep(tmp_path):
    data = f"title,text\n{TITLE},It opened.\n"
    for _ in range(3):
        data = zipped({"a": data})
    assert pairs(write(tmp_path / "a.csv.zip", data)) == [(TITLE, "It opened.")]
    assert_refused(write(tmp_path / "a.csv.zip", zipped({"a": data})), "nested more than 3 deep")
