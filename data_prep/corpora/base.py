"""What the job needs to know about a kind of input."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from data_prep.config import DataConfig
from data_prep.readers.records import Article, Dropped, Pair
from nhg_core.annotation.record import Annotations
from nhg_core.text.config import TextConfig
from nhg_core.text.language import CHINESE, Language, detect_language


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


def text_config(language: Language, config: DataConfig) -> TextConfig:
    if not language.has_spaces:
        return TextConfig(
            language=CHINESE,
            unit=config.chinese_unit,
            lowercase=False,
            mask_digits=False,
            sentences=None,
        )
    return TextConfig(sentences=config.sentences)


# MERGED sources/sample:
# What an input's first records tell about all of it.

_RECORDS = 200
_CHARACTERS = 500
_DETACHED_PUNCTUATION = re.compile(r" [,.](?: |$)")
_ATTACHED_PUNCTUATION = re.compile(r"[^\W\d_](?:, |\.$)")


def sample_texts(records: Iterable[Article | Dropped]) -> list[str]:
    articles = (record for record in islice(records, _RECORDS) if isinstance(record, Article))
    return [article.body.strip()[:_CHARACTERS] for article in articles]


def language_of(texts: list[str], config: DataConfig) -> Language:
    return config.language or detect_language(" ".join(texts))


def punctuation_balance(texts: list[str]) -> int:
    """Above zero where commas and full stops mostly stand alone, as in tokenised English."""
    return sum(
        len(_DETACHED_PUNCTUATION.findall(text)) - len(_ATTACHED_PUNCTUATION.findall(text))
        for text in texts
    )
