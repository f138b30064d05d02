"""Each row of a faulty or oddly shaped file is read whole, counted once, or refused."""

import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data_prep.readers.records import Article
from nhg_core.errors import InputError
from tests.data_prep.readers.test_bodies import as_xlsx
from tests.data_prep.readers.test_bodies import read as bodies
from tests.data_prep.readers.test_formats import read

PROSE = "The ferry is back in the harbour after a long repair."


def outcomes(data):
    return [each.headline if isinstance(each, Article) else each.reason for each in read(data)]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ('title,text\nA,a\nB,"open\nC,c\nD,a 6"\nE,e\n', "A malformed C D E"),
        ('title,text\nA,"open\nB,a 6"\n', "malformed B"),
        ('title;text\nA;"open, then\nB;a 6"\n', "malformed B"),
        ('id,title,text\n1,"A,a\n2,B,b\n3,C,6"\n', "malformed B C"),
        ('title,text,by\nA,a,x\n"B,b,x\nC,c,x\nD",d,x\n', 'A malformed C D"'),
        ("title,text\nA,One, two\nB,One, two, three\nC,c\n", "malformed malformed C"),
        ("title,text,note\nUp, up,Rates rose,\nB,b,\n", "malformed B"),
        ("title,text,note\nFlood kills 9,000,It rained,\nB,b,,\n", "malformed B"),
        ("id,title,text,by,note\n1,A,a,x,y\n2,Up, up,Rates rose\n", "A malformed"),
        ("title\ttext\tnote\nB\tb\t\n0\tA\ta\t\n", "B malformed"),
        ('title,text\nUp, up,"One.\n\nTwo, three.\nFour."\nB,b\n', "malformed B"),
        ('title,text\nA,"He said "no" twice.\n\nThen, he left."\nB,b\n', "malformed B"),
        ('title,text\nA,"open\nB,One, two\nC,c\n', "malformed malformed C"),
        ("title,text,by\nA,a,x\nB,One.\nTwo.,x\nC,c,x\n", "A malformed C"),
        ("title,text,by\nA,a,x\nB,One.\n\nTwo, three, four.\nFive.,x\nC,c,x\n", "A malformed C"),
    ],
)
def test_a_malformed_row_counts_once_and_stops_generate_at_its_line(data, expected):
    assert outcomes(data) == expected.split()
    line = expected.split().index("malformed") + 2
    with pytest.raises(InputError, match=rf"a\.csv, line {line} "):
        bodies("a.csv", data)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("title,text,\nA,a,\nB,b,,\n", "A B"),
        ("id, title, text\n1, A, a\n2, B, b\n", "A B"),
        ("title,text,by,tags\nA,a\nB,b,x\nC,c", "A B C"),
        ("title,text\nA,a\nB, b\n", "A B"),
        ('title,text\nA,"One.\nIt cost 1,000 euros."\nB,"One.\n""No,"" he said."\n', "A B"),
        ("title,text\nA,a\n\nExported on Friday.\n", "A no_text"),
    ],
)
def test_untidy_rows_are_not_malformed(data, expected):
    assert outcomes(data) == expected.split()


words = st.sampled_from(["ferry", "back,", "1,000", '"no,"', "end.", "\n", "\n\n", "6", '5"'])
prose = st.lists(words, min_size=1, max_size=8).map(lambda w: f"The {' '.join(w)} x")


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.tuples(prose, prose), min_size=1, max_size=4),
    st.permutations(["title", "text", "id", "note"]),
    st.sets(st.sampled_from(["id", "note"])),
)
def test_valid_csv_of_prose_is_never_taken_for_faulty(pairs, order, left_out):
    text = io.StringIO()
    writer = csv.DictWriter(text, [n for n in order if n not in left_out], extrasaction="ignore")
    writer.writeheader()
    writer.writerows({"title": title, "text": body, "id": 7} for title, body in pairs)
    assert [record[1:3] for record in read(text.getvalue())] == pairs
    assert bodies("a.csv", text.getvalue()) == [body for _, body in pairs]


def test_joined_files_may_order_their_columns_differently():
    data = "title,text\nA,a\n\ufeffText,Title\nb,B\n"
    assert outcomes(data) == ["A", "B"]
    assert bodies("a.csv", data) == ["a", "b"]


@pytest.mark.parametrize(
    "data",
    [
        'title,text\nA,a\nB,"One, tw',
        'title,text\nA,a\nB,"One.\n\nTwo, thr',
        "title,text,by\nA,a,x\nB,On",
        '{"title": "A", "text": "a"}\n{"title": "B", "te',
        '{"title": "A", "text": "a"}\n{"title": "B", "te\n\n',
    ],
)
def test_a_file_that_ends_inside_a_record_says_so(data):
    assert outcomes(data) == ["A", "cut_short"]


@pytest.mark.parametrize(
    "rows",
    [
        [["title", "copy"], ["B", "b"]],
        [["Export"], ["kopf", "rumpf"], ["Ferry returns", PROSE]],
        [["Ferry returns", PROSE]],
    ],
)
def test_a_sheet_of_articles_under_other_names_is_refused(rows):
    data = as_xlsx([["title", "text"], ["A", "a"]], rows)
    with pytest.raises(InputError, match="sheet Sheet2 lacks"):
        read(data)
    with pytest.raises(InputError, match="sheet Sheet2 lacks"):
        bodies("a.xlsx", data)


def test_a_sheet_of_totals_is_passed_over():
    data = as_xlsx([["title", "text"], ["A", "a"]], [["desk", "count"], ["Local news", 1]])
    assert outcomes(data) == ["A"]
    assert bodies("a.xlsx", data) == ["a"]


def records(titles, text="text"):
    return [{"title": title, text: title.lower()} for title in titles]


@pytest.mark.parametrize(
    "document",
    [
        {"2023": records("ABC"), "2024": records("D")},
        {"2023": {"may": records("A"), "june": []}, "tags": ["x"], "2024": {"may": records("BCD")}},
        {"links": [{"title": "Next", "href": "/2"}], "a": records("AB"), "b": records("CD")},
        {"count": 4, **{row["title"]: row for row in records("ABCD")}},
        {"title": list("ABCD"), "text": list("abcd")},
    ],
)
def test_every_record_of_a_json_document_is_read(document):
    assert outcomes(json.dumps(document)) == list("ABCD")
    assert bodies("a.json", json.dumps(document)) == list("abcd")


def test_an_array_far_into_a_json_document_is_read():
    data = json.dumps({"2023": [{"title": "A", "text": "a" * 20_000}] * 60, "2024": records("B")})
    assert outcomes(data) == ["A"] * 60 + ["B"]


def test_an_array_of_articles_under_other_names_is_refused():
    data = json.dumps({"2023": records("A"), "2024": [{"title": "Ferry returns", "copy": PROSE}]})
    for reader in (read, lambda data: bodies("a.json", data)):
        with pytest.raises(InputError, match=r"under '2024' lack .*'title', 'copy'"):
            reader(data)


def test_a_name_in_the_header_may_hold_a_line_break():
    data = 'title,"Desk\nnotes",text\nA,x,a\n'
    assert outcomes(data) == ["A"]
    assert bodies("a.csv", data) == ["a"]
