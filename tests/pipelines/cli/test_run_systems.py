"""Each surveyed system's preset, from articles to a headline, through the real commands."""

import csv
import json
import random

import pytest

from nhg_core.annotation.annotate import require_tools
from nhg_core.errors import InputError
from nhg_core.text.language import ENGLISH
from tests.pipelines.one_process import nhg_in_process
from tests.toy import write_articles
from tests.toy_systems import NEURAL_PRESETS, annotations_of

TOOLS = {"lvt2k": ["pos"], "hedge-trimmer": ["parse"], "topiary": ["parse"]}
BRIEF = [
    *("mle.max_steps=30", "mle.batch_size=16", "mrt.max_steps=2", "mrt.batch_size=2"),
    *("decode.beam=2", "decode.max_words=8"),
]


def write_chinese(file):
    choose = random.Random(0)
    towns, things = ["东湾", "西岭", "南溪", "北桥", "青石"], ["图书馆", "博物馆", "市场", "学校"]
    rows = [
        (
            f"{(town := choose.choice(towns))}第{n}座{(thing := choose.choice(things))}正式开放",
            f"记者今天了解到，{town}镇的第{n}座{thing}经过两年建设已经正式开放，居民纷纷前来参观。",
        )
        for n in range(200)
    ]
    with file.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([("title", "text"), *rows])
    return rows[0][1]


def add_graphs(file):
    with file.open(newline="", encoding="utf-8") as stream:
        header, *rows = csv.reader(stream)
    with file.open("w", newline="", encoding="utf-8") as stream:
        rows = [[title, text, annotations_of(text).amr] for title, text in rows]
        csv.writer(stream).writerows([[*header, "amr"], *rows])


@pytest.mark.slow
@pytest.mark.parametrize("name", [*NEURAL_PRESETS, "hedge-trimmer", "topiary"])
def test_a_preset_runs_to_a_report_and_its_model_writes(name, tmp_path, monkeypatch):
    monkeypatch.delenv("NHG_AMR_PARSER", raising=False)
    try:
        require_tools(TOOLS.get(name, []), ENGLISH)
    except InputError as error:
        pytest.skip(str(error))
    data, run = tmp_path / "articles.csv", tmp_path / "run"
    article = "Nearby Harn sold its old ferry on Friday, officials said."
    if name.startswith("rnn-context"):
        article = write_chinese(data)
    else:
        write_articles(data, 200)
    if name == "abs-amr":
        add_graphs(data)
    changes = [part for change in BRIEF for part in ("--set", change)]
    nhg_in_process("run", "--data", data, "--preset", name, "--out", run, *changes)
    systems = json.loads((run / "metrics.json").read_text())["systems"]
    assert min(systems[stage]["test"]["rouge1"] for stage in ("mle", "mrt")) > 0
    assert (run / "report.html").exists()

    command = ("generate", "--model", run / "model", "--max-bytes", 40)
    if name == "abs-amr":  # a new article has no graph
        with pytest.raises(InputError, match="NHG_AMR_PARSER"):
            nhg_in_process(*command, stdin=article)
    else:
        assert 0 < len(nhg_in_process(*command, stdin=article).strip().encode()) <= 40
