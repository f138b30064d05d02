"""Tokens for any language that has no rules of its own. A word stays whole, marks and all."""

from functools import lru_cache

import regex

from nhg_core.text.abbreviations import keeps_full_stop
from nhg_core.text.language import Language
from nhg_core.text.scripts import SPACE_TOKEN, UNIT

_LETTERS = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\u200c\u200d]*+"
_TOKEN = regex.compile(
    rf"""
    (?P<word>
        (?: ^- | (?<![\w.]) [-+] (?=\d) )?      # "und -entwicklung", -3
        {_LETTERS}
        (?> (?: (?: [-–./&'@_·׳״՚՛՜՞] | \.- | (?<=\d)[,:٫٬](?=\d) | (?<=\p{{Hebrew}})"
              | [:*](?=\p{{Ll}})                # "EU:n", "Lehrer*innen"
            ) {_LETTERS} )* )
        (?: -(?=,?$) | ׳ )?                     # "Bau- und"
    )
    (?P<stop> \.(?!\.\.) )?
    | <unk> | \.{{2,}} | -{{2,}} | `` | '' | . \p{{M}}*+
    """,
    regex.VERBOSE,
)
_LOOKALIKES = str.maketrans({"’": "'", "´": "'", "‐": "-", "‑": "-", "−": "-"})
_DOUBLE_QUOTES, _SINGLE_QUOTES = frozenset('"“”„«»'), frozenset("'‘‚‹›")
_OPENERS = frozenset({"``", "`", "(", "[", "-", "–", "—", "¿", "¡"})
_CHARACTER = regex.compile(rf"<unk>|{UNIT}|\S\p{{M}}*+", regex.V1)
_LONGEST_CACHED = 40


def word_tokens(text: str, language: Language) -> str:
    """The tokens of a language with spaces. Quotes are spelt by direction, as in the Treebank."""
    if "፡" in text or "::" in text:  # Ethiopic's own word space, of which two make a full stop
        text = text.replace("፡፡", "።").replace("::", "።").replace("፡", " ")
    return " ".join(
        (_split_cached if len(piece) <= _LONGEST_CACHED else _split)(piece, language)
        for piece in text.split()
    )


def character_tokens(text: str) -> str:
    """The tokens of a language without spaces: its characters, and whole numbers and Latin words.

    A space parts phrases there, so it is a token too.
    """
    return " ".join(_CHARACTER.findall(SPACE_TOKEN.join(text.split())))


def _split(piece: str, language: Language) -> str:
    if piece.isalpha():
        return piece
    piece = piece.translate(_LOOKALIKES)
    tokens: list[str] = []
    for match in _TOKEN.finditer(piece):
        token, word = match[0], match["word"]
        if word:
            if match["stop"] and not keeps_full_stop(word, language):
                token = f"{word} ."
        elif token in _DOUBLE_QUOTES or token in _SINGLE_QUOTES:
            # Languages disagree on which way a quote faces, so only one that stands alone tells.
            follows = piece[match.end() : match.end() + 1]
            at_start = not tokens or tokens[-1] in _OPENERS
            if not follows:
                opens = at_start and token in "«‹„‚"
            else:
                opens = (at_start or tokens[-1] == ":") and follows not in ",;:?!).።।"
                opens |= token in "«„" and follows.isalnum()
            token = ("`" if opens else "'") * (2 if token in _DOUBLE_QUOTES else 1)
        elif token.startswith("..") or token == "…":
            token = "..."
        elif token.startswith("--"):
            token = "--"
        tokens.append(token)
    return " ".join(tokens)


_split_cached = lru_cache(maxsize=2**16)(_split)
