"""What an article shows about the spelling of each of its words."""

import re
from collections import Counter
from functools import cached_property

from nhg_core.text.abbreviations import is_abbreviation
from nhg_core.text.printing.words import GRAMMAR, NAMES, SMALL, WORD, is_common, key_of

_MOST_USES = 16  # of one word, which keeps the time linear
_OPENING = re.compile(r"""[!?:\n“‘]|(?<![\w.,])["']$""")
_ORDINARY_ENDING = re.compile(r"...(?:ing|ed|ly|tions?|ments?|ers|ors|ists|ants|ities|ives?)$")
_UNITED_STATES = re.compile(r"(?i)\b(?:united states|u\.s\b|usa\b|america|washington)")


class CasingStatistics:
    def __init__(self, article: str) -> None:
        self.text = article
        parts = WORD.split(article)
        self.words, self.gaps = parts[1::2], parts[::2]  # gap i stands before word i
        self.keys = [*map(key_of, self.words), ""]  # the last stands beyond both ends
        self._uses: dict[str, list[int]] = {}
        for at, key in enumerate(self.keys[:-1]):
            self._uses.setdefault(key, []).append(at)

    def __contains__(self, key: str) -> bool:
        return key in self._uses

    def letters(self, key: str) -> str | None:
        """The word's first spelling, whatever its case is worth."""
        return self.words[self._uses[key][0]] if key in self else None

    def in_phrase(self, before: str, key: str, after: str) -> str | None:
        """The spelling beside the same neighbour, as in "New York" against "new law"."""
        votes: Counter[str] = Counter()
        for at in self._telling_uses(key):
            for other, wanted in ((at - 1, before), (at + 1, after)):
                if not wanted or self.keys[other] != wanted or not self._touch(at, other):
                    continue
                if self._opens(at):
                    if not is_common(key) and self._is_name(other):
                        votes[self.words[at]] += 1
                elif wanted not in GRAMMAR and not wanted.startswith("'"):
                    votes[self.words[at]] += 1
        return max(votes, key=votes.__getitem__, default=None)

    def linked(self, phrase: list[str]) -> list[str]:
        """The spellings of the keys of a phrase such as "Court of Justice", if it is a name."""
        for at in self._telling_uses(phrase[0]):
            words = self.words[at : at + len(phrase)]
            is_same = self.keys[at : at + len(phrase)] == phrase
            if is_same and self._is_name(at) and words[-1].istitle() and not self._opens(at):
                return words
        return []

    def alone(self, key: str) -> str | None:
        """The spelling inside sentences. "Supreme Court" says nothing about "court"."""
        votes: Counter[str] = Counter()
        for at in self._telling_uses(key):
            word = self.words[at]
            if not word.istitle():
                votes[word] += 3
            elif not self._opens(at) and key not in GRAMMAR:
                if not self._is_in_name(at):
                    votes[word] += 2
                elif not is_common(key):
                    votes[word] += 1
        return max(votes, key=votes.__getitem__, default=None)

    def as_opener(self, key: str) -> str | None:
        """A word that only opens sentences is a name, unless it looks like an ordinary word."""
        if is_common(key) or _ORDINARY_ENDING.search(key):
            return None
        return next((self.words[at] for at in self._telling_uses(key)), None)

    @cached_property
    def acronyms(self) -> frozenset[str]:
        """The initials of each capitalised phrase, with and without its small words."""
        letters = "".join(
            ("" if gap in (" ", "-") else " ")
            + (key[0].upper() if word.istitle() else key[0] if key in SMALL else " ")
            for word, key, gap in zip(self.words, self.keys, self.gaps, strict=False)
        )
        phrases = re.findall(r"[A-Z](?:[a-z]?[A-Z])+", letters)
        forms = {form for run in phrases for form in (run, re.sub("[a-z]", "", run))}
        forms |= {form[1:] for form in forms if form.startswith("T")}  # "The"
        return frozenset(form.lower() for form in forms if len(form) > 2)

    @cached_property
    def mentions_united_states(self) -> bool:
        return _UNITED_STATES.search(self.text) is not None

    @cached_property
    def is_cased(self) -> bool:
        return not self.text.islower() and not self.text.isupper()

    def _telling_uses(self, key: str) -> list[int]:
        uses = self._uses.get(key, [])[:_MOST_USES] if self.is_cased else []
        return [at for at in uses if not self._is_shouted(at)]

    def _is_shouted(self, at: int) -> bool:
        """Whether capitals come from a dateline or a heading, rather than from an acronym."""
        word, key = self.words[at], self.keys[at]
        if not word.isupper():
            return False
        name = NAMES.get((key,))
        near = self.words[max(at - 1, 0) : at + 2]
        return (
            (name is not None and name[0].istitle())
            or key in SMALL
            or (len(key) > 4 and is_common(key))
            or (len(near) > 2 and all(map(str.isupper, near)) and "," not in self.gaps[at])
        )

    def _opens(self, at: int) -> bool:
        gap = self.gaps[at]
        if at == 0 or _OPENING.search(gap[-8:]):
            return True
        return "." in gap and (self.keys[at] in GRAMMAR or not is_abbreviation(self.words[at - 1]))

    def _touch(self, at: int, other: int) -> bool:
        second = max(at, other)
        return self.gaps[second] in (" ", "-", "", "'", "’", ". ") and not self._opens(second)

    def _is_name(self, at: int) -> bool:
        return self.keys[at] not in GRAMMAR and self.keys[at] != "" and self.words[at][0].isupper()

    def _is_in_name(self, at: int) -> bool:
        return self.words[at][0].isupper() and (
            any(self._is_name(other) and self._touch(at, other) for other in (at - 1, at + 1))
            or self.keys[at + 1] in ("of", "for")
            or (self.keys[at - 1] == "of" and at > 1 and self._is_name(at - 2))
        )
