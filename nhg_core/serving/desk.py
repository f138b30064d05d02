"""A loaded model that writes under any options. Command, API and server all ask it."""

import threading
from collections.abc import Sequence
from functools import lru_cache, partial

from nhg_core.decoding.attention_map import AttentionMap, attention_maps
from nhg_core.decoding.writer import Candidate, HeadlineGenerator
from nhg_core.errors import InputError
from nhg_core.models.folder import Model, load_model
from nhg_core.models.memory import how_to_free, report_oom
from nhg_core.registry.format import Version
from nhg_core.registry.store import Registry
from nhg_core.runtime import RuntimeConfig, choose_device
from nhg_core.serving.options import GenerationOptions

ARTICLES_AT_ONCE = 512  # enough to batch by length, few enough to keep memory flat

_MOST_WRITERS = 16
_SAMPLES = {
    "en": "The council opened a new bridge over the river on Monday.",
    "zh": "市政府周一宣布，新的跨江大桥正式通车。",
}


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

    @classmethod
    def load_version(
        cls, registry: Registry, number: int, version: Version, runtime: RuntimeConfig | None = None
    ) -> "Predictor":
        """Load the very files whose digest was checked, which a bucket then sends only once."""
        with registry.checked_copy(version) as folder:
            try:
                return cls.load(str(folder), number, runtime)
            except InputError as error:  # the download's own path would tell the user nothing
                url = registry.model_url(version)
                raise InputError(str(error).replace(str(folder), url)) from None

    def generate(
        self, articles: Sequence[str], options: GenerationOptions
    ) -> list[list[Candidate]]:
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

    def attention_maps(self, candidates: Sequence[Candidate]) -> list[AttentionMap]:
        remedy = f"ask for fewer, or {how_to_free(self.model.network.device)}"
        with self._lock, report_oom("making the attention maps", remedy):
            return attention_maps(self.model, candidates)

    def warmed_up(self) -> "Predictor":
        """Write one headline, so that a missing tool shows now, and no user waits for set-up."""
        self.generate([_SAMPLES[self.model.text.language]], GenerationOptions())
        return self


def best_headline(candidates: Sequence[Candidate]) -> str:
    """On one line, and empty if there is none."""
    return " ".join(candidates[0].headline.splitlines()) if candidates else ""
