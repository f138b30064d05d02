"""Exporting a sample, filling it in as people do, and scoring it again."""

import csv
import io
import json
import shutil
import subprocess
import sys
import weakref
from types import SimpleNamespace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from typer.testing import CliRunner

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.errors import InputError
from nhg_core.evaluation.analysis import AnalysedExample
from nhg_core.evaluation.human_review import export_sample
from nhg_core.evaluation.review_sheet import sheet_bytes
from nhg_core.logs import log
from nhg_core.text.config import TextConfig
from pipelines.cli.main import app
from pipelines.cli.review import read_sheet
from tests.toy_runs import write_toy_run

TOWNS = ("arlow", "brenn", "calder", "dunmere", "eskby", "farrow")
LONG = "Ferries, barges, tugs, yachts, boats, rafts, canoes and liners sink in gale"


def call(*arguments):
    result = CliRunner().invoke(app, ["review", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def scored(run, file, *options):
    return json.loads(call(run, "--score", file, "--json", *options))


def exported(run, file, *options):
    call(run, "--export", file, *options)
    return list(csv.reader(io.StringIO(file.read_text(encoding="utf-8-sig"))))


def save(file, rows, encoding="utf-8", delimiter=","):
    with file.open("w", encoding=encoding, newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows(rows)
    return file


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    sources = [f"=gale shuts ## cafés in {town} <script>" for town in TOWNS]
    sets = [
        EvaluationSet("validation", sources, [("a grim day",)] * 6, "gigaword"),
        EvaluationSet("duc2004", [LONG], [(LONG,) * 4], "duc"),
    ]
    headlines = {
        "mle": {"validation": ["grim day"] * 6, "duc2004": ["gale"]},
        "mrt": {"validation": ["gale shuts ## cafés"] * 6, "duc2004": ["gale"]},
    }
    return write_toy_run(tmp_path_factory.mktemp("review") / "run", sets, headlines, TextConfig())


@pytest.fixture
def filled(run, tmp_path):
    rows = exported(run, tmp_path / "sample.csv")
    rows[1][-3:] = ["DOMAIN knowledge ", "Gale shuts 12 cafés", ""]
    rows[2][-3:] = ["Sport", "", ""]
    rows[3][-3:] = ["", "Gale shuts cafés", "Rain; hail, snow"]
    return rows


def test_labels_regroup_the_sample_and_new_references_stand_beside_the_old(run, filled, tmp_path):
    file = save(tmp_path / "filled.csv", filled)
    result = scored(run, file)["validation"]
    groups = result["categories"]
    assert [(key, group["items"], group["labelled"]) for key, group in groups.items()] == [
        ("domain", 1, 1),
        ("weak_clue", 4, 0),
        ("sport", 1, 1),
    ]
    domain, weak = (groups[key]["rewritten"] for key in ("domain", "weak_clue"))
    assert [
        domain[age][system]["rouge1"] for age in ("old", "new") for system in ("mle", "mrt")
    ] == [
        80,
        0,
        0,
        100,
    ]
    assert (weak["items"], weak["new"]["mrt"]["rouge1"]) == (1, 53.333)  # 4 hits in 8 and 7 tokens
    assert (groups["sport"]["rewritten"], result["overall"]["rewritten"]["items"]) == (None, 2)
    lines = [" ".join(line.split()) for line in call(run, "--score", file).splitlines()]
    at = lines.index("Domain knowledge 1 old 80.00 66.67 80.00 0.00 0.00 0.00")
    assert lines[at + 1] == "new 0.00 0.00 0.00 100.00 100.00 100.00"


@pytest.mark.parametrize(
    ("encoding", "delimiter"), [("utf-8-sig", ";"), ("utf-16", "\t"), ("cp1252", ";"), ("xlsx", "")]
)
def test_a_sheet_scores_the_same_however_it_was_saved(run, filled, tmp_path, encoding, delimiter):
    expected = scored(run, save(tmp_path / "plain.csv", filled))
    header, *rows = ([*row[::-1], "seen"] for row in filled)
    rows = [["Our sample"], [], [name.upper() for name in header], *rows[::-1], [""] * len(header)]
    if encoding == "xlsx":
        book = Workbook()
        sheet = book.create_sheet("second")
        for row in rows:
            sheet.append(row)
        book.save(file := tmp_path / "saved.xlsx")
    else:
        file = save(tmp_path / "saved.csv", rows, encoding, delimiter)
    assert scored(run, file) == expected


def test_two_people_may_each_add_a_row_or_a_line_for_one_example(run, filled, tmp_path):
    expected = scored(run, save(tmp_path / "plain.csv", filled))
    first, second = filled[3][-2:]
    filled[3][-2:] = [f"{first}\n{second}", ""]
    assert scored(run, save(tmp_path / "lines.csv", filled)) == expected
    filled[3][-2:] = [first, ""]
    joined = [*filled, filled[0], [*filled[3][:-2], second, ""]]
    assert scored(run, save(tmp_path / "rows.csv", joined)) == expected


def test_a_duc_reference_is_cut_at_75_bytes_as_typed(run, tmp_path):
    header, row = exported(run, tmp_path / "sample.csv", "--split", "duc2004")
    assert row[3:7] == [LONG] * 4
    result = scored(run, save(tmp_path / "filled.csv", [header, [*row[:-1], LONG]]))
    rewritten = result["duc2004"]["overall"]["rewritten"]
    assert rewritten["new"] == rewritten["old"]
    assert rewritten["new"]["mle"]["rouge1"] > 0


def test_chinese_comes_back_from_gb18030_and_lost_characters_are_refused(tmp_path):
    items = EvaluationSet("validation", ["港口 因 大风 关闭"], [("船 都 停 了",)], "lcsts")
    headlines = {stage: {"validation": ["港口关闭"]} for stage in ("mle", "mrt")}
    run = write_toy_run(tmp_path / "run", [items], headlines, TextConfig(language="zh"))
    header, row = exported(run, tmp_path / "sample.csv")
    assert row[2:4] == ["港口因大风关闭", "船都停了"]
    file = save(tmp_path / "filled.csv", [header, [*row[:-1], "港口关闭"]], "gb18030")
    assert scored(run, file)["validation"]["overall"]["rewritten"]["new"]["mrt"]["rouge2"] == 100
    with pytest.raises(InputError, match=r"line 2: characters of '[?]+' were lost"):
        scored(run, save(file, [header, [*row[:-1], "????"]]))


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        (0, "validation-0", "line 2: .* has no example 'validation-0'"),
        (0, "", "line 2: the id is empty"),
        (-3, "paraphrse", "line 2: .* a slip for 'Paraphrase'"),
        (-2, "#NAME?", "line 2: the spreadsheet took a cell for a formula"),
        (-2, "-", "line 2: '-' has no word to score .column `new reference 1`"),
        (-1, "Paraphrase", "line 2: 'Paraphrase' is a category .column `new reference 2`"),
        (-3, "12", "line 2: no category has the number '12' .column `category`"),
        (-3, "Gale shuts all the cafés in town", "line 2: .* too long for a category"),
        (3, "A grim day in Arlow", "line 2: .* is not a reference .*column `reference 1`"),
    ],
)
def test_a_bad_cell_is_named(run, filled, tmp_path, column, cell, message):
    filled[1][column] = cell
    with pytest.raises(InputError, match=message):
        scored(run, save(tmp_path / "filled.csv", filled))


@pytest.mark.parametrize(
    "names",
    [
        ["Categroy", "new refrence 1", "New reference #2"],
        ["category (Ann)", "New headline (Ann)", "rewritten title"],
        ["Reviewer's category", "new reference (annotator 1)", "new reference (not final)"],
    ],
)
def test_a_column_is_read_under_a_name_that_still_tells_it(run, filled, tmp_path, names):
    expected = scored(run, save(tmp_path / "plain.csv", filled))
    filled[0][-3:] = names
    assert scored(run, save(tmp_path / "renamed.csv", filled)) == expected


@pytest.mark.parametrize(
    ("column", "name", "message"),
    [
        (-3, "Thema", "line 2: the sheet has no column `category`.*column `Thema`"),
        (-1, "mine", "line 4: the sheet has no column `new reference 2`.*column `mine`"),
        (-1, "reviewer 2 headline", "line 4: the sheet has no column `new reference 2`"),
        (-2, "", "line 2: the sheet has no column `new reference 2`.*column 7"),
        (-2, "reference 2", "line 2: .* is not a reference .*column `reference 2`"),
        (0, "key", "line 2: the sheet has no column `id`"),
    ],
)
def test_a_renamed_column_is_not_left_out_in_silence(run, filled, tmp_path, column, name, message):
    filled[0][column] = name
    with pytest.raises(InputError, match=message):
        scored(run, save(tmp_path / "renamed.csv", filled))


def test_an_added_column_or_an_edited_article_is_left_out_with_a_warning(
    run, filled, tmp_path, monkeypatch
):
    expected, warnings = scored(run, save(tmp_path / "plain.csv", filled)), []
    monkeypatch.setattr(log, "warning", lambda text, *values: warnings.append(text % values))
    rows = [[*filled[0], "Category notes", "mood"], *([*row, "hard", "grim"] for row in filled[1:])]
    rows[2][2] = "Another story"
    assert scored(run, save(tmp_path / "added.csv", rows)) == expected
    unknown, edited = warnings
    assert "`mood` is unknown" in unknown
    assert "line 3: the article of" in edited


def test_a_label_typed_over_the_estimate_is_refused(run, filled, tmp_path):
    filled[4][4] = "Paraphrase"
    with pytest.raises(
        InputError, match=r"line 5: .* not the run's estimate.*`estimated category`"
    ):
        scored(run, save(tmp_path / "edited.csv", filled))


@pytest.mark.parametrize("nothing", ["n/a", "N/A - fine as it is", "(none)", "Same", "TBD"])
def test_a_word_for_nothing_is_an_empty_cell(run, filled, tmp_path, nothing):
    expected = scored(run, save(tmp_path / "plain.csv", filled))
    rows = [[cell or nothing for cell in row] for row in filled]
    assert scored(run, save(tmp_path / "marked.csv", rows)) == expected


def test_a_workbook_cell_that_became_a_formula_is_named_too(run, filled, tmp_path):
    filled[1][-2] = "#NAME?"
    book = Workbook()
    for row in filled:
        book.active.append(row)
    book.save(file := tmp_path / "filled.xlsx")
    with pytest.raises(InputError, match="row 2: the spreadsheet took a cell for a formula"):
        scored(run, file)


def test_a_bad_sheet_is_named(run, filled, tmp_path):
    file = tmp_path / "filled.csv"
    for rows, message in [
        (filled[1:], "has no header"),
        (filled[:1], "has no rows"),
        ([*filled, [*filled[1], "stray"]], "line 8: .* under no header"),
        ([*filled, [*filled[1][:-3], "5"]], "line 8: .* another category at .*line 2"),
    ]:
        with pytest.raises(InputError, match=message):
            scored(run, save(file, rows))
    with pytest.raises(InputError, match="no encoding 'rot13'"):
        scored(run, file, "--encoding", "rot13")


def test_a_sample_is_seeded_and_a_larger_one_includes_it(run, tmp_path):
    small, large, other = (
        {
            row[0]
            for row in exported(
                run, tmp_path / f"{size}{seed}.csv", "--size", size, "--seed", seed
            )[1:]
        }
        for size, seed in ((2, 0), (4, 0), (2, 1))
    )
    assert (len(small), len(large)) == (2, 4)
    assert small < large
    assert small != other


def test_an_export_holds_only_its_sample_and_no_example_twice(run, tmp_path):
    fields = {"line": 1, "article_length": 1, "novel": (0, 0), "category": "subset", "systems": {}}
    made = []

    def examples(_):
        for number in range(100):
            assert sum(reference() is not None for reference in made) < 10
            result = AnalysedExample(
                id=f"test-{number // 2}", article="a", references=["a"], **fields
            )
            made.append(weakref.ref(result))
            yield result

    file = tmp_path / "sample.csv"
    export_sample(SimpleNamespace(url=str(run), examples=examples), str(file), "test", 4, 0)
    assert len({row.id for row in read_sheet(str(file))}) == 4


def test_an_export_never_replaces_a_file(run, tmp_path):
    (file := tmp_path / "mine.csv").write_text("an afternoon's work")
    for arguments, message in [
        (["--export", file], "exists"),
        (["--export", tmp_path / "sample.xlsx"], "must end in .csv"),
        (["--export", tmp_path / "new.csv", "--split", "test"], "choose validation, duc2004"),
        (["--export", tmp_path / "new.csv", "--score", file], "either"),
        ([], "either"),
    ]:
        with pytest.raises(InputError, match=message):
            call(run, *arguments)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        ("mine.csv", "an afternoon's work")
    ]


