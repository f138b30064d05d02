"""What one headline must be like, and a headline in the making."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from nhg_core.models.vocabulary import EOS_ID, Vocabulary, Source


class Hypothesis(NamedTuple):
    ids: tuple[int, ...] = ()
    positions: tuple[int, ...] = ()  # of each id in the source
    log_prob: float = 0.0
    text: str = ""  # as it would be printed
    words: int = 0
    source: Source | None = None  # of an ended draft

    @property
    def is_finished(self) -> bool:
        return self.ids[-1:] == (EOS_ID,)


Constraint = Callable[[Hypothesis], bool]  # whether a draft may stand


@dataclass(frozen=True)
class Constraints:
    source: Source
    vocabulary: Vocabulary
    min_words: int
    max_words: int
    join: Callable[[list[str]], str] = " ".join  # from tokens to the printed text
    guards: tuple[Constraint, ...] = ()
    cut_at: int | None = None  # bytes; a word that would pass them gives way to the end mark
    must_fill: bool = False  # whether that is the only way to end

    def is_cut_before(self, draft: Hypothesis, word: int, place: int) -> bool:
        """Never within a word."""
        if self.cut_at is None or word == EOS_ID:
            return False
        tokens = self.vocabulary.decode((*draft.ids, word), (*draft.positions, place), self.source)
        return len(tokens) > draft.words and len(self.join(tokens).encode()) > self.cut_at

    def draft(
        self, ids: tuple[int, ...], places: tuple[int, ...], log_prob: float
    ) -> Hypothesis | None:
        """None if the brief rules these ids out."""
        if self.guards or self.vocabulary.is_subword or ids[-1] == EOS_ID:
            tokens = self.vocabulary.decode(ids, places, self.source)
            source = self.source if ids[-1] == EOS_ID else None
            draft = Hypothesis(ids, places, log_prob, self.join(tokens), len(tokens), source)
        else:  # nothing would read the text
            draft = Hypothesis(ids, places, log_prob, words=len(ids))
        if draft.words > self.max_words or (draft.is_finished and draft.words < self.min_words):
            return None
        for guard in self.guards:
            if not guard(draft):
                return None
        return draft
