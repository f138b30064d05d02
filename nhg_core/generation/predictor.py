"""The one way into generation, which the command, the Python API and the server all take."""

import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache, partial
from itertools import islice

from nhg_core.checks.support import Check, check_headlines, story_of
from nhg_core.decoding.reranking import RankedHeadline
from nhg_core.generation.attention_map import AttentionMap, attention_maps
from nhg_core.generation.headline_generator import HeadlineGenerator
from nhg_core.generation.options import GenerationOptions
from nhg_core.generation.stories import cleaned_story, opening_of
from nhg_core.models.folder import Model, load_model
from nhg_core.models.oom import how_to_free, report_oom
from nhg_core.models.pretrained import is_pretrained, load_pretrained
from nhg_core.pausing import pausing
from nhg_core.runtime import RuntimeConfig, choose_device
from nhg_core.text.sentences import split_sentences
from nhg_core.text.tokenise import tokenise

ARTICLES_AT_ONCE = 512  # enough to batch by length, few enough to keep memory flat

_MOST_GENERATORS = 16


class Predictor:
    """A loaded model that generates headlines under any options. Thread-safe: calls take turns."""

    def __init__(self, model: Model, version: int | None = None) -> None:
        self.model, self.version = model, version
        self._generator = lru_cache(_MOST_GENERATORS)(
            partial(HeadlineGenerator, model, converted={})
        )
        self._lock = threading.Lock()

    @classmethod
    def load(
        cls,
        url: str | None = None,
        version: int | None = None,
        runtime: RuntimeConfig | None = None,
        entailment: bool = True,
    ) -> "Predictor":
        """Open a model folder or a pretrained model; without a `url`, the default one.

        `version` is the model's number in a registry. Without `entailment`, no entailment model is
        loaded or downloaded.
        """
        device = choose_device(runtime or RuntimeConfig())
        if url is None or is_pretrained(url):
            return cls(load_pretrained(url, entailment).to(device))
        return cls(load_model(url, device, entailment), version)

    def generate(
        self, articles: Sequence[str], options: GenerationOptions
    ) -> list[list[RankedHeadline]]:
        """Generate each article's candidates, best first. It may get none, and `check` says why."""
        with self._lock:
            generator = self._generator_for(options)
            if options.tokenized:
                return generator.from_tokenized(articles)
            return generator.from_articles(articles, options.case, None, options.entailment)

    def check(
        self,
        articles: Sequence[str],
        ranked: Sequence[Sequence[RankedHeadline]],
        options: GenerationOptions,
    ) -> list[list[Check]]:
        """Check each candidate that `generate` gave, as `nhg check` would, and for uncertainty.

        An article without candidates gets one check, whose warning is the reason.
        """
        rows = [row for row, candidates in enumerate(ranked) for _ in candidates]
        stories = {row: story_of(articles[row]) for row in set(rows)}
        flat = [candidate for candidates in ranked for candidate in candidates]
        headlines, likelihoods = [candidate.headline for candidate in flat], None
        if self.model.config.as_written and not options.tokenized:
            likelihoods = [candidate.log_prob / len(candidate.ids) for candidate in flat]
        entailment = self.model.entailment if options.entailment else None
        with self._lock, report_oom("checking headlines", how_to_free(self.model.network.device)):
            texts, language = [stories[row] for row in rows], self.model.text.language
            checks = iter(check_headlines(headlines, texts, language, entailment, likelihoods))
            why_none = self._generator_for(options).why_none
            return [
                list(islice(checks, len(candidates))) or [Check(0.0, (why_none(article),))]
                for article, candidates in zip(articles, ranked, strict=True)
            ]

    def headlines(self, articles: Sequence[str], options: GenerationOptions) -> list[str]:
        """Generate the best headline for each article, a few hundred at a time."""
        parts = range(0, len(articles), ARTICLES_AT_ONCE)
        ranked = (
            self.generate(articles[start : start + ARTICLES_AT_ONCE], options) for start in parts
        )
        return [best_headline(candidates) for part in ranked for candidates in part]

    def attention_maps(self, candidates: Sequence[RankedHeadline]) -> list[AttentionMap]:
        """Make a map for each candidate that `generate` gave."""
        remedy = f"ask for fewer, or {how_to_free(self.model.network.device)}"
        with self._lock, report_oom("making the attention maps", remedy):
            return attention_maps(self.model, candidates)

    def sentences_read(self, article: str) -> list[str]:
        """The sentences of a raw article that the model reads. It may stop within the last."""
        model, text = self.model, self.model.text

        def as_read(passage: str) -> str:
            return passage if model.config.as_written else tokenise(passage, text)

        opening, sentences = opening_of(cleaned_story(article, text), text), []
        words_left = len(model.words_read(as_read(opening)))
        for sentence in split_sentences(opening, text):
            if words_left <= 0:
                break
            sentences.append(sentence)
            words_left -= len(model.tokens(as_read(sentence)))
        return sentences

    def giving_way(self, on_pause: Callable[[], None]) -> AbstractContextManager[None]:
        """A context in which this thread's calls stop at each `pause_point` to run `on_pause`.

        Other threads can use the predictor until it returns.
        """

        def unlocked() -> None:
            self._lock.release()
            try:
                on_pause()
            finally:
                self._lock.acquire()

        return pausing(unlocked)

    def warmed_up(self) -> "Predictor":
        """Write one headline, so that a missing tool shows now, and no user waits for set-up."""
        self.generate([self.model.text.language.sample], GenerationOptions())
        return self

    def _generator_for(self, options: GenerationOptions) -> HeadlineGenerator:
        config = options.over(self.model.decode)
        return self._generator(config, options.candidates, wording=options.wording)


def best_headline(candidates: Sequence[RankedHeadline]) -> str:
    """Take the first candidate's headline, on one line. It is empty if there is no candidate."""
    return " ".join(candidates[0].headline.splitlines()) if candidates else ""
