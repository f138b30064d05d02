"""Fuzz one of NHG's own parsers with atheris. Anything but a result or an InputError is a fault.

    python scripts/fuzz.py TARGET [--seconds N] [--out DIR]

Each kind of fault is printed once, and its input is saved in DIR. The status is 1 if there is any.
"""

import argparse
import io
import json
import logging
import os
import sys
import tempfile
import time
import traceback
import zipfile
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
STORY = "Quenby council approved a new bridge on Monday. It opens in May, Orla Venn said."
TREE = "( (S (NP-SBJ (NNP Quenby) (NN council)) (VP (VBD approved) (NP (DT a) (NN bridge))) (. .)))"
_SHEET = "xl/worksheets/sheet1.xml"
_LONGEST_INPUT = 2_048  # bytes


class Target(NamedTuple):
    """A parser, as a function of bytes, and valid inputs to start from."""

    parse: Callable[[bytes], object]
    seeds: list[str | bytes]


@cache
def _function(name: str) -> Any:
    """Imported on use, so that atheris instruments only what the target needs."""
    return resolve_name(name)


def _text(data: bytes) -> str:
    return data.decode(errors="ignore")


def _saved(data: bytes, name: str) -> str:
    Path(name).write_bytes(data)
    return name


def _archive(name: str, data: bytes) -> None:
    """Read a file as preprocessing does, and then as `nhg generate` does."""
    options = _function("data_prep.readers.columns:ArchiveOptions")()
    read_file = _function("data_prep.readers.articles:read_file")
    with suppress(_function("nhg_core.errors:InputError")):
        for record in read_file(io.BufferedReader(io.BytesIO(data)), name, options):
            "".join(field for field in record if isinstance(field, str)).encode()
    url = _saved(data, name)
    "".join(_function("data_prep.readers.bodies:read_bodies")(url)).encode()


def _stories(data: bytes) -> None:
    Path("stories").mkdir(exist_ok=True)
    _saved(f"Ferry is sold\n\n{STORY}".encode(), "stories/a.txt")
    _saved(data, "stories/b.txt")
    options = _function("data_prep.readers.columns:ArchiveOptions")()
    for shard in _function("data_prep.readers.shards:find_input_shards")("stories", options):
        deque(_function("data_prep.readers.shards:read_archive")(shard, options), 0)


@cache
def _workbook_parts() -> dict[str, bytes]:
    workbook, file = _function("openpyxl:Workbook")(), io.BytesIO()
    for row in (["title", "text", "date"], ["Bridge approved", STORY, 43_588.5], [True, "=A1"]):
        workbook.active.append(row)
    workbook.save(file)
    with zipfile.ZipFile(file) as parts:
        return {name: parts.read(name) for name in parts.namelist()}


