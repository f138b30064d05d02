"""Exporting a sample of a run for people to label, and scoring what they send back."""

from collections.abc import Iterable, Iterator
from heapq import nsmallest
from typing import Any

from nhg_core.analysis.examples import AnalysedExample, digest
from nhg_core.analysis.rescoring import merged, rescore
from nhg_core.analysis.sheet import SheetRow, sheet_bytes
from nhg_core.errors import InputError
from nhg_core.reports.analysis_folder import RunAnalysis
from nhg_core.storage.exclusive import create_exclusively
from nhg_core.storage.folders import file_system, reaching


def export_sample(run: RunAnalysis, out: str, split: str, size: int, seed: int) -> int:
    """Write a random sample to a new CSV file, and give its size. A larger one includes it."""
    if not out.lower().endswith(".csv"):
        raise InputError(f"{out}: the sample is a CSV file, so its name must end in .csv")
    fs, path = file_system(out)
    distinct = _distinct(run.examples(split))
    sample = nsmallest(size, distinct, key=lambda example: digest(str(seed), example.id))
    if not sample:
        raise InputError(f"{run.url} has no examples in its {split} set")
    content = sheet_bytes(sorted(sample, key=lambda example: example.line))
    with reaching("write", out):
        if not create_exclusively(fs, path, content):
            raise InputError(f"{out} exists, and may hold someone's work: choose another name")
    return len(sample)


def _distinct(examples: Iterable[AnalysedExample]) -> Iterator[AnalysedExample]:
    """Only the ids are kept, since a large set's examples take a gigabyte."""
    seen = set()
    for example in examples:
        if example.id not in seen:
            seen.add(example.id)
            yield example


def score_sample(run: RunAnalysis, rows: Iterable[SheetRow], name: str) -> dict[str, Any]:
    """By the name of the set. `name` is that of the sheet."""
    by_id = merged(rows)
    if not by_id:
        raise InputError(f"{name} has no rows under its header")
    found = {
        split: {it.id: it for it in run.examples(split) if it.id in by_id}
        for split in run.protocols
        if any(key.startswith(split) for key in by_id)
    }
    unknown = [row for row in by_id.values() if not any(row.id in it for it in found.values())]
    if unknown:
        raise InputError(
            f"{unknown[0].place}: {run.url} has no example {unknown[0].id!r} "
            f"({len(unknown):,} of {len(by_id):,} ids are unknown): leave the ids as they were "
            "exported, and name a run on the same data, with the same evaluate.analysis_size"
        )
    return {
        split: rescore(list(examples.values()), by_id, run.protocols[split], run.text)
        for split, examples in found.items()
    }
