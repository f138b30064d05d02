"""Folders as each format version wrote them, from invented news. Add to them; never rewrite one."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from nhg_core.api import score
from nhg_core.corpus.reading import open_corpus
from nhg_core.evaluation.format import RUN, STUDY
from nhg_core.generation.headline_generator import HeadlineGenerator
from nhg_core.models.folder import load_model
from pipelines.cli.main import app
from tests.toy import CPU

HERE = Path(__file__).parent
MODELS = [f"model-1-{name}" for name in ("small", "paper", "backbone", "copynet", "ras-elman")]


def headline_of(model, article):
    [[best]] = HeadlineGenerator(model, model.decode).from_articles([article])
    return best.headline


def test_a_corpus_of_format_1_opens_whole():
    with open_corpus(str(HERE / "corpus-1")) as corpus:
        train, _ = corpus.training_data()
        assert len(train) + sum(len(items.sources) for items in corpus.reported_sets()) == 200
        assert all(source.endswith("officials said .") for source in train["source"])


@pytest.mark.parametrize("name", [*MODELS, "run-1/model"])
def test_a_model_of_format_1_writes_what_it_was_trained_to(name):
    model = load_model(str(HERE / name), CPU)
    article = "Nearby Harn sold its old ferry on Friday, officials said."
    assert headline_of(model, article) == "Harn sells ferry on Friday"


def test_a_chinese_model_of_format_1_writes_what_it_was_trained_to():
    model = load_model(str(HERE / "model-1-chinese"), CPU)
    article = "澜川市政府周五宣布修缮当地的码头。"
    assert headline_of(model, article) == "澜川修缮码头"


def test_a_run_of_format_1_can_be_reviewed(tmp_path):
    sheet = tmp_path / "sample.csv"
    arguments = ["review", str(HERE / "run-1"), "--export", str(sheet), "--size", "3"]
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    rows = list(csv.reader(sheet.read_text(encoding="utf-8-sig").splitlines()))
    assert sum("officials said" in " ".join(row) for row in rows) == 3


def test_the_headlines_of_a_study_of_format_1_give_the_scores_that_it_stored():
    assert STUDY.read_manifest(str(HERE / "study-1"))["format_version"] == 1
    rows = json.loads((HERE / "study-1/results.json").read_text(encoding="utf-8"))["rows"]
    [stored] = (row["scores"]["test"] for row in rows if row["name"] == "plain")
    with open_corpus(str(HERE / "corpus-1")) as corpus:
        references = corpus.evaluation_set("test").references
    headlines = (HERE / "study-1/headlines/01-plain.test.txt").read_text().splitlines()
    actual = score(headlines, references, protocol="gigaword")
    assert actual["rouge2"] == pytest.approx(stored["rouge2"])


@pytest.mark.parametrize(("kind", "name"), [(RUN, "run-1"), (STUDY, "study-1")])
def test_a_folder_of_format_1_gives_way_to_a_new_one(kind, name, tmp_path):
    folder = shutil.copytree(HERE / name, tmp_path / name)
    with kind.publishing(str(folder)) as new:
        kind.write_manifest(new, {})
    assert [file.name for file in folder.iterdir()] == ["manifest.json"]
