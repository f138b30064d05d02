"""`nhg generate`: which model writes, `--output`, and what goes to standard error."""

import json
import logging
import os
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient
from huggingface_hub import constants
from typer.testing import CliRunner

from nhg_core import api
from nhg_core.errors import InputError
from nhg_core.generation.predictor import Predictor
from nhg_core.logs import log
from nhg_core.models.backbone.source import DEFAULT_BACKBONE
from nhg_core.models.entailment import DEFAULT_ENTAILMENT
from pipelines.cli.main import app
from tests.nhg_core.serving.running import ARTICLE, HEADLINE, MODEL, STORED
from tests.toy_backbones import tiny_backbone
from tests.toy_entailment import tiny_entailment


def generate(*arguments, stdin=None):
    arguments = ["generate", *map(str, arguments)]
    return CliRunner().invoke(app, arguments, stdin, catch_exceptions=False).stdout.splitlines()


@pytest.fixture
def said(monkeypatch, caplog):
    """Gives the lines that were logged so far."""
    monkeypatch.setattr(log, "handlers", [caplog.handler])
    monkeypatch.setattr(log, "propagate", False)
    caplog.set_level(logging.INFO, log.name)
    return lambda: caplog.messages


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Puts a tiny model into an offline Hugging Face cache, under a name."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    def put(name, save):
        repository = tmp_path / "hub" / f"models--{name.replace('/', '--')}"
        (repository / "refs").mkdir(parents=True)
        (repository / "refs" / "main").write_text(commit := "a" * 40)
        save(repository / "snapshots" / commit)

    return put


@pytest.fixture
def archive(tmp_path):
    (file := tmp_path / "a.csv").write_text(f'guid,body\n007,"{ARTICLE}"\n008,\n')
    return file


def test_the_output_has_each_articles_id_headline_support_and_warnings(archive, tmp_path, said):
    out = tmp_path / "out.jsonl"
    assert generate(archive, "--model", MODEL, "--output", out) == []
    first, second = map(json.loads, out.read_text().splitlines())
    [check] = api.check([HEADLINE], [ARTICLE], entailment=False)
    assert first == {"id": "007", "headline": HEADLINE} | check.to_json()
    assert (second["id"], second["headline"], second["support"]) == ("008", "", 0)
    assert [warning["kind"] for warning in second["warnings"]] == ["no_story"]
    assert said() == [
        f"wrote 2 rows to {out}, with ids from the column 'guid'; 1 have no headline",
        "warnings in all: 1 no_story",
    ]


@pytest.mark.parametrize("tokenized", [[], ["--tokenized"]])
def test_the_outputs_candidates_are_those_of_standard_output(archive, tmp_path, tokenized):
    arguments = (archive, "--model", MODEL, "--candidates", 2, *tokenized)
    generate(*arguments, "--output", out := tmp_path / "out.jsonl")
    rows = list(map(json.loads, out.read_text().splitlines()))
    listed = [json.loads(line)["candidates"] for line in generate(*arguments)]
    assert [row["candidates"] for row in rows] == listed
    assert (rows[0]["support"] is None) == ("support" not in listed[0][0]) == bool(tokenized)
    for suffix in ("csv", "xlsx", "parquet"):
        generate(*arguments, "--output", out := out.with_suffix(f".{suffix}"))
        assert out.stat().st_size


def test_the_input_is_never_the_output_under_any_name(archive, tmp_path):
    os.link(archive, tmp_path / "hard.csv")
    (tmp_path / "soft.csv").symlink_to(archive)
    for output in (archive, tmp_path / "hard.csv", tmp_path / "soft.csv", f"file://{archive}"):
        with pytest.raises(InputError, match="would replace the articles"):
            generate(archive, "--model", "./none", "--output", output)


def test_a_bad_row_after_the_first_headlines_leaves_the_old_output(tmp_path, monkeypatch):
    monkeypatch.setattr("nhg_core.generation.predictor.ARTICLES_AT_ONCE", 2)
    (out := tmp_path / "out.csv").write_text("old")
    rows = '{"text": ""}\n' * 60 + "[1]\n"
    with pytest.raises(InputError, match="line 61"):
        generate("--model", MODEL, "--format", "jsonl", "--output", out, stdin=rows)
    assert (list(tmp_path.iterdir()), out.read_text()) == ([out], "old")


