"""The same articles, saved in every way, are read the same."""

import csv
import gzip
import io
import json
import tarfile
import tracemalloc
import zipfile

import fsspec
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data_prep.config import DataConfig
from data_prep.readers.columns import ArchiveOptions
from data_prep.readers.records import Article, Dropped
from data_prep.readers.shards import find_input_shards, read_archive
from data_prep.readers.tables import MAX_RECORD_CHARACTERS
from nhg_core.errors import InputError

ROWS = [
    {"id": 1, "title": "Café opens", "text": "It’s “small”; it costs €3, we hear."},
    {"id": 2, "title": '"No" vote wins', "text": 'Staff said "no".\n\nTalks\tresume.'},
    {"id": 3, "title": "Ferry returns", "text": "The ferry is back."},
]
URL = "memory://formats/articles"


def articles(rows):
    return [Article(str(row["id"]), row["title"], row["text"]) for row in rows]


def stream(data, **options):
    fsspec.filesystem("memory").pipe(URL, data.encode() if isinstance(data, str) else data)
    options = ArchiveOptions(**options)
    for shard in find_input_shards(URL, options):
        yield from read_archive(shard, options)


def read(data, **options):
    return list(stream(data, **options))


def as_csv(rows, header=("id", "title", "text"), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *(row.values() for row in rows)])
    return text.getvalue()


def as_jsonl(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def as_xlsx(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Export"], [], ["ID", "Title", "Text"], *(list(r.values()) for r in rows), []):
        sheet.append(row)
    book.save(file)
    return file.getvalue()


def as_parquet(rows):
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), file)
    return file.getvalue()


def zipped(data):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("__MACOSX/._a", b"\0\1\2\3")
        archive.writestr("notes.txt", "Exported on Friday")
        archive.writestr("news/a", data)
    return file.getvalue()


def tarred(data):
    file, member = io.BytesIO(), tarfile.TarInfo("./a")
    member.size = len(data)
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


TEXT_WRITERS = {
    "csv": as_csv,
    "semicolons": lambda rows: as_csv(rows, delimiter=";", quoting=csv.QUOTE_ALL),
    "tabs": lambda rows: as_csv(rows, delimiter="\t", lineterminator="\n"),
    "cr": lambda rows: as_csv(rows, lineterminator="\r", quoting=csv.QUOTE_ALL),
    "untidy": lambda rows: (
        "Export, May\n\n" + as_csv(rows, (" Id", "HEADLINE ", "Body Text")) + ",,"
    ),
    "jsonl": as_jsonl,
    "array": json.dumps,
    "wrapped": lambda rows: json.dumps({"title": "Feed", "data": {"items": rows}}, indent=1),
    "nested": lambda rows: as_jsonl([{"fields": row} for row in rows]),
    "objects": lambda rows: "\n".join(json.dumps(row, indent=1) for row in rows),
    "keyed": lambda rows: json.dumps({f"a{row['id']}": row for row in rows}),
    "pandas": lambda rows: json.dumps({k: dict(enumerate(r[k] for r in rows)) for k in rows[0]}),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("write", TEXT_WRITERS.values(), ids=TEXT_WRITERS)
def test_text_formats_in_any_encoding(write, encoding):
    assert read(write(ROWS).encode(encoding)) == articles(ROWS)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zipped, tarred])
@pytest.mark.parametrize("write", [as_xlsx, as_parquet, lambda rows: as_csv(rows).encode()])
def test_files_may_be_packed(write, pack):
    assert read(pack(write(ROWS))) == articles(ROWS)


cells = st.text("aé小 ,;|\t\n\"'\\{[\u2028").map(str.strip).filter(bool)


@pytest.mark.parametrize("name", ["csv", "semicolons", "tabs", "jsonl", "array"])
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(pairs=st.lists(st.tuples(cells, cells), min_size=1, max_size=4))
def test_any_cells_come_back_as_written(name, pairs):
    if name == "tabs":  # with tabs and line breaks in cells, a TSV file can be read in two ways
        pairs = [[cell.replace("\t", " ") for cell in pair] for pair in pairs]
    rows = [{"id": at, "title": title, "text": text} for at, (title, text) in enumerate(pairs)]
    assert read(TEXT_WRITERS[name](rows)) == articles(rows)


def test_an_id_from_content_is_the_same_in_any_format():
    assert read("title,text\nA,B\n") == read('[{"text": "B", "title": "A"}]')


@pytest.mark.parametrize("later", ["C", '"C, quoted"'])
def test_an_unclosed_quote_costs_one_record(later):
    records = read(f'id,title,text\n1,A,"open\n2,B,b\n3,{later},c\n')
    assert records[0] == Dropped("malformed", "memory:///formats/articles, line 2")
    assert [record.id for record in records[1:]] == ["2", "3"]


