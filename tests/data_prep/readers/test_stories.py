import shutil

import pytest

from nhg_core.errors import InputError
from tests.data_prep.readers.archives import CASES, STORY, TITLE, as_csv, opened, pairs, records
from tests.data_prep.samples import write

TEXT = f"{TITLE}\n\n{STORY}\n"


def test_a_folder_of_text_files_gives_a_pair_each():
    raw = opened(CASES / "files/txt_folder")
    read = [raw.extract(record) for shard in raw.input_shards for record in raw.read(shard)]
    assert [pair.headline for pair in read] == [
        "Tolvane opens second yard",
        TITLE,
        "Rovers win the cup",
    ]
    assert read[1].source == "Quenby council approved a new bridge on Tuesday ."


@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
def test_subfolders_are_sections_or_splits_and_a_readme_is_no_story(tmp_path, packing):
    names = ["test/sport/1.txt", "train/sport/missile-test.txt", "train/town/2019/1.txt"]
    for name in [*names, "README.TXT"]:
        write(tmp_path / "news" / name, TEXT)
    write(tmp_path / "news/logo.png", bytes(range(256)))
    source = tmp_path / "news"
    source = shutil.make_archive(source, packing, tmp_path, "news") if packing else source
    assert sorted((a.id, a.split, a.section) for a in records(source)) == list(
        zip(names, ["test", "train", "train"], ["sport", "sport", "town"], strict=True)
    )


def test_each_file_may_be_saved_its_own_way(tmp_path):
    body = "It costs £5, at most."
    for number, (start, end, encoding) in enumerate(
        [("", "\r\n", "cp1252"), ("\n\n", "\n", "utf-8-sig"), ("# ", "\r", "utf-16")]
    ):
        write(tmp_path / f"{number}.txt", f"{start}{TITLE}{end}{body}".encode(encoding))
    write(tmp_path / "3.txt", "")
    assert pairs(tmp_path) == [(TITLE, body)] * 3 + ["no_headline"]


def test_notes_beside_a_table_are_no_stories(tmp_path):
    write(tmp_path / "a.csv", as_csv([["title", "text"], ["Rovers win", STORY]]))
    for name in ("notes.txt", "changes.txt"):
        write(tmp_path / name, TEXT)
    assert pairs(tmp_path) == [("Rovers win", STORY)]


def test_files_that_start_with_a_sentence_are_refused_unless_the_format_is_given(tmp_path):
    for name in "ab":
        write(tmp_path / f"{name}.txt", f"The yard opened.\n{STORY}")
    with pytest.raises(InputError, match="--format text"):
        pairs(tmp_path)
    assert pairs(tmp_path, format="text") == [("The yard opened.", STORY)] * 2


def test_parallel_files_stay_parallel_and_take_an_encoding(tmp_path):
    write(tmp_path / "train.article.txt", "Мост открыт\nПаром ходит\n".encode("cp1251"))
    write(tmp_path / "train.title.txt", "Мост\nПаром\n".encode("cp1251"))
    raw = opened(tmp_path, encoding="cp1251")
    assert [a.headline for a in raw.read(raw.input_shards[0])] == ["Мост", "Паром"]


def test_notes_stop_no_job_by_their_encoding_and_have_no_numbered_columns(tmp_path):
    write(tmp_path / "a.csv", as_csv([["title", "text"], [TITLE, STORY]]))
    write(tmp_path / "notes.txt", "Sent by Ann, on Monday, at noon.\nSee, too, the rest.\n")
    write(tmp_path / "more.txt", b"Sent \x81 by Ann\n")
    assert pairs(tmp_path) == [(TITLE, STORY)]
    assert pairs(tmp_path, headline_column="1", body_column="2") == [(TITLE, STORY)]


def test_commas_in_numbers_make_no_table_of_a_story(tmp_path):
    for name in "ab":
        write(tmp_path / f"{name}.txt", TEXT + f"{STORY} It cost £1,000.\n" * 4)
    assert [title for title, _ in pairs(tmp_path)] == [TITLE] * 2


@pytest.mark.parametrize(
    "start",
    [
        f'---\nlayout: post\ntitle: "{TITLE}"\ndate: 2019-05-03\n---\n\n',
        "---\ntitle: >-\n  Quenby approves\n  bridge\ndate: '2019-05-03'\n---\n",
        f"---\ntitle: {TITLE}\ndate: 2019-05-03\n---\n# {TITLE}\n",
        f"---\ndate: 2019-05-03\n---\n# {TITLE}\n",
        f'+++\ntitle = "{TITLE}"\ndate = 2019-05-03\n+++\n',
        f"https://post.example/1/\n2019-05-03T09:00:00+0900\n{TITLE}\n",
    ],
    ids=["yaml", "folded", "repeated", "heading", "toml", "address"],
)
def test_what_stands_above_the_title_is_no_headline(tmp_path, start):
    for name in ("a.md", "b.md"):
        write(tmp_path / name, start + STORY)
    read = [(each.headline, each.body, each.date) for each in records(tmp_path)]
    assert read == [(TITLE, STORY, "2019-05-03T00:00:00")] * 2


@pytest.mark.parametrize(
    "title",
    [
        "港町の新しい橋をめぐり、市議会が来年度の予算案を可決　古い渡し船の廃止は当面見送りへ",
        "Hội đồng thành phố yêu cầu các nhà thầu sớm hoàn thành cây cầu mới qua bến cảng cũ",
    ],
)
def test_a_title_of_many_short_words_is_a_title(tmp_path, title):
    for name in ("a.txt", "b.txt"):
        write(tmp_path / name, f"{title}\n{STORY}")
    assert pairs(tmp_path) == [(title, STORY)] * 2
