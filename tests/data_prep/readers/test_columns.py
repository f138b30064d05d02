"""Columns by number, by their usual names, and by what they hold."""

import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data_prep.inputs import chosen_columns
from nhg_core.errors import InputError
from tests.data_prep.readers.archives import (
    CASES,
    STORY,
    TEASER,
    TITLE,
    as_csv,
    bodies,
    opened,
    pairs,
    records,
)
from tests.data_prep.samples import write

NUMBERS = {"headline_column": "2", "body_column": "3"}
ROWS = [["3", TITLE, STORY], ["2", "Rovers win", "Rovers won the cup, at last, on Sunday."]]
PAIRS = [(title, body) for _, title, body in ROWS]


def save(path, rows):
    """Save rows below their header, in the format that the suffix names."""
    header, *below = rows
    objects = [dict(zip(header, row, strict=True)) for row in below]
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(objects), path)
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    else:
        write(path, as_csv(rows) if path.suffix == ".csv" else json.dumps(objects))
    return path


def test_a_file_without_a_header_is_read_whole_by_numbers():
    file = CASES / "files/no_header.csv"
    titles = ["Tolvane opens a second yard", TITLE, "Rovers win the cup"]
    assert [title for title, _ in pairs(file, **NUMBERS)] == titles
    assert [body.split()[0] for body in bodies(file, column="3")] == ["Ferry", "Quenby", "Quenby"]
    with pytest.raises(InputError, match="give both their numbers"):
        pairs(file)
    with pytest.raises(InputError, match="has no column '4'"):
        pairs(file, headline_column="2", body_column="4")


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    "above",
    [
        [],
        [["Class Index", "Title", "Description"]],
        [["", "Titel", "Inhalt"]],
        [["编号", "题目", "全文"]],
        [["1", "2", "3"]],
        [["0", "1", "2"]],
        [["Export, May"], [], ["a", "b", "c"]],
    ],
    ids=str,
)
def test_numbers_never_take_a_header_for_a_row(tmp_path, above, delimiter):
    file = write(tmp_path / "a.csv", as_csv(above + ROWS, delimiter=delimiter))
    assert pairs(file, **NUMBERS) == PAIRS
    assert bodies(file, column="3") == [body for _, body in PAIRS]


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.lists(st.sampled_from(["yard", "a,", '"b"', "c;", "\nd"]), max_size=5),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from(",;\t"),
)
def test_any_headerless_table_gives_every_row(tmp_path_factory, texts, delimiter):
    rows = [
        [str(n), "Yard opens", " ".join(["The", *words, "opened."])]
        for n, words in enumerate(texts)
    ]
    file = write(tmp_path_factory.mktemp("a") / "a.csv", as_csv(rows, delimiter=delimiter))
    assert pairs(file, **NUMBERS) == [(title, body) for _, title, body in rows]


def test_a_short_first_row_is_no_header(tmp_path):
    file = write(tmp_path / "a.csv", as_csv([["7", "Yard opens", "More soon"], *ROWS]))
    assert pairs(file, **NUMBERS) == [("Yard opens", "More soon"), *PAIRS]


def test_the_names_that_pandas_gives_stay_names(tmp_path):
    file = write(tmp_path / "a.csv", as_csv([["0", "1", "2"], *ROWS]))
    assert pairs(file, headline_column="1", body_column="2") == PAIRS


def test_a_lone_column_by_number_keeps_its_commas(tmp_path):
    lines = [body for _, body in PAIRS]
    assert bodies(write(tmp_path / "a.csv", "\n".join(lines)), column="1") == lines


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "json"])
def test_numbers_count_the_columns_of_every_format(tmp_path, suffix):
    file = save(tmp_path / f"a.{suffix}", [["n", "Titel", "Inhalt"], *ROWS])
    assert pairs(file, **NUMBERS) == PAIRS
    assert bodies(file, column="3") == [body for _, body in PAIRS]


def test_row_names_without_a_header_cell_shift_no_column():
    file = CASES / "files/row-names.tsv"
    rows = [line.split("\t") for line in file.read_text().splitlines()[1:]]
    assert pairs(file) == [(row[1], row[2]) for row in rows]
    assert bodies(file) == [row[2] for row in rows]


def test_eval_and_holdout_rows_are_never_trained_on():
    splits = [article.split for article in records(CASES / "files/split-eval.csv")]
    assert splits.count("validation") + splits.count("test") == 40


