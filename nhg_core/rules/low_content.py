"""What Hedge Trimmer removes however short the sentence is: articles, dates and punctuation."""

import re
from collections.abc import Iterator, Sequence

from nhg_core.annotation.trees import Tree

_ARTICLES = frozenset({"a", "an", "the"})
_PUNCTUATION = re.compile(r"""[-.,;:!?'"`_()\[\]]+|-[lr][rsc]b-""")
_NAMING = re.compile(r"[^\W\d_][^#]+$")
_FUNCTION_WORDS = re.compile(
    "a|about|after|against|also|an|and|are|as|at|be|been|before|but|by|could|did|do|for|from|had"
    "|has|have|he|her|his|in|into|is|it|its|more|n't|not|of|on|or|over|said|says|she|than|that"
    "|the|their|they|this|to|was|were|when|which|while|who|will|with|would"
)

# Dorr et al. find time expressions with an entity tagger. A tree has no entities, so ours are
# found by their words.
_DAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|today|yesterday|tomorrow|tonight)"
_MONTH = (
    r"(?:january|february|march|april|may|june|july|august|september|october|november|december"
    r"|(?:jan|feb|aug|sept?|oct|nov|dec)\.?)"
)
_PART = r"(?:morning|afternoon|evening|night)"
_NUMBER = r"[\d#]"
_DATE = rf"{_MONTH} {_NUMBER}{{1,2}}(?: , {_NUMBER}{{4}})?|{_MONTH} {_NUMBER}{{4}}"
_TIME = re.compile(
    r"(?<![^ ])(?:(?:early|earlier|late|later) )?(?:"
    rf"(?:(?:last|next|this) )?{_DAY}(?: {_PART})?(?: 's)?"
    rf"|(?:last|next|this) (?:week|weekend|month|year|{_PART}|{_MONTH})(?: 's)?"
    rf"|{_DATE}|(?:(?<=\bin )|(?<=\bsince )|(?<=\buntil )){_MONTH}"
    r")(?![^ ])"
)


def is_punctuation(word: str) -> bool:
    return bool(_PUNCTUATION.fullmatch(word.lower()))


def low_content(tree: Tree, words: Sequence[str]) -> set[int]:
    """The places to remove. `words` must reach as far as the tree does."""
    places = {at for at in tree.positions() if is_punctuation(words[at])}
    places.update(
        node.place for node in tree.walk() if node.place is not None and _is_article(node, words)
    )
    times = set(_time_places(words))
    # A preposition goes with its object: [PP on [NP Friday]], but not [PP on [NP Friday 's vote]].
    for node in tree.walk():
        if node.label == "PP" and len(inside := node.positions()) > 1:
            first_object = node.children[1].positions() if len(node.children) > 1 else inside[1:]
            rest = set(first_object) - places
            if rest and rest <= times:
                places.add(inside[0])
    return places | times


def can_be_topic(words: Sequence[str]) -> list[bool]:
    """Not an unknown word, a number, a date, a clitic or a function word."""
    times = set(_time_places(words))
    return [
        at not in times
        and word != "UNK"
        and not _FUNCTION_WORDS.fullmatch(word.lower())
        and bool(_NAMING.match(word))
        for at, word in enumerate(words)
    ]


def _is_article(node: Tree, words: Sequence[str]) -> bool:
    return (
        node.place is not None
        and words[node.place].lower() in _ARTICLES
        and node.label in ("DT", "")
    )


def _time_places(words: Sequence[str]) -> Iterator[int]:
    text = " ".join(words).lower()
    for found in _TIME.finditer(text):
        first = text.count(" ", 0, found.start())
        yield from range(first, first + found[0].count(" ") + 1)
