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
    """The places of the headline's words. `idf` has a value for each word."""
    topics = [at for at in _topics(words, idf) if size(words, [at]) <= max_bytes]

    def lacking(kept: list[int]) -> list[int]:
        present = {words[at].lower() for at in kept}
        return [at for at in topics if words[at].lower() not in present]

    def leaves_room(kept: list[int]) -> bool:
        """For the best topic that is missing, which may change with each removal."""
        return size(words, lacking(kept)[:1] + kept) <= max_bytes

    sentence = trim_until(parse, words, leaves_room) or trim(parse, words, max_bytes)
    chosen: list[int] = []
    for at in lacking(sentence):
        if size(words, [*chosen, at, *sentence]) <= max_bytes:
            chosen.append(at)
    return chosen + sentence


def _topics(words: Sequence[str], idf: Sequence[float]) -> list[int]:
    """The first place of each word that may be a topic, best first."""
    counts = Counter(word.lower() for word in words)
    possible = can_be_topic(words)
    scores: dict[str, tuple[float, int]] = {}
    for at, (word, weight) in enumerate(zip(words, idf, strict=True)):
        if possible[at] and weight > 0:
            scores.setdefault(word.lower(), (-counts[word.lower()] * weight, at))
    return [at for _, at in sorted(scores.values())]


# MERGED models/systems/topiary:
# TOPIARY (Zajic et al. 2004) as a model. It counts word frequencies, and trains nothing.


class Network(ExtractiveModel):
    required_annotations = ("parse",)

    def __init__(self, config: ModelConfig, vocabulary: WordVocabulary) -> None:
        super().__init__(config, vocabulary)
        self.idf = Idf(len(vocabulary))

    def choose(self, source: Source, max_bytes: int) -> list[int]:
        [idf] = self.idf(pad([source.ids], self.device)).tolist()
        return topiary(source.annotations.parse, source.words, idf, max_bytes)
