"""Input representations (section 2.1.1). B sources, S source words, E embedding size."""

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

# MERGED models/counts:
# What a network counts in its training pairs once, and stores beside its weights.
#
# B sources, S source words, W vocabulary.


class CorpusStatistic(nn.Module, ABC):
    @abstractmethod
    def count(self, sources: Iterable[Source]) -> None:
        """Each source wants as many bytes as its headline has."""


class Idf(CorpusStatistic):
    """log(sources / sources that hold the word). An unseen word counts as held by one."""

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

    usual: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("usual", torch.tensor(50))

    def count(self, sources: Iterable[Source]) -> None:
        self.usual.fill_(round(fmean(source.wanted_bytes or 0 for source in sources)))

    def forward(self, sources: Sequence[Source]) -> Tensor:
        asked = to_device(torch.tensor([it.wanted_bytes or 0 for it in sources]), self.usual.device)
        return torch.where(asked > 0, asked, self.usual)  # (B,)


_TAGS = {"pos": POS_TAGS, "ner": ENTITY_TYPES}
_BINS = 16  # of a word's count in its source, and of its IDF in nats
_MOST_POSITIONS = 1_000


class WordEmbedding(nn.Module):
    """Equation 1. An id past the vocabulary reads as <unk>."""

    def __init__(self, vocabulary_size: int, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(vocabulary_size, size) * 2 / size**0.5)
        self.dropout = Dropout()

    def forward(self, ids: Tensor) -> Tensor:
        known = ids.clamp(min=EOS_ID).masked_fill(ids >= len(self.weight), UNK_ID)
        return self.dropout(nn.functional.embedding(known, self.weight))


class Positions(nn.Module):
    """Adds an embedding of each word's place."""

    def __init__(self, longest: int, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(min(longest, _MOST_POSITIONS), size) / size**0.5)

    def forward(self, embedded: Tensor) -> Tensor:
        places = torch.arange(embedded.shape[1], device=embedded.device)
        return embedded + self.weight[places.clamp(max=len(self.weight) - 1)]


class Features(nn.Module):
    """Adds positions to word embeddings, and joins those of tags and binned counts to them."""

    def __init__(self, config: ModelConfig, vocabulary_size: int) -> None:
        super().__init__()
        names, size = sorted(set(config.inputs)), config.embedding_size
        self.positions = Positions(config.max_source_words, size) if "position" in names else None
        self.idf = Idf(vocabulary_size) if "idf" in names else None
        rows = {"tf": _BINS, "idf": _BINS} | {name: len(it) + 1 for name, it in _TAGS.items()}
        self.tables = nn.ModuleDict(
            {name: nn.Embedding(rows[name], config.feature_size) for name in names if name in rows}
        )
        for table in self.tables.parameters():
            nn.init.normal_(table, std=2 / size**0.5)  # as the words are
        self.size = size + len(self.tables) * config.feature_size
        self.required_annotations = tuple(name for name in names if name in _TAGS)

    def forward(self, embedded: Tensor, ids: Tensor, examples: Sequence[Source]) -> Tensor:
        """(B, S, E) embeddings of (B, S) ids to (B, S, self.size)."""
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
    """Row 0 is for padding, and for a tag outside the inventory."""
    numbers, width = {tag: row for row, tag in enumerate(_TAGS[name], 1)}, ids.shape[1]
    tags = (getattr(it.annotations, name).split()[: len(it.ids)] for it in examples)
    rows = [[numbers.get(tag, 0) for tag in row] + [0] * (width - len(row)) for row in tags]
    return pad(rows, ids.device)