def test_a_damaged_or_older_run_folder_says_what_to_do(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    (copy / "analysis" / "validation.jsonl").write_text('{"id": ')
    with pytest.raises(InputError, match=r"validation\.jsonl is damaged"):
        call(copy, "--export", tmp_path / "sample.csv")
    shutil.rmtree(copy / "analysis")
    with pytest.raises(InputError, match="an older NHG wrote it: repeat the `nhg run`"):
        call(copy, "--export", tmp_path / "sample.csv")


def test_scoring_never_imports_torch(run, filled, tmp_path):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-c",
        "from pipelines.cli.main import main; main()",
    ]
    arguments = ["review", run, "--score", save(tmp_path / "filled.csv", filled)]
    result = subprocess.run([*command, *arguments], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "nhg_core.evaluation.human_review" in imported
    assert not {"torch", "apache_beam"} & imported


CELLS = st.text("=+-@\t'\" ,;\né桥a", min_size=1, max_size=8).filter(str.strip)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(CELLS, min_size=1, max_size=3))
@example(["=SUM(A1)", "'=quoted", "\tindented"])
def test_cells_are_no_formulas_in_the_file_and_come_back_unchanged(tmp_path_factory, cells):
    fields = {"line": 1, "article_length": 1, "novel": (0, 0), "category": "subset", "systems": {}}
    content = sheet_bytes(
        [AnalysedExample(id="test-1", article=cells[0], references=cells, **fields)]
    )
    _, row = csv.reader(io.StringIO(content.decode(), newline=""))
    assert not any(cell.lstrip(" ").startswith(tuple("=+-@\t")) for cell in row)
    file = tmp_path_factory.getbasetemp() / "round-trip.csv"
    file.write_bytes(content.replace(b'"reference ', b'"new reference '))
    assert [cell.text for cell in read_sheet(str(file))[0].references] == cells
