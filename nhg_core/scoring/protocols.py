"""The three benchmarks' ways of running ROUGE-1.5.5: what a token is, and what is reported."""

import hashlib
import re
import string
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from nhg_core import __version__
from nhg_core.errors import InputError
from nhg_core.scoring.rouge import UNMATCHABLE
from nhg_core.scoring.stemming import stem
from nhg_core.text.config import TextConfig
from nhg_core.text.language import CHINESE, ENGLISH, LanguageField
from nhg_core.text.tokenise import normalise, split_tokens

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
    language: LanguageField = ENGLISH

    @property
    def flags(self) -> str:
        """The options with which the Perl script gives the same scores."""
        stemming = "-m " if self.language.has_english_rules else ""
        limit = f"-b {self.max_bytes} " if self.max_bytes else ""
        return f"{stemming}{limit}-n 2"

    def cut(self, text: str) -> str:
        """The part of a line that is scored."""
        return self.scored_bytes(text).decode(errors="ignore")

    def tokens(self, text: str) -> list[str]:
        if not self.language.has_spaces:
            # Two unknown characters need not be the same one, so they earn no match.
            return [unit if len(unit) == 1 else UNMATCHABLE for unit in _characters(text)]
        return list(map(stem, self.scored_bytes(text).translate(WORD_BYTES).decode().split()))

    def has_tokens(self, text: str) -> bool:
        """Cheaper than `tokens`, since it stems nothing."""
        if not self.language.has_spaces:
            return bool(_characters(text))
        return bool(self.scored_bytes(text).translate(WORD_BYTES).strip())

    def length(self, text: str) -> int:
        """Of a whole line, in words, or for Chinese in characters."""
        return len(self.tokens(text) if not self.language.has_spaces else text.split())

    def scored_bytes(self, text: str) -> bytes:
        return text.strip().encode(errors="replace")[: self.max_bytes]


PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol("duc", "recall", max_bytes=75),
        Protocol("gigaword", "f"),
        Protocol("lcsts", "f", language=CHINESE),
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


# MERGED scoring/signature:
# One line that says whether two scores may be compared.

_LOWER_CASE = TextConfig(mask_digits=False)  # masking would change the score


def signature(
    protocol: Protocol, references: Sequence[Sequence[str]], split: str | None = None
) -> str:
    english = protocol.language.has_english_rules
    counts = sorted({len(texts) for texts in references})
    fields = {
        "protocol": protocol.name,
        "measure": protocol.measure,
        "flags": protocol.flags,
        "tok": "words" if english else "characters",
        "stem": "porter+wordnet-2.0" if english else "none",
        "split": split,
        "items": len(references),
        "refs": counts[0] if len(counts) == 1 else f"{counts[0]}-{counts[-1]}",
        "checksum": _checksum(protocol, references),
        "nhg": __version__,
    }
    return "|".join(["ROUGE-1.5.5", *(f"{key}:{value}" for key, value in fields.items() if value)])


def _checksum(protocol: Protocol, references: Sequence[Sequence[str]]) -> str:
    """The order of one item's references changes no score, so it does not count here either."""
    digest = hashlib.sha256()
    for texts in references:
        line = "\t".join(sorted(_canonical(protocol, text) for text in texts))
        digest.update(f"{line}\n".encode(errors="replace"))
    return digest.hexdigest()[:12]


def _canonical(protocol: Protocol, reference: str) -> str:
    """One spelling for a reference in its raw file and in any corpus that scores the same."""
    if not protocol.language.has_spaces:
        return " ".join(protocol.tokens(reference))
    if protocol.max_bytes:  # spacing moves the cut, and a corpus keeps these as they are
        return reference.strip()
    return normalise(" ".join(split_tokens(reference.strip())), _LOWER_CASE)
