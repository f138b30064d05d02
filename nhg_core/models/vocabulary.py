"""Vocabularies, which turn words into ids and back, and the encoded `Source`.

An id from `len(vocabulary)` up names a word by the first position where it stands in the source.
Such ids let a network copy, and tell apart, words that it has never seen.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Protocol

from nhg_core.annotation.record import NO_ANNOTATIONS, Annotations
from nhg_core.text.tokenise import UNK

EOS_ID = 0  # ends a headline, and is also the decoder's first input
UNK_ID = 1
PAD_ID = -1  # pads tensors of ids
NO_POSITION = -1  # in place of a source position, for a word that the source lacks


@dataclass(frozen=True)
class Source:
    """An article's opening as a model reads it. A backbone's ids are subwords, with its prompt."""

    words: list[str]  # as the model reads them
    surface: list[str]  # as a headline should print them
    ids: list[int]
    annotations: Annotations = NO_ANNOTATIONS
    wanted_bytes: int | None = None  # of the headline; in characters, where it is as written
    gap: int = 1  # bytes between two of a headline's words


class Vocabulary(Protocol):
    """The interface that search and training use, for words and for a backbone's subwords."""

    is_subword: bool  # whether a word may take several ids

    def __len__(self) -> int: ...

    def entries(self) -> list[str]:
        """Return the text of each id."""

    def readable(self, text: str) -> str:
        """Return text as a model that reads it as written gets it."""

    def max_ids(self, words: int) -> int:
        """Return the number of ids at which a search for so many words must end."""

    def encode_source(
        self, words: list[str], surface: list[str] | None = None, wanted_bytes: int | None = None
    ) -> Source:
        """Encode an article's tokens. A prompt may tell the network `wanted_bytes`."""

    def encode_target(self, words: Sequence[str], copy_from: Source | None) -> list[int]:
        """Encode a headline's tokens, and add EOS_ID."""

    def decode(self, ids: Sequence[int], positions: Sequence[int], source: Source) -> list[str]:
        """Return the surface tokens of ids, given each one's source position or NO_POSITION."""

    def continuation_mask(self) -> list[bool]:
        """Return, for each id, whether it continues the word before it."""

    def byte_sizes(self, separator: str) -> list[int]:
        """Return, for each id, the bytes that it adds to a headline."""


class WordVocabulary:
    """A fixed list of whole words, for a network that is trained from scratch."""

    is_subword = False

    def __init__(self, words: Sequence[str]) -> None:
        # The end mark is spelt as nothing, so that no text can pass for it.
        self.words = ["", UNK, *words]
        self._ids = {word: index for index, word in enumerate(self.words)}
        # What <unk> counts as, for a network that steers its length: it stands for a rare word.
        self.unknown_bytes = round(
            fmean(map(len, map(str.encode, self.words[len(self) * 9 // 10 :])))
        )

    def __len__(self) -> int:
        return len(self.words)

    def entries(self) -> list[str]:
        return self.words

    def readable(self, text: str) -> str:
        return text

    def max_ids(self, words: int) -> int:
        return words

    def encode_source(
        self, words: list[str], surface: list[str] | None = None, wanted_bytes: int | None = None
    ) -> Source:
        unseen: dict[str, int] = {}
        ids = [
            self._ids.get(word) or unseen.setdefault(word, len(self) + position)
            for position, word in enumerate(words)
        ]
        return Source(words, surface or words, ids)

    def encode_target(self, words: Sequence[str], copy_from: Source | None) -> list[int]:
        copied = dict(zip(copy_from.words, copy_from.ids, strict=True)) if copy_from else {}
        return [*(self._ids.get(word) or copied.get(word, UNK_ID) for word in words), EOS_ID]

    def decode(self, ids: Sequence[int], positions: Sequence[int], source: Source) -> list[str]:
        """Spell an id that has a source position as the source has it there."""
        return [
            self.words[word] if position == NO_POSITION else source.surface[position]
            for word, position in zip(ids, positions, strict=False)
            if word > EOS_ID
        ]

    def continuation_mask(self) -> list[bool]:
        return [False] * len(self)

    def byte_sizes(self, separator: str) -> list[int]:
        return [len(f"{separator}{word}".encode()) for word in self.words]
