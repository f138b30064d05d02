"""No row that the input marks as held out is left to be trained on."""

import json
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from data_prep.readers.columns import ArchiveOptions
from data_prep.readers.shards import find_input_shards, read_archive
from nhg_core.errors import InputError

OPTIONS = ArchiveOptions()

NAMED = [
    {"archive.csv": None, "test.csv": "test"},
    {"2019.csv": None, "Holdout.csv": "test", "eval.csv": "validation"},
    {"a.csv": None, "held-out_stories.csv": "test", "devset.csv": "validation"},
    {"a.csv": None, "reuters_test_2.csv": "test", "TestSet.csv": "test"},
    {"bbc.csv": None, "test_bbc.csv": "test"},
    {"train_bbc.csv": "train", "test_cnn.csv": "test"},
    {"data/2020/a.csv": None, "test/2020/05/a.csv": "test"},
    {"train/part-0.csv": "train", "dev.csv": "validation", "latest.csv": None},
    {"train/a.csv": "train", "test/train-crashes.csv": "test", "train/dev.csv": "validation"},
    {"eval_train.csv": "train", "eval_test.csv": "test"},
    {"dev.csv": "validation", "test.csv": "test"},
    {"test.csv": None},
    {"test-0.csv": None, "test-1.csv": None},
    {"test/a.csv": None, "test/b.csv": None},
    {"train.csv": None, "a.csv": None},
    {"football.csv": None, "test-cricket-2019.csv": None, "latest.csv": None, "contest.csv": None},
]


def splits(src):
    shards = find_input_shards(str(src), OPTIONS)
    return {row.headline: row.split for shard in shards for row in read_archive(shard, OPTIONS)}


@pytest.mark.parametrize("expected", NAMED, ids=" ".join)
def test_names_of_files_folders_and_zip_members_assign_splits(tmp_path, expected):
    folder = tmp_path / "test"  # the input's own name says nothing
    with zipfile.ZipFile(tmp_path / "test.zip", "w") as archive:
        for name in expected:
            archive.writestr(name, f"title,text\n{name},Some text\n")
        archive.extractall(folder)
    assert splits(folder) == splits(tmp_path / "test.zip") == expected


def test_a_held_out_mark_wins_between_a_name_and_a_column(tmp_path):
    (tmp_path / "train.csv").write_text("title,text,split\nA,a,test\nB,b,\n")
    (tmp_path / "test.csv").write_text("title,text,split\nC,c,train\n")
    assert splits(tmp_path) == {"A": "test", "B": "train", "C": "test"}


@pytest.mark.parametrize("column", ["split", "Data Split", "set", "partition", "subset"])
def test_the_usual_words_in_a_column_are_known(tmp_path, column):
    expected = {"Training": "train", "": None}
    expected |= dict.fromkeys(["Dev", "eval", "EVALUATION", "valid"], "validation")
    expected |= dict.fromkeys(["Testing", "holdout", "held-out", "Hold out", "test_set"], "test")
    rows = "".join(f"x{value},a,{value}\n" for value in expected)
    (tmp_path / "a.csv").write_text(f"title,text,{column}\n{rows}")
    assert list(splits(tmp_path).values()) == list(expected.values())


@pytest.mark.parametrize("column", ["split", "subset"])
@pytest.mark.parametrize("value", ["gold", "not test", "2"])
def test_any_other_split_is_refused_by_name(tmp_path, column, value):
    (tmp_path / "a.csv").write_text(f"title,text,{column}\nA,a,{value}\nB,b,train\n")
    with pytest.raises(InputError, match=f"line 2: the column '{column}' holds '{value}'"):
        splits(tmp_path)


def test_a_subset_column_of_other_things_assigns_nothing(tmp_path):
    (tmp_path / "a.csv").write_text("title,text,subset\nA,a,sport\nB,b,test cricket\n")
    assert splits(tmp_path) == {"A": None, "B": None}


def test_a_flag_holds_a_row_out(tmp_path):
    (tmp_path / "a.csv").write_text("title,text,is_test\nA,a,True\nB,b,False\n")
    assert splits(tmp_path) == {"A": "test", "B": None}


def test_a_split_field_may_first_appear_late(tmp_path):
    rows = [*[{"title": "A", "text": "a"}] * 80, {"title": "B", "text": "b", "split": "test"}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert splits(tmp_path) == {"A": None, "B": "test"}


def test_a_split_field_may_be_nested_in_parquet(tmp_path):
    rows = [{"title": "A", "text": "a", "meta": {"split": "test"}}]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    assert splits(tmp_path) == {"A": "test"}


@pytest.mark.parametrize(
    "table",
    [
        lambda titles: [{"title": title, "text": "a"} for title in titles],
        lambda titles: {title: {"title": title, "text": "a"} for title in titles},
        lambda titles: {"title": list(titles), "text": ["a", "a"]},
    ],
    ids=["arrays", "keyed by id", "keyed by column"],
)
def test_keys_of_a_json_document_assign_splits(tmp_path, table):
    (tmp_path / "a.json").write_text(json.dumps({"test": table("AB"), "train": table("CD")}))
    assert splits(tmp_path) == {"A": "test", "B": "test", "C": "train", "D": "train"}


def test_names_of_sheets_assign_splits(tmp_path):
    book = openpyxl.Workbook()
    for name in ("Archive", "Test"):
        sheet = book.create_sheet(name)
        sheet.append(["title", "text"])
        sheet.append([name, "Some text"])
    book.save(tmp_path / "a.xlsx")
    assert splits(tmp_path) == {"Archive": None, "Test": "test"}
