"""The backbones that are known to write only English headlines. Needs no torch or download."""

import re

from nhg_core.errors import InputError
from nhg_core.models.backbone.source import is_hub_name, split_revision
from nhg_core.text.language import Language

_ENGLISH_ONLY = re.compile(
    r"(?:google/(?:flan-t5|t5-v1_1|pegasus)|(?:google-t5/)?t5|facebook/bart)-[\w.-]+"
)


def check_language(backbone: str, language: Language) -> None:
    """Raise `InputError`, with what to use instead, if a backbone cannot work in a language."""
    name = split_revision(backbone)[0]
    if language.has_english_rules or not (is_hub_name(name) and _ENGLISH_ONLY.fullmatch(name)):
        return
    preset = "small-zh" if language.has_chinese_rules else "small"
    raise InputError(
        f"the articles are in the language {language}, and the backbone {name} reads only "
        f"English: give --preset {preset}, which learns any language from your articles, "
        "or --set model.backbone=NAME with a multilingual one"
    )
