"""The tabulating step, on invented headlines."""

import csv
import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from markdown_it import MarkdownIt

from nhg_core.corpus.format import read_corpus_manifest
from nhg_core.corpus.reading import open_corpus
from nhg_core.evaluation.headline_folder import HEADLINES, references_digest, write_lines
from nhg_core.evaluation.study_results import evaluate_study
from nhg_core.evaluation.study_spec import TableSpec
from nhg_core.evaluation.study_winner import contest
from nhg_core.reports.study_folder import write_study
from nhg_core.scoring.corpus_scores import SystemScores

ODD = r"=<i>a</i> | *b* [c](d) &amp; 5% _$x$_ \bye {#} ~^"
MLE = {"parameters": 1234, "history": [{"minutes": 1.0}, {"minutes": 2.0}], "parent": None}
MRT = MLE | {"history": [{"minutes": 0.5}], "parent": MLE}


@pytest.fixture(scope="module")
def items(toy_corpus):
    with open_corpus(toy_corpus) as corpus:
        return corpus.evaluation_set("test")


@pytest.fixture(scope="module")
def tabulated(toy_corpus, items, tmp_path_factory):
    decoded, out = tmp_path_factory.mktemp("decoded"), tmp_path_factory.mktemp("out")
    right = [references[0] for references in items.references]
    common = {"sets": ["test"], "references": references_digest([items]), "model": {}, "decode": {}}
    for key, lines, fields in [
        ("right", right, {"origin": MRT}),
        ("half", [text if row % 2 else "no" for row, text in enumerate(right)], {"origin": MLE}),
        ("late", [f"{'é' * 5} {text}" for text in right], {"origin": MLE}),
        ("graphs", right, {"origin": MLE | {"approximate_graphs": True}}),
        ("lacking", [], {"not_measured": "no parser"}),
        ("other", right, {"references": "others"}),
    ]:
        with HEADLINES.publishing(str(decoded / key)) as folder:
            write_lines(folder / "test.txt", lines)
            HEADLINES.write_manifest(folder, common | fields)

    def run(rows, seeds=(1,), **others):
        sets = ["duc2004"]  # which this corpus lacks
        design = TableSpec(title=ODD, preset="tiny", seeds=seeds, sets=sets, rows=rows, **others)
        write_study(evaluate_study(design, toy_corpus, decoded), str(out))
        return out, json.loads((out / "results.json").read_text(encoding="utf-8"))

    return run


def test_one_seed_gives_the_figures_of_nhg_score_for_the_published_headlines(tabulated, items):
    rows = [{"name": "A", "keys": ["right"]}, {"name": "A+", "keys": ["half"]}]
    out, results = tabulated(rows, comparisons=[{"better": "A+", "than": "A"}])
    assert [row["name"] for row in results["rows"]] == ["Lead", "A", "A+"]
    scored = []
    for row in results["rows"]:
        lines = (out / row["headlines"]["test"][0]).read_text().splitlines()
        scored.append(SystemScores(lines, items.references, "gigaword", "test"))
        expected, stored = scored[-1].summary(), row["scores"]["test"] | results["sets"]["test"]
        assert {key: stored[key] for key in expected} == expected
    [comparison] = results["comparisons"]
    assert comparison["tests"] == scored[2].against(scored[1])
    assert comparison["verdict"] == "contradicted"
    assert [row["training_minutes"] for row in results["rows"]] == [None, 2.5, 2.0]


def test_a_row_that_read_approximate_graphs_says_so_in_every_format(tabulated):
    rows = [{"name": "A", "keys": ["right"]}, {"name": "B", "keys": ["graphs"]}]
    out, results = tabulated(rows, comparisons=[{"better": "B", "than": "A"}])
    assert [row["name"] for row in results["rows"] if row.get("approximate_graphs")] == ["B"]
    for suffix, count in {"md": 3, "html": 3, "tex": 2, "csv": 1}.items():
        table = (out / f"table.{suffix}").read_text(encoding="utf-8")
        assert table.count("B (approximate graphs)") == table.count("(approximate") == count
        assert "dependency parse" in table


def test_seeds_are_averaged_and_each_keeps_its_headlines(tabulated):
    out, results = tabulated([{"name": "A", "keys": ["right", "half"]}], seeds=(4, 7))
    row = results["rows"][1]
    assert [seed["rouge1"] for seed in row["scores"]["test"]["by_seed"]] == [100, 50]
    assert row["scores"]["test"]["rouge1"] == 75
    assert (out / "headlines/01-a.seed7.test.txt").read_text().startswith("no\n")


def test_a_winner_is_named_only_if_it_beats_every_other_row(tabulated):
    rows = [{"name": "B", "keys": ["half"]}, {"name": "A", "keys": ["right"]}]
    out, results = tabulated(rows)
    assert [contest["winner"] for contest in results["contests"]] == ["A"]
    assert "Winner on Test: A. " in (out / "table.md").read_text(encoding="utf-8")
    out, results = tabulated([*rows, {"name": "Twin", "keys": ["right"]}])
    assert [contest["winner"] for contest in results["contests"]] == [None]
    text = (out / "table.html").read_text(encoding="utf-8")
    assert (
        "No winner on Test: A has the best mean ROUGE, but the tests cannot tell it from Twin."
        in text
    )


