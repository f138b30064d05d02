"""`nhg generate`: tables, candidates and the options that steer the search."""

import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from nhg_core.decoding.reranking import RankedHeadline
from nhg_core.errors import InputError
from pipelines.cli.main import app
from tests.toy import stories

PAIRS = stories(3, seed=2)
ARTICLES = [text.replace(" ,", ",").replace(" .", ".") for text, _ in PAIRS]


def generate(model, *arguments, stdin=None):
    command = ["generate", "--model", *map(str, (model, *arguments))]
    result = CliRunner().invoke(app, command, input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout.splitlines()


@pytest.fixture
def configs(monkeypatch):
    """Puts a generator that echoes its input in the real one's place, and collects its settings."""
    seen = []

    class Echo:
        def __init__(self, model, config, candidates, **_):
            seen.append((model.decode, config))

        def from_articles(self, articles, *_):
            return [[RankedHeadline(article, -0.5, -2.0)] for article in articles]

        why_none = None

    monkeypatch.setattr("nhg_core.generation.predictor.HeadlineGenerator", Echo)
    return seen


def test_a_column_gives_the_headlines_that_lines_do(toy_model, tmp_path):
    first, second, third = ARTICLES
    cells = [first, None, second.replace(" its ", "\nits "), "", third]
    pq.write_table(pa.table({"id": range(5), "copy": cells}), file := tmp_path / "a.parquet")
    lines = generate(toy_model, stdin=f"{first}\n\n{second}\n\n{third}\n")
    assert [bool(line) for line in lines] == [True, False, True, False, True]
    assert generate(toy_model, file, "--column", "copy") == lines


def test_benchmark_text_may_be_a_column_on_standard_input(toy_model):
    rows = "".join(json.dumps({"text": text.replace(" ", "\n", 1)}) + "\n" for text, _ in PAIRS)
    lines = generate(toy_model, "--format", "jsonl", "--tokenized", stdin=rows)
    assert lines == [headline.lower() for _, headline in PAIRS]


def test_a_piped_table_gives_the_headlines_that_its_file_does(toy_model, tmp_path):
    cells = [article.replace(" its ", "\nits ") for article in ARTICLES]
    table = "id,text\n" + "".join(f'{n},"{cell}"\n' for n, cell in enumerate(cells))
    (file := tmp_path / "a.csv").write_text(table)
    lines = generate(toy_model, stdin=table)
    assert len(lines) == 3
    assert lines == generate(toy_model, file)


def test_title_case_changes_only_the_case(toy_model):
    (sentence,) = generate(toy_model, stdin=ARTICLES[0])
    assert generate(toy_model, "--case", "title", stdin=ARTICLES[0]) == [sentence.title()]
    assert sentence != sentence.title()


def test_candidates_are_a_line_of_json_with_the_best_first(toy_model):
    full, empty = map(
        json.loads, generate(toy_model, "--candidates", 3, stdin=f"{ARTICLES[0]}\n\n")
    )
    assert empty == {"candidates": []}
    fields = ["headline", "score", "log_prob", "support", "warnings"]
    assert [list(each) for each in full["candidates"]] == [fields] * 3
    scores = [each["score"] for each in full["candidates"]]
    assert scores == sorted(scores, reverse=True)
    assert [full["candidates"][0]["headline"]] == generate(toy_model, stdin=ARTICLES[0])


@pytest.mark.usefixtures("configs")
def test_no_line_separator_is_written_inside_a_line(toy_model):
    text = "渡轮\u2028a\u2029b\x85c"
    (line,) = generate(toy_model, "--candidates", 1, stdin=text)
    assert "渡轮" in line
    assert json.loads(line)["candidates"][0]["headline"] == text
    assert generate(toy_model, stdin=text) == ["渡轮 a b c"]


@pytest.mark.parametrize(
    ("arguments", "changes"),
    [
        ([], {}),
        (["--length-penalty", 0, "--no-repeats"], {"length_penalty": 0, "allow_repeats": False}),
        (["--length-penalty", 1.5, "--repeats"], {"length_penalty": 1.5, "allow_repeats": True}),
        (["--max-chars", 60], {"max_chars": 60}),
        (["--selection", "mbr"], {"selection": "mbr"}),
        (["--target-bytes", 30], {"target_bytes": 30}),
    ],
)
def test_options_replace_only_their_own_stored_settings(toy_model, configs, arguments, changes):
    generate(toy_model, *arguments, stdin=ARTICLES[0])
    ((stored, used),) = configs
    assert dict(used) == dict(stored) | changes


def test_fixlen_fills_the_length_that_it_must_be_given(toy_model):
    (free,) = generate(toy_model, "--max-bytes", 60, stdin=ARTICLES[0])
    # The toy has so few words that, without repeats, it may run out of them.
    filled = "--max-bytes", 60, "--length-control", "fixlen", "--repeats"
    (full,) = generate(toy_model, *filled, stdin=ARTICLES[0])
    assert len(free) < 30 < 45 < len(full) <= 60
    with pytest.raises(InputError, match="fixlen needs a length"):
        generate(toy_model, "--length-control", "fixlen", stdin=ARTICLES[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--tokenized", "--case", "sentence"], "--case cannot go with --tokenized"),
        (["--candidates", 0], "--candidates cannot be 0"),
        (["--candidates", 101], "--candidates cannot be 101"),
        (["--length-penalty", "nan"], "--length-penalty cannot be nan"),
        (["--column", ""], "--column cannot be empty"),
        (["--format", "text", "--column", "text"], "standard input is read as an article a line"),
        (["--format", "csv", "--column", "copy"], "standard input has no column 'copy'"),
        (["--registry", "r"], "give --model or --registry, not both"),
        (["--max-chars", 0], "--max-chars cannot be 0"),
        (["--include", "ferry", "--avoid", "ferry"], "--include cannot be 'ferry'"),
        (["--id-column", "id"], "--id-column needs --output"),
        (["--output", "a.csv", "--id-column", "ref"], "standard input has no column 'ref'"),
        (["--output", "a.txt"], "end it in .csv, .jsonl"),
        (["--output", "nowhere/a.csv"], "there is no folder .*nowhere"),
        (["--output", "unknown://a.csv"], "cannot open unknown://a.csv"),
        (["missing.csv"], "missing.csv does not exist"),
    ],
)
def test_a_mistake_is_named_before_the_model_is_opened(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        generate("./no-such-model", *arguments, stdin="id,text\n1,One\n")
    assert list(tmp_path.iterdir()) == []


def test_a_bad_table_is_refused_without_importing_torch_or_beam(tmp_path):
    (file := tmp_path / "a.csv").write_text("id,text\n1,One\n2,a,b\n")
    code = (
        "import sys; sys.modules.update(torch=None, apache_beam=None)\n"
        "from pipelines.cli.main import main; main()"
    )
    command = [sys.executable, "-P", "-c", code, "generate", "--model", "m", file]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith(f"error: {file}, line 3 (row 2)")
