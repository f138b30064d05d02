"""`nhg run` with a reward of the user's own."""

import csv
import json
import sys

import pytest

from nhg_core.training.metrics_logger import MetricsLogger
from tests.pipelines.cli.test_run import assert_short_error
from tests.pipelines.one_process import nhg_in_process
from tests.toy import stories, write_corpus

REWARD = """
def words(headlines, references, articles):
    assert all(article.endswith("officials said .") for article in articles)
    return [{} for headline in headlines]
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A folder with a corpus whose headlines have five words."""
    pairs = [(text, f"{title} on {text.split()[-5]}") for text, title in stories(400)]
    write_corpus(
        tmp_path / "corpus", train=pairs[:340], validation=pairs[340:370], test=pairs[370:]
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    sys.modules.pop("house", None)


@pytest.mark.slow
def test_a_reward_for_three_words_is_trained_for_kept_and_reported(home, monkeypatch):
    trained, real = [], MetricsLogger.close

    def run(reward):
        (home / "house.py").write_text(REWARD.format(reward))
        sys.modules.pop("house", None)
        trained.clear()
        changes = ["mrt.reward=house:words", "mrt.max_steps=60", "mrt.learning_rate=0.005"]
        options = ["--data", "corpus", "--preset", "tiny", "--out", "run"]
        printed = nhg_in_process("run", *options, *(f"--set={change}" for change in changes))
        return printed, json.loads((home / "run" / "metrics.json").read_text())

    def closed(logger):
        trained.append(logger.total_steps)
        real(logger)

    monkeypatch.setattr(MetricsLogger, "close", closed)
    printed, metrics = run("-abs(len(headline.split()) - 3)")
    before, after = (metrics["systems"][name]["test"] for name in ("mle", "mrt"))
    assert before["mean_words"] > 4.5
    assert after["mean_words"] == pytest.approx(3, abs=0.2)
    assert after["rouge1"] < before["rouge1"]
    assert metrics["model"] == "mrt"
    assert "(MRT, the highest reward on validation)" in printed
    lines = (home / "run" / "headlines" / "mle.test.txt").read_text().splitlines()
    parts = metrics["reward"]["sets"]["test"]["mle"]["parts"]
    assert parts["house:words"] == pytest.approx(
        -sum(abs(len(line.split()) - 3) for line in lines) / len(lines)
    )
    assert 100 * parts["rouge1"] == pytest.approx(before["rouge1"])
    page = (home / "run" / "report.html").read_text()
    assert all(text in page for text in ("house:words", "not trained for", "Ranked first"))

    assert trained == [120, 60]
    _, metrics = run("0")
    assert trained == [60]
    assert metrics["model"] == "mle"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "named"),
    [
        ("house:words", ["train-mrt", "house:words", "NaN"]),
        ("house:word", ["snapshot", "house:word"]),
    ],
)
def test_a_faulty_reward_stops_the_run_with_its_name(nhg, home, name, named):
    (home / "house.py").write_text(REWARD.format("float('nan')"))
    options = ["--data", "corpus", "--preset", "tiny", "--out", "run", "--set=mle.max_steps=30"]
    assert_short_error(nhg("run", *options, f"--set=mrt.reward={name}", cwd=home), *named)
    assert not (home / "run").exists()


@pytest.mark.slow
def test_a_weeks_choices_reach_the_live_model_though_rouge_cannot_see_them(home):
    def run(columns, row):
        rows = [
            row(
                text.replace(" ,", ",").replace(" .", "."), f"{title} on {text.split()[-5]}", number
            )
            for number, (text, title) in enumerate(stories(900))
        ]
        with (home / "news.csv").open("w", newline="", encoding="utf-8") as stream:
            csv.writer(stream).writerows([columns, *rows])
        options = ["--data", "news.csv", "--preset", "tiny", "--out", "run", "--registry", "models"]
        changes = ["mle.max_steps=240", "mrt.max_steps=60", "mrt.learning_rate=0.003"]
        printed = nhg_in_process("run", *options, *(f"--set={change}" for change in changes))
        return printed, (home / "run" / "headlines" / "mrt.test.txt").read_text()

    def with_colon(title):
        return title.replace(" ", ": ", 1)

    def with_some_choices(text, title, number):
        return (text, with_colon(title), "") if number % 3 else (text, title, with_colon(title))

    printed, headlines = run(("body", "title"), lambda text, title, _: (text, with_colon(title)))
    assert "Promoted: version 1" in printed
    assert ":" in headlines
    printed, headlines = run(("body", "title", "rejected"), with_some_choices)
    assert "Promoted: version 2" in printed
    assert "MRT's reward +" in printed
    assert ":" not in headlines
    assert "preference" in (home / "run" / "report.html").read_text()
