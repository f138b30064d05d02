import datasets
import pytest

from data_prep.config import DataConfig
from data_prep.prepare import prepare_corpus
from nhg_core.corpus.reading import open_corpus
from nhg_core.errors import InputError
from tests.annotators import plug_in
from tests.data_prep.samples import (
    lcsts_record,
    names,
    rows,
    sgml,
    story,
    write,
    write_csv,
    write_duc_lines,
)

IN_DUC = "Seven ferries sank off the northern coast during a storm ."


def prepare(source, output, duc=None, holdout=False, **settings):
    config = DataConfig(**{"keep_unlabelled": True, **settings})
    manifest = prepare_corpus(
        str(source), str(output), config, duc=duc and str(duc), holdout=holdout
    )
    counts = manifest.counts
    assert counts.read == sum(counts.kept.values()) + sum(counts.dropped.values())
    return manifest


def unlabelled(corpus):
    return [row["source_written"] for row in rows(corpus, "unlabelled")]


def test_an_archive_keeps_articles_without_headlines_unless_they_are_tested(tmp_path):
    stories = list(map(story, names(60)))
    bare = [("", body) for _, body in stories]
    new = [("", "A mill opened in Oslo."), ("", "A mill opened in Oslo."), ("", IN_DUC), ("", "")]
    table = write_csv(tmp_path / "in.csv", stories + bare + new)
    duc = write_duc_lines(tmp_path / "duc", [IN_DUC.lower()])
    without = prepare(table, tmp_path / "without", duc, keep_unlabelled=False)
    manifest = prepare(table, tmp_path / "out", duc)

    training = [row["source_written"] for row in rows(tmp_path / "out")]
    assert unlabelled(tmp_path / "out") == [*training, "A mill opened in Oslo ."]
    assert manifest.counts.dropped == {
        "duc_text": 1,
        "duplicate": 1,
        "test_overlap": 60 - len(training),
    }
    assert manifest.splits == without.splits
    assert manifest.fingerprint != without.fingerprint
    loaded = datasets.load_dataset(str(tmp_path / "out"), cache_dir=str(tmp_path / "cache"))
    assert loaded.num_rows == without.counts.kept
    with (
        open_corpus(str(tmp_path / "out")) as corpus,
        open_corpus(str(tmp_path / "without")) as old,
    ):
        assert corpus.unlabelled().column_names == ["id", "source", "source_written", "source_text"]
        assert old.unlabelled() is None


def test_gigaword_keeps_only_well_formed_stories_of_training_months(tmp_path):
    documents = sgml() + sgml(None) + sgml(None, ["Too short."]) + sgml(None, [])
    documents += sgml(None, [story("Oslo")[1]], id="AFP_ENG_20060601.0001")
    manifest = prepare(write(tmp_path / "wire", documents), tmp_path / "out")
    assert manifest.counts.kept["unlabelled"] == 1
    assert manifest.counts.dropped == {"no_headline": 2, "source_length": 1}


def test_lcsts_and_reuters_keep_theirs(tmp_path):
    records = lcsts_record(0, "小城", "小城开馆") + lcsts_record(1, "", "今年免费")
    prepare(write(tmp_path / "PART_I.txt", records), tmp_path / "zh")
    assert unlabelled(tmp_path / "zh") == ["今 年 免 费"]
    wire = "".join(
        f"<REUTERS>\n{title}<BODY>{body}</BODY>\n</REUTERS>\n"
        for title, body in [("<TITLE>Mill</TITLE>", "A mill opened."), ("", "A ferry sank.")]
    )
    prepare(write(tmp_path / "in.sgm", wire), tmp_path / "en")
    assert unlabelled(tmp_path / "en") == ["A ferry sank ."]


@pytest.mark.slow
def test_they_survive_carrying_over_are_annotated_and_never_held_out(tmp_path, monkeypatch):
    sources = [f"{name.lower()} opens ." for name in names(12)]
    write(tmp_path / "in" / "train.src", "\n".join(sources))
    write(tmp_path / "in" / "train.tgt", "opening\n\n" * 6)
    prepare(tmp_path / "in", tmp_path / "first")
    plug_in(monkeypatch, tmp_path)
    prepare(
        tmp_path / "first", tmp_path / "split", holdout=True, annotate="amr", keep_unlabelled=False
    )
    prepare(tmp_path / "split", tmp_path / "copy", keep_unlabelled=False)
    assert unlabelled(tmp_path / "copy") == sources[1::2]
    assert sources[1].split()[0] in rows(tmp_path / "copy", "unlabelled")[0]["amr"]


def test_they_do_not_make_a_corpus_alone(tmp_path):
    table = write_csv(tmp_path / "in.csv", [("", story(name)[1]) for name in names(3)])
    with pytest.raises(InputError, match=r"would be empty.*3 articles have no headline"):
        prepare(table, tmp_path / "out", holdout=True)
