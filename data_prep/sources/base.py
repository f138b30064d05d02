"""What the job needs to know about a kind of input."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from data_prep.config import DataConfig
from data_prep.records import Article, Dropped, Pair
from nhg_core.annotation.record import Annotations
from nhg_core.text.config import TextConfig


@dataclass(frozen=True)
class Policy:
    """The decisions that take the whole corpus to make."""

    min_count: int | None  # None leaves rare words as they are
    split_origin: str = "given by the input"
    always_hold_out: bool = False
    drop_duplicates: bool = False
    headlines_overlap: bool = False  # sharing just its headline with a test pair drops a pair
    # Which rows the ledger lists. A benchmark's recipe drops rows by design, and a corpus may
    # bring a ledger of its own.
    ledger: Literal["all", "kept", "none"] = "all"
    whole_test_sets: bool = False  # validation and test rows line up with the input's
    keep_unlabelled: bool = False  # `extract` then gives a pair whose headline is empty


@dataclass(frozen=True)
class RawCorpus(ABC):
    """An input, cut into `parts` that can be read independently. Workers get a pickled copy."""

    parts: tuple[str, ...]
    text: TextConfig
    policy: Policy

    @abstractmethod
    def read(self, part: str) -> Iterator[Article | Dropped]:
        """Stream a part's records. One worker reads a part, so leave slow work to `extract`."""

    @abstractmethod
    def extract(self, article: Article) -> Pair | str:
        """Clean, tokenise and filter one record. A string is the reason for dropping it."""

    def owner(self, index: int) -> "RawCorpus":
        """The source whose `extract`, `annotations` and policy apply to the part at `index`."""
        return self

    def name(self, part: str) -> str:
        """What messages call a part."""
        return part

    def revision(self, part: str) -> str | None:
        """The commit on the hub that a part is read at."""
        return None

    def provided_annotations(self) -> set[str]:
        """The annotations that the input has, to judge by its first records."""
        return set()

    def annotations(self, article: Article, pair: Pair) -> Annotations:
        """What the input says of the pair's source."""
        return article.annotations


def text_config(language: str, config: DataConfig) -> TextConfig:
    if language == "zh":
        return TextConfig(
            language="zh",
            unit=config.chinese_unit,
            lowercase=False,
            mask_digits=False,
            sentences=None,
        )
    return TextConfig(sentences=config.sentences)
