import shutil
from pathlib import Path

import pytest

from nhg_core.corpus import reading
from nhg_core.corpus.reading import open_corpus
from nhg_core.errors import InputError
from tests.toy import counted_vocabulary, stories, write_corpus


def test_references_are_normalised_and_keep_their_order(tmp_path):
    test = [("Harn sold 12 ferries", "Harn UNK 12"), ("Zürau voted", "Zürau votes")]
    with open_corpus(write_corpus(tmp_path / "news [2026]*", test=test)) as corpus:
        [items] = (item.load() for item in corpus.reported_sets())
    assert items.sources == ["harn sold ## ferries", "zürau voted"]
    assert items.references == [("harn <unk> ##",), ("zürau votes",)]


def test_without_a_validation_split_training_pairs_are_held_out(tmp_path):
    with open_corpus(write_corpus(tmp_path / "c", train=stories(400))) as corpus:
        train, validation = corpus.training_data()
        assert len(train) + len(validation.sources) == 400
        assert 5 < len(validation.sources) < 40
        assert not set(train["source"]) & set(validation.sources)


@pytest.mark.parametrize(
    ("damage", "message"),
    [(lambda file: file.unlink(), "holds 0 pairs"), (lambda f: f.write_text("x"), "damaged file")],
)
def test_a_corpus_that_lost_rows_is_refused(tmp_path, damage, message):
    unlisted = shutil.copytree(Path(__file__).parents[2] / "stored/corpus-1", tmp_path / "old")
    damage(unlisted / "train" / "part-00000.parquet")
    with open_corpus(str(unlisted)) as corpus, pytest.raises(InputError, match=message):
        corpus.training_data()
    url = write_corpus(tmp_path / "c", train=stories(5))
    damage(tmp_path / "c" / "train" / "0.parquet")
    with pytest.raises(InputError, match=r"is damaged: train/0\.parquet"), open_corpus(url):
        pass


def test_an_open_corpus_has_its_own_rows_whatever_comes_to_its_folder(tmp_path):
    url = write_corpus(tmp_path / "c", test=[("harn voted", "harn votes")])
    shutil.copy(tmp_path / "c/test/0.parquet", tmp_path / "c/test/mine.parquet")
    with open_corpus(url) as corpus:
        write_corpus(url, test=[("zürau voted", "zürau votes")])
        assert corpus.evaluation_set("test").sources == ["harn voted"]


@pytest.mark.parametrize("has_validation", [True, False])
def test_the_fast_word_count_equals_the_plain_one(has_validation, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_BLOCK_ROWS", 7)
    odd = [(" UNK 1\xa01/2  zürau\t北京 ", "𝒳 ｚ \x1f é")] * 3
    rare = [(f"{source} {'x' * row}", title) for row, (source, title) in enumerate(stories(200))]
    splits = {"train": odd + rare} | ({"validation": stories(3)} if has_validation else {})
    with open_corpus(write_corpus(tmp_path / "c", **splits)) as corpus:
        train, _ = corpus.training_data()
        for size in (30, 1_000):
            plain = counted_vocabulary([*train["source"], *train["headline"]], size)
            assert corpus.frequent_words(size - 2) == plain.words[2:]


def test_sampling_before_reading_gives_the_same_validation_items(tmp_path):
    with open_corpus(write_corpus(tmp_path / "c", train=stories(400))) as corpus:
        assert corpus.training_data(5)[1] == corpus.training_data()[1].sample(5)
