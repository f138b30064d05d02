"""Whether the numbers of a headline are its article's."""

import re
from string import ascii_lowercase

# 一 is left out, as a part of too many words.
_FIGURE = re.compile(r"[\d¼-¾⅐-⅞]+(?:[.,]\d+)*|[零〇二两三四五六七八九十百千万亿]+")
# "One" is as often a pronoun, and "thousands" only an estimate.
_NUMBER_WORDS = frozenset(
    """zero two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety
    hundred thousand million billion trillion""".split()  # noqa: SIM905
)
_WORD = re.compile("[a-z]+ty-(?:one|two|three|four|five|six|seven|eight|nine)(?![a-z])|[a-z]+")
_ABBREVIATED = {"mln": "million", "bln": "billion", "bn": "billion"}


class Numbers:
    """An article's figures, Chinese numerals and English number words."""

    def __init__(self, article: str) -> None:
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
        # "Ten" may yet become "tennis".
        settled = headline.lower().rstrip(f"{ascii_lowercase}-" if may_grow else "")
        return _number_words(settled) <= self._words


def _number_words(text: str) -> set[str]:
    words = (_ABBREVIATED.get(word, word) for word in _WORD.findall(text.lower()))
    return {word for word in words if word.partition("-")[0] in _NUMBER_WORDS}
