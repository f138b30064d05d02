"""How text becomes tokens. These settings travel with a corpus into each model trained on it."""

from typing import Annotated, Literal

from pydantic import PlainSerializer, PlainValidator, PositiveInt, WithJsonSchema

from nhg_core.config import Config
from nhg_core.text.language import ENGLISH, LANGUAGES, Language, get_language

# The type of a pydantic field that holds a `Language`, and is read and written as its code.
LanguageField = Annotated[
    Language,
    PlainValidator(get_language),
    PlainSerializer(str),
    WithJsonSchema({"type": "string", "enum": list(LANGUAGES)}),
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
