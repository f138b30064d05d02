import dataclasses
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import fsspec
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from nhg_core import api
from nhg_core.generation.options import GenerationOptions
from pipelines.cli.main import app
from tests.nhg_core.serving.running import ARTICLE, ARTICLES, HEADLINE, MODEL, STORED
from tests.toy_entailment import tiny_entailment

DOC = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def generator():
    return api.load(Path(MODEL), device="cpu")


def printed(*arguments, stdin=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
    return result.stdout.splitlines()


def as_json(result):
    """A result's fields, with its check as the commands print it."""
    return vars(result) | api.Check(result.support, result.warnings).to_json()


def test_the_examples_of_the_doc_run(tmp_path, monkeypatch, capsys):
    shutil.copytree(MODEL, tmp_path / "run" / "model")
    shutil.copytree(STORED / "registry-1", tmp_path / "models")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", DOC, re.DOTALL)), {})
    first, *candidates, best, none, checked, scores, live = capsys.readouterr().out.splitlines()
    assert (best.startswith(HEADLINE), "no_story" in none, "number" in checked) == (True,) * 3
    assert (first, len(candidates), live) == (HEADLINE, 3, f"1 {HEADLINE}")
    assert re.match(r"ROUGE-1 [1-9]\d\.\d\d, ", scores)


def test_the_doc_names_exactly_what_is_public():
    def named(heading):
        section = DOC.partition(f"## {heading}\n")[2].partition("\n## ")[0]
        cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
        return set(re.findall(r"`([a-zA-Z][\w.]*)", " ".join(cells)))

    members = {f"Generator.{name}" for name in vars(api.Generator) if not name.startswith("_")}
    members |= {f"Candidate.{field.name}" for field in dataclasses.fields(api.Candidate)}
    assert named("What is public") == members | {*api.__all__} - {"Generator", "Candidate"}
    assert named("Options") == {item.name for item in dataclasses.fields(GenerationOptions)} - {
        "candidates"
    }


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, []),
        ({"max_bytes": 15, "case": "title"}, ["--max-bytes", 15, "--case", "title"]),
        ({"min_words": 7, "repeats": False}, ["--min-words", 7, "--no-repeats"]),
        ({"tokenized": True, "beam": 1}, ["--tokenized", "--beam", 1]),
    ],
)
def test_headlines_are_those_of_the_command(generator, options, flags, monkeypatch):
    articles = [*ARTICLES[:3], "", ARTICLE]
    expected = printed("generate", "--model", MODEL, *flags, stdin="\n".join(articles))
    monkeypatch.setattr("nhg_core.generation.predictor.ARTICLES_AT_ONCE", 2)
    assert generator.headlines(iter(articles), **options) == expected
    assert generator.headline(ARTICLE, **options) == expected[-1]


def test_candidates_are_those_of_the_command(generator):
    [line] = printed("generate", "--model", MODEL, "--candidates", 4, stdin=ARTICLE)
    candidates = generator.candidates(ARTICLE, np.int64(4))
    assert list(map(as_json, candidates)) == json.loads(line)["candidates"]
    assert generator.candidates("") == []


def test_checked_headlines_are_the_rows_of_the_commands_output(generator, tmp_path, monkeypatch):
    articles, file = [ARTICLE, "", ARTICLES[0]], tmp_path / "out.jsonl"
    printed("generate", "--model", MODEL, "--output", file, stdin="\n".join(articles))
    monkeypatch.setattr("nhg_core.generation.predictor.ARTICLES_AT_ONCE", 2)
    results = enumerate(generator.checked_headlines(iter(articles)), 1)
    rows = list(map(json.loads, file.read_text().splitlines()))
    assert [{"id": number} | as_json(result) for number, result in results] == rows
    assert generator.checked_headlines([""], tokenized=True) == [api.CheckedHeadline("", None, ())]


def test_checks_are_those_of_the_command(tmp_path):
    headlines, file = [HEADLINE, "Zorb sells 3 ferries to the", ""], tmp_path / "a.jsonl"
    file.write_text("".join(json.dumps({"headline": h, "body": ARTICLE}) + "\n" for h in headlines))
    judge = tiny_entailment(tmp_path / "judge")
    for entailment, flags in ((False, ["--no-entailment"]), (judge, ["--entailment", judge])):
        checks = api.check(headlines, [ARTICLE] * 3, entailment=entailment)
        expected = list(map(json.loads, printed("check", file, *flags)))
        assert [check.to_json() for check in checks] == expected
        assert checks[1].warnings