def _workbook(sheet: bytes) -> None:
    """The input is a sheet's XML, since a changed zip file would only fail its checksum."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as parts:
        for name, content in (_workbook_parts() | {_SHEET: sheet}).items():
            parts.writestr(name, content)
    _archive("a.xlsx", file.getvalue())


def _benchmark(kind: str, name: str, data: bytes) -> None:
    config = _function("data_prep.config:DataConfig")()
    corpus = _function(f"data_prep.corpora.{kind}:open_{kind}")([_saved(data, name)], config)
    for record in corpus.read(name):
        if hasattr(record, "body") and not isinstance(pair := corpus.extract(record), str):
            corpus.annotations(record, pair)


def _dates(data: bytes) -> None:
    for order in (None, *_function("data_prep.readers.dates:orders_shown")([_text(data)])):
        _function("data_prep.readers.dates:parse_date")(_text(data), order)
    _function("data_prep.readers.dates:needs_order")(_text(data))


def _tree(data: bytes) -> None:
    if tree := _function("nhg_core.annotation.trees:read_tree")(_text(data)):
        _function("nhg_core.annotation.trees:write_tree")(tree, ["a"] * len(data))


def _graph(data: bytes) -> None:
    _function("data_prep.readers.amr_graphs:checked_graph")(_text(data), "a.amr")


def _cleaning(data: bytes) -> None:
    """Take an article from raw text to a printed headline, in the language that its size picks."""
    code, unit = [("en", "words"), ("zh", "characters"), ("de", "words"), ("th", "words")][
        len(data) % 4
    ]
    config = _function("nhg_core.text.config:TextConfig")(language=code, unit=unit, version=2)
    title, _, article = _text(data).partition("\n")
    title = _function("nhg_core.text.headlines:clean_headline")(title)
    story = _function("nhg_core.text.cleaning:clean_article")(article, 1, title).text
    opening = _function("nhg_core.text.sentences:opening")(story, 1, config)
    tokens = _function("nhg_core.text.tokenise:tokenise")(opening, config).split()
    headline = _function("nhg_core.text.detokenise:detokenise")(tokens, config)
    processor = _function("nhg_core.text.postprocess:PostProcessor")(story, config.language)
    processor.process(headline, "title", 60).encode()


def _settings(data: bytes) -> None:
    values = _function("nhg_core.storage.yaml_files:read_mapping")(_saved(data, "a.yaml"))
    _function("pipelines.settings:settings_from")({}, [values])


def _study(data: bytes) -> None:
    _function("pipelines.study.definition:load_study")(_saved(data, "a.yaml"))


def _cron(data: bytes) -> None:
    _function("pipelines.cluster.cron:parse_cron")(_text(data)).next_times(1)


def _files(*patterns: str) -> list[str | bytes]:
    files = sorted(file for pattern in patterns for file in ROOT.glob(pattern))
    return [file.read_bytes()[:_LONGEST_INPUT] for file in files]


def _articles() -> list[str | bytes]:
    files = sorted(ROOT.glob("tests/cases/text/*.jsonl"))
    rows = (json.loads(line) for file in files for line in file.read_bytes().splitlines())
    return ["\n".join(map(str, row.values())) for row in rows]


_RECORD = f'{{"title": "Bridge", "text": "{STORY}", "date": "2019-05-03", "split": "test"}}'
_ENTRY = f"<title>Bridge</title><updated>2019-05-03T14:00:00Z</updated><content>{STORY}</content>"
_DOCUMENT = (
    '<DOC id="AFP_ENG_19940512.0003" type="story">\n<HEADLINE>\n{}\n</HEADLINE>\n'
    "<TEXT>\n<P>\n{}\n</P>\n</TEXT>\n{}</DOC>\n"
)
_TOKENS = "<sentences><token><word>Quenby</word><NER>LOCATION</NER></token></sentences>"
TARGETS: dict[str, Callable[[], Target]] = {
    "csv": lambda: Target(
        partial(_archive, "a.csv"),
        [
            f'id,title,text,date,section\r\n1,"A ""new"" bridge","{STORY}",3/5/2019,Local\r\n',
            f"sep=;\ntitle;body;split\nBrücke;{STORY};dev\n".encode("cp1252"),
            f"title\ttext\n新桥\t{STORY}\n".encode("utf-16"),
            *_files("tests/cases/*/*.[ct]sv"),
        ],
    ),
    "json": lambda: Target(
        partial(_archive, "a.json"),
        [
            f"[{_RECORD}, {_RECORD}]",
            f"{_RECORD}\n{_RECORD}\n",
            f'{{"train": [{_RECORD}], "test": [{_RECORD}], "n": 1e5}}',
            '[{"headline": {"main": "\\u65b0"}, "body": ["One.", "Two."], "date": 1556892000}]',
        ],
    ),
    "xml": lambda: Target(
        partial(_archive, "a.xml"),
        [
            f'<feed xmlns="http://www.w3.org/2005/Atom"><entry>{_ENTRY}</entry></feed>',
            '<?xml version="1.0" encoding="UTF-8"?><rss><channel><item><title>A&amp;B</title>'
            "<pubDate>Fri, 03 May 2019 14:00:00 +0200</pubDate><category>Local</category>"
            f"<description><![CDATA[<p>{STORY}</p>]]></description></item></channel></rss>",
            *_files("tests/cases/files/*.xml"),
        ],
    ),
    "stories": lambda: Target(_stories, [f"# Bridge\n===\n{STORY}", f"Title: Brücke\r\n{STORY}"]),
    "dates": lambda: Target(
        _dates,
        [
            *["2019-05-03T14:00:00.5+02:00", "Fri, 03 May 2019 14:00:00 GMT", "3/5/19 2:00 PM"],
            *["1556892000", "20190503", "2019年5月3日 14:00", "May 3rd, 2019", "13.05.2019"],
            *["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-12:00"],
        ],
    ),
    "xlsx": lambda: Target(_workbook, [_workbook_parts()[_SHEET]]),
    "gigaword": lambda: Target(
        partial(_benchmark, "gigaword", "afp_eng_199405"),
        [
            _DOCUMENT.format("Quenby council approves bridge", f"QUENBY (AFP) - {STORY}", ""),
            _DOCUMENT.format(TREE, TREE, _TOKENS),
        ],
    ),
    "reuters": lambda: Target(
        partial(_archive, "a.sgm"),
        [
            '<REUTERS LEWISSPLIT="TRAIN" NEWID="1">\n<DATE>26-FEB-1987 15:01:01.79</DATE>\n'
            f"<TEXT>&#2;<TITLE>BRIDGE &lt;QB></TITLE><BODY>{STORY}\n Reuter\n&#3;</BODY></TEXT>\n"
            "</REUTERS>\n"
        ],
    ),
    "lcsts": lambda: Target(
        partial(_benchmark, "lcsts", "PART_III.txt"),
        [
            "<doc id=0>\n<human_label>5</human_label>\n<summary>\n新桥通车\n</summary>\n"
            "<short_text>\n澜川新桥3日通车。\n</short_text>\n</doc>\n"
        ],
    ),
    "trees": lambda: Target(_tree, [TREE]),
    "amr": lambda: Target(
        _graph,
        ['# ::id 1\n(a / approve-01~e.2 :ARG0 (c / city :name (n / name :op1 "Quenby")) :ARG1 c)'],
    ),
    "cleaning": lambda: Target(_cleaning, _articles()),
    "settings": lambda: Target(
        _settings,
        [
            "mle: &a {patience: 2}\nmrt: {<<: *a, reward: [rouge1]}\ndata.language: de\n",
            "cluster:\n  env: {A: b}\n  node_selector: {a.b/c: d}\n  tolerations: [a=b]",
            *_files("pipelines/presets/*.yaml"),
        ],
    ),
    "study": lambda: Target(_study, _files("pipelines/study/builtin/*.yaml")),
    "cron": lambda: Target(_cron, ["*/5 1-3 * jan,3 fri-sun", "@weekly", "0 0 29 2 */2"]),
}


def fuzz(name: str, seconds: int, out: Path) -> None:
    """Run libFuzzer on a target, from its seeds. It ends the process."""
    import atheris

    from nhg_core.errors import InputError

    faults: set[tuple[str, str, int | None]] = set()
    target, runs = TARGETS[name](), 0

    def attempt(data: bytes) -> None:
        try:
            target.parse(data)
        except InputError:
            pass
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (kind := (type(error).__name__, frame.filename, frame.lineno)) not in faults:
                faults.add(kind)
                (file := out / f"{name}-{len(faults)}").write_bytes(data)
                print(f"{file}:", *traceback.format_exception(error, limit=-3), sep="\n")

    def run(data: bytes) -> None:
        nonlocal runs
        attempt(data)
        runs += 1
        if time.process_time() > deadline:  # libFuzzer's own limit is by the wall clock
            print(f"{name}: {runs:,} executions, {len(faults)} kinds of fault", flush=True)
            scratch.cleanup()
            os._exit(bool(faults))

    out.mkdir(parents=True, exist_ok=True)
    scratch = tempfile.TemporaryDirectory()
    os.chdir(scratch.name)
    Path("seeds").mkdir()
    with atheris.instrument_imports(include=["data_prep", "nhg_core", "pipelines"]):
        for number, seed in enumerate(target.seeds):
            attempt(data := seed.encode() if isinstance(seed, str) else seed)
            _saved(data, f"seeds/{number}")
    deadline = time.process_time() + seconds
    flags = [f"-max_len={_LONGEST_INPUT}", "-timeout=20", f"-artifact_prefix={out}/{name}-"]
    atheris.Setup([sys.argv[0], "seeds", "-verbosity=0", *flags], run)
    atheris.Fuzz()


def main() -> None:
    """Read the command line, and fuzz."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=int, default=60, help="of CPU time")
    parser.add_argument("--out", type=Path, default=Path("runs/fuzz"))
    arguments = parser.parse_args()
    logging.disable()
    fuzz(arguments.target, arguments.seconds, arguments.out.resolve())


if __name__ == "__main__":
    main()
