"""The folder in which one model's headlines pass from decoding to evaluation."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from nhg_core.corpus.evaluation_set import REPORTED_SETS
from nhg_core.storage.folders import FolderFormat

HEADLINES = FolderFormat(
    "headlines", version=1, entries=frozenset(f"{name}.txt" for name in REPORTED_SETS)
)


class HeadlineFiles(Mapping[str, list[str]]):
    """A system's headlines by set. Each use reads the file, so that none stay in memory."""

    def __init__(self, files: Mapping[str, Path]) -> None:
        self.files = files

    def __getitem__(self, name: str) -> list[str]:
        with self.files[name].open("rb") as stream:
            return [line[:-1].decode() for line in stream]

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def set_sizes(self) -> tuple[int, int]:
        """How many validation and test items were decoded."""
        return len(self.get("validation", ())), len(self.get("test", ()))


def write_lines(file: Path, lines: Iterable[str]) -> None:
    with file.open("wb") as stream:
        stream.writelines(f"{line}\n".encode() for line in lines)


@contextmanager
def open_headlines(url: str) -> Iterator[HeadlineFiles]:
    with HEADLINES.reading(url) as (folder, manifest, _):
        yield HeadlineFiles({name: folder / f"{name}.txt" for name in manifest["sets"]})


def read_headlines(url: str) -> dict[str, list[str]]:
    """By the name of the set."""
    with open_headlines(url) as headlines:
        return dict(headlines)
