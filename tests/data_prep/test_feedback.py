"""Editors' feedback, from an archive's columns to the corpus and the data check."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import Workbook

from nhg_core.corpus.format import FEEDBACK_COLUMNS, SPLITS
from nhg_core.corpus.reading import open_corpus
from nhg_core.corpus.summary import counts_text
from nhg_core.errors import InputError
from nhg_core.registry.data_check import check_data
from nhg_core.registry.store import Registry
from tests.data_prep.readers.archives import STORY, TITLE, as_csv, records
from tests.data_prep.samples import names, rows, write
from tests.data_prep.steps import prepare

OTHER = "Bridge: what we know"
CLICKS = {"weight_column": "clicks", "language": "en", "validation_share": 0.2, "test_share": 0.2}


def stories(count=40):
    words = iter(names(3 * count))
    return [
        {"title": f"{who} opens {what} hall", "body": f"{who} opened the {what} hall in {where}."}
        for who, what, where in zip(words, words, words, strict=True)
    ]


def save(path, table):
    grid = [list(table[0]), *(list(row.values()) for row in table)]
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(table), path)
    elif path.suffix == ".xlsx":
        book = Workbook()
        for row in grid:
            book.active.append(row)
        book.save(path)
    elif path.suffix == ".xml":
        items = ("".join(f"<{key}>{cell}</{key}>" for key, cell in row.items()) for row in table)
        write(path, f"<rss><channel><item>{'</item><item>'.join(items)}</item></channel></rss>")
    else:
        write(path, as_csv(grid) if path.suffix == ".csv" else "\n".join(map(json.dumps, table)))
    return path


def read(path, table, **options):
    articles = records(save(path, table), **options)
    return [(each.headline, each.body, each.weight, each.rejected) for each in articles]


def by_article(corpus):
    articles = {}
    for split in SPLITS:
        for row in rows(corpus, split):
            articles.setdefault(row["source_text"], []).append(row | {"split": split})
    return articles.values()


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx", "xml"])
def test_every_format_gives_its_feedback(tmp_path, suffix):
    table = [{"rejected": OTHER, "title": TITLE, "body": STORY, "clicks": 7, "weight": 1}]
    file = tmp_path / f"a.{suffix}"
    assert read(file, table, weight_column="clicks") == [(TITLE, STORY, "7.0", OTHER)]
    assert read(file, table) == [(TITLE, STORY, "", OTHER)]


@pytest.mark.parametrize(
    "row",
    [
        {"prompt": STORY, "rejected": OTHER, "chosen": TITLE},
        {"prompt": "Write it.", "text": STORY, "Rejected Title": OTHER, "Chosen Title": TITLE},
        {"title": OTHER, "body": STORY, "chosen": TITLE, "rejected": [OTHER]},
        {"title": TITLE, "body": STORY, "chosen": True, "rejected": OTHER},
        {"body": STORY, "rejected": {"title": OTHER}, "chosen": {"title": TITLE}},
        {
            "prompt": [{"role": "user", "content": STORY}],
            "chosen": [{"role": "assistant", "content": TITLE}],
            "rejected": [{"role": "assistant", "content": OTHER}],
        },
    ],
)
def test_preference_files_are_read_by_their_usual_names(tmp_path, row):
    assert read(tmp_path / "a.jsonl", [row] * 2) == [(TITLE, STORY, "", OTHER)] * 2


@pytest.mark.parametrize("cell", [False, "yes", 1, "2019-05-03", "May 3, 2019", "too long"])
def test_a_column_of_flags_or_dates_holds_no_rejected_headlines(tmp_path, cell):
    table = [{"title": TITLE, "body": STORY, "chosen": "by the desk", "rejected": cell}] * 3
    assert read(tmp_path / "a.csv", table) == [(TITLE, STORY, "", "")] * 3


def test_feedback_may_first_appear_late(tmp_path):
    late = {"title": TITLE, "body": STORY, "clicks": 2, "rejected": [OTHER, "Bridge at last"]}
    manifest = prepare(save(tmp_path / "a.jsonl", [*stories(60), late]), tmp_path / "out", CLICKS)
    assert manifest.feedback == list(FEEDBACK_COLUMNS)
    assert manifest.counts.read == 62


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"weight_column": "views"}, "no file has the column 'views'.*Columns seen.*'clicks'"),
        ({"rejected_column": "9"}, "no file has the column '9'"),
        ({"weight_column": "desk"}, "'desk' holds no numbers"),
        ({"rejected_column": "clicks"}, "holds '3', which is not a headline"),
    ],
)
def test_a_wrongly_named_column_is_refused(tmp_path, setting, message):
    file = save(tmp_path / "a.csv", [row | {"clicks": 3, "desk": "Town"} for row in stories(3)])
    with pytest.raises(InputError, match=message):
        prepare(file, tmp_path / "out", {"language": "en"} | setting)


def test_a_bad_weight_drops_its_row_and_a_bad_rejected_headline_does_not(tmp_path, caplog):
    table = [row | {"clicks": "", "rejected": row["title"]} for row in stories()]
    table[0]["clicks"], table[1]["rejected"], table[2]["rejected"] = -3, "word " * 200, "<br>"
    manifest = prepare(save(tmp_path / "a.csv", table), tmp_path / "out", CLICKS)
    assert manifest.counts.dropped == {"bad_weight": 1}
    assert "line 2: the weight '-3' is negative" in caplog.text
    plain = prepare(
        save(tmp_path / "b.csv", stories()[1:]),
        tmp_path / "plain",
        CLICKS | {"weight_column": None},
    )
    assert (manifest.fingerprint, manifest.feedback) == (plain.fingerprint, [])
    assert rows(tmp_path / "out") == rows(tmp_path / "plain")


def test_an_ab_test_trains_on_both_headlines_and_is_scored_on_the_better(tmp_path):
    table = [
        row | {"title": title, "clicks": clicks, "date": f"{2000 + year + clicks}-05-03"}
        for year, row in enumerate(stories(20))
        for title, clicks in [(row["title"].title(), 0), (row["title"], 1), (row["title"], 5)]
    ]
    manifest = prepare(save(tmp_path / "a.csv", table), tmp_path / "out", CLICKS, batch_records=7)
    assert manifest.splits["test"].since
    assert set(manifest.counts.dropped) == {"duplicate"}
    articles = by_article(tmp_path / "out")
    assert len(articles) == 20
    for article in articles:
        is_trained = article[0]["split"] == "train"
        assert [row["weight"] for row in article] == ["0.0"] * is_trained + ["5.0"]


def test_a_story_of_the_archive_keeps_the_feedback_of_another_file(tmp_path):
    marks = ["train", "train", "validation", "test"] * 10
    archive = [row | {"split": mark} for row, mark in zip(stories(), marks, strict=True)]
    choices = [
        {"prompt": row["body"], "chosen": f"Now {row['title']}", "rejected": rejected}
        for row in archive[:20]
        for rejected in (row["title"], "Hall &amp; more", "Hall &amp; more")
    ]
    save(tmp_path / "in/a.csv", archive), save(tmp_path / "in/b.jsonl", choices)
    manifest = prepare(tmp_path / "in", corpus := tmp_path / "out", {"language": "en"})
    assert manifest.counts.kept == {"train": 30, "validation": 10, "test": 10}
    assert "30  pairs with a rejected headline" in counts_text(manifest)
    assert sum(row["rejected_text"] == "Hall & more" for row in rows(corpus)) == 10
    with open_corpus(str(corpus)) as opened:
        train, validation = opened.training_data()
        assert "rejected_written" in train.column_names
        assert validation.take([0, 9]).rejected == ["", archive[18]["title"]]
        assert opened.evaluation_set("test").sample(2).rejected_texts == ["", archive[3]["title"]]

    again = prepare(corpus, tmp_path / "again", list_dropped=True)
    assert (again.fingerprint, again.feedback) == (manifest.fingerprint, manifest.feedback)
    prepare(corpus, tmp_path / "gated", gate=True)
    gate = [row["source_text"] for row in rows(tmp_path / "gated", "gate")]
    assert len(set(gate)) == len(gate) > 0


def test_new_feedback_alone_is_new_data_that_passes_the_check(tmp_path):
    registry, archive = Registry(str(tmp_path / "registry"), create=True), stories(60)

    def checked(clicks, rejected):
        table = [row | {"clicks": clicks(n)} for n, row in enumerate(archive)]
        new = [row | {"title": f"Now {row['title']}", "clicks": 1} for row in archive[:3]]
        table += [row | {"rejected": f"{name} hall opens"} for row in new for name in rejected]
        manifest = prepare(save(tmp_path / "a.jsonl", table), tmp_path / "out", CLICKS)
        check_data(str(tmp_path / "out"), registry, accept=False)
        return manifest.fingerprint

    weeks = [
        checked(lambda n: n, []),
        checked(lambda n: n + 1, []),
        checked(lambda n: n + 1, names(12)),
        checked(lambda n: n + 1, names(1)),
        checked(lambda n: n - 5, names(1)),
    ]
    assert len(set(weeks)) == len(weeks)
    with pytest.raises(InputError, match=r"30 of .* have a weight that is negative"):
        checked(lambda n: n - 30, names(1))
