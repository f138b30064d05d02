"""Input representations (section 2.1.1), and the corpus statistics that a network stores.

B sources, S source words, E embedding size, W vocabulary.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

import torch
from torch import Tensor, nn

from nhg_core.annotation.record import ENTITY_TYPES, POS_TAGS
from nhg_core.kernels.dropout import Dropout
from nhg_core.models.config import ModelConfig
from nhg_core.models.interface import pad, to_device
from nhg_core.models.vocabulary import EOS_ID, UNK_ID, Source

_TAGS = {"pos": POS_TAGS, "ner": ENTITY_TYPES}
_BINS = 16  # of a word's count in its source, and of its IDF in nats
_MAX_POSITIONS = 1_000


class WordEmbedding(nn.Module):
    """A word embedding with dropout (equation 1). An id past the vocabulary reads as <unk>."""

    def __init__(self, vocabulary_size: int, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(vocabulary_size, size) * 2 / size**0.5)
        self.dropout = Dropout()

    def forward(self, ids: Tensor) -> Tensor:
        known = ids.clamp(min=EOS_ID).masked_fill(ids >= len(self.weight), UNK_ID)
        return self.dropout(nn.functional.embedding(known, self.weight))


class Positions(nn.Module):
    """A learnt position embedding, which is added to each word's."""

    def __init__(self, longest: int, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(min(longest, _MAX_POSITIONS), size) / size**0.5)

    def forward(self, embedded: Tensor) -> Tensor:
        positions = torch.arange(embedded.shape[1], device=embedded.device)
        return embedded + self.weight[positions.clamp(max=len(self.weight) - 1)]


class CorpusStatistic(nn.Module, ABC):
    """A module that is fitted once on the training pairs, and saved with the weights."""

    @abstractmethod
    def count(self, sources: Iterable[Source]) -> None:
        """Fit the statistic. Each source's `wanted_bytes` is the length of its headline."""


class Idf(CorpusStatistic):
    """Inverse document frequency: log(sources / those with the word, or 1 for an unseen word)."""

    table: Tensor  # (W + 1,)

    def __init__(self, vocabulary_size: int) -> None:
        super().__init__()
        self.register_buffer("table", torch.zeros(vocabulary_size + 1))

    def count(self, sources: Iterable[Source]) -> None:
        holding: Counter[int] = Counter()
        for source in sources:
            holding.update({EOS_ID, *source.ids})  # the end mark's count is that of the sources
        counts = [holding[word] or 1 for word in range(len(self.table) - 1)]
        self.table.copy_((holding[EOS_ID] / torch.tensor([*counts, 1])).log())

    def forward(self, ids: Tensor) -> Tensor:
        return self.table[ids.clamp(EOS_ID, len(self.table) - 1)]


class TargetLength(CorpusStatistic):
    """The length that each source asks for, or else the mean of the training headlines."""

    usual: Tensor  # the mean; the name is a key of stored weights

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("usual", torch.tensor(50))

    def count(self, sources: Iterable[Source]) -> None:
        self.usual.fill_(round(fmean(source.wanted_bytes or 0 for source in sources)))

    def forward(self, sources: Sequence[Source]) -> Tensor:
        asked = to_device(
            torch.tensor([source.wanted_bytes or 0 for source in sources]), self.usual.device
        )
        return torch.where(asked > 0, asked, self.usual)  # (B,)


class Features(nn.Module):
    """The input layer: adds positions to word embeddings, and concatenates tags and counts."""

    def __init__(self, config: ModelConfig, vocabulary_size: int) -> None:
        super().__init__()
        names, size = sorted(set(config.inputs)), config.embedding_size
        self.positions = Positions(config.max_source_words, size) if "position" in names else None
        self.idf = Idf(vocabulary_size) if "idf" in names else None
        rows = {"tf": _BINS, "idf": _BINS} | {name: len(tags) + 1 for name, tags in _TAGS.items()}
        self.tables = nn.ModuleDict(
            {name: nn.Embedding(rows[name], config.feature_size) for name in names if name in rows}
        )
        for table in self.tables.parameters():
            nn.init.normal_(table, std=2 / size**0.5)  # as the words are
        self.size = size + len(self.tables) * config.feature_size
        self.required_annotations = tuple(name for name in names if name in _TAGS)

    def forward(self, embedded: Tensor, ids: Tensor, examples: Sequence[Source]) -> Tensor:
        """Extend the (B, S, E) embeddings of (B, S) ids to (B, S, self.size)."""
        parts = [embedded if self.positions is None else self.positions(embedded)]
        parts += (table(self._rows(name, ids, examples)) for name, table in self.tables.items())
        return torch.cat(parts, dim=-1) if self.tables else parts[0]

    def _rows(self, name: str, ids: Tensor, examples: Sequence[Source]) -> Tensor:
        if name in _TAGS:
            return _tag_rows(name, examples, ids)
        if name == "idf" and self.idf is not None:
            return self.idf(ids).long().clamp(max=_BINS - 1)
        return (ids[:, :, None] == ids[:, None]).sum(dim=-1).clamp(max=_BINS - 1)


def _tag_rows(name: str, examples: Sequence[Source], ids: Tensor) -> Tensor:
    """Return each word's row in a tag table. Row 0 is for padding and for an unknown tag."""
    numbers, width = {tag: row for row, tag in enumerate(_TAGS[name], 1)}, ids.shape[1]
    tags = (getattr(source.annotations, name).split()[: len(source.ids)] for source in examples)
    rows = [[numbers.get(tag, 0) for tag in row] + [0] * (width - len(row)) for row in tags]
    return pad(rows, ids.device)
