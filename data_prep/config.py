"""Settings of the preprocessing jobs: the `data.` keys of a run."""

import json
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt

from nhg_core.config import Config, listed
from nhg_core.text.language import LanguageField

ArchiveFormat = Literal["csv", "tsv", "json", "jsonl", "xlsx", "parquet", "huggingface", "reuters"]
Format = Literal["gigaword", "lcsts", "parallel", "corpus"] | ArchiveFormat
Share = Annotated[float, Field(gt=0, lt=0.5)]
Annotator = Literal["tags", "parse", "amr"]

_FIELDS = {"tags": ("pos", "ner"), "parse": ("parse",), "amr": ("amr",)}


def _in_order(names: tuple[Annotator, ...]) -> tuple[str, ...]:
    """One spelling for each set, since settings are a step's cache key."""
    return tuple(name for name in _FIELDS if name in names)


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)  # `codecs.lookup` would also pass "hex" and "zip"
    except (LookupError, UnicodeError):
        raise ValueError(f"{name} is not a known text encoding") from None
    return name


Encoding = Annotated[str, AfterValidator(_known_encoding)]
Annotators = Annotated[tuple[Annotator, ...], BeforeValidator(listed), AfterValidator(_in_order)]


class DataConfig(Config):
    format: Format | None = None  # None recognises it by content
    language: LanguageField | None = None  # None tells it from the first records
    tokenized: bool | None = None  # whether the text is preprocessed already; None as above
    recipe: Literal["default", "rush"] = "default"  # Gigaword's filter
    sentences: PositiveInt | None = 1  # of an article's opening; None keeps all of it
    chinese_unit: Literal["characters", "words"] = "characters"
    min_rating: Annotated[int, Field(ge=1, le=5)] = 3  # of LCSTS validation and test pairs
    min_count: PositiveInt = 5  # words seen less often in training become <unk>
    validation_share: Share = 0.05  # held out where the input brings no such split
    test_share: Share = 0.05
    max_malformed: Annotated[float, Field(ge=0, le=1)] = 0.02  # share of any one file's rows
    headline_column: str | None = None
    body_column: str | None = None
    encoding: Encoding | None = None
    annotate: Annotators = ()
    amr_column: str | None = None  # naming one asks for graphs too
    keep_unlabelled: bool = False  # articles without headlines
    beam_options: tuple[str, ...] = ()

    def to_parameter(self) -> str:
        """As a step's JSON. It has a `min_count` only if given, since a corpus has its own."""
        return self.model_dump_json(exclude={"min_count"} - self.model_fields_set)

    @classmethod
    def from_parameter(cls, text: str) -> Self:
        """The keys that count as given are `min_count` and those that are not at their default."""
        given = cls.model_validate_json(text).model_dump(exclude_defaults=True)
        return cls(**given | {k: v for k, v in json.loads(text).items() if k == "min_count"})

    @property
    def annotation_fields(self) -> tuple[str, ...]:
        """The corpus columns that are asked for."""
        names = {*self.annotate, *(["amr"] if self.amr_column else [])}
        return tuple(field for name in _FIELDS if name in names for field in _FIELDS[name])
