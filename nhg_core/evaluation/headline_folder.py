"""The folder in which one model's headlines pass from decoding to evaluation."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from nhg_core.config import Config
from nhg_core.corpus.evaluation_set import REPORTED_SETS, EvaluationSet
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


# MERGED decoding/request:
# What the decoding step is asked for, where that is not all sets under the model's settings.

if TYPE_CHECKING:
    from nhg_core.corpus.reading import Corpus
    from nhg_core.corpus.stored_set import StoredSet


class DecodeRequest(Config):
    sets: tuple[str, ...] = REPORTED_SETS
    changes: dict[str, Any] = Field(default_factory=dict)  # over the model's `decode.` settings
    key: str = ""  # by which a study finds these headlines again


def requested_sets(
    corpus: "Corpus",
    names: Sequence[str],
    validation_size: int | None,
    test_size: int | None = None,
) -> list["StoredSet"]:
    """Those of `names` that the corpus has. Its test set stands in for any that it lacks."""
    sets, wanted = corpus.reported_sets(validation_size, test_size), set(names)
    if wanted - {it.name for it in sets}:
        wanted.add("test")
    return [it for it in sets if it.name in wanted]


def references_digest(chunks: Iterable[EvaluationSet]) -> str:
    """The same for two corpora with the same items, however each divides its text into words."""
    checksum = hashlib.sha256()
    for chunk in chunks:
        for texts in chunk.references:
            checksum.update(json.dumps([chunk.name, *("".join(t.split()) for t in texts)]).encode())
    return checksum.hexdigest()[:24]


# MERGED decoding/lead:
# The baseline that any model must beat: the opening of the article itself.

# Rush et al.'s PREFIX, and the mean length of an LCSTS headline.
_ENGLISH_CHARACTERS = 75
_CHINESE_CHARACTERS = 18


def lead_headlines(items: EvaluationSet) -> list[str]:
    if items.protocol == "lcsts":
        return [source.replace(" ", "")[:_CHINESE_CHARACTERS] for source in items.sources]
    return [source[:_ENGLISH_CHARACTERS].rstrip() for source in items.sources]
