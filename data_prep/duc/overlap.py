"""Finding DUC's documents in another corpus, by id and by text."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from data_prep.corpora.gigaword import canonical_id
from data_prep.duc.reading import DucDocument

# Wires resend a story with small edits, and corpora differ in tokeniser, datelines, digits and
# rare words. So texts match when most pairs of adjacent words in the shorter one recur.
_SHARED = 0.7
_MIN_SHARED_PAIRS = 5
_PROBE_WORDS = 3

_WORD = re.compile(r"[a-z]+")
_NOT_WORDS = re.compile(r"-[lr]rb-|<unk>|&amp;")


class DucOverlap:
    """An index of DUC's documents, which recognises them in another corpus.

    Beam copies a job many times, so the index is built only where it is first used.
    """

    def __init__(self, documents: Sequence[DucDocument]) -> None:
        self._ids = {canonical_id(document.id or "") for document in documents} - {None}
        self._sources = "\n".join(document.source.lower() for document in documents)

    @cached_property
    def _word_pairs(self) -> list[set[tuple[str, str]]]:
        return [set(pairwise(_words(source))) for source in self._sources.split("\n")]

    @cached_property
    def _index(self) -> dict[str, list[int]]:
        index = defaultdict(list)
        for number, words in enumerate(map(_words, self._sources.split("\n"))):
            for start in range(len(words) - _PROBE_WORDS + 1):
                index[" ".join(words[start : start + _PROBE_WORDS])].append(number)
        return index

    def match(self, document_id: str, source: str) -> str | None:
        """The reason for dropping a document with this normalised opening, if it is DUC's."""
        if self._ids and canonical_id(document_id) in self._ids:
            return "duc_id"
        words = _words(source)
        candidates: set[int] = set()
        for start in range(0, len(words), _PROBE_WORDS):
            candidates.update(self._index.get(" ".join(words[start : start + _PROBE_WORDS]), ()))
        pairs = set(pairwise(words)) if candidates else set()
        for number in candidates:
            theirs = self._word_pairs[number]
            needed = max(_MIN_SHARED_PAIRS, _SHARED * min(len(pairs), len(theirs)))
            if len(pairs & theirs) >= needed:
                return "duc_text"
        return None


def _words(text: str) -> list[str]:
    return _WORD.findall(_NOT_WORDS.sub(" ", text))
