"""No row is both learnt from and scored, whatever the input, and every row is accounted for."""

import json
import re

import pytest

from data_prep.config import DataConfig
from data_prep.prepare import prepare_corpus
from nhg_core.corpus.overlap import to_bytes
from nhg_core.corpus.reading import open_corpus
from nhg_core.errors import InputError
from nhg_core.models.format import MODEL
from nhg_core.text.config import TextConfig
from tests.data_prep.samples import (
    SHARED,
    lcsts_record,
    names,
    needs_real_data,
    rows,
    run,
    sgml_month,
    story,
    write,
    write_csv,
    write_duc_lines,
)
from tests.toy import write_corpus

STORIES = list(map(story, names(400)))
TOKENS = [(text.partition(". ")[0] + " .", title) for title, text in STORIES]


def prepare(source, output, config=None, **options):
    manifest = prepare_corpus(str(source), str(output), DataConfig(**config or {}), **options)
    counts = manifest.counts
    assert counts.read == sum(counts.kept.values()) + sum(counts.dropped.values())
    return manifest


def parallel(folder, split, pairs):
    for side, name in enumerate(("article", "title")):
        write(folder / f"{split}.{name}.txt", "".join(f"{pair[side]}\n" for pair in pairs))
    return folder


def harbours(corpus, split):
    return {re.search(r"of (\w+)", row["source_written"].lower())[1] for row in rows(corpus, split)}


def as_parallel(folder):
    shouted = [(source.upper().replace(" .", " !"), "Another headline") for source, _ in TOKENS[:5]]
    parallel(folder, "train", [*shouted, *TOKENS[5:60]])
    return parallel(folder, "test", TOKENS[:10])


def as_tables(folder):
    folder.mkdir()
    write_csv(
        folder / "train.csv",
        [(title, text.replace("on T", "on, T")) for title, text in STORIES[:60]],
    )
    write_csv(folder / "test.csv", STORIES[:10])
    return folder


def as_gigaword(folder):
    write(folder / "afp_eng_200302", sgml_month(60))
    return write(folder / "afp_eng_200606", sgml_month(10, "AFP_ENG_200606")).parent


def as_corpus(folder):
    return write_corpus(folder, train=TOKENS[:60], validation=TOKENS[90:95], test=TOKENS[:10])


@pytest.mark.parametrize("make", [as_parallel, as_tables, as_gigaword, as_corpus])
def test_the_training_twin_of_a_test_pair_is_dropped_and_counted(tmp_path, make):
    out = tmp_path / "out"
    counts = prepare(make(tmp_path / "in"), out, holdout=True).counts
    assert (counts.dropped, counts.kept["test"]) == ({"test_overlap": 10}, 10)
    assert not harbours(out, "test") & (harbours(out, "train") | harbours(out, "validation"))


def test_training_leaves_out_the_twins_that_an_older_corpus_kept(tmp_path):
    file = tmp_path / "old" / "manifest.json"
    as_corpus(file.parent)
    file.write_text(json.dumps(json.loads(file.read_text()) | {"training_overlap": 10}))
    with open_corpus(str(file.parent)) as corpus:
        assert list(corpus.training_data()[0]["source_written"]) == [
            item for item, _ in TOKENS[10:60]
        ]
        assert names(1)[0].lower() not in corpus.frequent_words(1000)


def parent_of(corpus, folder, text=None):
    """All that preparing reads of a model that was trained on `corpus`."""
    with open_corpus(str(corpus)) as opened, MODEL.publishing(str(folder)) as model:
        (model / "trained-on.bin").write_bytes(to_bytes(opened.training_hashes()))
        MODEL.write_manifest(model, {"text": (text or opened.text).model_dump()})
    return str(folder)


def test_what_the_starting_model_learnt_is_never_scored(tmp_path):
    source, first, out = (
        write_csv(tmp_path / "a.csv", STORIES),
        tmp_path / "first",
        tmp_path / "out",
    )
    prepare(source, first, gate=True)
    learnt, larger = harbours(first, "train"), {"test_share": 0.3, "validation_share": 0.2}
    parent = parent_of(first, tmp_path / "parent")
    plain = prepare(source, tmp_path / "plain", larger, gate=True)
    counts = prepare(source, out, larger, gate=True, init=parent).counts
    scored = harbours(tmp_path / "plain", "test") | harbours(tmp_path / "plain", "validation")
    assert counts.dropped == {"trained_on": len(scored & learnt)}
    assert len(scored & learnt) > 100
    for split in ("validation", "test", "gate"):
        assert harbours(out, split) == harbours(tmp_path / "plain", split) - learnt != set()

    unusable = parent_of(first, tmp_path / "other", TextConfig(sentences=2))
    assert prepare(source, out, larger, gate=True, init=unusable) == plain


