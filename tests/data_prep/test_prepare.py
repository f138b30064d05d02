import gzip
import json
import subprocess
import sys

import datasets
import pytest

from data_prep.config import DataConfig
from data_prep.inputs import check_inputs, is_local
from data_prep.prepare import prepare_corpus
from nhg_core.corpus.format import SPLITS, read_corpus_manifest
from nhg_core.errors import InputError
from tests.data_prep.samples import (
    PARAGRAPH,
    SHARED,
    names,
    needs_real_data,
    rows,
    run,
    sgml,
    sgml_month,
    story,
    write,
    write_csv,
    write_duc_lines,
)


def prepare(source, output, **options):
    return prepare_corpus(str(source), str(output), DataConfig(), **options)


def load(corpus):
    return datasets.load_dataset(str(corpus), cache_dir=str(corpus.parent / "cache"))


def test_rare_words_are_judged_on_each_side_of_the_training_split(tmp_path):
    documents = 5 * sgml() + 4 * sgml("Mill opens 2 plants on Friday")
    documents += 9 * sgml(
        "Mill opens 2 plants in Paris",
        [PARAGRAPH.replace("Lyon", "Paris")],
        id="AFP_ENG_20030801.0001",
    )
    manifest = prepare(write(tmp_path / "wire", documents), tmp_path / "out")

    corpus = load(tmp_path / "out")
    assert manifest.counts.kept == {"train": 9, "validation": 9, "test": 0}  # duplicates stay
    assert list(corpus) == ["train", "validation"]
    assert corpus["train"][-1] == {
        "id": "AFP_ENG_20030214.0001",
        "source": "flour maker mill opened # plants in lyon on friday , the company said .",
        "headline": "mill opens # plants <unk> <unk>",
        "source_written": "Flour maker Mill opened 2 plants in Lyon on Friday , the company said .",
        "headline_written": "Mill opens 2 plants on Friday",
        "source_text": "Flour maker Mill opened 2 plants in Lyon on Friday, the company said.",
        "headline_text": "Mill opens 2 plants on Friday",
    }
    assert corpus["validation"][0]["headline"] == "mill opens # plants in <unk>"


def test_a_growing_archive_never_moves_an_article_between_splits(tmp_path):
    stories = list(map(story, names(600)))

    def splits(name, chosen):
        manifest = prepare(write_csv(tmp_path / f"{name}.csv", chosen), tmp_path / name)
        actual = {r["source_written"]: s for s in SPLITS for r in rows(tmp_path / name, s)}
        return actual, manifest.counts

    before, _ = splits("before", stories[::2])
    after, counts = splits("after", stories[::-1] + stories[:7])
    assert set(before.values()) == set(SPLITS)
    assert before.items() <= after.items()
    assert counts.dropped == {"duplicate": 7}
    assert 15 <= counts.kept["test"] <= 45


@pytest.mark.parametrize("month", ["AFP_ENG_200302", "AFP_ENG_200308"], ids=["train", "validation"])
def test_holding_out_fills_every_split_of_a_small_month(tmp_path, month):
    source = write(tmp_path / "wire", sgml_month(4, month))
    kept = prepare(source, tmp_path / "out", holdout=True).counts.kept
    assert sum(kept.values()) == 4
    assert all(kept.values())


def test_a_corpus_is_carried_over_as_if_made_from_its_input(tmp_path):
    source = write(tmp_path / "wire", sgml_month(80) + sgml() + sgml(None))
    duc = str(write_duc_lines(tmp_path / "duc", ["flour maker mill opened 2 plants in lyon ."]))
    direct = prepare(source, tmp_path / "direct", duc=duc, holdout=True)
    plain = prepare(source, tmp_path / "plain")
    carried = prepare(tmp_path / "plain", tmp_path / "carried", duc=duc, holdout=True)
    copied = prepare(tmp_path / "carried", tmp_path / "copied", holdout=True)

    assert direct.counts.dropped == {"duc_text": 1, "no_headline": 1}
    assert carried == copied == read_corpus_manifest(str(tmp_path / "copied"))
    assert carried == direct.model_copy(update={"inputs": plain.inputs})
    assert direct.fingerprint != plain.fingerprint
    assert list(load(tmp_path / "copied")) == list(SPLITS)
    assert json.loads((tmp_path / "copied/duc/duc2004.jsonl").read_text()) == {
        "source": "flour maker mill opened 2 plants in lyon .",
        "references": [f"Summary {writer} of 0." for writer in range(4)],
    }


