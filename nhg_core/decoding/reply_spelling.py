"""Spelling a decoder-only model's reply, whose label and wrapping are no part of the headline."""

import re
from functools import cache

from nhg_core.decoding.spelling import Join, Speller, Spelling
from nhg_core.models.backbone.replies import LABEL, LABEL_WORDS, ReplyVocabulary
from nhg_core.models.vocabulary import Source, Vocabulary
from nhg_core.text.config import TextConfig

_OPENING = re.compile(rf"""(?:{LABEL}|[\s"“'‘*])+""")
_CLOSING = re.compile(r"""[.!?]*["”*]+\.?""")


def speller_for(
    vocabulary: Vocabulary, join: Join = " ".join, text: TextConfig | None = None
) -> Speller:
    """Build the speller that suits a vocabulary, for one batch."""
    if isinstance(vocabulary, ReplyVocabulary):
        return _ReplySpeller(vocabulary, join, text)
    return Speller(vocabulary, join, text)


class _ReplySpeller(Speller):
    """Hides the label and the wrapping from the constraints while a hypothesis is open.

    Only its end shows whether a first quotation mark wraps it all. The whole text is judged then.
    """

    def __init__(self, vocabulary: ReplyVocabulary, join: Join, text: TextConfig | None) -> None:
        super().__init__(vocabulary, join, text)
        self._line = cache(vocabulary.first_line)
        self._piece_tokens = cache(lambda ids: vocabulary.words_of(self._line(ids)))

    def extend(self, before: Spelling, token_id: int, position: int, source: Source) -> Spelling:
        if not (before.last_token or before.recent):
            return self._begin(before, token_id, position, source)
        if not before.is_wrapped:
            return super().extend(before, token_id, position, source)
        if _CLOSING.fullmatch(self._line((token_id,))):
            unsettled = before.recent[before.settled :]
            return before._replace(recent=unsettled, settled=0, added_words=0, added_bytes=0)
        return super().extend(before, token_id, position, source)._replace(is_wrapped=True)

    def _begin(self, before: Spelling, token_id: int, position: int, source: Source) -> Spelling:
        """Extend a hypothesis that shows no text yet. Its `pieces` may be the start of a label."""
        pieces, is_wrapped = (*before.pieces, token_id), before.is_wrapped
        line = self._line(pieces)
        if _OPENING.fullmatch(line):
            return Spelling(is_wrapped=is_wrapped or any(mark in line for mark in '"“*'))
        if any(word.startswith(line.lower().rstrip("*")) for word in LABEL_WORDS):
            return Spelling(pieces=pieces, is_wrapped=is_wrapped)
        spelling, words = Spelling(), 0
        for piece in pieces:
            spelling = super().extend(spelling, piece, position, source)
            words += spelling.added_words
        size = len(spelling.recent.encode())
        return spelling._replace(added_words=words, added_bytes=size, is_wrapped=is_wrapped)
