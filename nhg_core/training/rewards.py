"""The reward of minimum risk training: a weighted mean of its parts, minus penalties. No torch."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from statistics import fmean

from nhg_core.checks.content_words import readable
from nhg_core.checks.repetition import content_words, count_repeats
from nhg_core.checks.support import Entailment, check_headlines
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.scoring.corpus_scores import percentage_array
from nhg_core.scoring.external import SENTENCE_MEASURES, sentence_scorer
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.scoring.rouge import METRICS, References
from nhg_core.text.config import TextConfig
from nhg_core.text.sentences import opening
from nhg_core.text.tokenise import UNK, split_tokens
from nhg_core.training.config import MrtConfig
from nhg_core.training.user_reward import UserReward

# From headlines, and as many references and articles, to a number for each headline.
RewardFunction = Callable[[Sequence[str], Sequence[str], Sequence[str]], list[float]]

PREFERENCE = "preference"  # the part that needs the network: see `feedback.preferences`

# A word that no candidate holds. The reference's <unk> becomes this, or <unk> would earn reward.
_UNMATCHED = {"gigaword": "0unknown0", "lcsts": "\ufffc", "unicode": "0unknown0"}
_HALVING_CHARACTERS = 10  # outside `mrt.length_window`, at which `length` is a half
_TEXTS_KEPT = 64  # a source's candidates come in a row, and share its reference and article


class Reward:
    """Scores headlines against their references and articles, as the `mrt.` settings say.

    Texts are `as_written`, or else tokens joined by spaces. `support` asks `entailment`, if given.
    """

    def __init__(
        self,
        config: MrtConfig,
        text: TextConfig,
        as_written: bool = False,
        entailment: Entailment | None = None,
    ) -> None:
        self._config, self._text, self._language = config, text, text.language
        self._as_written, self._entailment = as_written, entailment
        self._tokens = PROTOCOLS[text.language.protocol].tokens
        self._references = lru_cache(_TEXTS_KEPT)(self._index)
        self._lead_bigrams = lru_cache(_TEXTS_KEPT)(self._bigrams_of_lead)
        self._known_words = lru_cache(_TEXTS_KEPT)(lambda text: set(self._content_words(text)))
        total = sum(map(abs, config.reward_weights.values()))
        penalties = {"repeated words": config.repeat_cost, "extra words": config.unsupported_cost}
        self.weights = {name: weight / total for name, weight in config.reward_weights.items()}
        self.weights |= {name: -cost for name, cost in penalties.items() if cost}
        self._functions = {name: self._function(name) for name in self.weights}

    def __call__(
        self, headlines: Sequence[str], references: Sequence[str], articles: Sequence[str]
    ) -> list[float]:
        """The reward of each headline."""
        parts = [function(headlines, references, articles) for function in self._functions.values()]
        return self.totals(dict(zip(self.weights, parts, strict=True)))

    def totals(self, parts: Mapping[str, Sequence[float]]) -> list[float]:
        """The reward of each headline, from its value of each part."""
        rows = zip(*parts.values(), strict=True)
        return [self.total(dict(zip(parts, values, strict=True))) for values in rows]

    def total(self, parts: Mapping[str, float]) -> float:
        """The reward, from the value of each part. Parts that it does not have are ignored."""
        total = sum(weight * parts[name] for name, weight in self.weights.items())
        return total + self._config.preference_weight * parts.get(PREFERENCE, 0.0)

    def item_parts(
        self,
        headlines: Sequence[str],
        items: EvaluationSet,
        others: Sequence[str] = (),
        supports: Sequence[float] | None = None,
    ) -> dict[str, Sequence[float]]:
        """Each part, and the `others`, for each item of a set. `supports` may be known already.

        ROUGE follows the set's protocol: recall without DUC's cut would favour the longest.
        """
        items = items.as_written() if self._as_written else items
        rouge = percentage_array(headlines, items.references, items.protocol).T / 100
        known = dict(zip(METRICS, rouge.tolist(), strict=True))
        known |= {} if supports is None else {"support": supports}
        texts = headlines, [references[0] for references in items.references], items.sources
        return {
            name: known.get(name) or (self._functions.get(name) or self._function(name))(*texts)
            for name in dict.fromkeys([*self.weights, *others])
        }

    def _function(self, name: str) -> RewardFunction:
        if ":" in name:
            return UserReward(name)
        if name == "support":
            return self._support
        by_name: dict[str, Callable[[str, str, str], float]] = {
            **{metric: partial(self._rouge, metric) for metric in METRICS},
            "length": self._length,
            "novelty": self._novelty,
            "repeated words": self._repeated_words,
            "extra words": self._extra_words,
        }
        if name in SENTENCE_MEASURES:
            scorer = sentence_scorer(name, self._language)
            by_name[name] = lambda headline, reference, _: scorer(headline, self._target(reference))
        return lambda *texts: list(map(by_name[name], *texts))

    def _rouge(self, metric: str, headline: str, reference: str, article: str) -> float:
        score = self._references(reference).score(self._tokens(headline), metric)
        if self._config.measure == "recall" or not score.recall:
            return score.recall
        weight = self._config.beta**2  # equation 6
        product = score.recall * score.precision
        return (1 + weight) * product / (score.recall + weight * score.precision)

    def _support(
        self, headlines: Sequence[str], references: Sequence[str], articles: Sequence[str]
    ) -> list[float]:
        if not self._as_written:
            headlines, articles = (
                [readable(text, self._language) for text in texts]
                for texts in (headlines, articles)
            )
        checks = check_headlines(headlines, articles, self._language, self._entailment)
        return [check.support for check in checks]

    def _length(self, headline: str, reference: str, article: str) -> float:
        """1 within the window. Outside, it falls without end, so any length is drawn towards it."""
        shortest, longest = self._config.length_window
        size = len(headline if self._as_written else readable(headline, self._language))
        return 1 / (1 + max(shortest - size, size - longest, 0) / _HALVING_CHARACTERS)

    def _novelty(self, headline: str, reference: str, article: str) -> float:
        """The share of the headline's bigrams that the article's first sentence lacks."""
        copied = self._lead_bigrams(article)
        return fmean([pair not in copied for pair in pairwise(self._tokens(headline))] or [0.0])

    def _repeated_words(self, headline: str, reference: str, article: str) -> float:
        return count_repeats(split_tokens(headline), self._language)

    def _extra_words(self, headline: str, reference: str, article: str) -> float:
        """The content words that neither the article nor the reference has (section 5.3)."""
        known = self._known_words(f"{article} {reference}")
        return sum(word not in known for word in self._content_words(headline))

    def _content_words(self, text: str) -> list[str]:
        if self._language.has_spaces:
            return content_words(split_tokens(text), self._language)
        return content_words([*text.replace(" ", "")])

    def _target(self, reference: str) -> str:
        return reference.replace(UNK, _UNMATCHED[self._language.protocol])

    def _index(self, reference: str) -> References:
        return References([self._tokens(self._target(reference))])

    def _bigrams_of_lead(self, article: str) -> set[tuple[str, str]]:
        return set(pairwise(self._tokens(opening(article, 1, self._text))))


def means(parts: Mapping[str, Sequence[float]]) -> dict[str, float]:
    """The mean of each part over a set's items."""
    return {name: fmean(values) for name, values in parts.items()}
