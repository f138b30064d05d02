"""The three benchmarks' ways of running ROUGE-1.5.5: what a token is, and what is reported."""

import re
import string
import unicodedata
from dataclasses import dataclass
from typing import Literal

from nhg_core.errors import InputError
from nhg_core.scoring.rouge import UNMATCHABLE
from nhg_core.scoring.stemming import stem

# Lowers A to Z, keeps a to z and digits, and turns every other byte into a space.
WORD_BYTES = bytes(
    ord(char.lower() if char in string.ascii_letters + string.digits else " ")
    for char in map(chr, range(256))
)
_CHARACTER = re.compile(r"<unk>|(?<![A-Za-z])UNK(?![A-Za-z])|\S")


@dataclass(frozen=True)
class Protocol:
    name: str
    measure: Literal["recall", "f"]
    max_bytes: int | None = None
    language: Literal["en", "zh"] = "en"

    @property
    def flags(self) -> str:
        """The options with which the Perl script gives the same scores."""
        stemming = "-m " if self.language == "en" else ""
        limit = f"-b {self.max_bytes} " if self.max_bytes else ""
        return f"{stemming}{limit}-n 2"

    def cut(self, text: str) -> str:
        """The part of a line that is scored."""
        return self.scored_bytes(text).decode(errors="ignore")

    def tokens(self, text: str) -> list[str]:
        if self.language == "zh":
            # Two unknown characters need not be the same one, so they earn no match.
            return [unit if len(unit) == 1 else UNMATCHABLE for unit in _characters(text)]
        return list(map(stem, self.scored_bytes(text).translate(WORD_BYTES).decode().split()))

    def has_tokens(self, text: str) -> bool:
        """Cheaper than `tokens`, since it stems nothing."""
        if self.language == "zh":
            return bool(_characters(text))
        return bool(self.scored_bytes(text).translate(WORD_BYTES).strip())

    def length(self, text: str) -> int:
        """Of a whole line, in words, or for Chinese in characters."""
        return len(self.tokens(text) if self.language == "zh" else text.split())

    def scored_bytes(self, text: str) -> bytes:
        return text.strip().encode(errors="replace")[: self.max_bytes]


PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol("duc", "recall", max_bytes=75),
        Protocol("gigaword", "f"),
        Protocol("lcsts", "f", language="zh"),
    )
}


def _characters(text: str) -> list[str]:
    """Without invisible ones, which a corpus drops, so that it scores as its raw files do."""
    units = _CHARACTER.findall(text.replace("\ufe0f", ""))  # it only selects an emoji's style
    if text.isprintable():
        return units
    return [unit for unit in units if unicodedata.category(unit[0]) not in ("Cc", "Cf", "Cs")]


def find_protocol(name: str) -> Protocol:
    if name not in PROTOCOLS:
        raise InputError(f"there is no protocol {name!r}: choose {', '.join(PROTOCOLS)}")
    return PROTOCOLS[name]
