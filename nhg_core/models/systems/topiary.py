"""TOPIARY (Zajic et al. 2004) as a model. It counts word frequencies, and trains nothing."""

from nhg_core.models.config import ModelConfig
from nhg_core.models.counts import Idf
from nhg_core.models.extractor import ExtractiveModel
from nhg_core.models.interface import pad
from nhg_core.models.vocabulary import Source, WordVocabulary
from nhg_core.rules.topiary import topiary


class Network(ExtractiveModel):
    required_annotations = ("parse",)

    def __init__(self, config: ModelConfig, vocabulary: WordVocabulary) -> None:
        super().__init__(config, vocabulary)
        self.idf = Idf(len(vocabulary))

    def choose(self, source: Source, max_bytes: int) -> list[int]:
        [idf] = self.idf(pad([source.ids], self.device)).tolist()
        return topiary(source.annotations.parse, source.words, idf, max_bytes)