def test_two_stray_quotes_do_not_swallow_the_rows_between():
    records = read('id,title,text\n1,A,"open\n2,B,b\n3,C,c\n4,D,d\n5,E,a 6"\n6,F,f\n')
    assert [record.id for record in records if isinstance(record, Article)] == list("23456")


def test_tab_separated_files_need_no_quoting():
    records = read('title\ttext\n"No" vote\t"It is over\nB\tfor now"\n')
    assert [record[1:3] for record in records] == [('"No" vote', '"It is over'), ("B", 'for now"')]


def test_a_row_with_too_many_cells_is_not_misread():
    assert read("title,text\nUp, up,Rates rose\n")[0].reason == "malformed"


def test_endless_open_quotes_are_refused():
    with pytest.raises(InputError, match="quotes are left open"):
        read("title,text\n" + 'a","b\n' * 50_000)


def test_bad_json_lines_are_dropped_with_their_location():
    good = as_jsonl(ROWS[:1])
    records = read(f'{{"title": \n{good}\n{{"text": "B", "title": null}}\n7\n')
    assert [(r.reason, r.location[-6:]) for r in records if isinstance(r, Dropped)] == [
        ("malformed", "line 1"),
        ("no_headline", "line 4"),
        ("malformed", "line 5"),
    ]
    assert records[1] == articles(ROWS)[0]


def test_reuters_stories_with_their_paragraphs():
    records = read(
        '<!DOCTYPE lewis SYSTEM "lewis.dtd">\n<REUTERS NEWID="7">\n<TITLE>ACME &lt;AC></TITLE>\n'
        "<DATELINE>OSLO - </DATELINE><BODY>It\nshut.\n    Why?</BODY>\n</REUTERS>\n"
        '<REUTERS NEWID="8">\n<TITLE>FLASH</TITLE>\n</REUTERS>\n<REUTERS NEWID="9">\n<TITLE>CU'
    )
    assert records[0] == Article("reuters-7", "ACME <AC>", "It\nshut.\n\nWhy?")
    assert [record.reason for record in records[1:]] == ["no_text", "cut_short"]


@pytest.mark.parametrize(
    "write",
    [
        as_parquet,
        as_xlsx,
        lambda rows: json.dumps(rows).encode(),
        lambda rows: zipped(as_csv(rows)),
        lambda rows: tarred(as_csv(rows).encode()),
    ],
)
def test_a_cut_file_is_refused_by_name(write):
    with pytest.raises(InputError, match=r"formats/articles.* cut short"):
        read(write(ROWS)[:-30])


@pytest.mark.parametrize("write", [as_csv, as_jsonl, json.dumps, as_parquet])
def test_a_record_past_the_limit_is_refused(write):
    with pytest.raises(InputError, match="longer than the limit of 4,000,000"):
        read(write([*ROWS, {"id": 4, "title": "A", "text": "b\n" * MAX_RECORD_CHARACTERS}]))


def test_one_large_json_array_is_read_in_flat_memory(tmp_path):
    path = tmp_path / "large.json"
    path.write_text(json.dumps([{"id": 1, "title": "A", "text": "word " * 4000}] * 2000))
    tracemalloc.start()
    count = sum(1 for _ in read_archive(str(path), ArchiveOptions()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 2000
    assert peak < path.stat().st_size / 3


@pytest.mark.parametrize("data", ["Kopf;Rumpf\nA;B\n", '[{"Kopf": "A", "Rumpf": "B"}]'])
def test_unfamiliar_columns_are_listed_and_can_be_named(data):
    with pytest.raises(InputError, match=r"--headline-column and --body-column.*'Kopf', 'Rumpf'"):
        read(data)
    with pytest.raises(InputError, match="has no column 'Kpf'"):
        read(data, headline_column="Kpf", body_column="Rumpf")
    assert read(data, headline_column="kopf", body_column="Rumpf")[0][1:3] == ("A", "B")


def test_a_summary_is_the_headline_only_where_there_is_no_title():
    assert read("summary,document\nA,B\n")[0][1:3] == ("A", "B")
    assert read("summary,title\nA,B\n")[0][1:3] == ("B", "A")


def test_a_stated_encoding_is_used():
    assert read("title,text\nМост,Открыт\n".encode("cp1251"), encoding="cp1251")[0].body == "Открыт"


@pytest.mark.parametrize("settings", [ArchiveOptions, DataConfig])
@pytest.mark.parametrize("encoding", ["utf-9", "hex"])
def test_an_unknown_encoding_is_refused(settings, encoding):
    with pytest.raises(ValueError, match="not a known text encoding"):
        settings(encoding=encoding)


def test_the_columns_listed_are_not_a_title_row():
    with pytest.raises(InputError, match=r"seen: 'day', 'name', 'copy'$"):
        read("Export,2020\n\nday,name,copy\n1,Mill,A mill opened\n")


def test_a_lone_article_is_not_mistaken_for_its_comments():
    record = ROWS[2] | {"comments": [{"text": "Good news. " * 20}]}
    assert read(json.dumps(record)) == articles(ROWS[2:])
