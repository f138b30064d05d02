"""`nhg study`, through kfp's local runner and real step processes."""

import json
import subprocess
import sys

import psutil
import pytest
import yaml
from typer.testing import CliRunner

from nhg_core.errors import InputError
from pipelines.cli.main import app

QUICK = {
    "preset": "tiny",
    "sets": "test",
    "set": {"tune.size": 0, "mle.checkpoint_steps": 20, "mle.validation_size": 10},
}


def write_study(file, *rows, **others):
    file.write_text(yaml.safe_dump({**QUICK, "rows": list(rows), **others}))
    return file


def rows_of(out):
    return {row["name"]: row for row in json.loads((out / "results.json").read_text())["rows"]}


@pytest.mark.slow
def test_a_killed_study_resumes_and_another_reuses_its_training(
    nhg, toy_corpus, tmp_path, monkeypatch
):
    monkeypatch.setenv("NHG_AMR_PARSER", "no-such-parser")
    study = write_study(
        tmp_path / "first.yaml",
        {"name": "plain"},
        {"name": "short", "bytes": 12, "set": {"decode.max_bytes": 12}},
        {"name": "tuned", "objective": "mrt", "set": {"mrt.max_steps": 2}},
        {"name": "graphs", "objective": "mrt", "set": {"data.annotate": "amr"}},
        comparisons=[{"better": "plain", "than": "Lead"}],
    )
    arguments = ["study", study, "--data", toy_corpus, "--out", out := tmp_path / "out"]
    command = [sys.executable, "-P", "-c", "from pipelines.cli.main import main; main()"]
    with subprocess.Popen([*command, *arguments], stderr=subprocess.PIPE, text=True) as run:
        next(line for line in run.stderr if "mle step 40/120" in line)
        for process in (whole := psutil.Process(run.pid), *whole.children(recursive=True)):
            process.kill()
    assert not out.exists()

    result = nhg(*arguments)
    assert result.returncode == 0, result.stderr
    assert "mle: resuming after step" in result.stderr
    assert result.stderr.count("mle: stopped by") == 1
    assert result.stdout == (out / "table.md").read_text(encoding="utf-8")
    assert "| supported |" in result.stdout
    rows = rows_of(out)
    plain, short = (rows[name]["scores"]["test"] for name in ("plain", "short"))
    assert plain["rouge2"] > 80
    assert (short["over_limit"], short["mean_bytes"] < plain["mean_bytes"]) == (0, True)
    assert "NHG_AMR_PARSER" in rows["graphs"]["not_measured"]
    origin = rows["tuned"]["runs"][0]["origin"]
    assert (origin["objective"], origin["parent"]) == ("mrt", rows["plain"]["runs"][0]["origin"])
    assert [item["step"] for item in origin["parent"]["history"]] == [20, 40, 60, 80, 100, 120]

    retuned = {"name": "retuned", "set": {"tune.size": 4, "tune.length_penalty": 2}}
    second = write_study(tmp_path / "second.yaml", {"name": "renamed"}, retuned)
    result = nhg("study", second, "--data", toy_corpus, "--out", out)
    assert result.returncode == 0, result.stderr
    assert all(f"{step}: unchanged" in result.stderr for step in ("prepare", "train-mle", "decode"))
    assert rows_of(out)["renamed"]["scores"]["test"] == plain
    assert "mle step" not in result.stderr
    assert rows_of(out)["retuned"]["runs"][0]["origin"]["tuning"]["chosen"]["length_penalty"] == 2


@pytest.mark.slow
def test_a_study_keeps_its_winner_as_a_model_that_generates(nhg, toy_corpus, tmp_path):
    short = {"name": "short", "set": {"decode.max_words": 1}}
    study, out = write_study(tmp_path / "a.yaml", short, {"name": "plain"}), tmp_path / "out"
    result = nhg("study", study, "--data", toy_corpus, "--out", out, "--keep")
    assert result.returncode == 0, result.stderr
    assert "Winner on Validation: plain." in result.stdout
    assert "Kept in model/: plain," in result.stdout
    article = "The town of Harn sold its old ferry on Friday, officials said."
    result = CliRunner().invoke(app, ["generate", "--model", str(out / "model")], article)
    assert result.stdout.startswith("Harn sells ferry")


def test_compile_writes_the_specification_and_runs_nothing(tmp_path):
    result = CliRunner().invoke(app, ["study", "length", "--compile", str(tmp_path / "a.yaml")])
    assert result.exit_code == 0, result.exception
    spec = next(yaml.safe_load_all((tmp_path / "a.yaml").read_text()))
    assert spec["pipelineInfo"]["name"] == "nhg-study"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--out", "out"], "--data"),
        (["--data", "missing.csv", "--out", "out"], "missing.csv"),
        (["--data", "{corpus}", "--out", "out", "--duc", "no-duc"], "no-duc"),
        (["--data", "{corpus}", "--out", "{corpus}"], "is a corpus folder, not a study folder"),
        (["--data", "{corpus}", "--out", "out", "--wait"], "add --host"),
        (["--data", "{corpus}", "--out", "out", "--preset", "huge"], "huge"),
        (["--data", "{corpus}", "--out", "out", "--set", "mle.speed=3"], "mle.speed"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(
    toy_corpus, tmp_path, monkeypatch, arguments, said
):
    monkeypatch.chdir(tmp_path)
    arguments = [part.format(corpus=toy_corpus) for part in arguments]
    with pytest.raises(InputError, match=said):
        CliRunner().invoke(app, ["study", "encoders", *arguments], catch_exceptions=False)
    assert not list(tmp_path.iterdir())
