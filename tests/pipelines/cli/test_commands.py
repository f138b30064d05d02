"""The commands that work alone."""

import json
import subprocess
import sys

import pytest
import yaml
from typer.testing import CliRunner

from nhg_core.errors import InputError
from pipelines.cli.main import app
from tests.toy import stories


def call(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_train_runs_mle_and_then_mrt_from_it(toy_corpus, tmp_path):
    common = ["--data", toy_corpus, "--preset", "tiny", "--set", "mle.max_steps=3"]
    call("train", *common, "--out", tmp_path / "mle")
    call(
        "train",
        *common,
        "--out",
        tmp_path / "mrt",
        "--objective",
        "mrt",
        "--init",
        tmp_path / "mle",
    )
    origin = json.loads((tmp_path / "mrt" / "manifest.json").read_text())["origin"]
    assert (origin["objective"], origin["corpus"]) == ("mrt", "toy")
    assert (origin["parent"]["objective"], origin["parent"]["steps"]) == ("mle", 3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_generate_writes_one_line_for_each_in_order(toy_model, tmp_path, encoding):
    pairs = [*stories(600, seed=1), ("", ""), stories(1)[0]]
    file = tmp_path / "articles.txt"
    file.write_text("\r\n".join(source for source, _ in pairs), encoding=encoding)
    lines = call("generate", "--model", toy_model, file, "--tokenized").split("\n")
    assert lines == [headline.lower() for _, headline in pairs] + [""]


def test_generate_obeys_its_limits(toy_model, tmp_path):
    (file := tmp_path / "articles.txt").write_text("\n".join(text for text, _ in stories(20)))
    limits = ["--min-words", 5, "--max-bytes", 24, "--beam", 3]
    lines = call("generate", "--model", toy_model, file, "--tokenized", *limits).splitlines()
    assert len(lines) == 20
    assert all(len(line.split()) >= 5 and len(line) <= 24 for line in lines)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.txt"], "missing.txt"),
        (["--beam", 0], "--beam cannot be 0"),
        (["--beam", 10**9], "--beam cannot be"),
        (["--min-words", 10**9], "--min-words cannot be"),
        (["--max-bytes", -1], "--max-bytes cannot be"),
        (["--max-bytes", 10**30], "--max-bytes cannot be"),
    ],
)
def test_generate_names_a_mistake(toy_model, arguments, message):
    with pytest.raises(InputError, match=message):
        call("generate", "--model", toy_model, *arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "--data", "c", "--out", "m", "--init", ""], "--init cannot be empty"),
        (["train", "--data", "c", "--out", ""], "--out cannot be empty"),
        (["run", "--data", ""], "--data cannot be empty"),
        (["compile", "--out", "p.yaml", "--image", ""], "--image cannot be empty"),
        (["compile", "--out", "nowhere://p.yaml"], "cannot write nowhere://p.yaml"),
    ],
)
def test_a_useless_address_is_named(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        call(*arguments)


def test_a_corpus_is_not_taken_for_a_model(toy_corpus):
    with pytest.raises(InputError, match="is a corpus folder, not a model folder"):
        call("generate", "--model", toy_corpus)


def test_compile_writes_the_specification(tmp_path):
    call("compile", "--out", tmp_path / "new" / "p.yaml", "--preset", "paper")
    assert (
        next(yaml.safe_load_all((tmp_path / "new" / "p.yaml").read_text()))["pipelineInfo"]["name"]
        == "nhg"
    )


def test_presets_are_listed_with_their_settings():
    presets = json.loads(call("presets", "--json"))
    assert {"tiny", "small", "paper", "paper-zh"} <= presets.keys()
    for name, settings in presets.items():
        assert {"max_steps", "max_minutes", "checkpoint_steps"} <= settings["mrt"].keys()
        assert f"{name} " in call("presets")


@pytest.mark.parametrize("arguments", [["--help"], ["presets"], ["compile", "--out", "p.yaml"]])
def test_light_commands_never_import_torch(arguments, tmp_path):
    code = "from pipelines.cli.main import main; main()"
    command = [sys.executable, "-X", "importtime", "-c", code, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not {"torch", "apache_beam"} & imported
