"""Inputs that are built to exhaust a program, and what each command spends on them.

    python benchmarks/limits.py [--model DIR] [--only TEXT]

Each must end with a result or a one-line refusal, within 3 CPU seconds and 500 MB. A command is
measured whole, imports included; a request, by what it adds to a running server. Linux only.
The last line is JSON.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
MOST_SECONDS, MOST_MEGABYTES = 3, 500
NHG = [sys.executable, "-c", "from pipelines.cli.main import main; main()"]
OPENING = "The council of Harn said "


class Cost(NamedTuple):
    """What one command spent on one input."""

    case: str
    command: str
    cpu_seconds: float
    peak_mb: int
    outcome: str
    is_clean: bool  # a result, or a refusal of one line

    @property
    def passes(self) -> bool:
        return self.is_clean and self.cpu_seconds <= MOST_SECONDS and self.peak_mb <= MOST_MEGABYTES


def _aliases(first: str, link: Callable[[list[str]], str]) -> str:
    lines = (f"a{n}: &a{n} {link([f'*a{n - 1}'] * 9)}\n" for n in range(1, 10))
    return f"a0: &a0 {first}\n{''.join(lines)}"


def _nested(depth: int) -> str:
    return f'{{"title": "A bridge", "text": {"[" * depth}"A story."{"]" * depth}}}'


TEXTS = {
    "ordinary.txt": f"{OPENING}that it would sell its old ferry on Friday.\n",
    "spelt-breaks.txt": OPENING + r"\n" * 49_000 + "now.\n",
    "combining-marks.txt": OPENING + "\u0316\u0301" * 49_000 + "now.\n",
    "one-word.txt": OPENING + "ab" * 49_000 + " now.\n",
}
TABLES = {"deep-100000.json": f"[{_nested(100_000)}]", "deep-700.jsonl": f"{_nested(700)}\n"}
SETTINGS = {
    "alias-list.yaml": _aliases("[x]", lambda names: f"[{', '.join(names)}]") + "seed: *a9\n",
    "alias-map.yaml": _aliases(
        "{k: v}", lambda names: f"{{{', '.join(f'k{n}: {a}' for n, a in enumerate(names))}}}"
    ),
    "deep.yaml": f"seed: {'[' * 2_000}{']' * 2_000}\n",
}
PACKED = ("repeated-cell.parquet", "strings.xlsx")


def write_cases(folder: Path) -> None:
    """Write every input."""
    for name, text in (TEXTS | TABLES | SETTINGS).items():
        (folder / name).write_text(text, "utf-8")
    _write_repeated_cell(folder / PACKED[0])
    _write_long_strings(folder / PACKED[1])


def _write_repeated_cell(file: Path) -> None:
    """A table of a thousand rows, which share one cell of 5 MB."""
    import pyarrow as pa
    from pyarrow import parquet

    rows = pa.array([0] * 1_000, pa.int32())
    cells = {"title": "A bridge", "text": "word " * 1_000_000}
    columns = {name: pa.DictionaryArray.from_arrays(rows, [cell]) for name, cell in cells.items()}
    parquet.write_table(
        pa.table(columns),
        file,
        compression="zstd",
        store_schema=False,
        write_statistics=False,
        dictionary_pagesize_limit=1 << 24,
    )


def _write_long_strings(file: Path) -> None:
    """A workbook of about 1 MB, whose table of strings unpacks to 760 MB."""
    from openpyxl import Workbook

    workbook, strings = Workbook(), "xl/sharedStrings.xml"
    workbook.worksheets[0].append(["title", "text"])
    workbook.save(file)
    with zipfile.ZipFile(file) as plain:
        parts = {name: plain.read(name) for name in plain.namelist() if name != strings}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in parts.items():
            packed.writestr(name, content)
        with packed.open(strings, "w") as part:
            part.write(b'<sst xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">')
            for _ in range(760):
                part.write((b"<si><t>" + b"word " * 1_997 + b"</t></si>") * 100)
            part.write(b"</sst>")


def commands(model: str) -> Iterator[tuple[str, str, list[str]]]:
    """Each input's name, with the name and the arguments of a command that reads it."""
    for name in (*TABLES, *PACKED):
        pairs = [sys.executable, "-m", "data_prep.pairs"]
        yield name, "pairs", [*pairs, "--input", name, "--output", "corpus"]
    for name in (*TABLES, *PACKED, *TEXTS):
        yield name, "generate", [*NHG, "generate", "--model", model, name]
    for name in SETTINGS:
        yield (
            name,
            "run --config",
            [*NHG, "run", "--dry-run", "--preset", "small", "--config", name],
        )
        yield name, "study", [*NHG, "study", name]


