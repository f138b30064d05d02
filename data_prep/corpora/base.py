"""The interface of a raw corpus, and what an input's first records tell about all of it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Literal

from data_prep.config import DataConfig
from data_prep.readers.records import Article, Dropped, Pair
from nhg_core.annotation.record import Annotations
from nhg_core.text.config import TextConfig
from nhg_core.text.language import Language
from nhg_core.text.language_id import could_be, detect_language, opening_prose
from nhg_core.text.scripts import COMMAS, FULL_STOPS

_SAMPLE_RECORDS = 200
_DETACHED_PUNCTUATION = re.compile(r" [,.](?: |$)")
_ATTACHED_PUNCTUATION = re.compile(rf"[^\W\d_](?:, |\.$)|\S[{FULL_STOPS}{COMMAS}]")


@dataclass(frozen=True)
class Policy:
    """How the job treats a corpus as a whole: rare words, splits, duplicates and the ledger."""

    min_count: int | None  # None leaves rare words as they are
    split_origin: str = "given by the input"
    always_hold_out: bool = False
    drop_duplicates: bool = False
    drop_overlap: bool = True  # between the splits that the input itself has
    headlines_overlap: bool = False  # sharing just its headline with a test pair drops a pair
    # Which rows the ledger lists. A benchmark's recipe drops rows by design, and a corpus may
    # bring a ledger of its own.
    ledger: Literal["all", "kept", "none"] = "all"
    whole_test_sets: bool = False  # validation and test rows line up with the input's
    keep_unlabelled: bool = False  # `extract` then gives a pair whose headline is empty


@dataclass(frozen=True)
class RawCorpus(ABC):
    """An input, cut into shards that can be read independently. Workers get a pickled copy."""

    input_shards: tuple[str, ...]
    text: TextConfig
    policy: Policy

    @abstractmethod
    def read(self, shard: str) -> Iterator[Article | Dropped]:
        """Stream a shard's records. One worker reads a shard, so leave slow work to `extract`."""

    @abstractmethod
    def extract(self, article: Article) -> Pair | str:
        """Clean, tokenise and filter one record. A string is the reason for dropping it."""

    @property
    def has_stories(self) -> bool:
        """Whether `read` gives whole articles, of which `extract` could keep more."""
        return False

    def owner(self, index: int) -> "RawCorpus":
        """The corpus whose `extract`, `annotations` and policy apply to the shard at `index`."""
        return self

    def name(self, shard: str) -> str:
        """What messages call a shard."""
        return shard

    def revision(self, shard: str) -> str | None:
        """The commit on the hub that a shard is read at."""
        return None

    def provided_annotations(self) -> set[str]:
        """The annotations that the input has, to judge by its first records."""
        return set()

    def annotations(self, article: Article, pair: Pair) -> Annotations:
        """The annotations that the input itself gives the pair's source."""
        return article.annotations


def text_config(language: Language, config: DataConfig, version: Literal[1, 2] = 2) -> TextConfig:
    """The tokeniser's settings for a corpus in this language. A benchmark asks for version 1."""
    if not language.has_spaces:
        return TextConfig(
            language=language,
            unit=config.chinese_unit if language.has_chinese_rules else "characters",
            lowercase=False,
            mask_digits=False,
            sentences=None,
            version=version,
        )
    return TextConfig(language=language, sentences=config.sentences, version=version)


def sample_texts(records: Iterable[Article | Dropped]) -> list[str]:
    """The openings of an input's first articles."""
    articles = (
        record for record in islice(records, _SAMPLE_RECORDS) if isinstance(record, Article)
    )
    return [opening_prose(article.body) for article in articles]


def language_of(texts: list[str], config: DataConfig) -> Language:
    """The language that the settings give, or else the one that sample texts are in."""
    return config.language or detect_language(texts)


def may_be_in(raw: RawCorpus, language: Language) -> bool:
    """Whether an input is in this language, or its first records leave that open."""
    if raw.text.language == language:
        return True
    if raw.text.version == 1:  # a benchmark or an old corpus, whose tokens are fixed
        return False
    return could_be(language, sample_texts(chain.from_iterable(map(raw.read, raw.input_shards))))


def punctuation_balance(texts: list[str]) -> int:
    """Commas and full stops that stand alone, less the others: above zero in tokenised English."""
    return sum(
        len(_DETACHED_PUNCTUATION.findall(text)) - len(_ATTACHED_PUNCTUATION.findall(text))
        for text in texts
    )
