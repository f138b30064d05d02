"""Mending the default corpus, which went through a Chinese code page.

No library can undo a lossy conversion. These guesses would harm a sound text ("type-a", "?id=3"),
so no other input goes through them.
"""

import re

from data_prep.records import Article

# A closing quote or a dash, and the character after it, became `"?`.
_LOST_CHARACTERS = (
    (re.compile('(?<= )(?:" )?\ufffd+C\\??| "\\?(?=\\S)'), " -- "),
    (re.compile(r'(?<=\S)"\?(?=[\w"$(])'), '" '),
    (re.compile(r"\ufffd+\??|(?<=[A-Za-z])\?(?=[a-z])|(?<= )\?(?=\w)"), ""),
)
_HAS_LOST_CHARACTERS = re.compile(r"\ufffd|\?\S")

# No-break spaces became hyphens. In these places a real hyphen is unlikely.
_FUNCTION_WORDS = "the|an|a|and|of|with|from|is|are|was|were|has|had|will|said|that|his|her|its"
_FALSE_HYPHEN = re.compile(
    r"-(?:"
    r"(?<=[a-z]{2}[.?!]-)(?=[A-Z\s\"(])|(?<=[,;:]-)(?=[^\W\d])|(?<=[.,?!]\"-)(?!-)"
    r"|(?<= -)(?=[A-Za-z]{3})|(?<='s-)(?=[A-Z])"
    rf"|(?<=[\w\"]-)(?=(?:{_FUNCTION_WORDS}|their)\s)"
    + "".join(rf"|(?<= {word}-)(?!been|-)" for word in _FUNCTION_WORDS.split("|"))
    + r"|(?<= to-)(?!do\b|go\b|be\b|-)|(?<=\w-)(?=(?:in|on|at|to) (?:the|a|[A-Z]\w+day)\b)"
    r")"
)
_LOST_CELL_END = re.compile(r'"\?,\S.*')  # the next CSV cell has run into this one


def fix_encoding(article: Article) -> Article:
    headline = _LOST_CELL_END.sub('"', article.headline)
    return article._replace(headline=_mend(headline), body=_mend(article.body))


def _mend(text: str) -> str:
    if _HAS_LOST_CHARACTERS.search(text):
        for pattern, replacement in _LOST_CHARACTERS:
            text = pattern.sub(replacement, text)
    return _FALSE_HYPHEN.sub(" ", text)
