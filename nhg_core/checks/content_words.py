"""The words that carry a line's content, and whether another text has them.

Chinese is read by character whatever the corpus's unit, as it is scored.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from nhg_core.scoring.stemming import irregular_forms, stem
from nhg_core.text.language import Language
from nhg_core.text.word_lists import GRAMMAR, HAN, NAMES, WORD, is_common, key_of

_PLACEHOLDER = re.compile(r"<unk>|(?<![A-Za-z])UNK(?![A-Za-z])|-[lr][rsc]b-|-[LR][RSC]B-|\bn't\b")
_CHINESE_UNIT = re.compile(rf"[{HAN}]|[A-Za-z]+")
_PARTICLES = frozenset("的了着在是和与及或也就都吗呢啊之将已被把")
_NUMERALS = frozenset("二两三四五六七八九十")  # compared as numbers, where 五 is 5
# In news, "us" is the country. The last four are what is left of a masked ordinal.
_NOT_CONTENT = (GRAMMAR - {"us"}) | _PARTICLES | _NUMERALS | {"say", "st", "nd", "rd", "th"}
_SHORT_FOR = {
    "us": "america", "uk": "britain", "tv": "television", "jan": "january", "feb": "february",
    "aug": "august", "sept": "september", "oct": "october", "nov": "november", "dec": "december",
}  # fmt: skip

_SHARED_START = 5  # letters, as in "retire" and "retirement"
_SHORTEST_ROOT = 4  # "iraq" in "iraqi", and the "chin" of "china" and "chinese"
_LONGEST_INITIALS = 4


class ContentWord(NamedTuple):
    written: str
    key: str  # lower case, without accents or full stops
    stem: str


def readable(text: str, language: Language) -> str:
    """Chinese without the spaces between its tokens."""
    return text.replace(" ", "") if not language.has_spaces else text


def plain(text: str, language: Language) -> str:
    """What the rules read. An unknown word tells nothing either way, so it is left out."""
    return _PLACEHOLDER.sub(" ", unicodedata.normalize("NFKC", readable(text, language)))


class ContentWords:
    """An article, a reference or a headline."""

    def __init__(self, text: str, language: Language) -> None:
        self.language = language
        self.plain = plain(text, language)
        pattern = _CHINESE_UNIT if not language.has_spaces else WORD
        self.words = list(filter(None, map(_content_word, pattern.findall(self.plain))))

    def place(self, word: ContentWord) -> int | None:
        """Where among `words` this word first stands, in any form."""
        for form in _forms(word):
            if form in self._places:
                return self._places[form]
        if len(word.key) <= _LONGEST_INITIALS and word.key.isascii():
            return self._initials.get(word.key)
        return None

    def has(self, word: ContentWord) -> bool:
        return self.place(word) is not None

    def lacks(self, words: Iterable[ContentWord]) -> list[ContentWord]:
        return [word for word in words if not self.has(word)]

    def shared_with(self, other: "ContentWords") -> list[ContentWord]:
        """One Chinese character is shared by chance, so it needs a neighbour that is shared too."""
        if self.language.has_spaces:
            return [word for word in self.words if other.has(word)]
        return in_pairs(self.words, other.plain)

    @cached_property
    def _places(self) -> dict[str, int]:
        places: dict[str, int] = {}
        for place, word in enumerate(self.words):
            for form in _forms(word):
                places.setdefault(form, place)
        return places

    @cached_property
    def _initials(self) -> dict[str, int]:
        """So that "united nations" answers for "un"."""
        letters = "".join(word.key[0] for word in self.words)
        return {
            letters[start : start + size]: start
            for size in range(2, _LONGEST_INITIALS + 1)
            for start in reversed(range(len(letters) - size + 1))
        }


def in_pairs(words: Sequence[ContentWord], text: str) -> list[ContentWord]:
    """The Chinese characters that `text` has together with the one before or after."""
    pairs = (pair for pair in pairwise(words) if pair[0].written + pair[1].written in text)
    return list(dict.fromkeys(word for pair in pairs for word in pair))


def joined(words: Iterable[ContentWord], language: Language) -> str:
    """Each word once, to show a reader."""
    return language.separator.join(dict.fromkeys(word.written for word in words))


@lru_cache(maxsize=2**16)
def _content_word(written: str) -> ContentWord | None:
    key = key_of(written).replace(".", "")
    is_letter = len(key) == 1 and key.isascii()
    if key in _NOT_CONTENT or is_letter or not key.isalpha():
        return None
    # ROUGE stems no word of three letters, such as "won" or "met".
    return ContentWord(
        written, key, (irregular_forms().get(key) or stem(key)) if key.isascii() else key
    )


@lru_cache(maxsize=2**16)
def _forms(word: ContentWord) -> tuple[str, ...]:
    """Two words count as one if they share a form."""
    forms = [word.stem, _SHORT_FOR.get(word.key, word.key)[:_SHARED_START]]
    if (word.key,) in NAMES:
        forms.append(word.key[:_SHORTEST_ROOT])
    return tuple(dict.fromkeys(forms))


# MERGED analysis/names:
# The names in a headline that its article lacks. Headlines are scored in lower case.

_LISTED = frozenset(name[0] for name in NAMES if len(name) == 1) | {"us"}
_INSIDE_SENTENCE = re.compile(r"(?<=[a-z,] )[A-Za-z]+")

_CHINESE_PLACES = """
    北京 天津 上海 重庆 河北 山西 辽宁 吉林 黑龙江 江苏 浙江 安徽 福建 江西 山东 河南
    湖北 湖南 广东 海南 四川 贵州 云南 陕西 甘肃 青海 台湾 内蒙古 广西 西藏 宁夏 新疆
    香港 澳门 广州 深圳 南京 杭州 武汉 成都 西安 郑州 长沙 青岛 厦门 苏州 沈阳 中国
    美国 英国 法国 德国 日本 韩国 朝鲜 印度 俄罗斯 巴西 加拿大 澳大利亚 意大利 西班牙 泰国 越南
    伊朗 欧洲 亚洲 非洲
"""
# A listed place, a word in Latin letters, a title, or a speaker before the opening colon.
_CHINESE_NAME = re.compile(
    "|".join(
        [*_CHINESE_PLACES.split(), "[A-Za-z]{2,}", "(?<=《)[^《》]+(?=》)", f"^[{HAN}]{{2,4}}(?=:)"]
    )
)


def known_names(articles: Iterable[str]) -> frozenset[str]:
    """Listed English names, and words that these articles mostly capitalise inside a sentence."""
    counts = Counter(word for article in articles for word in _INSIDE_SENTENCE.findall(article))
    capitalised = (word for word, count in counts.items() if count > counts[word.lower()])
    return _LISTED.union(key for key in map(str.lower, capitalised) if not is_common(key))


def lacking_names(
    headline: ContentWords, article: ContentWords, names: frozenset[str]
) -> list[str]:
    if not headline.language.has_spaces:
        text = article.plain.lower()
        found = [it for it in _CHINESE_NAME.findall(headline.plain) if it.lower() not in text]
    else:
        found = [word.written for word in article.lacks(headline.words) if word.key in names]
    return list(dict.fromkeys(found))
