"""Mending text that went through a wrong encoding before it reached us."""

import re
import unicodedata

_CONTROLS = re.compile(r"\x1b\[[\d;]*+m|[\x00-\x08\x0e-\x1f\x7f]")  # and terminal colours
# A UTF-8 lead byte read as a letter, then more that is not ASCII; or a raw Windows-1252 byte.
_MOJIBAKE = re.compile("[\xc2-\xf4][^\x00-\x7f]|[\x80-\x9f]|Ã |‚Ä|√[^\x00-\x7f]")
_QUOTE_FOR_APOSTROPHE = re.compile(r'"(?<=[A-Za-z]")(?=(?:s|t|re|ve|ll|d|m)\b)')
# Scrapers join paragraphs without a space.
_RUN_TOGETHER = re.compile(r'\.(?<=[a-z]{3}\.)"?(?=[A-Z][a-z]++[ ,])')


def fix_mojibake(text: str) -> str:
    if not text.isascii() and _MOJIBAKE.search(text):
        import ftfy

        text = "\n".join(map(ftfy.fix_encoding, text.split("\n")))
    text = unicodedata.normalize("NFC", text)  # to a pattern, a separate accent ends the word
    text = _QUOTE_FOR_APOSTROPHE.sub("'", _CONTROLS.sub("", text).replace("\ufffd", ""))
    return _RUN_TOGETHER.sub(r"\g<0> ", text)
