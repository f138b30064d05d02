"""What a model reads of an article, and the articles that it must give no headline."""

import re
import unicodedata
from collections import Counter
from functools import cached_property

from nhg_core.checks.support import HeadlineWarning
from nhg_core.models.folder import Model
from nhg_core.text.cleaning import clean_article, plain_text
from nhg_core.text.config import TextConfig
from nhg_core.text.dictionary import without_shouting
from nhg_core.text.scripts import is_unspaced, units
from nhg_core.text.sentences import opening

_SENTENCES_FOR_CASE = 10
_SHORTEST_OPENING = 20  # bytes
_MOST_EXTRA_SENTENCES = 3
_CHARACTERS_JUDGED = 2_000
_ADDRESS = re.compile(r"(?<!\S)(?:https?://|www\.|[^\s@]++@)\S++")
_FEWEST_WORDS, _FEWEST_CHARACTERS = 3, 4  # of a story, in scripts with spaces and without
_LONGEST_SCRAP = 7  # words
_LEAST_READABLE = 0.4  # of an article's words
# A vocabulary has a script if this share of its entries is in it, or this many.
_LEAST_SCRIPT_SHARE, _FEWEST_SCRIPT_ENTRIES = 0.05, 300

_NO_STORY = HeadlineWarning("no_story", "The input holds no story to write a headline for.")


def cleaned_story(article: str, config: TextConfig) -> str:
    """The start of an article's story as plain text, or "" if it is only furniture."""
    sentences = config.sentences and max(config.sentences, _SENTENCES_FOR_CASE)
    cleaned = clean_article(article, sentences, may_have_title=True)
    if cleaned.text or cleaned.is_notice:
        return cleaned.text
    text = plain_text(article)  # a story of one paragraph can pass for a caption
    return "" if is_scrap(text) else text


def is_scrap(text: str) -> bool:
    """Whether a text is so short that it may as well be a label as a story."""
    return len(units(text[:_CHARACTERS_JUDGED])) <= _LONGEST_SCRAP


def in_usual_case(story: str, config: TextConfig) -> str:
    """A story as a model should see it. One that is all in capitals shows no names."""
    return without_shouting(story) if config.language.has_english_rules else story


def opening_of(story: str, config: TextConfig) -> str:
    """What the model reads. A first sentence such as "Breaking!" tells nothing, so more join it."""
    sentences = config.sentences
    text = opening(story, sentences, config)
    for more in range(1, _MOST_EXTRA_SENTENCES + 1):
        if sentences and len(text.encode()) < _SHORTEST_OPENING:
            text = opening(story, sentences + more, config)
    return text


class Screen:
    """Tells the inputs for which a model could only make a headline up."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def objection(self, story: str) -> HeadlineWarning | None:
        """Why a cleaned story gets no headline, or None if it may get one."""
        text = _ADDRESS.sub(" ", story[:_CHARACTERS_JUDGED])
        parts = units(text)
        words = [part for part in parts if part[0].isalpha()]
        fewest = _FEWEST_CHARACTERS if is_unspaced(text) else _FEWEST_WORDS
        if len(parts) < fewest or len(words) < fewest - 1:  # one may be a number
            return _NO_STORY
        language = self._model.text.language
        if language.has_english_rules and text.isascii():
            return None
        if self._model.vocabulary.is_subword and not language.has_english_rules:
            return None  # training has checked its tokenizer, which may spell by bytes
        counts = Counter(map(_script, words))
        unknown = Counter({name: n for name, n in counts.items() if name not in self._scripts})
        if unknown.total() <= (1 - _LEAST_READABLE) * len(words):
            return None
        name = unknown.most_common(1)[0][0].title().replace("Cjk", "Chinese")
        return HeadlineWarning(
            "language",
            f"The article is in {name} script, which this model cannot read: "
            "train a model on articles in its language.",
        )

    @cached_property
    def _scripts(self) -> set[str]:
        entries = (entry.strip() for entry in self._model.vocabulary.entries())
        counts = Counter(_script(entry) for entry in entries if entry[:1].isalpha())
        least = min(_FEWEST_SCRIPT_ENTRIES, _LEAST_SCRIPT_SHARE * counts.total())
        return {name for name, count in counts.items() if count >= least}


def _script(word: str) -> str:
    """The script of a word's first letter, as its name in Unicode begins."""
    return unicodedata.name(unicodedata.normalize("NFKC", word[0])[0], "UNKNOWN").split()[0]
