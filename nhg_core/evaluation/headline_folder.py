"""Headlines on their way to evaluation: what is asked for, their folder, and the lead baseline."""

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

if TYPE_CHECKING:
    from nhg_core.corpus.evaluation_set import LazyEvaluationSet
    from nhg_core.corpus.reading import Corpus

# In characters: Rush et al.'s PREFIX, and the mean length of an LCSTS headline.
_LEAD_WITH_SPACES, _LEAD_WITHOUT_SPACES = 75, 18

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
    """Write UTF-8 lines, each ended by a line feed on any system."""
    with file.open("wb") as stream:
        stream.writelines(f"{line}\n".encode() for line in lines)


@contextmanager
def open_headlines(url: str) -> Iterator[HeadlineFiles]:
    """Open a folder's headlines, which can be read until the context ends."""
    with HEADLINES.reading(url) as (folder, manifest, _):
        yield HeadlineFiles({name: folder / f"{name}.txt" for name in manifest["sets"]})


def read_headlines(url: str) -> dict[str, list[str]]:
    """All of a folder's headlines, by the name of the set."""
    with open_headlines(url) as headlines:
        return dict(headlines)


class DecodeRequest(Config):
    """What the decoding step is asked for. The default is all sets, under the model's settings."""

    sets: tuple[str, ...] = REPORTED_SETS
    changes: dict[str, Any] = Field(default_factory=dict)  # over the model's `decode.` settings
    key: str = ""  # by which a study finds these headlines again


def requested_sets(
    corpus: "Corpus",
    names: Sequence[str],
    validation_size: int | None,
    test_size: int | None = None,
) -> list["LazyEvaluationSet"]:
    """The sets of `names` that the corpus has. Its test set stands in for any that it lacks."""
    sets, wanted = corpus.reported_sets(validation_size, test_size), set(names)
    if wanted - {items.name for items in sets}:
        wanted.add("test")
    return [items for items in sets if items.name in wanted]


def references_digest(chunks: Iterable[EvaluationSet]) -> str:
    """A digest that is equal for corpora with the same items, however each tokenises them."""
    checksum = hashlib.sha256()
    for chunk in chunks:
        for texts in chunk.references:
            checksum.update(json.dumps([chunk.name, *("".join(t.split()) for t in texts)]).encode())
    return checksum.hexdigest()[:24]


def lead_headlines(items: EvaluationSet) -> list[str]:
    """The baseline that any model must beat: the opening of each article."""
    if not (language := items.language).has_spaces:
        size = _LEAD_WITHOUT_SPACES * language.tokens_per_word
        return [source.replace(" ", "")[:size] for source in items.sources]
    return [source[:_LEAD_WITH_SPACES].rstrip() for source in items.sources]
