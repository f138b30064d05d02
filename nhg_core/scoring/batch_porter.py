"""The stemmer of porter.py, for many words at once. Each array has one entry for each word."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from nhg_core.scoring.porter import STEP_2, STEP_3, STEP_4

LONGEST_WORD = 16  # letters; longer words are rare, and every word is padded to this
_TAIL = 8  # the last letters of a word, which one integer holds

Mask = NDArray[np.bool_]
Integers = NDArray[np.int64]


def porter_stems(texts: Sequence[str]) -> list[str]:
    """Stem lower-case ASCII words of 3 to LONGEST_WORD letters."""
    if not texts:
        return []
    words = _Words(texts)
    _step_1(words)
    words.replace_suffix(STEP_2, min_measure=1)
    words.replace_suffix(STEP_3, min_measure=1)
    words.replace_suffix(STEP_4, min_measure=2)
    words.replace_suffix({"ment": ""}, min_measure=2)
    is_removed = words.end_in("ent") | words.end_in("sion") | words.end_in("tion")
    words.replace(is_removed & (words.measure(cut=3) > 1), 3)
    is_silent = (words.measure(cut=1) > 0) & ~words.is_short_syllable(cut=1)
    words.replace(words.end_in("e") & is_silent, 1)
    words.replace(words.end_in("ll") & (words.measure() > 1), 1)
    return words.texts()


def _step_1(words: "_Words") -> None:
    loses_es = words.end_in("sses") | words.end_in("ies")
    loses_s = words.end_in("s") & ~words.end_in("ss") & ~loses_es
    words.replace(loses_es, 2)
    words.replace(loses_s, 1)

    has_eed = words.end_in("eed")
    loses_ed = words.end_in("ed") & ~has_eed & words.has_vowel(cut=2)
    loses_ing = words.end_in("ing") & words.has_vowel(cut=3)
    words.replace(has_eed & (words.measure(cut=3) > 0), 1)
    words.replace(loses_ed, 2)
    words.replace(loses_ing, 3)

    is_cut, last = loses_ed | loses_ing, words.letter(cut=0)
    is_double = (last == words.letter(cut=1)) & ~_among(last, b"aeiouylsz")
    gains_e = words.end_in("at") | words.end_in("bl") | words.end_in("iz")
    gains_e |= words.is_short_syllable() & ~is_double
    words.replace(is_cut & is_double, 1)
    words.replace(is_cut & gains_e, 0, "e")
    words.replace(words.end_in("y") & words.has_vowel(cut=1), 1, "i")


class _Words:
    """Words that change at their ends. `cut` asks about them without so many last letters."""

    def __init__(self, texts: Sequence[str]) -> None:
        spelt = np.array(texts, f"S{LONGEST_WORD}")
        letters = spelt.view(np.uint8).reshape(len(texts), LONGEST_WORD)
        self._lengths = np.strings.str_len(spelt).astype(np.int64)
        self._vowels = _vowel_bits(letters)
        self._letters = np.pad(letters, ((0, 0), (_TAIL, 0)))
        # Entry (word, n) reads the letters before position n as one integer, the last one lowest.
        shape = (len(texts), LONGEST_WORD + 1)
        self._before = np.ndarray(shape, ">i8", self._letters, strides=self._letters.strides)
        self._tails = self._before[np.arange(len(texts)), self._lengths].astype(np.int64)

    def end_in(self, suffix: str) -> Mask:
        return self._tails & ((1 << 8 * len(suffix)) - 1) == int.from_bytes(suffix.encode())

    def letter(self, cut: int) -> Integers:
        return self._tails >> 8 * cut & 0xFF

    def has_vowel(self, cut: int) -> Mask:
        return self._vowels & _low_bits(self._lengths - cut) != 0

    def measure(self, cut: int | Integers = 0) -> NDArray[np.uint8]:
        before_consonant = self._vowels & ~(self._vowels >> 1)
        return np.bitwise_count(before_consonant & _low_bits(self._lengths - cut - 1))

    def is_short_syllable(self, cut: int = 0) -> Mask:
        start = self._lengths - cut - 3
        is_cvc = (start >= 0) & (self._vowels >> np.maximum(start, 0) & 0b111 == 0b010)
        return is_cvc & (self.measure(cut) == 1) & ~_among(self.letter(cut), b"wxy")

    def replace(self, chosen: Mask, cut: int, ending: str = "") -> None:
        """No ending holds a y, so its vowels do not depend on what stands before it."""
        rows = np.flatnonzero(chosen)
        lengths = self._lengths[rows] - cut
        vowels = self._vowels[rows] & _low_bits(lengths)
        for letter in ending:
            self._letters[rows, _TAIL + lengths] = ord(letter)
            if letter in "aeiou":
                vowels |= 1 << lengths
            lengths += 1
        self._lengths[rows], self._vowels[rows] = lengths, vowels
        self._tails[rows] = self._before[rows, lengths]

    def replace_suffix(self, rules: Mapping[str, str], min_measure: int) -> None:
        """Apply the rule for the longest matching suffix, if enough of the word would remain."""
        suffixes = sorted(rules, key=len)
        rule = np.full(len(self._lengths), -1)
        for number, suffix in enumerate(suffixes):
            rule[self.end_in(suffix)] = number
        rule[self.measure(np.array(list(map(len, suffixes)))[rule]) < min_measure] = -1
        for number in np.flatnonzero(np.bincount(rule[rule >= 0])).tolist():
            self.replace(rule == number, len(suffixes[number]), rules[suffixes[number]])

    def texts(self) -> list[str]:
        self._letters[:, 0] = ord(" ")  # in the padding, so that one split parts all the words
        is_kept = np.arange(-_TAIL, LONGEST_WORD) < self._lengths[:, None]
        return (self._letters * is_kept).tobytes().translate(None, b"\0").decode().split()


def _vowel_bits(letters: NDArray[np.uint8]) -> Integers:
    """Bit i is set where letter i is a vowel. After a consonant, y is one."""

    def bits(is_set: Mask) -> Integers:
        return (
            np.packbits(is_set, bitorder="little").view(f"<u{LONGEST_WORD // 8}").astype(np.int64)
        )

    vowels, undecided = bits(_among(letters, b"aeiou")), bits(letters == ord("y"))
    while undecided.any():
        first = undecided & -undecided
        vowels |= (first >> 1 & ~vowels) << 1
        undecided ^= first
    return vowels


def _among(letters: NDArray[np.integer], choices: bytes) -> Mask:
    return np.logical_or.reduce([letters == choice for choice in choices])


def _low_bits(count: Integers) -> Integers:
    return (1 << np.maximum(count, 0)) - 1
