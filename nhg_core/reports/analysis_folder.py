"""A run's `analysis/`: the counts and the examples, so that a sample can be scored again."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from nhg_core.analysis.examples import AnalysedExample
from nhg_core.errors import InputError
from nhg_core.reports.run_format import ANALYSIS, RUN
from nhg_core.storage.folders import file_system
from nhg_core.storage.text_files import open_binary
from nhg_core.text.config import TextConfig

SUMMARY_FILE = "summary.json"


def write_analysis(
    run: Path, examples: Mapping[str, Sequence[AnalysedExample]], summaries: Mapping[str, Any]
) -> None:
    """Both are by the name of the set."""
    folder = run / ANALYSIS
    folder.mkdir()
    (folder / SUMMARY_FILE).write_text(json.dumps(summaries, indent=2) + "\n", encoding="utf-8")
    for name, found in examples.items():
        with (folder / f"{name}.jsonl").open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(f"{example.model_dump_json()}\n" for example in found)


class RunAnalysis:
    """Reads only the files that it needs, since a run in a bucket also holds a model."""

    def __init__(self, url: str) -> None:
        manifest = RUN.read_manifest(url)
        self.url = url.rstrip("/")
        fs, path = file_system(url)
        if not fs.isfile(f"{path}/{ANALYSIS}/{SUMMARY_FILE}"):
            raise InputError(
                f"{url} has no {ANALYSIS}/{SUMMARY_FILE}, so an older NHG wrote it: "
                "repeat the `nhg run` that made it"
            )
        try:
            with open_binary(f"{self.url}/{ANALYSIS}/{SUMMARY_FILE}") as file:
                self.protocols = {name: it["protocol"] for name, it in json.load(file).items()}
            self.text = TextConfig(**manifest["corpus"]["text"])
        except (ValueError, KeyError, TypeError, AttributeError):
            raise self._damaged(SUMMARY_FILE) from None

    def examples(self, name: str) -> Iterator[AnalysedExample]:
        if name not in self.protocols:
            raise InputError(f"{self.url} has no set {name!r}: choose {', '.join(self.protocols)}")
        with open_binary(f"{self.url}/{ANALYSIS}/{name}.jsonl") as file:
            try:
                yield from map(AnalysedExample.model_validate_json, file)
            except ValueError:
                raise self._damaged(f"{name}.jsonl") from None

    def _damaged(self, name: str) -> InputError:
        return InputError(f"{self.url}/{ANALYSIS}/{name} is damaged: repeat the `nhg run`")
