"""The reward of minimum risk training: the mean of the chosen metrics, minus penalties."""

from collections.abc import Sequence

from nhg_core.checks.repetition import content_words, count_repeats
from nhg_core.scoring.external import sentence_scorer
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.scoring.rouge import METRICS, References, Score
from nhg_core.text.language import Language
from nhg_core.text.tokenise import UNK
from nhg_core.training.config import MrtConfig

# A word that no candidate holds. The reference's <unk> becomes this, or <unk> would earn reward.
_UNMATCHED = {"gigaword": "0unknown0", "lcsts": "\ufffc", "unicode": "0unknown0"}


class Reward:
    """Scores candidate headlines against their reference, as the `mrt.` settings say."""

    def __init__(self, config: MrtConfig, language: Language) -> None:
        self._tokens = PROTOCOLS[language.protocol].tokens
        self._unmatched = _UNMATCHED[language.protocol]
        self._config, self._language = config, language
        self._metrics = [name for name in config.reward if name in METRICS]
        self._external = [
            sentence_scorer(name, language) for name in config.reward if name not in METRICS
        ]

    def __call__(
        self, candidates: Sequence[list[str]], reference: list[str], source: list[str]
    ) -> list[float]:
        """The reward of each candidate. All arguments hold surface words, never ids."""
        target = " ".join(self._unmatched if word == UNK else word for word in reference)
        references = References([self._tokens(target)])
        supported = set(self._units(source + reference)) if self._config.unsupported_cost else None
        rewards = []
        for words in candidates:
            text = " ".join(words)
            tokens = self._tokens(text)
            scores = [self._measure(references.score(tokens, name)) for name in self._metrics]
            scores += [scorer(text, target) for scorer in self._external]
            rewards.append(sum(scores) / len(scores) - self._penalty(words, supported))
        return rewards

    def _penalty(self, words: list[str], supported: set[str] | None) -> float:
        """The penalty for the repeated and the extra words of section 5.3."""
        penalty, config = 0.0, self._config
        if config.repeat_cost:
            penalty += config.repeat_cost * count_repeats(words, self._language)
        if supported is not None:
            penalty += config.unsupported_cost * sum(w not in supported for w in self._units(words))
        return penalty

    def _units(self, words: list[str]) -> list[str]:
        if self._language.has_spaces:
            return content_words(words, self._language)
        return content_words([*"".join(words)])

    def _measure(self, score: Score) -> float:
        if self._config.measure == "recall" or not score.recall:
            return score.recall
        weight = self._config.beta**2
        product = score.recall * score.precision
        return (1 + weight) * product / (score.recall + weight * score.precision)