def test_a_column_of_a_data_frame_is_a_list(generator):
    assert generator.headlines(pd.DataFrame({"text": [ARTICLE]}, index=[7])["text"]) == [HEADLINE]


def test_a_model_loads_from_a_url():
    store = fsspec.filesystem("memory")
    store.put(MODEL, "/api/model", recursive=True)
    try:
        generator = api.load("memory://api/model")
    finally:
        store.rm("/api", recursive=True)
    assert (generator.headline(ARTICLE), generator.language) == (HEADLINE, "en")
    assert generator.version is None


def test_scores_are_those_of_the_command(tmp_path):
    columns = {"h": ["a ferry sold", "new school"], "r": ["ferry sells", "school"], "s": ["a", "b"]}
    for name, lines in columns.items():
        (tmp_path / name).write_text("\n".join(lines))
    [line] = printed(
        "score", *(tmp_path / column for column in columns), "--protocol", "duc", "--json"
    )
    references = zip(columns["r"], columns["s"], strict=True)
    assert api.score(columns["h"], references, protocol="duc") == json.loads(line)
    assert api.score(["新桥通车"], ["新桥通车"], protocol="lcsts")["rouge2"] == 100


def test_scoring_needs_neither_torch_nor_any_package_above_the_library():
    code = (
        "import sys\n"
        "sys.modules.update(dict.fromkeys('torch fastapi pipelines data_prep'.split()))\n"
        "from nhg_core import api\n"
        "print(api.score(['a b'], ['a b'], protocol='gigaword')['rouge1'])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "100.0\n"


MISTAKES = {
    "articles must be a list": lambda item: item.headlines(ARTICLE),
    r"articles\[1\] must be a string, not float": lambda item: item.headlines(["a", float("nan")]),
    "strings, not DataFrame": lambda item: item.headlines(pd.DataFrame({"text": [ARTICLE]})),
    "strings, not dict": lambda item: item.headlines({"story-1": ARTICLE}),
    "headline, not DataFrame": lambda _: api.score(
        ["a"], pd.DataFrame({"r": ["a"]}), protocol="duc"
    ),
    "max_byte": lambda item: item.headline(ARTICLE, max_byte=9),
    "references must be a list": lambda _: api.score(["a"], "a", protocol="duc"),
}
BAD_VALUES = {
    "max_bytes cannot be 0": lambda item: item.headline(ARTICLE, max_bytes=0),
    "^repeats cannot be often": lambda item: item.headline(ARTICLE, repeats="often"),
    "case cannot be upper": lambda item: item.headline(ARTICLE, case="upper"),
    "case cannot go with": lambda item: item.headline(ARTICLE, case="title", tokenized=True),
    "candidates cannot be 0": lambda item: item.candidates(ARTICLE, 0),
    "tokenized cannot be no": lambda item: item.headline(ARTICLE, tokenized="no"),
    r"articles\[1\] holds a lone surrogate": lambda item: item.headlines(["a", "caf\udce9"]),
    "registry's path cannot be empty": lambda _: api.load_live(""),
    "missing (does not exist|is not a folder)": lambda _: api.load("./missing"),
    "model's path cannot be empty": lambda _: api.load(""),
    "2 headlines, but 1 articles": lambda _: api.check(["a", "b"], ["a"]),
    "device cannot be gpu": lambda _: api.load(MODEL, device="gpu"),
    "2 headlines, but references for 1": lambda _: api.score(["a", "b"], ["a"], protocol="duc"),
    r"references\[0\]: the reference is empty": lambda _: api.score(["a"], [[]], protocol="duc"),
    "lcsts for Chinese": lambda _: api.score(["新桥"], ["新桥"], protocol="gigaword"),
}


@pytest.mark.parametrize("message", MISTAKES | BAD_VALUES)
def test_a_mistake_is_named(generator, message):
    with pytest.raises(TypeError if message in MISTAKES else api.InputError, match=message):
        (MISTAKES | BAD_VALUES)[message](generator)
