"""What a network counts in its training pairs once, and stores beside its weights.

B sources, S source words, W vocabulary.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

import torch
from torch import Tensor, nn

from nhg_core.models.interface import to_device
from nhg_core.models.vocabulary import EOS_ID, Source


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
