"""Topiary (Zajic et al. 2004): topic words, then the trimmed lead sentence.

The original's topics come from a model of the whole collection. Ours are the source's own words,
ranked by tf-idf; Wang et al. found that plain frequencies did better than that model.
"""

from collections import Counter
from collections.abc import Sequence

from nhg_core.models.config import ModelConfig
from nhg_core.models.embeddings import Idf
from nhg_core.models.extractive import ExtractiveModel
from nhg_core.models.interface import pad
from nhg_core.models.systems.hedge_trimmer import can_be_topic, size, trim, trim_until
from nhg_core.models.vocabulary import Source, WordVocabulary


def topiary(parse: str, words: Sequence[str], idf: Sequence[float], max_bytes: int) -> list[int]:
    """Return the source positions of the headline's words. `idf` has a value for each word."""
    topics = [index for index in _topics(words, idf) if size(words, [index]) <= max_bytes]

    def lacking(kept: list[int]) -> list[int]:
        present = {words[index].lower() for index in kept}
        return [index for index in topics if words[index].lower() not in present]

    def leaves_room(kept: list[int]) -> bool:
        """Tell whether the best missing topic fits too. It may change with each removal."""
        return size(words, lacking(kept)[:1] + kept) <= max_bytes

    sentence = trim_until(parse, words, leaves_room) or trim(parse, words, max_bytes)
    chosen: list[int] = []
    for index in lacking(sentence):
        if size(words, [*chosen, index, *sentence]) <= max_bytes:
            chosen.append(index)
    return chosen + sentence


def _topics(words: Sequence[str], idf: Sequence[float]) -> list[int]:
    """The first position of each word that may be a topic, best first."""
    counts = Counter(word.lower() for word in words)
    possible = can_be_topic(words)
    scores: dict[str, tuple[float, int]] = {}
    for index, (word, weight) in enumerate(zip(words, idf, strict=True)):
        if possible[index] and weight > 0:
            scores.setdefault(word.lower(), (-counts[word.lower()] * weight, index))
    return [index for _, index in sorted(scores.values())]


class Topiary(ExtractiveModel):
    """Topiary as a model. It counts word frequencies, and trains nothing."""

    required_annotations = ("parse",)

    def __init__(self, config: ModelConfig, vocabulary: WordVocabulary) -> None:
        super().__init__(config, vocabulary)
        self.idf = Idf(len(vocabulary))

    def choose(self, source: Source, max_bytes: int) -> list[int]:
        [idf] = self.idf(pad([source.ids], self.device)).tolist()
        return topiary(source.annotations.parse, source.words, idf, max_bytes)
