"""The folder in which one model's headlines pass from decoding to evaluation."""

from collections.abc import Sequence
from pathlib import Path

from nhg_core.corpus.evaluation_set import REPORTED_SETS
from nhg_core.storage.folders import FolderFormat

HEADLINES = FolderFormat(
    "headlines", version=1, entries=frozenset(f"{name}.txt" for name in REPORTED_SETS)
)


def write_lines(file: Path, lines: Sequence[str]) -> None:
    file.write_bytes("".join(f"{line}\n" for line in lines).encode())


def read_headlines(url: str) -> dict[str, list[str]]:
    """By the name of the set."""
    with HEADLINES.reading(url) as (folder, manifest, _):
        names = manifest["sets"]
        texts = {name: (folder / f"{name}.txt").read_bytes().decode() for name in names}
    return {name: text.split("\n")[:-1] for name, text in texts.items()}
