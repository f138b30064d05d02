"""Settings of the preprocessing jobs: the `data.` keys of a run."""

import json
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt

from nhg_core.config import Config, listed
from nhg_core.text.config import LanguageField

ArchiveFormat = Literal[
    "csv", "tsv", "json", "jsonl", "xlsx", "parquet", "huggingface", "reuters", "xml", "text"
]
Format = Literal["gigaword", "lcsts", "parallel", "corpus"] | ArchiveFormat
Share = Annotated[float, Field(gt=0, lt=0.5)]
Annotator = Literal["tags", "parse", "amr"]

_FIELDS = {"tags": ("pos", "ner"), "parse": ("parse",), "amr": ("amr",)}


def _in_order(names: tuple[Annotator, ...]) -> tuple[str, ...]:
    """Give each set of names one spelling, since settings are a step's cache key."""
    return tuple(name for name in _FIELDS if name in names)


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)  # `codecs.lookup` would also pass "hex" and "zip"
    except (LookupError, UnicodeError):
        raise ValueError(f"{name} is not a known text encoding") from None
    return name


def _number_as_text(column: object) -> object:
    """YAML reads a column's number as an integer."""
    return str(column) if type(column) is int else column


Column = Annotated[str, BeforeValidator(_number_as_text)]
Encoding = Annotated[str, AfterValidator(_known_encoding)]
Annotators = Annotated[tuple[Annotator, ...], BeforeValidator(listed), AfterValidator(_in_order)]


class DataConfig(Config):
    """How an input is read and turned into a corpus."""

    format: Format | None = None
    """The kind of input: a benchmark, parallel files, a prepared corpus or an archive's file
    format. With null it is recognised by its content."""
    language: LanguageField | None = None
    """The [language](data.md#languages) of the articles, as an ISO 639 code such as `de`. With null
    it is guessed from the first records."""
    tokenized: bool | None = None
    """Whether the text is preprocessed already, in which case its tokens and rare words are kept
    as they are. With null this is recognised from the first records."""
    recipe: Literal["default", "rush"] = "default"
    """The filter for raw Gigaword. `rush` reproduces the scripts of Rush et al. (2015), with their
    accidents."""
    sentences: PositiveInt | None = 1
    """How many sentences to keep from the start of each article; null keeps all of them. LCSTS and
    preprocessed text always stay whole."""
    sentences_as_context: bool = False
    """Whether the sentences after the first are only context. An article's split then follows its
    first sentence, as in a corpus of one sentence. A benchmark does without them, and a prepared
    corpus keeps as many as it has."""
    chinese_unit: Literal["characters", "words"] = "characters"
    """What a token of Chinese text is. `words` needs jieba: `pip install '.[chinese]'`."""
    min_rating: Annotated[int, Field(ge=1, le=5)] = 3
    """The lowest human rating that a validation or test pair of LCSTS may have."""
    min_count: PositiveInt = 5
    """Words that occur fewer times than this in the training split become `<unk>`. A prepared
    corpus keeps its own count unless this key is given."""
    validation_share: Share = 0.05
    """The share of pairs that is held out for validation, where the input has no such split."""
    test_share: Share = 0.05
    """The share of pairs that is held out for testing, where the input has no such split."""
    split_by: Literal["date", "random"] = "date"
    """How a test set is held out of an archive that has dates: `date` takes the newest articles.
    Without usable dates, and for validation, the choice is always random."""
    max_malformed: Annotated[float, Field(ge=0, le=1)] = 0.02
    """The job refuses a file in which more than this share of the rows, and more than two rows,
    are malformed. Fewer are dropped and counted."""
    headline_column: Column | None = None
    """The archive's column of headlines, by name or by number from 1. With null it is found by its
    usual names, such as `headline` and `title`. A dot reaches into a nested record."""
    body_column: Column | None = None
    """The archive's column of article texts, by name or by number from 1. With null it is found by
    its usual names, such as `body` and `text`. A dot reaches into a nested record, as in
    `fields.copy`."""
    date_column: Column | None = None
    """The archive's column of publication dates, by name or by number from 1. With null it is found
    by its usual names, such as `date` and `published`, if there is one."""
    section_column: Column | None = None
    """The archive's column of sections, by name or by number from 1. With null it is found by its
    usual names, such as `section` and `category`, if there is one."""
    weight_column: Column | None = None
    """The archive's column of [weights](data.md#editors-feedback), such as clicks, by name or by
    number from 1. With null no weights are read."""
    rejected_column: Column | None = None
    """The archive's column of [rejected headlines](data.md#editors-feedback), by name or by number
    from 1. With null it is `rejected`, `rejected_headline` or `rejected_title`, if one of those
    holds headlines."""
    encoding: Encoding | None = None
    """The encoding of the input's text files, such as `cp1251`. With null it is recognised by
    content."""
    annotate: Annotators = ()
    """The annotations to add to each source: any of `tags` (parts of speech and named entities),
    `parse` (a tree) and `amr` (a graph). Give a list, or names joined by commas."""
    amr_column: str | None = None
    """The archive's column of AMR graphs in PENMAN notation, if it is not called `amr`. Naming one
    also asks for the annotation `amr`."""
    keep_unlabelled: bool = False
    """Whether articles without a headline are kept, in the corpus's `unlabelled/` folder, for the
    semi-supervised system to learn from."""
    beam_options: tuple[str, ...] = ()
    """Flags for Apache Beam, such as `--direct_num_workers=0` to use every CPU. Every runner gives
    the same rows in the same order."""

    def to_parameter(self) -> str:
        """Write a step's JSON, with `min_count` only if it was given: a corpus has its own."""
        return self.model_dump_json(exclude={"min_count"} - self.model_fields_set)

    @classmethod
    def from_parameter(cls, text: str) -> Self:
        """Read a step's JSON.

        The keys that count as given are `min_count` and those that are not at their default.
        """
        given = cls.model_validate_json(text).model_dump(exclude_defaults=True)
        return cls(**given | {k: v for k, v in json.loads(text).items() if k == "min_count"})

    def without_context(self) -> Self:
        """The settings for a benchmark or a prepared corpus, which get no sentences as context."""
        if not self.sentences_as_context:
            return self
        return type(self)(**self.model_dump(exclude_unset=True, exclude={"sentences"}))

    @property
    def annotation_fields(self) -> tuple[str, ...]:
        """The corpus columns that are asked for."""
        names = {*self.annotate, *(["amr"] if self.amr_column else [])}
        return tuple(field for name in _FIELDS if name in names for field in _FIELDS[name])
