"""The ways of running ROUGE, and the signature that identifies a score.

Three are the benchmarks' own runs of ROUGE-1.5.5. `unicode` counts as that script does, in whole
words of any script.
"""

import hashlib
import re
import string
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import regex

from nhg_core import __version__
from nhg_core.errors import InputError
from nhg_core.scoring.rouge import UNMATCHABLE
from nhg_core.scoring.stemming import stem
from nhg_core.text.config import TextConfig
from nhg_core.text.language import CHINESE, ENGLISH, UNDETERMINED, Language
from nhg_core.text.scripts import MARK, SPACE_TOKEN, UNIT, UNSPACED_LETTER, normalize_unicode
from nhg_core.text.tokenise import normalise, split_tokens

# Lowers A to Z, keeps a to z and digits, and turns every other byte into a space.
WORD_BYTES = bytes(
    ord(char.lower() if char in string.ascii_letters + string.digits else " ")
    for char in map(chr, range(256))
)
_CHARACTER = re.compile(r"<unk>|(?<![A-Za-z])UNK(?![A-Za-z])|\S")
_UNIT = regex.compile(rf"<unk>|{UNIT}", regex.V1)
_UNSPACED_CHARACTER = regex.compile(rf"{UNSPACED_LETTER}{MARK}*+", regex.V1)
# Soft hyphens, joiners, direction marks and variation selectors. A zero-width space parts words.
_IGNORED = regex.compile(r"[\p{Default_Ignorable_Code_Point}--\u200b]", regex.V1)
_LOWER_CASE = TextConfig(mask_digits=False)  # masking would change the score


@dataclass(frozen=True)
class Protocol:
    """A way to run ROUGE: which part of a line is scored, in which tokens, by which measure."""

    name: str
    measure: Literal["recall", "f"]
    unit: Literal["words", "characters"]  # what a token is, and what lengths are counted in
    stems: bool  # whether words are stemmed, by WordNet's exceptions and Porter's rules
    language: Language  # of the benchmark that it comes from, if any
    max_bytes: int | None = None  # of a line that are scored
    is_official: bool = True  # whether the Perl script gives its scores

    @property
    def is_ascii_only(self) -> bool:
        """Whether it sees only a to z and digits, as the Perl script does when it reads words."""
        return self.is_official and self.unit == "words"

    @property
    def metric_name(self) -> str:
        """What its scores are called."""
        return "ROUGE-1.5.5" if self.is_official else "ROUGE"

    @property
    def flags(self) -> str:
        """The options with which the Perl script gives the same scores."""
        stemming = "-m " if self.stems else ""
        limit = f"-b {self.max_bytes} " if self.max_bytes else ""
        return f"{stemming}{limit}-n 2"

    def cut(self, text: str) -> str:
        """The part of a line that is scored."""
        return self.scored_bytes(text).decode(errors="ignore")

    def tokens(self, text: str) -> list[str]:
        """The tokens that ROUGE compares."""
        if not self.is_official:
            return _folded_words(text)
        if self.unit == "characters":
            # Two unknown characters need not be the same one, so they earn no match.
            return [unit if len(unit) == 1 else UNMATCHABLE for unit in _characters(text)]
        words = self.scored_bytes(text).translate(WORD_BYTES).decode().split()
        return list(map(stem, words)) if self.stems else words

    def has_tokens(self, text: str) -> bool:
        """Whether a line has any token. This is cheaper than `tokens`, since it stems nothing."""
        if not self.is_ascii_only:
            return bool(self.tokens(text))
        return bool(self.scored_bytes(text).translate(WORD_BYTES).strip())

    def length(self, text: str) -> int:
        """The length of a whole line, in the protocol's unit."""
        if not self.is_official:
            return len(_UNSPACED_CHARACTER.sub(" x ", text.replace(SPACE_TOKEN, " ")).split())
        return len(self.tokens(text) if self.unit == "characters" else text.split())

    def scored_bytes(self, text: str) -> bytes:
        """The part of a line that is scored, in UTF-8. The cut may fall inside a character."""
        return text.strip().encode(errors="replace")[: self.max_bytes]


PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol("duc", "recall", "words", stems=True, language=ENGLISH, max_bytes=75),
        Protocol("gigaword", "f", "words", stems=True, language=ENGLISH),
        Protocol("lcsts", "f", "characters", stems=False, language=CHINESE),
        Protocol("unicode", "f", "words", stems=False, language=UNDETERMINED, is_official=False),
    )
}


def _folded_words(text: str) -> list[str]:
    """Whole words in one case and Unicode form, or the characters of a script without spaces."""
    words = _UNIT.findall(normalize_unicode(_IGNORED.sub("", text)))
    return [UNMATCHABLE if word == "UNK" else _folded(word) for word in words]


def _folded(word: str) -> str:
    if word.isascii():
        return word.lower()
    # Folding İ leaves a dot above the i.
    folded = normalize_unicode(word, "NFKC").casefold().replace("i\u0307", "i")
    return normalize_unicode(folded)


def _characters(text: str) -> list[str]:
    """The visible characters. A corpus drops the others, and must score as its raw files do."""
    units = _CHARACTER.findall(text.replace("\ufe0f", ""))  # it only selects an emoji's style
    if text.isprintable():
        return units
    return [unit for unit in units if unicodedata.category(unit[0]) not in ("Cc", "Cf", "Cs")]


def find_protocol(name: str) -> Protocol:
    """The protocol of this name. An unknown name is an `InputError`."""
    if name not in PROTOCOLS:
        raise InputError(f"there is no protocol {name!r}: choose {', '.join(PROTOCOLS)}")
    return PROTOCOLS[name]


def signature(
    protocol: Protocol, references: Sequence[Sequence[str]], split: str | None = None
) -> str:
    """One line that says how a score was computed. Only scores with equal lines are comparable."""
    counts = sorted({len(texts) for texts in references})
    fields = {
        "protocol": protocol.name,
        "measure": protocol.measure,
        "flags": protocol.flags,
        "tok": protocol.unit if protocol.is_official else "unicode-casefold",
        "stem": "porter+wordnet-2.0" if protocol.stems else "none",
        "split": split,
        "items": len(references),
        "refs": counts[0] if len(counts) == 1 else f"{counts[0]}-{counts[-1]}",
        "checksum": _checksum(protocol, references),
        "nhg": __version__,
    }
    return "|".join(
        [protocol.metric_name, *(f"{key}:{value}" for key, value in fields.items() if value)]
    )


def _checksum(protocol: Protocol, references: Sequence[Sequence[str]]) -> str:
    """A digest of the references. Their order within an item changes no score, nor the digest."""
    digest = hashlib.sha256()
    for texts in references:
        line = "\t".join(sorted(_canonical(protocol, text) for text in texts))
        digest.update(f"{line}\n".encode(errors="replace"))
    return digest.hexdigest()[:12]


def _canonical(protocol: Protocol, reference: str) -> str:
    """One spelling for a reference in its raw file and in any corpus that scores the same."""
    if not protocol.is_ascii_only:
        return " ".join(protocol.tokens(reference))
    if protocol.max_bytes:  # spacing moves the cut, and a corpus keeps these as they are
        return reference.strip()
    return normalise(" ".join(split_tokens(reference.strip())), _LOWER_CASE)
