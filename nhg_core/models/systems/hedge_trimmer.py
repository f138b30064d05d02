"""Hedge Trimmer (Dorr et al. 2003) as a model."""

from nhg_core.models.extractor import ExtractiveModel
from nhg_core.models.vocabulary import Source
from nhg_core.rules.hedge_trimmer import trim


class Network(ExtractiveModel):
    required_annotations = ("parse",)

    def choose(self, source: Source, max_bytes: int) -> list[int]:
        return trim(source.annotations.parse, source.words, max_bytes)
