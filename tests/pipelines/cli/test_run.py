"""`nhg run`, through kfp's local runner and real step processes."""

import json
import os
import subprocess
import sys

import psutil
import pytest

from tests.toy import stories, write_articles, write_corpus


def assert_short_error(result, *names):
    lines = [line for line in result.stderr.splitlines() if not line.startswith("nhg: ")]
    assert (result.returncode, result.stdout, len(lines)) == (1, "", 1), result.stderr
    assert all(name in lines[0] for name in names), result.stderr


def test_articles_become_a_scored_model(nhg, tmp_path):
    home = tmp_path / "lib python3.11 [it's] 新"  # kfp would rewrite "python3"
    home.mkdir()
    (home / "components.py").write_text("raise SystemExit('a module of the user')")
    write_articles(home / "python3.csv", 500)
    result = nhg("run", "--data", "python3.csv", "--preset", "tiny", "--out", "run", cwd=home)
    assert result.returncode == 0, result.stderr
    assert sorted(path.name for path in home.iterdir()) == ["components.py", "python3.csv", "run"]
    assert "mle step 120/120" in result.stderr
    assert "mrt step 20/20" in result.stderr
    assert all(line.startswith("nhg: ") for line in result.stderr.splitlines())

    run = home / "run"
    metrics = json.loads((run / "metrics.json").read_text())
    counts = json.loads((run / "manifest.json").read_text())["corpus"]["counts"]
    for system in ("lead", "mle", "mrt"):
        for name in ("validation", "test"):
            scores = metrics["systems"][system][name]
            assert {"rouge1", "rouge2", "rougeL", "mean_words", "signature"} <= scores.keys()
            lines = (run / "headlines" / f"{system}.{name}.txt").read_text().splitlines()
            assert len(lines) == counts["kept"][name] > 0
            assert f"{scores['rouge2']:.2f}" in result.stdout
            assert f"{scores['rouge2']:.2f}" in (run / "report.html").read_text()
    assert metrics["matched_length"]["test"]["equal_share"] == 100
    assert "MRT - MLE at matched length" in result.stdout
    assert metrics["systems"]["mle"]["test"]["rouge2"] > 80
    assert metrics["systems"]["lead"]["test"]["rouge2"] < 50

    article = "Nearby Harn sold its old ferry on Friday, officials said."
    written = nhg("generate", "--model", run / "model", stdin=article)
    assert written.stdout == "Harn sells ferry on Friday\n"


@pytest.mark.slow
def test_a_failed_step_fails_the_run_and_shows_its_cause(nhg, tmp_path):
    pairs = stories(40)
    data = write_corpus(tmp_path / "c", train=pairs[:30], validation=pairs[30:35], test=pairs[35:])
    limits = ["--set", "decode.max_bytes=2", "--set", "decode.min_words=5", "--no-cache"]
    result = nhg("run", "--data", data, "--preset", "tiny", "--out", tmp_path / "run", *limits)
    assert_short_error(result, "train-mle", "cannot fit in 2 byte")
    assert [path.name for path in tmp_path.iterdir()] == ["c"]
    assert not os.path.exists(os.environ["NHG_CACHE_DIR"])


@pytest.mark.slow
def test_a_stopped_run_stops_its_step_and_leaves_nothing(toy_corpus, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-c", "from pipelines.cli.main import main; main()", "run"]
    command += ["--data", toy_corpus, "--preset", "tiny", "--out", tmp_path / "run"]
    command += ["--set", "mle.max_steps=99999", "--set", "mle.checkpoint_steps=99999"]
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as run:
        next(line for line in run.stderr if "TensorBoard" in line)
        steps = psutil.Process(run.pid).children(recursive=True)
        copies = list(scratch.glob("nhg-*"))
        run.terminate()
        said = run.stderr.read()
    assert "once the checkpoint is saved" in said
    assert "Traceback" not in said
    assert run.returncode == 130
    assert [step.is_running() for step in steps] == [False]
    assert {copy.exists() for copy in copies} == {False}
    assert list(tmp_path.iterdir()) == [scratch]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--data", "missing.csv"], "missing.csv"),
        (["--data", "empty.csv"], "empty.csv"),
        (["--data", "news.csv", "--duc", "no-duc"], "no-duc"),
        (["--duc", "no-duc"], "no-duc"),
        (["--data", "news.csv", "--set", "mle.speed=3"], "mle.speed"),
        (["--data", "news.csv", "--preset", "huge"], "huge"),
        (["--data", "news.csv", "--config", "missing.yaml"], "missing.yaml"),
        (["--data", "news.csv", "--perset", "tiny"], "--perset"),
        (["--data", "news.csv", "--out", "."], "choose a new or empty folder"),
        (["news.csv"], "--data"),
        (["--data", "news.csv", "--registry", "."], "is no registry"),
        (["--data", "news.csv", "--gpus", "1", "--set", "runtime.device=cpu"], "--gpus"),
    ],
)
def test_a_mistake_gives_one_line_and_leaves_nothing(nhg, tmp_path, arguments, named):
    write_articles(tmp_path / "news.csv")
    (tmp_path / "empty.csv").write_text("title,text\n")
    assert_short_error(
        nhg("run", "--out", "run", "--preset", "tiny", *arguments, cwd=tmp_path), named
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty.csv", "news.csv"]
