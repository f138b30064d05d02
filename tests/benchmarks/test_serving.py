import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.serving import Load, drive, headlines_from
from nhg_core.errors import InputError
from nhg_core.serving.http import TOKEN_VARIABLE
from tests.nhg_core.serving.running import ARTICLE, ARTICLES, HEADLINE, MODEL, running


@pytest.mark.slow
def test_the_benchmark_reports_both_loads_and_the_wait_beside_a_long_request(tmp_path):
    (file := tmp_path / "articles.txt").write_text("\n".join(ARTICLES))
    options = ["--articles", file, "--seconds", "3", "--long", "12", "--short", "4"]
    command = [sys.executable, "-m", "benchmarks.serving", MODEL, *options]
    result = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert result.returncode == 0, result.stderr
    _, _, one, many, ratio, _, alone, beside, _, long = map(str.split, result.stdout.splitlines())
    assert [(row[0], *row[-2:]) for row in (one, many)] == [("1", "0", "0"), ("16", "0", "0")]
    assert float(ratio[3]) == pytest.approx(float(many[2]) / float(one[2]), rel=0.1)
    assert (alone[1], alone[-1], beside[-1], long[-5]) == ("4", "0", "0", "0")


@pytest.mark.slow
def test_refusals_and_wrong_headlines_are_counted_under_the_shells_token(monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, "s3cret")
    load = Load()
    with running(token="s3cret", max_characters=100) as client:
        while not (load.failed and load.different):
            drive(str(client.base_url), [(ARTICLE, "wrong"), ("a" * 101, "")], 2, 0.2, load)
            assert load.different == len(load.latencies)
            assert load.seconds < 60


def test_each_article_gets_its_own_headline_and_a_refusal_is_an_error():
    with running(max_characters=100) as client:
        url = str(client.base_url)
        assert headlines_from(url, ["", ARTICLE, ""], clients=2) == ["", HEADLINE, ""]
        with pytest.raises(InputError, match="answered 422"):
            headlines_from(url, ["a" * 101], clients=2)
