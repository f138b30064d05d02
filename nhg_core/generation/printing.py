"""From a search's hypotheses to the headlines that are printed: their spelling, and their order."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

import regex

from nhg_core.checks.names import is_in_sentence_case
from nhg_core.checks.phrases import has_phrase
from nhg_core.checks.support import Check, Entailment, check_headlines, word_overlap
from nhg_core.decoding.reranking import RankedHeadline
from nhg_core.generation.house_case import in_title_case
from nhg_core.generation.options import Case, Wording
from nhg_core.generation.stories import is_scrap
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.folder import Model
from nhg_core.text.dictionary import is_ordinary
from nhg_core.text.postprocess import PostProcessor, tidy
from nhg_core.text.truecasing import title_case
from nhg_core.text.word_lists import STOP_WORDS, WORD, key_of

ENOUGH_SUPPORT = 0.5  # above this, support does not change the ranking

_WARNING_COST = 0.3  # as much as this much less support
_SPARE_CHECKS = 4  # candidates beyond those asked for; each check may run the entailment model
# A word or an amount, with the signs that are part of it.
_SPELLED = regex.compile(r"(?:[\p{L}\p{M}\p{N}\p{S}]|(?<=\d)[.,](?=\d))+")
_DOLLARS = regex.compile(r"(?<!\w)([A-Za-z]{0,3})\$ ?(\d++(?>(?:[.,]\d++)*))")
_CHARACTERS_READ = 20_000


class Printer:
    """Spells the headlines of one story for print."""

    def __init__(
        self, model: Model, config: DecodeConfig, story: str, case: Case | None, wording: Wording
    ) -> None:
        story, self._wording = " ".join([story, *wording.include]), wording
        self._model, self._config, self._story, self._case = model, config, story, case
        self._language = model.text.language
        is_cased = bool(model.config.backbone) and not model.config.lowercase
        self._processor = PostProcessor(story, self._language, model.spellings, is_cased)

    def distinct(self, ranked: Sequence[RankedHeadline]) -> Iterator[RankedHeadline]:
        """The candidates that fit the limits and still differ, once they are spelt for print."""
        config, seen = self._config, {""}
        for candidate in ranked:
            headline = self._printed(candidate.headline)
            is_long = len(headline) > (config.max_chars or len(headline))
            is_long |= config.max_bytes is not None and len(headline.encode()) > config.max_bytes
            is_unfit = is_long or self._is_made_up(headline) or not self._has_wording(headline)
            if not is_unfit and headline.casefold() not in seen:
                seen.add(headline.casefold())
                yield candidate._replace(headline=headline)

    def _has_wording(self, headline: str) -> bool:
        """The search judged another spelling, and took "us" for "US"."""
        include, avoid = self._wording
        words = {word.replace(".", "") for word in WORD.findall(headline)}
        acronyms = (
            p.replace(".", "") for p in include if p.isupper() and WORD.fullmatch(p.rstrip("."))
        )
        return all(
            acronym in words for acronym in acronyms if acronym.lower() in STOP_WORDS
        ) and not any(has_phrase(headline, phrase) for phrase in avoid)

    def _is_made_up(self, headline: str) -> bool:
        """A backbone can spin a whole story from "To be confirmed", so a scrap keeps its words."""
        if not (self._model.config.as_written and is_scrap(self._story)):
            return False
        return word_overlap(headline, self._story, self._language) < 1

    def _printed(self, text: str) -> str:
        model, case = self._model, self._case
        if not model.config.as_written:
            return self._processor.process(text, case or "sentence", self._config.max_bytes)
        text = self._restored(text)
        if not model.origin.has_learnt:  # so it has no house style to keep
            text, case = tidy(text, self._language), case or "sentence"
        if not self._language.has_english_rules:
            return text
        small_words = model.origin.pairs.small_words if model.origin.pairs else None
        if small_words is not None and model.origin.has_learnt and case != "sentence":
            return in_title_case(text, small_words)
        if not case:
            return text
        if not self._is_well_cased(text):
            return self._processor.process(text, case)
        parts = WORD.split(text)
        if case == "title":
            parts[1::2] = title_case(parts[1::2], parts[::2])
        if not parts[0].strip("\"'“‘(") and parts[1].islower():
            parts[1] = self._language.capitalise(parts[1])
        return "".join(parts)

    def _is_well_cased(self, text: str) -> bool:
        """Whether it is in sentence case, with a capital for each of the story's names."""
        words = WORD.findall(text)
        lower = {word for word in words if word.islower() and not is_ordinary(key_of(word))}
        is_cased = is_in_sentence_case(words) and not text.islower()
        return is_cased and (not lower or lower <= set(WORD.findall(self._story)))

    def _restored(self, text: str) -> str:
        """Give back the characters that the tokenizer lacks, as the story has them."""
        if self._written:
            text = self._respelled.sub(lambda match: self._written[match[0]], text)
        return _DOLLARS.sub(self._with_country, text)

    def _with_country(self, amount: regex.Match[str]) -> str:
        """Make "$7" "A$7", if the story has only such dollars of that figure."""
        own = _DOLLARS.findall(self._story[:_CHARACTERS_READ])
        countries = [country for country, figure in own if figure == amount[2]]
        if amount[1] or not countries or {"", "US"} & {*countries}:
            return amount[0]
        return countries[0] + amount[0]

    @cached_property
    def _written(self) -> dict[str, str]:
        """The story's words by another spelling, in which the model reads them."""
        story, readable = self._story[:_CHARACTERS_READ], self._model.vocabulary.readable
        words = dict.fromkeys(_SPELLED.findall(story))
        respelled = [(readable(word), word) for word in words if not word.isascii()]
        return {
            spelling: word
            for spelling, word in respelled
            if spelling not in words and any(map(str.isalnum, spelling))
        }

    @cached_property
    def _respelled(self) -> regex.Pattern[str]:
        return regex.compile(r"(?<!\w)\L<spellings>(?!\w|[.,]\d)", spellings=list(self._written))


def by_support(
    candidates: Sequence[Iterator[RankedHeadline]],
    openings: Sequence[str],
    model: Model,
    config: DecodeConfig,
    count: int,
    entailment: Entailment | None,
) -> list[list[RankedHeadline]]:
    """Each article's best `count` candidates, once doubtful ones have lost some of their score.

    A check can only lower a score, so candidates are checked in order, and only while one could
    still be among the best. Each round checks one more for all articles that need it.
    """
    if not config.support_weight:
        return [list(islice(own, count)) for own in candidates]
    waiting = [list(islice(own, count + _SPARE_CHECKS)) for own in candidates]
    checked: list[list[RankedHeadline]] = [[] for _ in candidates]

    def could_win(row: int) -> bool:
        best, rest = checked[row], waiting[row]
        return bool(rest) and (len(best) < count or rest[0].score > best[count - 1].score)

    while rows := list(filter(could_win, range(len(waiting)))):
        taken = [waiting[row].pop(0) for row in rows]
        texts = [candidate.headline for candidate in taken], [openings[row] for row in rows]
        checks = check_headlines(*texts, model.text.language, entailment)
        for row, candidate, check in zip(rows, taken, checks, strict=True):
            score = candidate.score - config.support_weight * doubt(check)
            checked[row].append(candidate._replace(score=score))
            checked[row].sort(key=lambda each: -each.score)
    return [best[:count] for best in checked]


def doubt(check: Check) -> float:
    """How far a headline is from one that needs no second look: 0 for such a one."""
    return max(0.0, ENOUGH_SUPPORT - check.support) + _WARNING_COST * bool(check.warnings)