def test_the_first_warnings_name_their_articles_and_the_rest_are_counted(said):
    lines = generate("--model", MODEL, stdin=ARTICLE + "\n" * 101)
    assert lines == [HEADLINE, *[""] * 100]
    *shown, count = said()
    assert [line.split(": ")[:2] for line in shown] == [
        [f"article {number}", "no_story"] for number in range(2, 42)
    ]
    assert count.startswith("warnings in all: 100 no_story")


def test_a_registry_gives_its_live_model():
    assert generate("--registry", STORED / "registry-1", stdin=ARTICLE) == [HEADLINE]


def test_words_are_included_and_avoided():
    flags = ("--include", "town", "--avoid", "Friday", "--avoid", "ferry", "--max-chars", 40)
    [line] = generate("--model", MODEL, *flags, stdin=ARTICLE)
    assert {"town", "friday", "ferry"} & set(line.lower().split()) == {"town"}


@pytest.mark.slow
def test_no_model_means_the_default_and_no_entailment_needs_no_second_model(cache, archive):
    cache(DEFAULT_BACKBONE, tiny_backbone)
    flags = ("--beam", 2, "--candidates", 1)
    by_name = generate(archive, "--model", DEFAULT_BACKBONE, "--no-entailment", *flags)
    assert generate(archive, "--no-entailment", *flags) == by_name
    with pytest.raises(InputError, match=f"{DEFAULT_ENTAILMENT}.*--no-entailment"):
        generate(archive, *flags)
    cache(DEFAULT_ENTAILMENT, tiny_entailment)
    assert generate(archive, "--beam", 2) == api.load().headlines([ARTICLE, ""], beam=2)


def test_a_backbone_writes_a_few_articles_at_a_time_and_shows_progress(
    cache, tmp_path, said, monkeypatch
):
    cache("team/net", tiny_backbone)
    monkeypatch.setattr("nhg_core.progress._SECONDS_BETWEEN_LINES", 0)
    monkeypatch.setattr(Predictor, "generate", lambda _, articles, __: [[] for _ in articles])
    (file := tmp_path / "a.txt").write_text("\n" * 20)
    assert len(generate(file, "--model", "team/net", "--no-entailment", "--device=cpu")) == 20
    progress = [line.partition(",")[0] for line in said() if " articles" in line]
    assert progress == [
        "writing headlines for 20 articles",
        "finished 16 of 20 articles",
    ]


def test_the_server_needs_no_model_and_answers_as_the_api_does(cache, said, monkeypatch):
    def run_once(app, config):
        return SimpleNamespace(run=lambda _: answers.append(ask_app(app)))

    def ask_app(app):
        with TestClient(app, base_url="http://localhost") as client:
            body = {"articles": [ARTICLE, ""], "attribution": True}
            return client.get("/healthz").json(), client.post("/v1/headlines", json=body).json()

    answers = []
    cache(DEFAULT_BACKBONE, tiny_backbone)
    monkeypatch.setattr("nhg_core.serving.http.http_server", run_once)
    monkeypatch.setattr("nhg_core.serving.shutdown.stopping_in_time", nullcontext)
    CliRunner().invoke(app, ["serve", "--port", "0", "--no-entailment"], catch_exceptions=False)
    [(health, answer)] = answers
    assert health == {"status": "ok", "language": "en"}
    assert answer["headlines"] == api.load(entailment=False).headlines([ARTICLE, ""])
    assert (answer["candidates"][1], answer["warnings"][1][0]["kind"]) == ([], "no_story")
    assert any(line.startswith(f"serving {DEFAULT_BACKBONE} at") for line in said())


def test_a_mistyped_path_is_said_to_be_no_folder(cache):
    with pytest.raises(InputError, match=r"^there is no folder run/model"):
        generate("--model", "run/model", stdin=ARTICLE)