def test_duc_documents_that_the_starting_model_learnt_are_left_out(tmp_path):
    source = write_csv(tmp_path / "a.csv", STORIES[:60])
    prepare(source, tmp_path / "first")
    learnt = rows(tmp_path / "first")[0]["source_written"].lower()
    duc = str(write_duc_lines(tmp_path / "duc", [learnt, "a comet passed by ."]))
    other = write_csv(
        tmp_path / "b.csv", [(f"{name} wins", f"{name} won a cup.") for name in names(90)]
    )
    parent = parent_of(tmp_path / "first", tmp_path / "parent")
    manifest = prepare(other, tmp_path / "out", duc=duc, init=parent)
    assert manifest.duc_trained_on == {"duc2003": 1, "duc2004": 1}
    with open_corpus(str(tmp_path / "out")) as corpus:
        assert corpus.evaluation_set("duc2004").sources == ["a comet passed by ."]


def test_the_gate_has_articles_of_its_own_that_never_validate_as_the_archive_grows(tmp_path):
    actual = {}
    for size in (300, 400):
        out = tmp_path / str(size)
        prepare(write_csv(tmp_path / f"{size}.csv", STORIES[:size]), out, gate=True)
        actual[size] = {
            item: harbours(out, item) for item in ("train", "validation", "test", "gate")
        }
        assert (
            sum(map(len, actual[size].values())) == len(set().union(*actual[size].values())) == size
        )
        assert len(actual[size]["gate"]) == 50
    assert not actual[400]["gate"] & (actual[300]["train"] | actual[300]["validation"])
    assert actual[300]["validation"] <= actual[400]["validation"]


@pytest.mark.parametrize("named", ["lines", "lines/test.*", "lines/test.title.txt", "set.csv"])
def test_a_given_test_set_replaces_the_inputs_own(tmp_path, named):
    parallel(parallel(tmp_path / "lines", "test", TOKENS[55:70]), "train", TOKENS[200:203])
    write_csv(tmp_path / "set.csv", STORIES[55:70])
    given, out = {"test": str(tmp_path / named)}, tmp_path / "out"
    counts = prepare(as_gigaword(tmp_path / "wire"), out, holdout=True, given=given).counts
    assert [row["headline_written"] for row in rows(out, "test")] == [h for _, h in TOKENS[55:70]]
    assert counts.dropped == {"test_overlap": 5, "other_split": 13 if named == "lines" else 10}
    assert counts.kept["train"] + counts.kept["validation"] == 55


def test_given_sets_are_never_split_afresh_to_train_on(tmp_path):
    month = write(tmp_path / "wire", sgml_month(40, "AFP_ENG_200308"))  # a validation month
    given = {"test": str(write_csv(tmp_path / "set.csv", STORIES[100:130]))}
    kept = prepare(month, tmp_path / "out", holdout=True, given=given).counts.kept
    assert (kept["train"] + kept["validation"], kept["test"]) == (40, 30)


def test_a_given_set_must_have_pairs_in_the_corpuss_language(tmp_path):
    source = write_csv(tmp_path / "a.csv", STORIES[:40])
    chinese = write_csv(
        tmp_path / "zh.csv", [("澜川修缮码头", "澜川市政府周五宣布修缮当地的码头。")]
    )
    for file, cause in (
        (chinese, "one language"),
        (write_csv(tmp_path / "b.csv", [("A", "")]), "no pairs"),
    ):
        with pytest.raises(InputError, match=cause):
            prepare(source, tmp_path / "out", given={"validation": str(file)})


def test_the_command_takes_given_sets(tmp_path):
    sets = [
        f"--{item}={write_csv(tmp_path / f'{n}.csv', STORIES[n : n + 7])}"
        for item, n in (("validation", 100), ("test", 200))
    ]
    result = run("gigaword", write(tmp_path / "wire", sgml_month(9)), tmp_path / "out", *sets)
    assert re.findall(r"(\d+)  (\w+)", result.stdout) == [
        *(("23", "read"), ("9", "train"), ("7", "validation"), ("7", "test"))
    ]


@pytest.mark.parametrize("format", [None, "gigaword"])
def test_no_file_with_pairs_beside_raw_gigaword_is_passed_over(tmp_path, format):
    folder = parallel(as_gigaword(tmp_path / "in"), "test", TOKENS[100:107])
    write_csv(folder / "dev.csv", STORIES[200:204])
    write(folder / "docs/counts.tab", "month\tdocuments\n200302\t60\n")
    write(folder / "file.tbl", "0123 afp_eng_200302\n")
    counts = prepare(folder, tmp_path / "out", {"format": format}).counts
    assert counts.kept == {"train": 60, "validation": 4, "test": 7}
    assert counts.dropped == {"other_split": 10}


def test_parallel_files_beside_raw_lcsts_are_read(tmp_path):
    folder = parallel(tmp_path / "in", "train", [("青岚周一关闭当地的大桥。", "青岚关闭大桥")])
    write(folder / "PART_III.txt", lcsts_record(0, "澜川修缮码头", "澜川宣布修缮当地的码头。", 4))
    assert prepare(folder, tmp_path / "out").counts.kept == {"train": 1, "validation": 0, "test": 1}


def test_a_table_beside_parallel_files_is_read(tmp_path):
    write_csv(parallel(tmp_path / "in", "train", TOKENS[:9]) / "more.csv", STORIES[20:25])
    assert prepare(tmp_path / "in", tmp_path / "out").counts.kept["train"] == 14