def test_no_winner_is_named_on_a_few_items_or_across_limits(tabulated):
    assert (
        contest("test", None, {"A": np.ones((1, 29, 3)), "B": np.zeros((1, 29, 3))}).winner is None
    )
    rows = [{"name": "Free", "keys": ["half"]}, {"name": "Cut", "keys": ["right"], "bytes": 200}]
    contests = tabulated(rows)[1]["contests"]
    assert [{own["leader"], *own["margins"]} for own in contests] == [
        {"Lead", "Free"},
        {"Lead, 200 bytes", "Cut"},
    ]


def test_latex_has_deviations_the_best_in_bold_a_label_and_a_citable_caption(tabulated, toy_corpus):
    rows = [{"name": "A", "keys": ["right", "right"]}, {"name": "B", "keys": ["right", "half"]}]
    out, results = tabulated(rows, seeds=(4, 7), comparisons=[{"better": "A", "than": "B"}])
    text = (out / "table.tex").read_text(encoding="utf-8")
    assert r"A & \textbf{100.00 $\pm$ 0.00} &" in text
    assert r"B & 75.00 $\pm$ 35.36 &" in text
    assert text.count(r"\textbf") == 3
    assert len(set(re.findall(r"\\caption\{.*\}\n\\label\{(tab:[-a-z0-9]+)\}", text))) == 2
    caption = text.replace(r"\textbar{}\allowbreak{}", "|").partition(r"\caption")[2]
    assert results["sets"]["test"]["signature"] in caption
    assert read_corpus_manifest(toy_corpus).fingerprint in caption


def test_a_limit_cuts_the_headline_by_bytes_for_its_score_but_not_for_its_length(tabulated):
    rows = [{"name": f"{limit}", "keys": ["late"], "bytes": limit} for limit in (11, 200)]
    _, results = tabulated(rows)
    scores = {row["name"]: row["scores"]["test"] for row in results["rows"]}
    assert list(scores) == ["Lead, 11 bytes", "11", "Lead, 200 bytes", "200"]
    assert [(scores[limit]["rouge1"], scores[limit]["over_limit"]) for limit in ("11", "200")] == [
        (0, 100),
        (100, 0),
    ]
    assert scores["11"]["mean_bytes"] == scores["200"]["mean_bytes"] > 20


def test_a_row_without_comparable_headlines_keeps_its_place_and_says_why(tabulated):
    paper = {"test": [1.5, 2, 3]}
    rows = [{"name": "A", "keys": ["lacking"], "paper": paper}, {"name": "B", "keys": ["other"]}]
    out, results = tabulated(rows, comparisons=[{"better": "A", "than": "Lead"}])
    assert results["comparisons"][0]["verdict"] == "not measured"
    for name in ("table.md", "table.tex", "table.html", "table.csv"):
        text = (out / name).read_text(encoding="utf-8")
        assert all(part in text for part in ("no parser", "other test items", "1.5"))


@pytest.fixture
def odd_study(tabulated):
    rows = [{"name": ODD, "keys": ["right"]}, {"name": "[1] (b)", "keys": ["half"]}]
    return tabulated(rows, note=ODD, comparisons=[{"better": ODD, "than": "Lead", "claim": "(a)"}])[
        0
    ]


def test_a_name_stays_text_in_markdown_html_and_csv(odd_study):
    cell = ODD.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    rendered = markdown.render((odd_study / "table.md").read_text(encoding="utf-8"))
    for page in (rendered, (odd_study / "table.html").read_text(encoding="utf-8")):
        assert page.count(f">{cell}</") >= 3  # as title, row and note
        assert "<i>" not in page
    with (odd_study / "table.csv").open(encoding="utf-8") as file:
        row = list(csv.DictReader(file))[1]
    assert (row["system"], row["rouge2"], row["parameters"]) == (f"'{ODD}", "100.0", "1234")


@pytest.mark.parametrize("name", ["＝1+1", " @SUM(A1)", "\t=1"])
def test_the_csv_guards_every_cell_that_the_review_sheet_would(tabulated, name):
    out, _ = tabulated([{"name": name, "keys": ["right"]}])
    with (out / "table.csv").open(encoding="utf-8") as file:
        assert list(csv.DictReader(file))[1]["system"] == f"'{name}"


def test_a_name_stays_text_in_latex(odd_study):
    text = (odd_study / "table.tex").read_text(encoding="utf-8")
    assert r"\&amp; 5\% \_\$x\$\_ \textbackslash{}bye \{\#\} \textasciitilde{}" in text
    assert "\n{[}1] (b) &" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex, with booktabs")
def test_latex_compiles(odd_study, tmp_path):
    shutil.copy(odd_study / "table.tex", tmp_path)
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    (tmp_path / "a.tex").write_text(preamble + r"\begin{document}\input{table}\end{document}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "a.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
