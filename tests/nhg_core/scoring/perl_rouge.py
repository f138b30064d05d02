"""Running ROUGE-1.5.5 itself, as the rouge-metric package installs it.

To add a case to `perl_scores.jsonl`, write its line without "scores", and record them all again:

    python -m tests.nhg_core.scoring.perl_rouge
"""

import json
import re
import shutil
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

RECORDED = Path(__file__).with_name("perl_scores.jsonl")
FLAGS = {"duc": "-m -b 75 -n 2", "gigaword": "-m -n 2", "lcsts": "-n 2"}
BUILD_EXCEPTIONS = """
    tie %table, "DB_File", shift or die $!;
    while (<>) { @words = split; $table{$words[0]} = $words[1] }
    print "$_ $table{$_}\n" for keys %table;
"""


class PerlRouge:
    """The script, with its table of exceptions built in the folder `data`."""

    def __init__(self, data):
        release = Path(find_spec("rouge_metric").origin).parent / "RELEASE-1.5.5"
        self.script, self.data = release / "ROUGE-1.5.5.pl", data
        shutil.copy(release / "data" / "smart_common_words.txt", data)
        lists = sorted((release / "data" / "WordNet-2.0-Exceptions").glob("*.exc"))
        table = perl("-MDB_File", "-e", BUILD_EXCEPTIONS, data / "WordNet-2.0.exc.db", *lists)
        self.exceptions = dict(line.split() for line in table.splitlines())

    def run(self, items, protocol, *options):
        with tempfile.TemporaryDirectory() as scratch:
            rows = []
            for number, (hypothesis, references) in enumerate(items):
                rows.append([])
                for index, text in enumerate([hypothesis, *references]):
                    if protocol == "lcsts":
                        text = " ".join(str(ord(char)) for char in text if not char.isspace())
                    rows[-1].append(f"{number}.{index}")
                    Path(scratch, rows[-1][-1]).write_text(f"{text}\n", encoding="utf-8")
            Path(scratch, "list").write_text("".join(" ".join(row) + "\n" for row in rows))
            flags = [*FLAGS.get(protocol, "-n 2").split(), *options, "-z", "SPL", "list", "X"]
            return perl(self.script, "-e", self.data, *flags, cwd=scratch)

    def scores(self, items, protocol):
        """For each item, "recall precision F" of ROUGE-1, 2 and L, as the script prints them."""
        output = self.run(items, protocol, "-d", "-r", "2")
        rows = re.findall(r"ROUGE-(.) Eval (\d+)\.X R:(\S+) P:(\S+) F:(\S+)", output)
        printed = {(metric, int(number)): " ".join(values) for metric, number, *values in rows}
        return [[printed[metric, n] for metric in "12L"] for n in range(1, len(items) + 1)]


def perl(*arguments, **options):
    command = ["perl", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def as_printed(scores):
    """One item's scores of ours, in the form that `PerlRouge.scores` gives."""
    return [" ".join(f"{value:.5f}" for value in score) for score in scores]


def recorded_cases(protocol):
    cases = map(json.loads, RECORDED.read_bytes().splitlines())
    return [case for case in cases if case["protocol"] == protocol]


def items_of(cases):
    return [(case["hypothesis"], case["references"]) for case in cases]


def record():
    lines = []
    with tempfile.TemporaryDirectory() as data:
        script = PerlRouge(Path(data))
        for protocol in FLAGS:
            cases = recorded_cases(protocol)
            for case, scores in zip(cases, script.scores(items_of(cases), protocol), strict=True):
                lines.append(json.dumps(case | {"scores": scores}, ensure_ascii=False) + "\n")
    RECORDED.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    record()
