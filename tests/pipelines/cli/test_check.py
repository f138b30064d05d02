"""`nhg check` gives one line for each row of any table."""

import csv
import json
import subprocess
import sys

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
import typer
from typer.testing import CliRunner

from nhg_core.checks.support import check_headlines
from nhg_core.errors import InputError
from nhg_core.text.language import ENGLISH
from pipelines.cli.check import check
from tests.toy_entailment import tiny_entailment

STORY = "Quenby council approved a new bridge on Tuesday. It will cost $7 million."
ROWS = [
    ("Quenby approves $7m bridge", f"<p>QUENBY (Reuters) - {STORY}</p>"),
    ("", STORY),
    ("Norland approves bridge", STORY),
    ("Quenby approves bridge", ""),
    ("", ""),
    ("Quenby approves $9m bridge", STORY),
]
KINDS = [[], ["no_headline"], ["name"], ["no_story"], ["no_story"], ["number"]]


def run(*arguments, text=None):
    app = typer.Typer()
    app.command()(check)
    result = CliRunner().invoke(app, list(map(str, arguments)), text, catch_exceptions=False)
    return [json.loads(line) for line in result.stdout.splitlines()]


def kinds(lines):
    return [[warning["kind"] for warning in line["warnings"]] for line in lines]


def write(path, names=("title", "text"), rows=ROWS):
    records = [dict(zip(names, row, strict=True)) for row in rows]
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), path)
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in (names, *rows):
            book.active.append(row)
        book.save(path)
    elif path.suffix == ".csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([names, *rows])
    else:
        lines = "".join(json.dumps(record) + "\n" for record in records)
        path.write_text(lines if path.suffix == ".jsonl" else json.dumps(records))
    return path


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json", "parquet", "xlsx"])
def test_every_row_of_every_format_gets_one_line_in_order(tmp_path, suffix):
    lines = run(write(tmp_path / f"a.{suffix}"), "--no-entailment")
    assert kinds(lines) == KINDS
    assert [line["support"] == 0 for line in lines] == [not all(row) for row in ROWS]
    assert lines[0] == check_headlines(ROWS[0][:1], [STORY], ENGLISH)[0].to_json()


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_standard_input_is_read_past_one_batch(tmp_path, suffix):
    text = write(tmp_path / f"a.{suffix}", ("headline", "body"), ROWS * 30).read_text()
    assert kinds(run("-", "--no-entailment", text=text)) == KINDS * 30


def test_a_summary_of_any_length_is_checked_as_a_headline(tmp_path):
    file = write(tmp_path / "a.jsonl", ("article", "summary"), [(STORY, STORY * 5)])
    assert kinds(run(file, "--no-entailment")) == [[]]


def test_columns_are_given_by_name_or_number(tmp_path):
    file = write(tmp_path / "a.csv", ("ours", "theirs"))
    with pytest.raises(InputError, match=r"--headline-column and --body-column.*'ours', 'theirs'"):
        run(file)
    for headline, body in (("ours", "theirs"), (1, 2)):
        given = ("--headline-column", headline, "--body-column", body)
        assert kinds(run(file, "--no-entailment", *given)) == KINDS


def test_the_language_and_the_encoding_are_taken(tmp_path):
    story = "Городской совет Квенби в понедельник одобрил строительство нового моста."
    file = tmp_path / "a.csv"
    file.write_text(f"title,text\nСовет одобрил строительство моста,{story}\n", "koi8-r")
    assert kinds(run(file, "--encoding", "koi8-r")) == [["language"]]
    assert kinds(run(file, "--encoding", "koi8-r", "--language", "ru")) == [[]]


def test_the_entailment_model_joins_in_the_score(tmp_path):
    from nhg_core.models.entailment import EntailmentModel

    file, folder = write(tmp_path / "a.csv"), tiny_entailment(tmp_path / "nli")
    [expected] = check_headlines(ROWS[0][:1], [STORY], ENGLISH, EntailmentModel.load(folder))
    first = run(file, "--entailment", folder, "--device", "cpu")[0]
    assert first["support"] == pytest.approx(expected.support, abs=2e-4)
    assert first["support"] != run(file, "--no-entailment")[0]["support"]


@pytest.mark.parametrize(
    ("last_line", "arguments", "message"),
    [
        ("{broken", (), r"a\.jsonl, line 601"),
        ('"a bare string"', (), "must be an object with a headline and a body"),
        ("", ("--language", "klingon"), "--language should be an ISO 639"),
        ("", ("--encoding", "morse"), "morse"),
        ("", ("--entailment", "x", "--no-entailment"), "cannot go with"),
        ("", ("--entailment", "/no/such/folder"), "entailment model /no/such/folder"),
    ],
)
def test_a_mistake_is_named_before_any_line_is_printed(tmp_path, last_line, arguments, message):
    file = write(tmp_path / "a.jsonl", rows=ROWS * 100)
    file.write_text(file.read_text() + last_line)
    with pytest.raises(InputError, match=message):
        run(file, *arguments)


def test_words_alone_import_no_torch(tmp_path):
    program = (
        "import sys; from pipelines.cli.main import app; "
        "app(['check', sys.argv[1], '--no-entailment'], standalone_mode=False); "
        "sys.exit('torch' in sys.modules)"
    )
    command = [sys.executable, "-c", program, write(tmp_path / "a.csv")]
    assert len(subprocess.check_output(command).splitlines()) == len(ROWS)
