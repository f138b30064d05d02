"""An archive's title case: taken off its headlines for training, and put back on for print.

A subword tokenizer spells "Action" and "action" differently, so a backbone that writes title case
copies badly from its article. It therefore learns sentence case, whatever the archive has.
"""

from collections import Counter
from collections.abc import Collection, Sequence

from nhg_core.checks.names import is_in_title_case
from nhg_core.text.dictionary import is_ordinary
from nhg_core.text.truecasing import CasingStatistics, sentence_case, title_case
from nhg_core.text.word_lists import MINOR_WORDS, STOP_WORDS, WORD

_UNITS = ("bn", "cm", "ft", "kg", "km", "kph", "m", "mm", "mph", "pct", "tn")
_PARTICLES = ("bin", "da", "de", "del", "der", "di", "la", "van", "von")  # of names


def is_titled(headline: str) -> bool:
    """Whether an English headline is in title case. One all in capitals is not."""
    words = [word for word in WORD.findall(headline) if word not in STOP_WORDS]
    return not headline.isupper() and is_in_title_case(words)


def without_title_case(headline: str, article: str) -> str:
    """A headline in sentence case if it was in title case, with its punctuation as it was."""
    if not is_titled(headline):
        return headline
    parts = WORD.split(headline)
    # A word in lower case would make the other capitals pass for names.
    words = title_case(parts[1::2], parts[::2], small_words=())
    recased = sentence_case(words, parts[::2], CasingStatistics(article))
    for index, new in zip(range(1, len(parts), 2), recased, strict=True):
        before, old, after = parts[index - 1 : index + 2]
        last = parts[max(index - 2, 0)]
        opens = ":" in before or ("." in before and is_ordinary(last.lower()) and len(last) > 3)
        is_sign = after.startswith("$") or before.endswith("°")  # "A$7", "12°C"
        is_letter = len(old) == 1 and f"{last.lower()} {old} " in article  # "vitamin A"
        if old.istitle() and new.lower() == old.lower() and not (opens or is_sign or is_letter):
            parts[index] = new
    return "".join(parts)


def small_words_of(headlines: Sequence[str]) -> list[str] | None:
    """The words that an archive's title case leaves in lower case, or None if most lack that case.

    Houses differ: some write "to" and "With", and others give every word a capital.
    """
    titled = list(filter(is_titled, headlines))
    if 2 * len(titled) <= len(headlines):
        return None
    votes = Counter[str]()
    for headline in titled:
        for word in WORD.findall(headline)[1:-1]:
            if word.lower() in STOP_WORDS and (word.islower() or word.istitle()):
                votes[word.lower()] += 1 if word.islower() else -1
    unseen = MINOR_WORDS - votes.keys() if sum(votes[word] for word in MINOR_WORDS) > 0 else ()
    return sorted([*+votes, *unseen])


def in_title_case(headline: str, small_words: Collection[str]) -> str:
    """A headline that is in sentence case, in the title case that has these small words."""
    parts = WORD.split(headline)
    titled = title_case(parts[1::2], parts[::2], small_words)
    for index, new in zip(range(1, len(parts), 2), titled, strict=True):
        old, _, following = [*parts, ""][index : index + 3]
        is_unit = old in _UNITS and "".join(parts[:index]).rstrip()[-1:].isdigit()
        if not (
            is_unit or (old in _PARTICLES and (following.istitle() or following in _PARTICLES))
        ):
            parts[index] = new
    return "".join(parts)
