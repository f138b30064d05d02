"""Spelling a headline one id at a time, so that no step reads its whole prefix again."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from nhg_core.checks.numbers import Numbers
from nhg_core.models.vocabulary import Source, Vocabulary
from nhg_core.text.config import TextConfig

Join = Callable[[list[str]], str]  # from tokens to printed text

_NO_SOURCE = Source([], [], [])
_NO_NUMBERS = Numbers("")
_CONTINUATIONS: WeakKeyDictionary[Vocabulary, list[bool]] = WeakKeyDictionary()


class Spelling(NamedTuple):
    """The end of a hypothesis's text, and what its last id added.

    Text is *settled* once no later id can change it or make it part of a longer word or number.
    """

    recent: str = ""  # all that was not settled before the last id; once finished, the whole text
    is_finished: bool = False
    settled: int = 0  # characters at the start of `recent` that the last id has settled
    added_words: int = 0  # may be negative, where pieces merge two tokens
    added_bytes: int = 0
    # The rest is the `Speller`'s own state.
    last_token: str = ""  # before `pieces`
    tail: str = ""  # the unsettled text before `pieces`
    pieces: tuple[int, ...] = ()  # subword ids whose tokens may still change
    piece_words: int = 0  # the tokens that those spell
    is_wrapped: bool = False  # whether a reply began with a mark that `recent` leaves out


class Speller:
    """Turns ids into printed text, by spelling only the last word or two at each step.

    It remembers each result, since the hypotheses of a source share most of their neighbouring
    words, so build one for each batch. In `join`, the text that a token adds may depend only on
    the token before it. Without `text`, words are taken to have spaces between them.
    """

    def __init__(
        self, vocabulary: Vocabulary, join: Join = " ".join, text: TextConfig | None = None
    ) -> None:
        self._vocabulary, self._join = vocabulary, join
        self._has_spaces = text is None or text.language.has_spaces
        self._by_character = text is not None and not self._has_spaces and text.unit == "characters"
        self._continues = continuation_table(vocabulary) if vocabulary.is_subword else []
        self._spellings: dict[tuple[str, str, tuple[int, ...], str | int], Spelling] = {}
        self._piece_tokens = cache(lambda ids: vocabulary.decode(ids, (), _NO_SOURCE))
        self._length_alone = cache(lambda token: len(join([token])))

    def extend(self, before: Spelling, token_id: int, position: int, source: Source) -> Spelling:
        """Spell one more id, which stands at `position` of the source, or at NO_POSITION."""
        token: str | int = token_id
        if not self._continues:
            [token] = self._vocabulary.decode((token_id,), (position,), source)
        key = before.last_token, before.tail, before.pieces, token
        if (spelling := self._spellings.get(key)) is None:
            spelling = self._spellings[key] = (
                self._add_word(before, token)
                if isinstance(token, str)
                else self._add_piece(before, token)
            )
        return spelling

    def finish(
        self, ids: Sequence[int], positions: Sequence[int], source: Source, words: int, size: int
    ) -> Spelling:
        """Spell the whole of a headline, whose count so far is `words` and `size` bytes."""
        tokens = self._vocabulary.decode(ids, positions, source)
        text = self._join(tokens)
        return Spelling(text, True, 0, len(tokens) - words, len(text.encode()) - size)

    def _add_word(self, before: Spelling, token: str) -> Spelling:
        added = self._text_after(before.last_token, [token])
        recent = before.tail + added
        settled = self._settled_length(recent)
        return Spelling(recent, False, settled, 1, len(added.encode()), token, recent[settled:])

    def _add_piece(self, before: Spelling, piece: int) -> Spelling:
        last_token, tail, pieces = before.last_token, before.tail, (*before.pieces, piece)
        unsettled = before.recent[before.settled :]
        settled, words = 0, -before.piece_words
        if self._starts_word(piece):
            tokens = self._piece_tokens(before.pieces)
            # A full stop's tokens depend on what follows it, as in "No. 5".
            if tokens and not tokens[-1].endswith("."):
                last_token, tail, pieces, words = tokens[-1], unsettled, (piece,), 0
                settled = self._settled_length(tail)
        tokens = self._piece_tokens(pieces)
        recent = tail + self._text_after(last_token, tokens)
        added = words + len(tokens), len(recent.encode()) - len(unsettled.encode())
        return Spelling(
            recent, False, settled, *added, last_token, tail[settled:], pieces, len(tokens)
        )

    def _starts_word(self, piece: int) -> bool:
        """Whether the tokens from this piece on are the same whatever came before it."""
        if self._continues[piece]:
            return False
        first = "".join(self._piece_tokens((piece,)))[:1]
        return first.isalnum() and (first.isascii() or self._by_character)

    def _text_after(self, last_token: str, tokens: list[str]) -> str:
        if not last_token:
            return self._join(tokens)
        return self._join([last_token, *tokens])[self._length_alone(last_token) :]

    def _settled_length(self, text: str) -> int:
        """The characters before the last space, or else before the last word of one character."""
        if self._has_spaces:
            return max(text.rfind(" "), 0)
        return next((n for n in range(len(text) - 1, 0, -1) if _stands_alone(text[n])), 0)


def continuation_table(vocabulary: Vocabulary) -> list[bool]:
    """For each id, whether it goes on with the word before it. Computed once for a vocabulary."""
    if vocabulary not in _CONTINUATIONS:
        _CONTINUATIONS[vocabulary] = vocabulary.continuation_mask()
    return _CONTINUATIONS[vocabulary]


@lru_cache(maxsize=2**14)
def _stands_alone(character: str) -> bool:
    """Whether it is a letter without case, as Chinese ones are, and no part of a number."""
    is_cased = character.islower() or character.isupper()
    return character.isalpha() and not is_cased and _NO_NUMBERS.cover(character)
