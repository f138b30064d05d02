"""How text becomes tokens. These settings travel with a corpus into each model trained on it."""

from typing import Literal

from pydantic import PositiveInt

from nhg_core.config import Config
from nhg_core.text.language import ENGLISH, LanguageField


class TextConfig(Config):
    language: LanguageField = ENGLISH
    unit: Literal["words", "characters"] = "words"
    lowercase: bool = True
    mask_digits: bool = True
    sentences: PositiveInt | None = 1  # of an article's opening; None keeps all of it
