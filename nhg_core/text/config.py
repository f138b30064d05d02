"""How text becomes tokens. These settings travel with a corpus into each model trained on it."""

from typing import Annotated, Literal

from pydantic import PlainSerializer, PlainValidator, PositiveInt, WithJsonSchema

from nhg_core.config import Config
from nhg_core.text.language import ENGLISH, Language, get_language

# The type of a pydantic field that holds a `Language`, and is read and written as its code.
LanguageField = Annotated[
    Language,
    PlainValidator(get_language),
    PlainSerializer(str),
    WithJsonSchema({"type": "string", "description": "An ISO 639 code", "examples": ["en"]}),
]


class TextConfig(Config):
    """The settings that turn text into a model's tokens."""

    language: LanguageField = ENGLISH
    """The language of the text."""
    unit: Literal["words", "characters"] = "words"
    """What a token is, in a language that is written without spaces."""
    lowercase: bool = True
    """Whether tokens are put in lower case."""
    mask_digits: bool = True
    """Whether each digit becomes `#`, as in the released Gigaword data."""
    sentences: PositiveInt | None = 1
    """How many sentences of an article's opening are kept. `null` keeps the whole article."""
    version: Literal[1, 2] = 1
    """The version of the rules that find sentences and tokens. 1 knows only English and Chinese:
    the raw benchmarks keep it, as does all that NHG 0.1 stored. 2 reads every script."""

    @property
    def has_general_tokens(self) -> bool:
        """Whether tokens follow the rules for any language, and not the Treebank's or LCSTS's."""
        return self.version > 1 and self.language.has_general_rules

    def reads_like(self, other: "TextConfig") -> bool:
        """Whether a vocabulary that was made under these settings suits text under the others."""
        # In English and Chinese, the two versions differ only in rare tokens.
        ignored = {"version"} if self.has_general_tokens else {"version", "language"}
        return (
            self.has_general_tokens == other.has_general_tokens
            and self.language.has_spaces == other.language.has_spaces
            and self.model_dump(exclude=ignored) == other.model_dump(exclude=ignored)
        )
