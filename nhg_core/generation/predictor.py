"""A loaded model that writes under any options. Command, API and server all ask it."""

import threading
from collections.abc import Sequence
from functools import lru_cache, partial

from nhg_core.decoding.reranking import RankedHeadline
from nhg_core.generation.attention_map import AttentionMap, attention_maps
from nhg_core.generation.headline_generator import HeadlineGenerator
from nhg_core.generation.options import GenerationOptions
from nhg_core.models.folder import Model, load_model
from nhg_core.models.oom import how_to_free, report_oom
from nhg_core.runtime import RuntimeConfig, choose_device

ARTICLES_AT_ONCE = 512  # enough to batch by length, few enough to keep memory flat

_MOST_WRITERS = 16


class Predictor:
    """Threads may share one; they take turns."""

    def __init__(self, model: Model, version: int | None = None) -> None:
        self.model, self.version = model, version
        self._writer = lru_cache(_MOST_WRITERS)(partial(HeadlineGenerator, model, converted={}))
        self._lock = threading.Lock()

    @classmethod
    def load(
        cls, url: str, version: int | None = None, runtime: RuntimeConfig | None = None
    ) -> "Predictor":
        """`version` is the model's number in a registry."""
        return cls(load_model(url, choose_device(runtime or RuntimeConfig())), version)

    def generate(
        self, articles: Sequence[str], options: GenerationOptions
    ) -> list[list[RankedHeadline]]:
        """Each article's candidates, best first. An empty article gets none."""
        with self._lock:
            writer = self._writer(options.over(self.model.decode), options.candidates)
            if options.tokenized:
                return writer.from_tokenized(articles)
            return writer.from_articles(articles, options.case or "sentence")

    def headlines(self, articles: Sequence[str], options: GenerationOptions) -> list[str]:
        parts = range(0, len(articles), ARTICLES_AT_ONCE)
        found = (
            self.generate(articles[start : start + ARTICLES_AT_ONCE], options) for start in parts
        )
        return [best_headline(candidates) for part in found for candidates in part]

    def attention_maps(self, candidates: Sequence[RankedHeadline]) -> list[AttentionMap]:
        remedy = f"ask for fewer, or {how_to_free(self.model.network.device)}"
        with self._lock, report_oom("making the attention maps", remedy):
            return attention_maps(self.model, candidates)

    def warmed_up(self) -> "Predictor":
        """Write one headline, so that a missing tool shows now, and no user waits for set-up."""
        self.generate([self.model.text.language.sample], GenerationOptions())
        return self


def best_headline(candidates: Sequence[RankedHeadline]) -> str:
    """On one line, and empty if there is none."""
    return " ".join(candidates[0].headline.splitlines()) if candidates else ""
