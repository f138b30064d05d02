"""Whether a text holds a phrase, and whether the quotations of a headline are its article's."""

import re
from functools import cached_property, lru_cache

from nhg_core.text.scripts import is_unspaced, normalize_unicode, units
from nhg_core.text.word_lists import without_accents

_OPENS = (
    r"""(?<![^\s(\[:—–-])(?:["“„«]|['‘](?!\d\ds?\b|(?:em|til|n)\b))|[「『]|(?<=[^\x00-\u2e7f])“"""
)
_CLOSES = r"""["”“»」』]|['’](?!\w)"""
_QUOTATION = re.compile(rf"(?:{_OPENS})(.{{1,600}}?)(?:(?P<mark>{_CLOSES})|$)", re.DOTALL)
_IN_ARTICLE = re.compile(
    r"""["“„«「『][^"“”„«»」』]*+["“”»」』]?|(?<!\w)['‘](?:[^'‘’]|['’](?=\w))*"""
)


@lru_cache(maxsize=2**14)
def phrase_key(text: str) -> str:
    """The form in which phrases are compared: bare words in lower case, each between spaces."""
    plain = without_accents(normalize_unicode(text)).casefold()
    plain = re.sub(r"(?<=\b\w)\.(?=\w\b)", "", re.sub("['’]", " ", plain))  # "U.S." is "US"
    words = [*"".join(units(plain))] if is_unspaced(plain) else units(plain)
    return f" {' '.join(words)} "


def has_phrase(text: str, phrase: str) -> bool:
    """Whether a text has a word or phrase whole, whatever their case, accents and punctuation."""
    return phrase_key(phrase) in phrase_key(text)


class Quotations:
    """An article's words, which a headline's quotations must repeat.

    If `strict`, the article must have them inside quotation marks too.
    """

    def __init__(self, article: str, strict: bool = False) -> None:
        self._article, self._strict = article, strict

    def lacking(self, headline: str, may_grow: bool = False) -> list[str]:
        """The headline's quotations that the article lacks.

        With `may_grow`, one that is still open is judged too, and need only begin well.
        """
        quotations = []
        for match in _QUOTATION.finditer(headline):
            if match["mark"] or may_grow:
                parts = map(phrase_key, re.split(r"\.\.\.|…", match[1]))
                keys = (key if match["mark"] else key.rstrip() for key in parts if key.strip())
                if not all(key in self._words for key in keys):
                    quotations.append(match[1].strip(" ,."))
        return quotations

    @cached_property
    def _words(self) -> str:
        parts = _IN_ARTICLE.findall(self._article) if self._strict else [self._article]
        return "|".join(map(phrase_key.__wrapped__, parts))