def test_test_sets_are_told_apart_by_origin_and_checksum(tmp_path):
    months = write(tmp_path / "wire", sgml_month(3, "AFP_ENG_200606"))
    write(tmp_path / "lines/test.src", "a b .\n"), write(tmp_path / "lines/test.tgt", "a\n")
    full = prepare(months, tmp_path / "full").splits["test"]
    sample = prepare(tmp_path / "lines", tmp_path / "sample").splits["test"]
    assert full.origin != sample.origin
    assert full.checksum != sample.checksum
    assert "<unk>" not in rows(tmp_path / "full", "test")[0]["source"]  # there is no vocabulary


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (sgml("URGENT") + 2 * sgml(None), "dropped 1 editing_mark, 2 no_headline"),
        (9 * sgml(), "too few distinct pairs"),
        (gzip.compress(sgml_month(900).encode())[:-40], "afp_eng_200302 is cut"),
        ("", "afp_eng_200302 has no Gigaword documents"),
    ],
    ids=["all dropped", "all alike", "cut", "empty"],
)
def test_a_useless_input_is_explained_and_leaves_nothing(tmp_path, content, message):
    source = write(tmp_path / "afp_eng_200302", content)
    with pytest.raises(InputError, match=message):
        prepare(source, tmp_path / "out", holdout=True)
    assert list(tmp_path.iterdir()) == [source]


def test_a_corpus_inside_its_inputs_folder_is_refused(tmp_path):
    write_csv(tmp_path / "news.csv", map(story, names(5)))
    with pytest.raises(InputError, match="is inside the input"):
        prepare(tmp_path, tmp_path / "corpus")


def test_inputs_are_checked_without_beam_or_torch(tmp_path):
    source = write_csv(tmp_path / "news.csv", [story("Oslo")])
    script = (
        "import sys; from data_prep.config import DataConfig\n"
        "assert not {'pyarrow', 'datasets', 'apache_beam'} & set(sys.modules)\n"
        "import data_prep.inputs, data_prep.prepare\n"
        "data_prep.inputs.check_inputs(sys.argv[1], DataConfig(), None)\n"
        "assert not {'apache_beam', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, source], check=True)
    with pytest.raises(InputError, match=r"missing\.csv does not exist"):
        check_inputs(str(tmp_path / "missing.csv"), DataConfig(), None)
    with pytest.raises(InputError, match="holds no DUC documents"):
        check_inputs(str(source), DataConfig(), str(tmp_path))


def test_paths_are_told_from_urls_and_hub_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    assert all(map(is_local, ["data", "data/missing", "news.csv", "a/*", "../x", "/a/b"]))
    assert not any(map(is_local, ["s3://a/b", "https://a.example/b", "owner/set", "hf:a/b:v1"]))


def test_the_command_prints_counts_and_says_which_split_is_empty(tmp_path):
    source = write(tmp_path / "wire", sgml() + sgml(f"Japan {story('Lyon')[0]}"))
    result = run("gigaword", source, tmp_path / "out", "--recipe", "rush")
    assert result.returncode == 0
    assert "1  dropped: editing_mark" in result.stdout
    assert "the test split is empty" in result.stderr
    assert all(line.startswith("nhg: ") for line in result.stderr.splitlines())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--min-count", "0"], "--min-count 0"),
        (["--recipee", "rush"], "--recipee is an option"),
        (["second.gz"], "put a glob in quotes"),
    ],
)
def test_a_wrong_flag_is_named_without_a_traceback(tmp_path, flags, message):
    result = run("gigaword", write(tmp_path / "wire", sgml()), tmp_path / "out", *flags)
    assert result.returncode == 1
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert not (tmp_path / "out").exists()


@needs_real_data
@pytest.mark.parametrize(
    ("source", "read", "least_kept"),
    [
        ("raw/gigaword", 921, 700),
        ("raw/lcsts", 1106, 725),
        ("raw/news/wikinews_2019.csv.gz", 171, 160),
        pytest.param("raw/news/reuters21578_sgm.tar.gz", 21578, 14000, marks=pytest.mark.slow),
    ],
)
def test_real_corpora_add_up_and_open(tmp_path, source, read, least_kept):
    counts = prepare(SHARED / source, tmp_path / "out").counts
    corpus = load(tmp_path / "out")
    assert counts.read == read == sum(counts.kept.values()) + sum(counts.dropped.values())
    assert corpus.num_rows == {split: count for split, count in counts.kept.items() if count}
    assert sum(counts.kept.values()) >= least_kept
    for split in corpus.values():
        for side in ("source", "headline"):
            lengths = ([t.count(" ") for t in split[c][:]] for c in (side, f"{side}_written"))
            assert next(lengths) == next(lengths)


@needs_real_data
def test_the_standard_test_set_keeps_its_lines(tmp_path):
    prepare(SHARED / "gigaword/test.*", tmp_path / "out", duc=str(SHARED / "duc"))
    lines = (SHARED / "gigaword/test.article.txt").read_text().replace("UNK", "<unk>").split("\n")
    assert [row["source"] for row in rows(tmp_path / "out", "test")] == [
        line.strip() for line in lines[:1951]
    ]