@pytest.mark.parametrize("name", ["test/articles.csv", "test_cnn.csv"])
def test_a_table_beside_parallel_files_is_held_out_by_its_names(tmp_path, name):
    folder = parallel(tmp_path / "in", "train", TOKENS[:9])
    write_csv(write(folder / name, ""), STORIES[20:25])
    assert prepare(folder, tmp_path / "out").counts.kept == {"train": 9, "validation": 0, "test": 5}


def test_an_archive_beside_parallel_test_files_is_still_an_archive(tmp_path):
    folder = parallel(tmp_path / "in", "test", 2 * TOKENS[100:103])
    write_csv(folder / "archive.csv", 2 * STORIES[:60])
    counts = prepare(folder, tmp_path / "out").counts
    assert (counts.dropped, counts.kept["test"]) == ({"duplicate": 60}, 6)


def test_a_story_whose_slug_ends_in_test_is_no_test_set(tmp_path):
    write_csv(write(tmp_path / "in/politics.csv", ""), STORIES[:200])
    write_csv(tmp_path / "in/north-korea-missile-test.csv", STORIES[200:203])
    assert prepare(tmp_path / "in", tmp_path / "out").splits["test"].origin == "held out"


def test_no_test_pair_helps_to_choose_the_model(tmp_path):
    folder = parallel(parallel(tmp_path / "in", "train", TOKENS[:9]), "test", TOKENS[20:25])
    counts = prepare(parallel(folder, "valid", TOKENS[22:30]), tmp_path / "out").counts
    assert counts.kept == {"train": 9, "validation": 5, "test": 5}
    assert counts.dropped == {"test_overlap": 3}


def test_duplicates_do_not_shrink_the_gate(tmp_path):
    source = write_csv(tmp_path / "a.csv", 2 * STORIES)
    assert prepare(source, tmp_path / "out", gate=True).counts.kept["gate"] == 50


def test_a_given_input_with_other_splits_alone_is_refused(tmp_path):
    folder = str(as_tables(tmp_path / "in"))
    with pytest.raises(InputError, match="validation is not among them"):
        prepare(folder, tmp_path / "out", given={"validation": folder})


def test_flags_apply_to_a_corpus_that_is_the_input_or_are_refused(tmp_path):
    source, first = write_csv(tmp_path / "a.csv", STORIES[:80]), tmp_path / "first"
    prepare(source, first, {"min_count": 2})
    direct = prepare(source, tmp_path / "direct", {"min_count": 1})
    applied = prepare(first, tmp_path / "out", {"min_count": 1, "sentences": 1})
    assert (applied.fingerprint, applied.settings["min_count"]) == (direct.fingerprint, 1)
    assert prepare(first, tmp_path / "out").settings["min_count"] == 2
    for key, value in {"sentences": 2, "test_share": 0.2, "language": "zh"}.items():
        with pytest.raises(InputError, match=f"{key}=.* cannot apply"):
            prepare(first, tmp_path / "refused", {key: value})


def test_a_file_of_the_users_in_a_corpus_is_no_part_of_it(tmp_path):
    first = prepare(write_csv(tmp_path / "a.csv", STORIES[:80]), tmp_path / "first")
    write(tmp_path / "first/train/mine.parquet", "notes")
    assert prepare(tmp_path / "first", tmp_path / "out") == first
    assert not (tmp_path / "out/train/mine.parquet").exists()


def test_a_step_knows_which_settings_were_given():
    for given in ({}, {"min_count": 5}, {"sentences": None}):
        actual = DataConfig.from_parameter(DataConfig(**given).to_parameter())
        assert (actual, actual.model_fields_set) == (DataConfig(**given), set(given))


def test_a_file_with_many_malformed_rows_is_refused_however_large_the_others(tmp_path):
    (folder := tmp_path / "in").mkdir()
    write_csv(folder / "a.csv", STORIES[20:])
    lines = [
        f"{title},{text}" + ", they said" * (n % 4 == 3)
        for n, (title, text) in enumerate(STORIES[:20])
    ]
    write(folder / "b.csv", "\n".join(["title,text", *lines, ""]))
    with pytest.raises(InputError, match=r"5 of the 20 rows of b\.csv are malformed.*line 5"):
        prepare(folder, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    manifest = prepare(folder, tmp_path / "out", {"max_malformed": 0.25})
    assert [(item.name, item.read, item.dropped) for item in manifest.inputs] == [
        *(("a.csv", 380, {}), ("b.csv", 20, {"malformed": 5}))
    ]


@needs_real_data
def test_raw_gigaword_takes_the_standard_test_set(tmp_path):
    given = {"test": str(SHARED / "gigaword/test.*")}
    manifest = prepare(SHARED / "raw/gigaword", tmp_path / "out", holdout=True, given=given)
    references = (SHARED / "gigaword/test.title.txt").read_text().replace("UNK", "<unk>")
    assert manifest.counts.kept["test"] == 1951
    actual = [row["headline_written"].split() for row in rows(tmp_path / "out", "test")]
    assert actual == [line.split() for line in references.split("\n")[:1951]]
