"""`nhg run --dry-run`, and the flags that `nhg run` checks before it starts."""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path
from textwrap import dedent

import pytest
import yaml
from typer.testing import CliRunner

from nhg_core import console
from nhg_core.errors import InputError
from pipelines.cli.main import app
from pipelines.settings import load_settings
from tests.toy import stories, write_articles


def dry_run(*arguments):
    command = ["run", "--dry-run", "--preset=tiny", *map(str, arguments)]
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def steps(said):
    return dict(re.findall(r"^  (\S+) +(.*)$", said.partition("\nSteps\n")[2], re.MULTILINE))


def everything(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture(autouse=True)
def _at_home(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NHG_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("temporary")))


def test_columns_pairs_settings_and_steps_are_shown_and_nothing_is_written(tmp_path):
    body = "<p>Nearby Harn sold its old ferry on Friday, officials said. It had rusted.</p>"
    Path("a.csv").write_text(f'section,Headline,Body Text\nlocal,Harn sells ferry,"{body}"\n')
    before = everything(tmp_path)
    said = dry_run("--data=a.csv", "--registry=registry", "--set=mrt.max_steps=0", "--out=a/b")
    assert everything(tmp_path) == before
    assert os.listdir(tempfile.gettempdir()) == []
    assert "headline column 'Headline', body column 'Body Text'" in said
    assert "source:   Nearby Harn sold its old ferry on Friday , officials said .\n" in said
    assert "headline: Harn sells ferry\n" in said
    assert [steps(said).get(item) for item in ("train-mle", "train-mrt")] == ["will run", None]

    Path("shown.yaml").write_text(dedent(said.partition("Settings\n")[2].partition("\n\n")[0]))
    shown, meant = load_settings("tiny", "shown.yaml"), load_settings("tiny")
    assert (shown.mrt.max_steps, shown.mle, shown.model) == (0, meant.mle, meant.model)


def test_the_advice_of_an_error_can_be_followed():
    rows = [{"none": headline, "[2]": text} for text, headline in stories(5)]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-16-le")
    with pytest.raises(InputError, match="--headline-column and --body-column"):
        dry_run("--data=a.jsonl", "--encoding=utf-16-le")
    flags = ["--encoding=utf-16-le", "--headline-column", "none", "--body-column=[2]"]
    said = dry_run("--data=a.jsonl", *flags, "--sentences=all", "--no-tokenized")
    assert "headline column 'none', body column '[2]'" in said
    data = yaml.safe_load(said.partition("Settings\n")[2].partition("\n\n")[0])["data"]
    assert (data["sentences"], data["tokenized"], data["keep_unlabelled"]) == (None, False, False)


def test_what_a_run_would_refuse_is_refused():
    write_articles(Path("a.csv"))
    Path("notes").mkdir()
    Path("notes/todo.txt").touch()
    with pytest.raises(InputError, match=r"holds todo\.txt, and is no registry"):
        app(["run", "--dry-run", "--preset=tiny", "--data=a.csv", "--registry=notes"])


def test_an_unknown_flag_is_refused_before_the_data_is_opened():
    with pytest.raises(InputError, match=r"--dryrun .* did you mean --dry-run\?"):
        app(["run", "--data=missing.csv", "--direct_num_workers=2", "--dryrun"])


def test_a_key_among_beams_options_is_not_shown(monkeypatch):
    monkeypatch.setattr(console, "_masks", {})
    write_articles(Path("a.csv"))
    assert "hush-hush" not in dry_run("--data=a.csv", "--s3_secret_access_key", "hush-hush")


@pytest.mark.slow
def test_the_steps_called_cached_are_those_that_a_run_reuses(nhg, tmp_path):
    write_articles(Path("a.csv"), 300)
    given = ["--data=a.csv", "--registry=registry", "--out=run", "--set=mrt.max_steps=0"]
    given += ["--set=tune.size=0"]
    assert nhg("run", "--preset=tiny", *given).returncode == 0
    before = everything(tmp_path)

    def cached(*changes):
        return {
            name for name, state in steps(dry_run(*given, *changes)).items() if state == "cached"
        }

    assert cached() == {"prepare", "train-mle", "tune-mle", "decode-mle", "evaluate"}
    assert cached("--set=tune.size=3", "--set=decode.batch_size=3") == {"prepare", "train-mle"}
    assert cached("--set=runtime.threads=1") == cached()
    assert cached("--set=mle.max_steps=5") == {"prepare"}
    assert cached("--no-cache") == cached("--min-count=2") == set()
    assert everything(tmp_path) == before

    shutil.rmtree(*tmp_path.glob("cache/steps/finished/decode-mle-*/**/headlines"))
    expected = steps(dry_run(*given))
    again = nhg("run", "--preset=tiny", *given)
    reused = set(re.findall(r"nhg: (\S+): unchanged", again.stderr))
    assert reused - {"evaluate"} == {name for name in expected if expected[name] == "cached"}
    assert expected["decode-mle"] == "will run"
    assert expected["evaluate"].startswith("will run, unless")
