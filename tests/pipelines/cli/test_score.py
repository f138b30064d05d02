import json
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from nhg_core.errors import InputError
from pipelines.cli.score import score

FILES = {
    "hyp": "storm shuts port\n\n",
    "ref": "storm shuts main road\nbank cuts rates\n",
    "ref2": "port shut\nrates fall\n",
    "chinese": "风暴关闭港口\n银行下调利率\n",
    "short": "storm\n",
    "gap": "storm\n \n",
    "empty": "",
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text, encoding="utf-8")


def run(arguments):
    app = typer.Typer()
    app.command()(score)
    return CliRunner().invoke(app, arguments.split(), catch_exceptions=False).stdout


def test_json_holds_unrounded_percentages_under_the_protocols_measure():
    result = json.loads(run("hyp ref ref2 --protocol duc --json"))
    assert result["rouge1"] == pytest.approx(66.667 / 2)  # 4 of 6 words, and an empty headline
    assert result["mean_words"] == 1.5
    assert "items:2|refs:2" in result["signature"]
    assert result["intervals"]["rouge1"] == pytest.approx([0, 66.667])


def test_the_table_puts_labelled_measures_after_official_rouge():
    official, others = run("hyp ref --protocol gigaword --others").split("Other measures")
    assert "28.57" in official
    assert all(label in others for label in ("rouge-score ROUGE-1", "BLEU", "chrF"))
    assert "--others adds" in run("hyp ref --protocol gigaword")
    assert "bleu" in json.loads(run("hyp ref --protocol duc --json --others"))["other_measures"]


def test_against_reports_this_system_minus_the_other():
    against = json.loads(run("hyp ref --protocol duc --json --against ref"))["against"]
    assert against["rouge1"] == 100
    assert against["paired_tests"]["rouge1"]["difference"] == -75
    assert "-75.00" in run("hyp ref --protocol duc --against ref --no-others")


def test_per_line_gives_a_row_for_each_item():
    header, first, second = run("hyp ref --protocol duc --per-line").splitlines()
    assert header.split("\t")[:3] == ["line", "rouge1_recall", "rouge1_precision"]
    assert first.split("\t")[:4] == ["1", "50.000", "66.667", "57.143"]
    assert second.split("\t") == ["2", *["0.000"] * 9]
    rows = map(json.loads, run("hyp ref --protocol duc --per-line --json").splitlines())
    assert [row["rougeL_f"] for row in rows] == [57.143, 0]


def test_a_windows_file_with_a_blank_last_line_scores_the_same():
    Path("saved").write_bytes(f"{FILES['ref']}\n".replace("\n", "\r\n").encode("utf-8-sig"))
    assert run("hyp saved --protocol duc --json") == run("hyp ref --protocol duc --json")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent ref", "absent does not exist"),
        ("empty ref", "empty is empty"),
        ("short ref", "short has 1 and ref has 2"),
        ("hyp ref short", "hyp has 2 and short has 1"),
        ("hyp ref --against short", "hyp has 2 and short has 1"),
        ("hyp ref gap", "gap, line 2: the reference is empty"),
        ("hyp gap", "gap, line 2: the reference is empty"),
        ("chinese chinese", "chinese, line 1 is Chinese.*lcsts"),
        ("hyp ref --per-line --against ref", "leave out --against"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        run(f"{arguments} --protocol gigaword")


def test_chinese_is_scored_by_character():
    result = json.loads(run("chinese chinese --protocol lcsts --json"))
    assert (result["rouge2"], result["mean_words"]) == (100, 6)


@pytest.mark.parametrize(
    ("line", "protocol", "warning"),
    [
        ("#.#", "duc", "line 2: nothing can match"),
        ("cafe\u0301", "duc", "line 2: the text is not in Unicode form NFC"),
    ],
)
def test_doubtful_input_is_scored_with_a_warning(line, protocol, warning):
    Path("doubtful").write_text(f"storm\n{line}\n", encoding="utf-8")
    assert warning in fresh_process(f"hyp doubtful --protocol {protocol} --json").stderr


def test_json_scoring_loads_no_heavy_library():
    loaded = set(fresh_process("hyp ref --protocol duc --json").stdout.splitlines()[-1].split())
    assert "numpy" in loaded
    assert not loaded & {"torch", "nltk", "sacrebleu", "kfp", "apache_beam", "datasets"}


def fresh_process(arguments):
    program = (
        "import atexit, sys, typer; from pipelines.cli.score import score;"
        "atexit.register(lambda: print(*sys.modules)); typer.run(score)"
    )
    command = [sys.executable, "-c", program, *arguments.split()]
    return subprocess.run(command, check=True, capture_output=True, text=True)
