import json

import pytest

from data_prep.config import DataConfig
from data_prep.inputs import open_source
from data_prep.prepare import prepare_corpus
from data_prep.readers.records import Article, Pair
from tests.data_prep.samples import names, rows, story, write, write_csv

TITLE = "Update: is Japan's harbour open?"
PAIR = Pair("The harbour reopened on Thursday .", "Update : is Japan 's harbour open ?")


@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        ("The harbour reopened on Thursday. Ferries ran.", PAIR),
        ("<p>OSLO (AP) -- The harbour <b>reopened</b> on Thursday.</p>", PAIR),
        (f"{TITLE}\n\nThe harbour reopened on Thursday.", PAIR),
        ("A week of storms\n\nThe harbour reopened on Thursday.", PAIR),
        (f"{TITLE}\nThe harbour reopened on Thursday.", PAIR),
        ("Listen\n\nShare\n\nThe harbour reopened on Thursday.", PAIR),
        ("The harbour reopened on Thursday. " + "Ferries ran. " * 900, PAIR),
        ("Dividend 4 cts\n\nPay May 3\n\nRecord April 3.", "not_prose"),
        ("Sales 14 vs 12\n\nProfit 3 vs 2\n\nStaff 9 vs 8", "not_prose"),
        ("Yes.", "source_length"),
        ("word " * 300, "source_length"),
        ("<p></p>", "no_text"),
    ],
    ids=range(12),
)
def test_the_first_real_sentence_is_taken_and_wire_filters_stay_off(tmp_path, body, outcome):
    source = open_source(str(write_csv(tmp_path / "a.csv", [story("Oslo")])), DataConfig())
    pair = source.extract(Article("1", TITLE, body))
    assert (Pair(pair.source, pair.headline) if isinstance(pair, Pair) else pair) == outcome


def test_a_headline_that_ends_in_an_abbreviation_gains_no_full_stop(tmp_path):
    source = open_source(str(write_csv(tmp_path / "a.csv", [story("Oslo")])), DataConfig())
    pair = source.extract(Article("1", "Mill opens in U.S.", "A mill opened in the U.S."))
    assert (pair.source, pair.headline) == ("A mill opened in the U.S. .", "Mill opens in U.S.")


@pytest.mark.parametrize(
    ("files", "sentences", "expected"),
    [
        (["news"], 1, "桥开通了。"),
        (["news"], 2, "桥开通了。车很多。"),
        (["train", "test"], 1, "桥开通了。车很多。人不少。"),
    ],
)
def test_chinese_articles_are_cut_but_a_data_set_is_not(tmp_path, files, sentences, expected):
    article = Article("1", "新桥开通", "桥开通了。车很多。人不少。")
    for name in files:
        write_csv(tmp_path / f"{name}.csv", [article[1:3]])
    source = open_source(str(tmp_path), DataConfig(sentences=sentences))
    assert source.extract(article).source == " ".join(expected)


def test_an_edited_headline_or_a_late_duplicate_moves_no_article(tmp_path):
    stories = list(map(story, names(80)))
    edited = [(f"{title} at last", body) for title, body in stories[:40]]
    actual = []
    for number, version in enumerate([stories[:40], stories[::-1] + edited + stories[:9]]):
        output = tmp_path / f"out{number}"
        path = write_csv(tmp_path / "a.csv", version)
        prepare_corpus(str(path), str(output), DataConfig(test_share=0.3))
        splits = ("train", "validation", "test")
        actual.append({(r["source_written"], s) for s in splits for r in rows(output, s)})
    assert {split for _, split in actual[0]} >= {"train", "test"}
    assert actual[0] < actual[1]
    assert len(actual[1]) == len(stories)


def write_jsonl(path, pairs, keys=("title", "text")):
    write(path, "".join(json.dumps(dict(zip(keys, p, strict=True))) + "\n" for p in pairs))


def test_given_splits_are_kept_and_cleared_of_overlap(tmp_path):
    stories = list(map(story, names(12)))
    write_jsonl(tmp_path / "in/train.jsonl", stories[:10])
    write_jsonl(tmp_path / "in/dev.jsonl", stories[10:])
    write_jsonl(tmp_path / "in/test.jsonl", stories[:1])
    counts = prepare_corpus(str(tmp_path / "in"), str(tmp_path / "out"), DataConfig()).counts
    assert counts.kept == {"train": 9, "validation": 2, "test": 1}
    assert counts.dropped == {"test_overlap": 1}


def test_a_copy_of_a_benchmark_is_not_preprocessed_twice(tmp_path):
    pair = ("UNK wins #.# mln", "oslo -lrb- ap -rrb- -- UNK won #.# million . he smiled .")
    for split in ("train", "test"):
        write_jsonl(tmp_path / f"in/{split}.jsonl", [pair, pair], keys=("summary", "document"))
    prepare_corpus(str(tmp_path / "in"), str(tmp_path / "out"), DataConfig())
    sources = [row["source"] for row in rows(tmp_path / "out", "test")]
    assert sources == [pair[1].replace("UNK", "<unk>")] * 2


def test_a_bad_record_is_counted_and_logged_with_its_place(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("nhg_core.logs.log.propagate", True)
    good = [json.dumps({"title": t, "text": f"\ud800{b}"}) for t, b in map(story, names(2))]
    path = write(tmp_path / "news.jsonl", f'{good[0]}\n{{"title": \n{good[1]}\n')
    counts = prepare_corpus(str(path), str(tmp_path / "out"), DataConfig()).counts
    assert (counts.read, counts.dropped) == (3, {"malformed": 1})
    assert "news.jsonl, line 2" in caplog.text
