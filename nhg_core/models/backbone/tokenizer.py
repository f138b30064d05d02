"""A pretrained tokenizer as a model's vocabulary.

The network reads and writes ordinary text, as it did in pretraining, and the rest of NHG sees
tokens. The tokenizer's end mark trades ids with 0, which is the end mark everywhere else.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from math import ceil
from typing import Any

from nhg_core.models.vocabulary import EOS_ID, Source
from nhg_core.text.config import TextConfig
from nhg_core.text.detokenise import detokenise
from nhg_core.text.tokenise import UNK, split_tokens, tokenise_headline
from nhg_core.text.word_lists import without_accents

# Tokenizers keep "<unk>" for a character that they lack. UNK is how Gigaword's copies spell it.
_RARE_WORD = "UNK"
_MASKED_DIGIT = "\U0001d7ce"  # a digit that no news holds, so that "#.#" stays one token
_STARTS_ANEW = re.compile(r"[\s,;:!?\u3000-\u9fff\uff00-\uffef]|$")
_PROBE = "Ministers agree on a harbour tunnel"


class SubwordVocabulary:
    is_subword = True

    def __init__(
        self, tokenizer: Any, text: TextConfig, prompt: str, end: int, size: int, positions: int
    ) -> None:
        """`size` counts the network's output ids, and `positions` the ids that it can read."""
        self.tokenizer = tokenizer
        self._text, self._prompt, self._size, self._positions = text, prompt, size, positions
        self._swap = {end: EOS_ID, EOS_ID: end}
        self._known = len(tokenizer)
        self._spellings: dict[str, str] = {}
        self._ids_per_word = ceil(3 * len(self._encode(_PROBE)) / len(_PROBE.split()))

    def __len__(self) -> int:
        return self._size

    def max_ids(self, words: int) -> int:
        return min(words * self._ids_per_word, self._positions // 2)

    def encode_source(self, words: list[str], surface: list[str] | None = None) -> Source:
        if not words:
            return Source([], [], [])
        text = self._prompt + self._plain(words)
        ids = self.tokenizer(text, truncation=True, max_length=self._positions).input_ids
        return Source(words, surface or words, self._swapped(ids))

    def encode_target(self, words: Sequence[str], copy_from: Source | None = None) -> list[int]:
        ids = self._encode(self._plain(words))[: self._positions // 2]
        return [*(word for word in self._swapped(ids) if word != EOS_ID), EOS_ID]

    def decode(self, ids: Sequence[int], places: Sequence[int], source: Source) -> list[str]:
        own = self._swapped([word for word in ids if word > EOS_ID])
        text = self._decode([word for word in own if word < self._known])
        tokens = tokenise_headline(text.replace("#", _MASKED_DIGIT), self._text)
        words = split_tokens(tokens.replace(_MASKED_DIGIT, "#"))
        return [UNK if word.upper() == _RARE_WORD else word for word in words]

    def continuation_mask(self) -> list[bool]:
        return [not _STARTS_ANEW.match(piece) for piece in self._pieces]

    def byte_sizes(self, separator: str) -> list[int]:
        # Part of a character shows as U+FFFD, and is at least one byte.
        return [len(piece.replace("\ufffd", "?").encode()) for piece in self._pieces]

    def unreadable_share(self, texts: Sequence[Sequence[str]]) -> float:
        """Of the characters of these lists of tokens, those that the tokenizer lacks."""
        characters = [c for words in texts for c in self._plain(words) if not c.isspace()]
        lacking = {character for character in set(characters) if not self._has(character)}
        return sum(character in lacking for character in characters) / max(len(characters), 1)

    @cached_property
    def _pieces(self) -> list[str]:
        """The text that each id adds after a word, with any space before it."""
        start = self._encode("a")
        cut = len(self._decode(start))
        own = self._swapped(range(self._size))
        return [self._decode([*start, word])[cut:] if word < self._known else "" for word in own]

    def _plain(self, words: Sequence[str]) -> str:
        text = detokenise(words, self._text).replace(UNK, _RARE_WORD)
        return text if text.isascii() else "".join(map(self._spelling, text))

    def _spelling(self, character: str) -> str:
        """A letter that the tokenizer lacks loses its accent, which printing gives back."""
        if character not in self._spellings:
            is_known = character.isspace() or self._has(character)
            self._spellings[character] = character if is_known else without_accents(character)
        return self._spellings[character]

    def _has(self, character: str) -> bool:
        return self.tokenizer.unk_token_id not in self._encode(character)

    def _encode(self, text: str) -> list[int]:
        """As a headline, for which some tokenizers have pieces of their own."""
        return list(self.tokenizer(text_target=text, add_special_tokens=False).input_ids)

    def _decode(self, ids: list[int]) -> str:
        return str(
            self.tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        )

    def _swapped(self, ids: Sequence[int]) -> list[int]:
        return [self._swap.get(word, word) for word in ids]
