"""Hedge Trimmer (Dorr et al. 2003): remove constituents from the lead sentence until it fits.

The last resort, removing modifiers and then cutting, is from the authors' report of 2005.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from nhg_core.annotation.trees import Tree, flat_tree, read_tree
from nhg_core.models.extractive import ExtractiveModel
from nhg_core.models.vocabulary import Source
from nhg_core.text.word_lists import (
    ARTICLES,
    MONTH_ABBREVIATIONS,
    MONTHS,
    NEGATIONS,
    NON_TOPIC_WORDS,
    WEEKDAYS,
)

# Low-content words go however short the sentence is: articles, dates and punctuation.
_PUNCTUATION = re.compile(r"""[-.,;:!?'"`_()\[\]]+|-[lr][rsc]b-""")
_NAMING = re.compile(r"[^\W\d_][^#]+$")

# Dorr et al. find time expressions with an entity tagger. A tree has no entities, so ours are
# found by their words.
_DAY = rf"(?:{'|'.join(WEEKDAYS)}|today|yesterday|tomorrow|tonight)"
_MONTH = rf"(?:{'|'.join(MONTHS)}|(?:{'|'.join(MONTH_ABBREVIATIONS)}|sep)\.?)"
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


Fits = Callable[[list[int]], bool]  # whether the tokens at these positions are short enough

_NOUNS = frozenset({"NN", "NNS", "NNP", "NNPS"})


class HedgeTrimmer(ExtractiveModel):
    """Hedge Trimmer as a model. It trains nothing."""

    required_annotations = ("parse",)

    def choose(self, source: Source, max_bytes: int) -> list[int]:
        return trim(source.annotations.parse, source.words, max_bytes)


def is_punctuation(word: str) -> bool:
    """Tell whether a token is punctuation, in the treebank's spelling too."""
    return bool(_PUNCTUATION.fullmatch(word.lower()))


def low_content(tree: Tree, words: Sequence[str]) -> set[int]:
    """Return the positions of articles, dates and punctuation. `words` must cover the tree."""
    positions = {index for index in tree.positions() if is_punctuation(words[index])}
    positions.update(
        node.position
        for node in tree.walk()
        if node.position is not None and _is_article(node, words)
    )
    times = set(_time_positions(words))
    # A preposition goes with its object: [PP on [NP Friday]], but not [PP on [NP Friday 's vote]].
    for node in tree.walk():
        if node.label == "PP" and len(inside := node.positions()) > 1:
            first_object = node.children[1].positions() if len(node.children) > 1 else inside[1:]
            rest = set(first_object) - positions
            if rest and rest <= times:
                positions.add(inside[0])
    return positions | times


def can_be_topic(words: Sequence[str]) -> list[bool]:
    """Mark each word that is not unknown, a number, a date, a clitic or a function word."""
    times = set(_time_positions(words))
    return [
        index not in times
        and word != "UNK"
        and word.lower() not in NON_TOPIC_WORDS
        and bool(_NAMING.match(word))
        for index, word in enumerate(words)
    ]


def _is_article(node: Tree, words: Sequence[str]) -> bool:
    return (
        node.position is not None
        and words[node.position].lower() in ARTICLES
        and node.label in ("DT", "")
    )


def _time_positions(words: Sequence[str]) -> Iterator[int]:
    text = " ".join(words).lower()
    for match in _TIME.finditer(text):
        first = text.count(" ", 0, match.start())
        yield from range(first, first + match[0].count(" ") + 1)


def trim(parse: str, words: Sequence[str], max_bytes: int) -> list[int]:
    """Trim a sentence to `max_bytes`, and return the positions of the words that stay, in order."""
    return trim_until(parse, words, lambda kept: size(words, kept) <= max_bytes)


def size(words: Sequence[str], positions: Iterable[int]) -> int:
    """Return the bytes of the words at these positions, joined by spaces."""
    return len(" ".join(words[index] for index in positions).encode(errors="replace"))


def trim_until(parse: str, words: Sequence[str], fits: Fits) -> list[int]:
    """Apply the rules in turn until the sentence `fits`, and return the positions that stay."""
    tree = read_tree(parse)
    if tree is None or len(tree.positions()) > len(words):
        tree = flat_tree([""] * len(words))
    clause = _main_clause(tree, words)
    removed = low_content(clause, words)
    kept = [index for index in clause.positions() if index not in removed]

    def shorten(kept: list[int], *rules: Iterable[list[int]]) -> list[int]:
        for positions in (positions for rule in rules for positions in rule):
            if fits(kept):
                break
            kept = [index for index in kept if index not in positions] or kept
        return kept

    kept = shorten(kept, _xp_over_xp(clause), _preposed_adjuncts(clause))
    without_pps = shorten(kept, _trailing(clause, "PP"))
    if fits(without_pps):
        kept = without_pps
    else:  # the PPs come back, since removing an SBAR may make room for them
        kept = shorten(
            kept, _trailing(clause, "SBAR"), _trailing(clause, "PP"), _modifiers(clause, words)
        )
    while kept and not fits(kept):
        kept.pop()
    return kept or _any_word(words, fits)


def _main_clause(tree: Tree, words: Sequence[str]) -> Tree:
    """The lowest leftmost S with an NP and a VP: in "[S [S X] , police said]", X."""

    def start(node: Tree) -> int:
        return next(
            (index for index in node.positions() if not is_punctuation(words[index])), len(words)
        )

    clauses = [node for node in tree.walk() if node.label == "S" and _subject(node) is not None]
    return min(reversed(clauses), key=start, default=tree)


def _subject(clause: Tree) -> int | None:
    """Which child is the last NP before the first VP. An earlier NP is an adjunct."""
    labels = [child.label for child in clause.children]
    before = labels[: labels.index("VP")] if "VP" in labels else []
    return max((index for index, label in enumerate(before) if label == "NP"), default=None)


def _xp_over_xp(clause: Tree) -> Iterator[list[int]]:
    """Yield all but the first child of each [XP [XP ...] ...], where XP is NP, VP or S."""
    for node in _from_the_end(clause):
        if node.label in ("NP", "VP", "S") and node.children[0].label == node.label:
            if (
                node.label == "NP"
                and node.children[0].children[-1:]
                and node.children[0].children[-1].label == "POS"
            ):
                continue  # [NP [NP Peru 's] president] has its head last
            yield [index for child in node.children[1:] for index in child.positions()]


def _preposed_adjuncts(clause: Tree) -> Iterator[list[int]]:
    yield [
        index for child in clause.children[: _subject(clause) or 0] for index in child.positions()
    ]


def _trailing(clause: Tree, label: str) -> Iterator[list[int]]:
    return (node.positions() for node in _from_the_end(clause) if node.label == label)


def _modifiers(clause: Tree, words: Sequence[str]) -> Iterator[list[int]]:
    """Adverbs, then adjectives before a noun, then nouns before a noun."""
    tokens = [node for node in clause.walk() if node.position is not None][::-1]
    for node in tokens:
        if node.label.startswith("RB") and words[node.positions()[0]].lower() not in NEGATIONS:
            yield node.positions()
    for tags in ({"JJ", "JJR", "JJS"}, _NOUNS):
        for phrase in _from_the_end(clause):
            if phrase.label == "NP" and phrase.children[-1].label in _NOUNS:
                yield from (c.positions() for c in phrase.children[:-1] if c.label in tags)


def _from_the_end(clause: Tree) -> list[Tree]:
    """List a clause's phrases, the deepest rightmost first."""
    return [node for node in clause.walk() if node.children][::-1]


def _any_word(words: Sequence[str], fits: Fits) -> list[int]:
    positions = sorted(range(len(words)), key=lambda index: is_punctuation(words[index]))
    return next(([index] for index in positions if fits([index])), [])