def test_the_full_article_is_taken_over_a_teaser():
    file, full = CASES / "files/teaser-and-article.csv", "The town of Harn sold its ferry."
    assert {body for _, body in pairs(file)} == set(bodies(file)) == {full}
    assert {body for _, body in pairs(file, body_column="text")} == {"A short teaser."}


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "json"])
@pytest.mark.parametrize("names", [("text", "content"), ("description", "Volltext")], ids=str)
def test_the_full_article_is_known_by_its_content(tmp_path, suffix, names):
    file = save(tmp_path / f"a.{suffix}", [["title", *names], [TITLE, TEASER, STORY]])
    assert pairs(file) == [(TITLE, STORY)]
    assert bodies(file) == [STORY]


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("comments", STORY),
        ("content", f'<p class="{"wide " * 30}">{TEASER}</p><script>{"a();" * 30}</script>'),
        ("legal", "All rights are reserved by the publisher, whose terms you accept. " * 3),
        ("keywords", "Quenby council approved bridge harbour ferry stairs " * 3),
    ],
    ids=range(4),
)
def test_a_longer_column_that_is_no_fuller_article_is_left(tmp_path, name, other):
    file = save(tmp_path / "a.csv", [["title", "text", name], [TITLE, TEASER, other]])
    assert pairs(file) == [(TITLE, TEASER)]


def test_summaries_are_refused_as_headlines_unless_they_are_named(tmp_path):
    file = CASES / "files/summary_as_headline.csv"
    with pytest.raises(InputError, match=r"'summary' has about \d+ words.*--headline-column"):
        pairs(file)
    assert pairs(file, headline_column="summary")[0][0].startswith("Ferry maker Tolvane has")
    with pytest.raises(InputError, match="as summaries do"):  # of one sentence, as in XSum
        pairs(save(tmp_path / "a.csv", [["document", "summary"], [STORY * 2, STORY]]))
    for name, title in [("summary", TITLE), ("title", STORY)]:  # Gigaword's, and a tabloid's
        assert pairs(save(tmp_path / "a.csv", [["document", name], [STORY, title]])) == [
            (title, STORY)
        ]


DAY = "2019-05-03T00:00:00"
PUBLIC_SHAPES = {
    "CC-News": {
        "title": TITLE,
        "text": STORY,
        "date": "2019-05-03 00:00:00",
        "description": TEASER,
        "category": "Town",
    },
    "HuffPost": {
        "headline": TITLE,
        "category": "Town",
        "short_description": STORY,
        "date": "2019-05-03",
    },
    "All the News": {
        "date": "2019-05-03",
        "year": 2019,
        "title": TITLE,
        "article": STORY,
        "section": "Town",
    },
    "Lenta": {"title": TITLE, "text": STORY, "topic": "Town", "tags": "All", "date": "2019/05/03"},
    "NewsAPI": {
        "source": {"id": None},
        "title": TITLE,
        "description": TEASER,
        "publishedAt": f"{DAY}Z",
        "content": STORY,
        "category": ["Town", "All"],
    },
    "Guardian": {
        "sectionName": "Town",
        "webPublicationDate": f"{DAY}Z",
        "webTitle": TITLE,
        "fields": {"trailText": TEASER, "bodyText": STORY},
    },
    "New York Times": {
        "abstract": TEASER,
        "lead_paragraph": STORY,
        "headline": {"main": TITLE},
        "pub_date": f"{DAY}+0000",
        "section_name": "Town",
    },
    "WordPress": {
        "date": "2019-05-03T02:00:00",
        "date_gmt": DAY,
        "title": {"rendered": TITLE},
        "content": {"rendered": STORY},
        "excerpt": {"rendered": TEASER},
        "categories": ["Town"],
    },
}


@pytest.mark.parametrize("record", PUBLIC_SHAPES.values(), ids=PUBLIC_SHAPES)
def test_the_shapes_of_public_data_sets_need_no_options(tmp_path, record):
    [article] = records(write(tmp_path / "a.json", json.dumps([record])))
    assert (article.headline, article.body, article.date, article.section) == (
        TITLE,
        STORY,
        DAY,
        "Town",
    )


def test_each_choice_of_columns_is_told_with_its_files(tmp_path):
    for name in "ab":
        save(
            tmp_path / f"{name}.csv",
            [["Title", "text", "content", "date"], [TITLE, TEASER, STORY, DAY]],
        )
    save(tmp_path / "c.json", [["hed", "body", "desk"], [TITLE, STORY, "Town"]])
    assert chosen_columns(opened(tmp_path)) == [
        f"{tmp_path}/a.csv and 1 more: headline column 'Title', body column 'content', "
        "date column 'date'",
        f"{tmp_path}/c.json: headline column 'hed', body column 'body', section column 'desk'",
    ]


def test_generate_takes_an_encoding(tmp_path):
    file = write(tmp_path / "a.csv", "text\nМост открыт\n".encode("cp1251"))
    assert bodies(file, encoding="cp1251") == ["Мост открыт"]
    assert bodies(file, encoding="cp1251", format="text") == ["text", "Мост открыт"]
