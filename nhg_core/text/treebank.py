"""English tokens in the Penn Treebank style of the released Gigaword data."""

import re

import regex

from nhg_core.text.abbreviations import keeps_full_stop
from nhg_core.text.language import ENGLISH
from nhg_core.text.scripts import normalize_unicode
from nhg_core.text.word_lists import is_abbreviation

BRACKETS = {"(": "-LRB-", ")": "-RRB-", "[": "-LSB-", "]": "-RSB-", "{": "-LCB-", "}": "-RCB-"}

_SPELLINGS = {
    **BRACKETS,
    **dict.fromkeys("“„«", "``"),
    **dict.fromkeys("”»", "''"),
    **dict.fromkeys("‘‚", "`"),
    **dict.fromkeys("–—―", "--"),
    "…": "...",
}
_LOOKALIKES = str.maketrans("’ʼ´‐‑‒−", "'''----")
_OPENERS = frozenset({"``", "`", "--", "-LRB-", "-LSB-", "-LCB-"})

_LETTERS = r"[\w\u0300-\u036f]++"
_TOKEN = re.compile(
    rf"""
    (?P<word>
        (?: (?<![\w.]) [-+]? \.? (?=\d) )?      # -3 and .25
        {_LETTERS}
        (?> (?: (?: [-./&'@] | \.- | (?<=\d)[,:–](?=\d) ) {_LETTERS} )* )
        (?: (?<=[A-Za-z]) \$ )?                 # US$
    )
    (?P<stop> \.(?!\.\.) )?
    | <unk> | -[LR][RSC]B- | '(?i:s|re|ve|ll|d|m|em|n'|\d0s)(?!\w)(?!'(?!'))
    | \.{{2,}} | -{{2,}} | `` | '' | .
    """,
    re.VERBOSE,
)
# The same pattern. To `regex`, every combining mark and joiner is part of a word.
_TOKEN_WITH_MARKS = regex.compile(_TOKEN.pattern, regex.VERBOSE)
_MARK = regex.compile(r"[\p{M}\u200c\u200d]")
_CLITIC = re.compile(r"(?<=\w)(?:n't|'(?:s|re|ve|ll|d|m))(?=(?:'(?:ve|d|ll))?$)", re.IGNORECASE)
_NUMBER_SIGN = re.compile(r"\b(No|NO|no|Nos|Vol|Art|Fig) \. (?=\d)")
_LONGEST_CACHED = 40
_MOST_CACHED = 1 << 17


def treebank_tokens(text: str, version: int = 1) -> str:
    """The tokens of `text`, joined by single spaces. `version` is that of `TextConfig`."""
    if not text.isascii():
        text = normalize_unicode(text)
    known = _PIECES[version]
    # Most pieces are plain words. Telling so is quicker than a look-up in a large table.
    tokens = " ".join(
        [piece if piece.isalpha() and piece.isascii() else known[piece] for piece in text.split()]
    )
    if " . " in tokens:
        tokens = _NUMBER_SIGN.sub(r"\1. ", tokens)
    if tokens.endswith(".") and tokens[-2:-1].isalpha():
        tokens += " ."  # as in the Treebank, a last abbreviation also ends the sentence
    return tokens


def _split(piece: str, version: int) -> str:
    piece = piece.translate(_LOOKALIKES)
    tokens: list[str] = []
    has_marks = version > 1 and not piece.isascii() and _MARK.search(piece)
    for match in (_TOKEN_WITH_MARKS if has_marks else _TOKEN).finditer(piece):
        token, word = match[0], match["word"]
        if word:
            word = word.replace("–", "-")
            if match["stop"] and (
                keeps_full_stop(word, ENGLISH) if version > 1 else is_abbreviation(word)
            ):
                tokens.append(f"{word}.")
                continue
            tokens.append(_CLITIC.sub(r" \g<0>", word) if "'" in word else word)
            if match["stop"]:
                tokens.append(".")
        elif token in ('"', "'"):
            follows = piece[match.end() : match.end() + 1]
            at_start = not tokens or tokens[-1] in _OPENERS
            opens = follows.isalnum() or (at_start and follows not in ",;:?!)")
            tokens.append(("`" if opens else "'") * (2 if token == '"' else 1))
        elif token.startswith(("..", "--")):
            tokens.append("..." if token[0] == "." else "--")
        else:
            tokens.append(_SPELLINGS.get(token, token))
    return " ".join(tokens)


class _Pieces(dict[str, str]):
    """The tokens of each piece of text. Unlike `lru_cache`, this can decline a long key."""

    def __init__(self, version: int) -> None:
        self._version = version

    def __missing__(self, piece: str) -> str:
        tokens = _split(piece, self._version)
        if len(self) >= _MOST_CACHED:
            self.clear()
        if len(piece) <= _LONGEST_CACHED:
            self[piece] = tokens
        return tokens


_PIECES = {version: _Pieces(version) for version in (1, 2)}
