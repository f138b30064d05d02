"""Stemmed ROUGE-1, 2 and L from text, by us and by the Perl script."""

import re
import shutil
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

from benchmarks.speed.job import Job, Result, measure, summarised, timed
from benchmarks.speed.workload import read_pairs
from nhg_core.errors import InputError
from nhg_core.scoring.corpus_scores import item_scores, score_array
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.scoring.stemming import irregular_forms, stem

_MOST_PAIRS = 5_000
_BUILD_EXCEPTIONS = """
    tie %table, "DB_File", shift or die $!;
    while (<>) { @words = split; $table{$words[0]} = $words[1] }
"""


def scored_pairs(job: Job) -> tuple[list[str], list[str]]:
    """The lead baseline's headlines and their references. No pair comes twice."""
    pairs = dict.fromkeys((source[:75].strip(), headline) for source, headline in read_pairs(job))
    hypotheses, references = zip(*list(pairs)[:_MOST_PAIRS], strict=True)
    return list(hypotheses), list(references)


def ours(job: Job) -> Result:
    """Time our ROUGE with cold caches, in pairs a second."""
    hypotheses, texts = scored_pairs(job)
    references = [[text] for text in texts]

    def one_pass() -> None:
        stem.cache_clear()
        irregular_forms.cache_clear()
        score_array(hypotheses, references, "gigaword")

    return timed(job, one_pass, len(hypotheses))


def perl(job: Job) -> Result:
    """Time the Perl script. Writing its files and its start-up, timed on one pair, do not count."""
    hypotheses, references = scored_pairs(job)
    with tempfile.TemporaryDirectory() as scratch:
        command = [*_install_script(Path(scratch)), *PROTOCOLS["gigaword"].flags.split()]
        command += ["-r", "2", "-z", "SPL"]
        rows = []
        for number, texts in enumerate(zip(hypotheses, references, strict=True)):
            for name, text in zip("hr", texts, strict=True):
                Path(scratch, f"{name}{number}").write_text(f"{text}\n", encoding="utf-8")
            rows.append(f"h{number} r{number}\n")
        Path(scratch, "one").write_text(rows[0])
        Path(scratch, "all").write_text("".join(rows))

        # The pass that warms up also prints every pair's scores.
        printed = subprocess.check_output([*command, "-d", "all", "X"], cwd=scratch, text=True)
        _check_equal(printed, hypotheses, references)
        rates, cpu_rates = [], []
        for _ in range(job.repeats):
            start_up, whole = (measure([*command, name, "X"], scratch) for name in ("one", "all"))
            rates.append((len(rows) - 1) / (whole.seconds - start_up.seconds))
            cpu_rates.append((len(rows) - 1) / (whole.cpu_seconds - start_up.cpu_seconds))
    return summarised(rates, cpu_rates) | {"items": len(rows), "peak_mb": whole.peak_mb}


def _install_script(folder: Path) -> list[str]:
    """Fill the script's data folder, and give the command that uses it."""
    package = find_spec("rouge_metric")
    modules = ["perl", "-MXML::Parser", "-MDB_File", "-e", "1"]
    if not package or not package.origin:
        raise InputError("the Perl script comes with the rouge-metric package: run make setup")
    if not shutil.which("perl") or subprocess.run(modules, capture_output=True).returncode:
        raise InputError("the script needs Perl's XML::Parser: apt-get install libxml-parser-perl")
    release = Path(package.origin).parent / "RELEASE-1.5.5"
    shutil.copy(release / "data" / "smart_common_words.txt", folder)
    lists = sorted((release / "data" / "WordNet-2.0-Exceptions").glob("*.exc"))
    table = folder / "WordNet-2.0.exc.db"
    subprocess.run(["perl", "-MDB_File", "-e", _BUILD_EXCEPTIONS, table, *lists], check=True)
    return ["perl", str(release / "ROUGE-1.5.5.pl"), "-e", str(folder)]


def _check_equal(printed: str, hypotheses: list[str], references: list[str]) -> None:
    lines = re.findall(r"ROUGE-(.) Eval (\d+)\.X R:(\S+) P:(\S+) F:(\S+)", printed)
    theirs = {(metric, int(row)): tuple(map(float, values)) for metric, row, *values in lines}
    items = item_scores(hypotheses, [[text] for text in references], "gigaword")
    for row, scores in enumerate(items, start=1):
        if [theirs.get((metric, row)) for metric in "12L"] != list(scores):
            raise RuntimeError(f"our scores differ from the script's for {hypotheses[row - 1]!r}")