def _ended(process: subprocess.Popen[str]) -> tuple[float, int]:
    """Wait for a process, and return its CPU seconds and its peak memory in MB."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_utime + usage.ru_stime, round(usage.ru_maxrss * 1024 / 1e6)


def run(case: str, command: str, arguments: list[str], folder: Path) -> Cost:
    """Run a command to its end."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(arguments, cwd=folder, stdout=output, stderr=errors, text=True)
        seconds, megabytes = _ended(process)
        (said := errors if process.returncode else output).seek(0)
        lines = said.read().splitlines()
    is_clean = process.returncode == 0 or (process.returncode > 0 and len(lines) == 1)
    return Cost(case, command, seconds, megabytes, "".join(lines[-1:]), is_clean)


def _so_far(pid: int) -> tuple[float, int]:
    """The CPU seconds and the peak memory of a running process."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    peak = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), round(int(peak) * 1024 / 1e6)


def requests(model: str) -> Iterator[Cost]:
    """Send each text to one server on loopback, as its page would, and then deep JSON."""
    options = {"candidates": 5, "attribution": True}
    bodies = {name: json.dumps({"articles": [text], **options}) for name, text in TEXTS.items()}
    bodies["deep-100000.json"] = f'{{"articles": {"[" * 100_000}{"]" * 100_000}}}'
    arguments = [*NHG, "serve", "--model", model, "--host", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(
        arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            line = next(line for line in server.stdout or () if "http://127.0.0.1:" in line)
            port = int(line.partition("http://127.0.0.1:")[2].split()[0].strip("/,.;"))
            with closing(HTTPConnection("127.0.0.1", port)) as client:
                for name, body in bodies.items():
                    before, _ = _so_far(server.pid)
                    client.request(
                        "POST", "/v1/headlines", body, {"Content-Type": "application/json"}
                    )
                    answer = json.load(response := client.getresponse())
                    after, megabytes = _so_far(server.pid)
                    outcome = f"{response.status} {answer.get('detail') or answer['headlines'][0]}"
                    is_clean = response.status < 500
                    yield Cost(name, "serve", after - before, megabytes, outcome, is_clean)
        finally:
            server.send_signal(signal.SIGTERM)


def measure(model: str, only: str) -> Iterator[Cost]:
    """Measure each input and command whose names hold `only`."""
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1) as writer:  # a child's peak memory starts at its parent's
            writer.submit(write_cases, Path(folder)).result()
        for case, command, arguments in commands(model):
            if only in f"{case} {command}":
                yield run(case, command, arguments, Path(folder))
    if only in "serve":
        yield from requests(model)


def main() -> None:
    """Print each cost. The status is 1 if any is over a limit."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, default=ROOT / "tests/stored/model-1-small")
    parser.add_argument("--only", default="", help="part of a file's or a command's name")
    arguments, costs = parser.parse_args(), []
    for cost in measure(str(arguments.model.resolve()), arguments.only):
        costs.append(cost)
        print(
            f"{'ok' if cost.passes else 'OVER':4} {cost.case:22} {cost.command:13}"
            f"{cost.cpu_seconds:5.2f} s {cost.peak_mb:4} MB  {cost.outcome[:110]}",
            flush=True,
        )
    print(json.dumps([cost._asdict() for cost in costs]))
    sys.exit(not all(cost.passes for cost in costs))


if __name__ == "__main__":
    main()
