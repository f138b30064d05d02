"""Whether the numbers of a headline are its article's."""

import re

_FIGURE = re.compile(r"[\d¼-¾⅐-⅞]+(?:[.,]\d+)*")
_HAN_NUMERAL = re.compile("[零〇二两三四五六七八九十百千万亿]+")  # 一 is part of too many words
_WORD = re.compile("[a-z]+")
# "One" is as often a pronoun, and "thousands" only an estimate.
_NUMBER_WORDS = frozenset(
    """zero two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety
    hundred thousand million billion trillion""".split()  # noqa: SIM905
)
_ABBREVIATED = {"mln": "million", "bln": "billion", "bn": "billion"}


class Numbers:
    """An article's figures, Chinese numerals and English number words."""

    def __init__(self, article: str) -> None:
        self._article = article
        self._figures = set(_FIGURE.findall(article))
        self._words = _number_words(article)

    def cover(self, headline: str, may_grow: bool = False) -> bool:
        """With `may_grow`, the headline's last word or figure need only begin well."""
        for figure in _FIGURE.finditer(headline):
            if figure[0] in self._figures:
                continue
            rest = headline[figure.start() :]
            if not (may_grow and any(known.startswith(rest) for known in self._figures)):
                return False
        if not all(numeral in self._article for numeral in _HAN_NUMERAL.findall(headline)):
            return False
        # "Ten" may yet become "tennis".
        settled = headline.lower().rstrip("abcdefghijklmnopqrstuvwxyz" if may_grow else "")
        return _number_words(settled) <= self._words


def _number_words(text: str) -> frozenset[str]:
    return _NUMBER_WORDS.intersection(_ABBREVIATED.get(w, w) for w in _WORD.findall(text.lower()))
