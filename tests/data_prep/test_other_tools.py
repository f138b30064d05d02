"""What a corpus offers to other tools: untokenised text, statistics, lists and parallel text."""

import csv
import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from statistics import fmean

import datasets
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data_prep.config import DataConfig
from data_prep.duc.reading import read_duc
from data_prep.export import export_corpus
from data_prep.job.detokenising import detokenise_column
from nhg_core.corpus.format import SPLITS
from nhg_core.corpus.summary import statistics_text
from nhg_core.errors import InputError
from nhg_core.text.config import TextConfig
from nhg_core.text.detokenise import detokenise
from tests.data_prep.samples import (
    command,
    lcsts_record,
    names,
    rows,
    sgml,
    story,
    write,
    write_csv,
    write_duc_lines,
)
from tests.data_prep.steps import prepare
from tests.toy import write_corpus

STORED = Path(__file__).parents[1] / "stored" / "corpus-1"
STORIES = list(map(story, names(120)))
TITLE = "Mill's A$7 million plant opens"
LEAD = 'Flour maker Mill (of Nice) opened its A$7 million "smart" plant in Lyon on Friday.'


def texts(corpus):
    return [(r["source_text"], r["headline_text"]) for s in SPLITS for r in rows(corpus, s)]


def tokens(corpus):
    return {s: [(r["source"], r["headline"]) for r in rows(corpus, s)] for s in SPLITS}


@pytest.mark.parametrize("kind", ["archive", "gigaword", "rush", "parallel"])
def test_raw_text_is_kept_as_written(tmp_path, kind):
    body = f"{LEAD} Shares rose."
    if kind == "archive":
        write_csv(tmp_path / "a.csv", [(TITLE, body)])
    elif kind == "parallel":
        write(tmp_path / "train.src", f"{body}\n")
        write(tmp_path / "train.tgt", f"{TITLE}\n")
    else:
        write(tmp_path / "wire", sgml(TITLE, [body.replace(" its", "\nits")]))
    [source, *_] = tmp_path.iterdir()
    manifest = prepare(source, tmp_path / "out", {"recipe": "rush"} if kind == "rush" else {})
    assert texts(tmp_path / "out") == [(LEAD, TITLE)]
    assert manifest.detokenised == []


def test_lcsts_keeps_the_spaces_that_its_tokens_lose(tmp_path):
    text = "澜川 New Port 周五重开。"
    prepare(write(tmp_path / "PART_I.txt", lcsts_record(0, "港口重开", text)), tmp_path / "out")
    assert texts(tmp_path / "out") == [(text, "港口重开")]


def test_tokens_alone_are_detokenised_and_the_summary_says_so(tmp_path):
    write(tmp_path / "in/train.src", "mill -lrb- mll -rrb- did n't open , it said .\n")
    write(tmp_path / "in/train.tgt", "mill 's plant shut\n")
    manifest = prepare(tmp_path / "in", tmp_path / "out")
    assert texts(tmp_path / "out") == [("mill (mll) didn't open, it said.", "mill's plant shut")]
    assert "detokenised: train.src had only tokens" in statistics_text(manifest)


def test_a_stored_corpus_without_texts_gains_them_when_it_is_prepared_again(tmp_path):
    assert prepare(STORED, tmp_path / "out", {"min_count": 1}).detokenised
    assert len(texts(tmp_path / "out")) == 200
    assert all(source.endswith(", officials said.") for source, _ in texts(tmp_path / "out"))


TOKENS = "x mill Öl u.s. . , `` '' ` ' -LRB- -rrb- $ a$ # 7 .5 #.# n't 's -- <unk> a\\/b &amp; %"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.lists(st.sampled_from(TOKENS.split()), max_size=9), min_size=1, max_size=9))
def test_detokenising_a_column_equals_detokenising_each_text(lines):
    column = pa.array([" ".join(line) for line in lines])
    for config in (TextConfig(), TextConfig(language="de", version=2)):
        plain = [detokenise(line, config) for line in lines]
        assert detokenise_column(column, config).to_pylist() == plain


def test_table_2_and_the_share_of_unk_are_those_of_the_stored_rows(tmp_path):
    manifest = prepare(write_csv(tmp_path / "a.csv", STORIES), tmp_path / "out")
    for split, pairs in tokens(tmp_path / "out").items():
        counts = manifest.splits[split].tokens
        sources, headlines = (" ".join(side).split() for side in zip(*pairs, strict=True))
        assert counts.pairs == len(pairs)
        assert counts.mean_source_tokens == round(fmean(len(s.split()) for s, _ in pairs), 2)
        assert counts.mean_headline_tokens == len(headlines) / len(pairs)
        assert counts.source_unk_share == round(sources.count("<unk>") / len(sources), 4)
    text = statistics_text(manifest)
    assert re.search(r"train +\d+ +13.00 +5.00 +7.7% +20.0%", text)
    assert "20% of the tokens" in text
    assert "lower --min-count from 5" in text
    mended = prepare(tmp_path / "out", tmp_path / "again", {"min_count": 1})
    assert "min-count" not in statistics_text(mended)


