"""A pretrained tokenizer as a model's vocabulary.

The network reads and writes ordinary text, as it did in pretraining. The rest of NHG sees tokens
or, if the vocabulary is `as_written`, that text's own words between its spaces. The
tokenizer's first end token trades ids with 0, which is EOS_ID everywhere else.
"""

import re
from bisect import bisect_right
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from math import ceil
from typing import Any, Self

from anyascii import anyascii

from nhg_core.errors import InputError
from nhg_core.models.backbone.markers import Markers
from nhg_core.models.backbone.prompt import Prompt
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
    """A transformers tokenizer and a prompt, behind the `Vocabulary` interface."""

    is_subword = True
    as_written = False

    def __init__(
        self,
        tokenizer: Any,
        text: TextConfig,
        prompt: str,
        ends: Sequence[int],
        size: int,
        max_length: int,
    ) -> None:
        """`size` counts the network's output ids, and `max_length` the ids that it can read."""
        self.tokenizer = tokenizer
        self._text, self._prompt = text, Prompt(prompt)
        self._size, self._max_length = size, max_length
        self._ends, self._swap = ends, {ends[0]: EOS_ID, EOS_ID: ends[0]}
        self._known = len(tokenizer)
        self._spellings: dict[str, str] = {}
        self._markers = Markers(tokenizer)
        self._ids_per_word = ceil(3 * len(self._encode(_PROBE)) / len(_PROBE.split()))

    def __len__(self) -> int:
        return self._size

    def changed(self, prompt: str, as_written: bool) -> Self:
        """Return a vocabulary of the same tokenizer, with another prompt or form of text."""
        other = copy(self)
        other._prompt, other.as_written, other._spellings = Prompt(prompt), as_written, {}
        return other

    def entries(self) -> list[str]:
        return self._pieces

    def readable(self, text: str) -> str:
        """Spell in ASCII each character that the tokenizer would drop or change, and drop markers.

        An article's "</s>" is no end mark.
        """
        text = self._markers.without_written(text)
        return self._markers.without_any(
            text if text.isascii() else "".join(map(self._spelling, text))
        )

    def around(self, wanted_bytes: int | None) -> tuple[str, str]:
        """Return all the text that the network reads before an article, and after it."""
        return self._prompt.around(wanted_bytes)

    def visible_around(self, wanted_bytes: int | None) -> tuple[str, str]:
        """Return the same without the special tokens, which `decode` leaves out."""
        before, after = (self._decode(self._encode(side)) for side in self.around(wanted_bytes))
        return before, after

    def max_ids(self, words: int) -> int:
        return min(words * self._ids_per_word, self._max_length // 2)

    def encode_source(
        self, words: list[str], surface: list[str] | None = None, wanted_bytes: int | None = None
    ) -> Source:
        if not words:
            return Source([], [], [])
        ids = self._prompted(self._plain(words), *self.around(wanted_bytes))
        return Source(words, surface or words, self._swapped(ids))

    def encode_target(self, words: Sequence[str], copy_from: Source | None = None) -> list[int]:
        ids = self._target_ids(self._plain(words))[: self._max_length // 2]
        return [*self._swapped([word for word in ids if word not in self._ends]), EOS_ID]

    def decode(self, ids: Sequence[int], positions: Sequence[int], source: Source) -> list[str]:
        return self.words_of(self._text_of(ids))

    def words_of(self, text: str) -> list[str]:
        """Split text that the network wrote into words as written, or into tokens."""
        if self.as_written:
            return text.split()
        tokens = tokenise_headline(text.replace("#", _MASKED_DIGIT), self._text)
        words = split_tokens(tokens.replace(_MASKED_DIGIT, "#"))
        return [UNK if word.upper() == _RARE_WORD else word for word in words]

    def continuation_mask(self) -> list[bool]:
        return [not _STARTS_ANEW.match(piece) for piece in self._pieces]

    def byte_sizes(self, separator: str) -> list[int]:
        # Part of a character shows as U+FFFD, and is at least one byte.
        return [len(piece.replace("\ufffd", "?").encode()) for piece in self._pieces]

    def unreadable_share(self, texts: Sequence[Sequence[str]]) -> float:
        """Return the share of these token lists' characters that the tokenizer lacks."""
        plain = (without_accents(detokenise(words, self._text)) for words in texts)
        characters = [c for text in plain for c in text.replace(UNK, "") if not c.isspace()]
        lacking = {character for character in set(characters) if not self._has(character)}
        return sum(character in lacking for character in characters) / max(len(characters), 1)

    @cached_property
    def _pieces(self) -> list[str]:
        """The text that each id adds after a word, with any space before it."""
        start = self._encode("a")
        cut = len(self._decode(start))
        native = self._swapped(range(self._size))
        pairs = [[*start, word] if word < self._known else start for word in native]
        # One call to a fast tokenizer takes a tenth of the time of a call for each id.
        if backend := getattr(self.tokenizer, "backend_tokenizer", None):
            return [text[cut:] for text in backend.decode_batch(pairs, skip_special_tokens=True)]
        return [self._decode(pair)[cut:] for pair in pairs]

    def _prompted(self, article: str, before: str, after: str) -> list[int]:
        """Tokenise the whole input, cutting the article's end until the network can read it."""

        def ids_with(characters: int) -> list[int]:
            return self._input_ids(before + article[:characters] + after)

        if len(ids := ids_with(len(article))) <= self._max_length:
            return ids
        if len(ids_with(0)) >= self._max_length:
            raise InputError(
                f"model.prompt fills all {self._max_length} tokens that the backbone reads, "
                "and leaves none for the article: shorten it"
            )
        if not after and self.tokenizer.truncation_side == "right":
            cut = self.tokenizer(before + article, truncation=True, max_length=self._max_length)
            return list(cut.input_ids)
        # Subwords can span a slot's edge, so the parts cannot be tokenised apart and then joined.
        lengths = range(len(article))
        return ids_with(bisect_right(lengths, self._max_length, key=lambda n: len(ids_with(n))) - 1)

    def _plain(self, words: Sequence[str]) -> str:
        if self.as_written:
            return self.readable(" ".join(words))
        return self.readable(detokenise(words, self._text).replace(UNK, _RARE_WORD))

    def _input_ids(self, text: str) -> list[int]:
        return list(self.tokenizer(text, truncation=False, verbose=False).input_ids)

    def _target_ids(self, text: str) -> list[int]:
        return self._encode(text)

    def _text_of(self, ids: Sequence[int]) -> str:
        native = self._swapped([word for word in ids if word > EOS_ID])
        return self._decode([word for word in native if word < self._known])

    def _spelling(self, character: str) -> str:
        """Respell a character that the tokenizer lacks. Printing restores it from the article."""
        if character not in self._spellings:
            if self.as_written:
                is_kept = self._decode(self._encode(character)).strip() == character
                self._spellings[character] = character if is_kept else anyascii(character)
            else:
                is_kept = character.isspace() or self._has(character)
                self._spellings[character] = character if is_kept else without_accents(character)
        return self._spellings[character]

    def _has(self, character: str) -> bool:
        return self.tokenizer.unk_token_id not in self._encode(character)

    def _encode(self, text: str) -> list[int]:
        """Tokenise text as a target, for which some tokenizers have subwords of their own."""
        return list(self.tokenizer(text_target=text, add_special_tokens=False).input_ids)

    def _decode(self, ids: list[int]) -> str:
        return str(
            self.tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        )

    def _swapped(self, ids: Sequence[int]) -> list[int]:
        return [self._swap.get(word, word) for word in ids]
