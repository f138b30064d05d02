"""`nhg evaluate` on this machine, held against `nhg generate` and `nhg score`."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from components.support import evaluation
from nhg_core.errors import InputError
from nhg_core.models import pretrained
from nhg_core.models.decode_config import DecodeConfig
from pipelines.cli.main import app
from tests.toy import stories
from tests.toy_backbones import tiny_backbone
from tests.toy_entailment import tiny_entailment

STORED = Path(__file__).parents[2] / "stored"
REGISTRY = STORED / "registry-1"
TOWNS = ("Ostwick", "Pellam", "Quenby", "Rudmoor", "Selby", "Tarn")
FRESH = [
    {
        "id": f"a{number}",
        "section": "towns" if number % 2 else "ports",
        "title": f"{town} sells {number + 11} ferries",
        "body": f"{town} sold {number + 11} old ferries on Friday, officials said. It kept none.",
    }
    for number, town in enumerate(TOWNS)
]
TITLES = [row["title"] for row in FRESH]


def nhg(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def table(file, rows):
    with file.open("w", newline="", encoding="utf-8") as stream:
        if file.suffix == ".jsonl":
            stream.writelines(f"{json.dumps(row) if row else ''}\n" for row in rows)
        else:
            writer = csv.DictWriter(stream, rows[0])
            writer.writeheader()
            writer.writerows(rows)
    return file


def text(file, lines):
    file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return file


@pytest.fixture
def evaluate(tmp_path):
    """Evaluates on rows, or on a path, and gives metrics.json."""

    def run(data, *arguments):
        data = table(tmp_path / "data.csv", data) if isinstance(data, list) else data
        nhg("evaluate", "--data", data, "--out", tmp_path / "out", *arguments)
        return json.loads((tmp_path / "out/metrics.json").read_text(encoding="utf-8"))

    return run


def scored(folder, name):
    return (folder / f"out/headlines/{name}.test.txt").read_text(encoding="utf-8").splitlines()


def test_each_score_is_that_of_generate_and_score(evaluate, toy_model, tmp_path):
    data = table(tmp_path / "data.csv", FRESH)
    files = {"vendor": text(tmp_path / "vendor.txt", [f"{town} sells ferry" for town in TOWNS])}
    for name, options in ("mine", ("--model", toy_model)), ("live", ("--registry", REGISTRY)):
        (file := tmp_path / f"{name}.txt").write_text(nhg("generate", data, *options))
        files[name] = file
    models = ("--model", f"mine={toy_model}", "--registry", REGISTRY)
    metrics = evaluate(data, *models, "--headlines", f"vendor={files['vendor']}")

    references = text(tmp_path / "references.txt", TITLES)
    assert list(metrics["systems"]) == ["lead", "live", "mine", "vendor"]
    for name, file in files.items():
        assert scored(tmp_path, name) == file.read_text().splitlines()
        expected = json.loads(nhg("score", file, references, "--protocol", "gigaword", "--json"))
        own = metrics["systems"][name]["test"]
        assert own["signature"].replace("split:test|", "") == expected.pop("signature")
        assert {key: own[key] for key in expected} == expected

    tests = {(test["system"], test["baseline"]): test for test in metrics["paired_tests"]["test"]}
    assert len(set(map(frozenset, tests))) == 6
    against = ("--protocol", "gigaword", "--json", "--against", files["mine"])
    expected = json.loads(nhg("score", files["vendor"], references, *against))
    assert tests["vendor", "mine"]["rouge1"] == expected["against"]["paired_tests"]["rouge1"]
    assert [row["section"] for row in metrics["sections"]["test"]] == ["ports", "towns"]
    assert (metrics["model"], (tmp_path / "out/model").exists()) == (None, False)
    report = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    for part in ("has the highest mean ROUGE", "Estimated errors", "version 1 of "):
        assert part in report


@pytest.mark.slow
def test_the_default_model_writes_and_its_judge_checks_every_system(
    evaluate, tmp_path, monkeypatch
):
    judge, backbone = tiny_entailment(tmp_path / "judge"), tiny_backbone(tmp_path / "t5")
    monkeypatch.setattr(pretrained, "DEFAULT_ENTAILMENT", judge)
    monkeypatch.setattr(pretrained, "DECODE_SETTINGS", DecodeConfig(beam=1, max_words=3))
    monkeypatch.setattr(evaluation, "DEFAULT_BACKBONE", backbone)
    vendor = f"vendor={text(tmp_path / 'vendor.txt', TITLES[:2])}"
    metrics = evaluate(FRESH[:2], "--model", "default", "--headlines", vendor)
    assert metrics["sources"]["default"] == f"the untrained backbone {backbone}"

    checked = nhg("check", tmp_path / "data.csv", "--entailment", judge).splitlines()
    support = metrics["systems"]["vendor"]["test"]["support"]
    assert support["score"] == metrics["systems"]["default"]["test"]["support"]["score"] != "words"
    expected = sum(json.loads(line)["support"] for line in checked) / 2
    assert support["mean"] == pytest.approx(expected, abs=0.001)


def test_rows_that_a_model_learnt_are_left_out_for_all_and_counted(evaluate, toy_model, tmp_path):
    seen = [
        {"id": "s", "section": "", "title": title.upper(), "body": f"{body[:-2]}. More soon."}
        for body, title in stories(680)[:2]
    ]
    rows = [seen[0], FRESH[0], FRESH[1] | {"title": ""}, seen[1], FRESH[2] | {"body": ""}, FRESH[3]]
    file = text(tmp_path / "vendor.txt", ["one", "two", "three", "four", "five", "six"])
    metrics = evaluate(rows, "--model", f"mine={toy_model}", "--headlines", f"vendor={file}")
    assert metrics["rows"] == {
        "read": 6,
        "scored": 2,
        "left_out": {"no_headline": 1, "no_text": 1, "trained_on": 2},
        "trained_on": {"mine": 2},
    }
    assert scored(tmp_path, "vendor") == ["two", "six"]
    assert scored(tmp_path, "reference") == [TITLES[0], TITLES[3]]
    assert (tmp_path / "out/headlines/rows.test.tsv").read_text() == "line\trow\n1\t2\n2\t6\n"
    with pytest.raises(InputError, match="were trained on all 2"):
        evaluate(seen, "--model", toy_model)


def test_versions_are_named_by_number_or_by_standing(evaluate, tmp_path):
    registry = shutil.copytree(REGISTRY, tmp_path / "registry")
    nhg("models", "promote", 2, "--registry", registry)
    chosen = ("--version", "1", "--version", "live", "--version", "previous")
    metrics = evaluate(FRESH, "--registry", registry, *chosen)
    numbers = {name: source.split()[1] for name, source in metrics["sources"].items()}
    assert numbers == {"version-1": "1", "live": "2", "previous": "1"}


def test_models_get_distinct_names_and_one_without_a_record_is_marked(evaluate, tmp_path):
    twin = shutil.copytree(STORED / "run-1/model", tmp_path / "lr=0.1/run-1/model")
    models = STORED / "run-1/model", twin, shutil.copytree(twin, tmp_path / "lead/model")
    systems = evaluate(FRESH, *(f"--model={model}" for model in models))["systems"]
    assert list(systems) == ["lead", "run-1", "run-1-2", "lead-2"]
    assert "no record of its training articles" in systems["run-1"]["test"]["note"]


@pytest.mark.parametrize("name", ["h.txt", "h.jsonl", "h.csv", "h.xlsx", "h.parquet"])
@pytest.mark.parametrize("has_ids", [True, False])
def test_what_generate_writes_lines_up_across_blank_rows(
    evaluate, toy_model, tmp_path, name, has_ids
):
    rows = FRESH if has_ids else [{"title": row["title"], "body": row["body"]} for row in FRESH]
    # The last gets no headline, so its empty line could pass for an editor's.
    rows = [rows[0], None, rows[1] | {"title": ""}, *rows[2:5], rows[5] | {"body": "N/A"}]
    data, file = table(tmp_path / "data.jsonl", rows), tmp_path / name
    if name == "h.txt":
        file.write_text(nhg("generate", data, "--model", toy_model))
    else:
        nhg("generate", data, "--model", toy_model, "--output", file)
    evaluate(data, "--model", f"mine={toy_model}", "--headlines", f"file={file}")
    assert scored(tmp_path, "file") == scored(tmp_path, "mine")
    assert list(map(bool, scored(tmp_path, "file"))) == [True] * 4 + [False]


def test_a_table_is_joined_by_id_and_a_wrong_order_is_never_scored(evaluate, tmp_path):
    rows = [{"id": row["id"], "headline": row["title"]} for row in reversed(FRESH)]
    file = table(tmp_path / "h.csv", [*rows, {"id": "other", "headline": "Rain"}])
    assert evaluate(FRESH, "--headlines", f"v={file}")["systems"]["v"]["test"]["rouge2"] == 100
    table(file, [*rows[1:], {"id": "other", "headline": "Rain"}])
    with pytest.raises(InputError, match="row 1 has the id 'a4', where"):
        evaluate(FRESH, "--headlines", f"v={file}")


@pytest.mark.parametrize("column", [None, "uid"])
def test_a_sheet_of_generate_lines_up_after_sorting(evaluate, toy_model, tmp_path, column):
    rows = [{"title": row["title"], "body": row["body"]} for row in FRESH]
    if column:  # ids that look like row numbers, and are none
        rows = [{column: key} | row for key, row in zip((3, 1, 2, 6, 5, 4), rows, strict=True)]
    data, file = table(tmp_path / "data.csv", rows), tmp_path / "h.csv"
    nhg("generate", data, "--model", toy_model, "--output", file)
    written = csv.DictReader(file.read_text(encoding="utf-8-sig").splitlines())
    edited = [row | {"headline": title} for row, title in zip(written, TITLES, strict=True)]
    evaluate(data, "--headlines", f"v={table(file, edited[::-1])}")
    assert scored(tmp_path, "v") == TITLES


@pytest.mark.parametrize("last", [TITLES[-1], ""])
def test_a_header_above_lines_of_text_is_no_headline(evaluate, tmp_path, last):
    file = text(tmp_path / "h.txt", ["\ufeffHeadline", *TITLES[:-1], last])
    evaluate(FRESH, "--headlines", f"v={file}")
    assert scored(tmp_path, "v") == [*TITLES[:-1], last]


@pytest.mark.parametrize(
    ("order", "row"), [("02345-", 2), ("-01234", 2), ("012345", None), ("103254", None)]
)
def test_headlines_that_have_slipped_by_a_line_get_a_note(evaluate, tmp_path, order, row):
    rows = [own | {"title": f"{town} sale"} for own, town in zip(FRESH, TOWNS, strict=True)]
    lines = ["" if index == "-" else f"{TOWNS[int(index)]} agrees" for index in order]
    metrics = evaluate(rows, "--headlines", f"v={text(tmp_path / 'h.txt', lines)}")
    note = metrics["systems"]["v"]["test"].get("note")
    assert (note and note.partition(",")[0]) == (row and f"From about row {row}")


def test_a_title_above_its_story_is_given_to_no_system(evaluate, toy_model, tmp_path):
    plain = evaluate(FRESH, "--model", toy_model)["systems"]
    titled = [row | {"body": f"{row['title']}\n{row['body']}"} for row in FRESH]
    assert evaluate(titled, "--model", toy_model)["systems"] == plain


def test_a_sample_keeps_files_in_line(evaluate, tmp_path):
    file = text(tmp_path / "h.txt", [*TITLES, "", ""])
    own = evaluate(FRESH, "--headlines", f"v={file}", "--set", "evaluate.test_size=3")
    scores = own["systems"]["v"]["test"]
    assert (scores["rouge2"], scores["items"], scores["sample_of"]) == (100, 3, 6)


def test_benchmark_text_gets_headlines_as_tokens(evaluate, toy_model, tmp_path):
    (folder := tmp_path / "data").mkdir()
    lines = [f"{town.lower()} sold ## ferries on friday , officials said ." for town in TOWNS]
    sources = text(folder / "test.article.txt", lines)
    text(folder / "test.title.txt", [f"{town.lower()} sells ## ferries" for town in TOWNS])
    evaluate(folder, "--model", f"mine={toy_model}")
    expected = nhg("generate", sources, "--model", toy_model, "--tokenized")
    assert scored(tmp_path, "mine") == expected.splitlines()


def test_another_language_is_scored_under_its_own_protocol(evaluate, tmp_path):
    rows = [{"title": "港口关闭", "body": "港口因大风于周五关闭，所有渡轮停航。"}] * 3
    file = text(tmp_path / "h.txt", ["港口停航"] * 3)
    scores = evaluate(rows, "--headlines", f"v={file}")["systems"]["v"]["test"]
    assert (scores["protocol"], scores["rouge1"], scores["items"]) == ("lcsts", 50, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--headlines", "short.txt"], "takes NAME=FILE"),
        (["--headlines", "v=short.txt"], "short.txt has 5 headlines, and .* has 6 rows"),
        (["--headlines", "v=tags.txt"], "the headline of row 1 has the tags <t>"),
        (["--headlines", "v=data.csv"], "no column 'headline': give its column of headlines"),
        (["--headlines", "v=none.txt"], "none.txt"),
        (["--headlines", "Lead=short.txt"], "cannot be named 'Lead'"),
        (["--headlines", "v=short.txt", "--model", "V=default"], "2 systems are named 'v'"),
        (["--headlines", "v=out/a.txt"], "cannot hold --headlines"),
        (["--model", "./nowhere"], "does not exist"),
        (["--version", "1"], "needs --registry"),
        (["--registry", REGISTRY, "--version", "9"], "has no version 9"),
        (["--registry", REGISTRY, "--version", "last"], "takes a number"),
        (["--set", "decode.beam=1"], "has no effect"),
        (["--cron", "0 3 * * 1"], "add --host"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(
    evaluate, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    text(tmp_path / "short.txt", TITLES[1:])
    text(tmp_path / "tags.txt", [f"<t> {title}" for title in TITLES])
    with pytest.raises(InputError, match=message):
        evaluate(FRESH, *arguments)
    assert not (tmp_path / "out").exists()


def test_the_webhook_hears_of_a_result_and_of_a_failure(evaluate, hook):
    scores = evaluate(FRESH, "--registry", REGISTRY)["systems"]["live"]["test"]
    with pytest.raises(InputError):
        evaluate(FRESH, "--registry", REGISTRY, "--version", "9")
    finished, failed = hook.messages
    assert (finished["outcome"], finished["scores"]["rouge1"]) == ("finished", scores["rouge1"])
    assert "the lead baseline" in finished["text"]
    assert (failed["outcome"], "has no version 9" in failed["reason"]) == ("failed", True)


def test_a_training_run_is_never_replaced(evaluate, tmp_path):
    shutil.copytree(STORED / "run-1", tmp_path / "out")
    with pytest.raises(InputError, match="whose model would be lost"):
        evaluate(FRESH, "--headlines", f"v={text(tmp_path / 'h.txt', TITLES)}")
    assert (tmp_path / "out/model/weights.safetensors").exists()
