"""The names in a headline that its article lacks. Headlines are scored in lower case."""

import re
from collections import Counter
from collections.abc import Iterable

from nhg_core.analysis.words import ContentWords
from nhg_core.text.printing.words import HAN, NAMES, is_common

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
    if headline.language == "zh":
        text = article.plain.lower()
        found = [it for it in _CHINESE_NAME.findall(headline.plain) if it.lower() not in text]
    else:
        found = [word.written for word in article.lacks(headline.words) if word.key in names]
    return list(dict.fromkeys(found))