def test_removed_furniture_is_counted_by_kind_with_examples(tmp_path):
    stories = [
        (title, f"{name.upper()}, May 3 (Reuters) - {text}")
        for name, (title, text) in zip(names(70), STORIES, strict=False)
    ]
    manifest = prepare(write_csv(tmp_path / "a.csv", stories + STORIES[70:]), tmp_path / "out")
    [(kind, removed)] = manifest.removed.items()
    assert (kind, removed.articles, len(removed.examples)) == ("dateline", 70, 3)
    assert re.search(r"70  datelines\n +BABABABABA, May 3", statistics_text(manifest))


def test_every_dropped_record_is_listed_as_text_without_credentials(tmp_path):
    lines = [json.dumps({"title": title, "text": text}) for title, text in STORIES]
    lines[3] = "{broken"
    lines[70] = json.dumps({"title": "=1+1 wins", "text": "Won"})
    lines[80] = json.dumps({"title": "", "text": "See https://ann:secret@example.org/a?key=secret"})
    lines[99] = lines[0]
    source, out = write(tmp_path / "a.jsonl", "\n".join(lines)), tmp_path / "out"
    manifest = prepare(source, out, list_dropped=True)
    with (out / "dropped.csv").open(encoding="utf-8-sig", newline="") as file:
        listed = list(csv.DictReader(file))
    reasons = {"4": "malformed", "71": "source_length", "81": "no_headline", "100": "duplicate"}
    assert {row["record"]: row["reason"] for row in listed} == reasons
    assert Counter(row["reason"] for row in listed) == manifest.counts.dropped
    assert (listed[0]["location"], listed[1]["headline"]) == ("a.jsonl, line 4", "'=1+1 wins")
    assert "secret" not in str(listed)
    assert list(datasets.load_dataset(str(out), cache_dir=str(tmp_path / "cache"))) == list(SPLITS)
    assert prepare(source, out) == manifest
    assert not (out / "dropped.csv").exists()


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    duc = str(write_duc_lines(folder / "duc", ["a comet passed by .", "rain fell on oslo ."]))
    prepare(write_csv(folder / "a.csv", STORIES), folder / "corpus", duc=duc)
    export_corpus(str(folder / "corpus"), str(folder / "text"))
    return folder


def test_an_export_is_read_back_to_the_same_pairs_though_unk_makes_them_alike(exported, tmp_path):
    prepare(exported / "text", tmp_path / "back")
    assert tokens(tmp_path / "back") == tokens(exported / "corpus")
    assert all(tokens(tmp_path / "back").values())
    assert read_duc(str(exported / "text/duc")).sets == read_duc(str(exported / "duc")).sets


def test_an_export_has_both_toolkits_vocabularies_and_references_without_unk(exported):
    words = Counter((exported / "text/train.tgt").read_text().split())
    del words["<unk>"]
    for name, gap in (("opennmt.tgt", "\t"), ("dict.tgt.txt", " ")):
        lines = (exported / "text/vocabulary" / name).read_text().splitlines()
        assert lines == [f"{word}{gap}{count}" for word, count in sorted(words.items())]
    references = [row["headline_text"].lower() for row in rows(exported / "corpus", "test")]
    assert (exported / "text/references/test.txt").read_text().splitlines() == references


def test_a_chinese_export_keeps_its_text_settings(tmp_path):
    records = (lcsts_record(n, f"港口{n}重开", f"澜川{'周五' * n}重开。") for n in range(9))
    first = prepare(write(tmp_path / "PART_I.txt", "".join(records)), tmp_path / "corpus")
    export_corpus(str(tmp_path / "corpus"), str(tmp_path / "text"))
    assert prepare(tmp_path / "text", tmp_path / "back").text == first.text
    assert tokens(tmp_path / "back") == tokens(tmp_path / "corpus")


def test_an_export_leaves_out_the_twins_that_an_older_corpus_kept(tmp_path):
    pairs = [(text, title) for title, text in STORIES]
    file = Path(write_corpus(tmp_path / "old", train=pairs[:30], test=pairs[:4]), "manifest.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"training_overlap": 4}))
    assert export_corpus(str(file.parent), str(tmp_path / "text")) == {"train": 26, "test": 4}


def test_a_failed_export_leaves_the_earlier_one_and_never_replaces_a_corpus(exported, tmp_path):
    text, corpus = (shutil.copytree(exported / n, tmp_path / n) for n in ("text", "corpus"))
    with pytest.raises(InputError, match="is a corpus folder"):
        export_corpus(str(corpus), str(corpus))
    (corpus / "test/part-00000.parquet").write_bytes(b"damaged")
    with pytest.raises(InputError, match="damaged"):
        export_corpus(str(corpus), str(text))
    assert (text / "test.src").read_bytes() == (exported / "text/test.src").read_bytes()


def test_the_export_command_needs_neither_torch_nor_beam(tmp_path):
    arguments = command("export", STORED, tmp_path / "text")[1:]
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True
    )
    assert re.search(r"\d+  train\n", result.stdout)
    assert not re.search(r"\| +(torch|apache_beam)$", result.stderr, re.MULTILINE)


def test_a_column_may_be_given_by_a_number_of_yaml():
    assert DataConfig(headline_column=2, date_column=1).headline_column == "2"
