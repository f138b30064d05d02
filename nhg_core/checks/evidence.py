"""An article as the checks read it, and the sentences of it that a headline draws on."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from nhg_core.checks.amounts import Amounts
from nhg_core.checks.content_words import ContentWords, word_forms
from nhg_core.checks.names import Names
from nhg_core.checks.numbers import FIGURE, NumberMatcher
from nhg_core.checks.phrases import Quotations
from nhg_core.text.config import TextConfig
from nhg_core.text.language import UNDETERMINED, Language
from nhg_core.text.language_id import could_be, detect_language
from nhg_core.text.sentences import split_sentences

# All in words. A premise costs the entailment model about 1.3 tokens a word.
_LONGEST_SENTENCE = 80  # a longer one is taken in pieces
_LONGEST_PREMISE = 160
_PREMISE_PER_WORD = 10  # of the headline
_CONTEXT_PER_NEW_WORD = 40  # for each word that the article lacks, and may put in other words

_MOST_TERMS = 100  # of a headline, that are looked for
_MOST_TIES = 4


class Closest(NamedTuple):
    """The sentences that tie for having most of a headline."""

    sentences: list[str]
    shared: int  # how many of its distinct words and figures each has
    terms: int  # how many it has


class Evidence:
    """An article, with what the checks ask of it. Each part is worked out on first use."""

    def __init__(self, article: str, language: Language) -> None:
        self.text, self.language = article, language

    @cached_property
    def words(self) -> ContentWords:
        """Its content words."""
        return ContentWords(self.text, self.language)

    @cached_property
    def sentences(self) -> list[str]:
        """Its sentences, in order."""
        sentences = split_sentences(self.text, TextConfig(version=2, language=self.language))
        return [piece for sentence in sentences for piece in _pieces(sentence)]

    @cached_property
    def names(self) -> Names:
        """Its names, if it is in English."""
        return Names(self.text)

    @cached_property
    def amounts(self) -> Amounts:
        """Its amounts, if it is in English."""
        return Amounts(self.text)

    @cached_property
    def numbers(self) -> NumberMatcher:
        """Its numbers, in any language."""
        return NumberMatcher(self.words)

    @cached_property
    def quotations(self) -> Quotations:
        """The words that a quotation may repeat."""
        return Quotations(self.text)

    def closest(self, headline: ContentWords) -> Closest:
        """The sentences that have most of a headline's words and figures."""
        occurrences = self.occurrences(headline)
        shared = Counter(index for indices in occurrences for index in indices)
        most = max(shared.values(), default=0)
        best = sorted(index for index in shared if shared[index] == most)[:_MOST_TIES]
        return Closest([self.sentences[index] for index in best], most, len(occurrences))

    def occurrences(self, headline: ContentWords) -> list[set[int]]:
        """For each distinct word and figure of a headline, the sentences that have it."""
        terms = list(dict.fromkeys(_terms(headline)))[:_MOST_TERMS]
        return [set().union(*(self._index.get(form, ()) for form in forms)) for forms in terms]

    def premise(self, headline: ContentWords) -> str:
        """The first sentence and the few that cover the headline's other words, in their order."""
        if not self.sentences:
            return ""
        occurrences = self.occurrences(headline)
        shared = Counter(index for indices in occurrences for index in indices)
        budget = min(_LONGEST_PREMISE, _PREMISE_PER_WORD * len(headline.plain.split()))
        chosen = {0, _best(shared)}

        def size(*others: int) -> int:
            return sum(len(self.sentences[index].split()) for index in (*chosen, *others))

        while left := [
            indices for indices in occurrences if indices and chosen.isdisjoint(indices)
        ]:
            gains = Counter(index for indices in left for index in indices)
            best = max(gains, key=lambda index: (gains[index], shared[index], -index))
            if size(best) > budget:
                break
            chosen.add(best)

        if new_words := sum(not indices for indices in occurrences):
            budget = min(budget, _CONTEXT_PER_NEW_WORD * (1 + new_words))
            others = set(range(min(len(self.sentences), 4))).union(shared) - chosen
            # A story's main news is near its top, in whatever words.
            for index in sorted(others, key=lambda index: (-shared[index] - 2 / index, index)):
                if size(index) > budget:
                    break
                chosen.add(index)
        return " ".join(self.sentences[index] for index in sorted(chosen))

    @cached_property
    def _index(self) -> dict[str, set[int]]:
        sentences = defaultdict(set)
        for index, sentence in enumerate(self.sentences):
            for forms in _terms(ContentWords(sentence, self.language)):
                for form in forms:
                    sentences[form].add(index)
        return sentences


@lru_cache(maxsize=8)
def evidence_of(article: str, language: Language) -> Evidence:
    """The `Evidence` of an article, read in its own language if that is not `language`.

    The last few are kept, since candidates share their article.
    """
    is_expected = language == UNDETERMINED or could_be(language, [article])
    return Evidence(article, language if is_expected else detect_language([article]))


def _terms(text: ContentWords) -> list[tuple[str, ...]]:
    """The forms of each word and figure."""
    return [*map(word_forms, text.words), *((figure,) for figure in FIGURE.findall(text.plain))]


def _best(shared: Counter[int]) -> int:
    """The first of the sentences that share most with the headline."""
    return max(shared, key=lambda index: (shared[index], -index), default=0)


def _pieces(sentence: str) -> Iterator[str]:
    words = sentence.split()
    for start in range(0, len(words), _LONGEST_SENTENCE):
        yield " ".join(words[start : start + _LONGEST_SENTENCE])
