"""Rules that choose words of the source, behind the interface of a network.

B sources, S source words, K hypotheses, T headline words.
"""

from abc import abstractmethod
from collections.abc import Sequence
from math import inf

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from nhg_core.models.config import ModelConfig
from nhg_core.models.embeddings import TargetLength
from nhg_core.models.interface import Encoding, HeadlineModel, State, StepOutput, pad, to_device
from nhg_core.models.vocabulary import EOS_ID, NO_POSITION, PAD_ID, Source, WordVocabulary

_NATS_PER_LOST_WORD = 20.0


class ExtractiveModel(HeadlineModel):
    """Base for a rule-based system, which gives probability 1 to one headline.

    Where a search refuses a word of that headline, it may end early.
    """

    copies = True

    def __init__(self, config: ModelConfig, vocabulary: WordVocabulary) -> None:
        super().__init__()
        self._size, self.wanted = len(vocabulary), TargetLength()

    @abstractmethod
    def choose(self, source: Source, max_bytes: int) -> list[int]:
        """Return the source positions of the headline's words."""

    def encode(self, sources: Tensor, examples: Sequence[Source] = ()) -> Encoding:
        """Return the sources, and the (B, T + 1) source positions of each headline."""
        chosen = map(self.choose, examples, self.wanted(examples).tolist())
        return sources, pad(
            [[*(positions or [0]), NO_POSITION] for positions in chosen], sources.device
        )

    def init_state(self, encoding: Encoding, hypotheses: int) -> State:
        """Return the (B, K) number of words written."""
        return (encoding[1].new_zeros(len(encoding[1]), hypotheses),)

    def step(
        self, encoding: Encoding, state: State, previous: Tensor, shortlist: int | None = None
    ) -> StepOutput:
        (sources, chosen), [written] = encoding, state
        left = ((chosen != NO_POSITION).sum(dim=1, keepdim=True) - written).clamp(min=0)  # (B, K)
        positions = chosen.gather(1, written.clamp(max=chosen.shape[1] - 1)).clamp(min=0)
        log_probs = torch.full(
            (*left.shape, self._size + sources.shape[1]), -inf, device=left.device
        )
        log_probs.scatter_(2, (sources.gather(1, positions) * (left > 0))[..., None], 0.0)
        log_probs[..., EOS_ID] = -_NATS_PER_LOST_WORD * left
        return StepOutput(log_probs, one_hot(positions, sources.shape[1]).float(), (written + 1,))

    def score(self, encoding: Encoding, headlines: Tensor, smoothing: float = 0.0) -> Tensor:
        state, scores = self.init_state(encoding, headlines.shape[1]), []
        for words in to_device(headlines, self.device).unbind(dim=2):
            log_probs, _, state = self.step(encoding, state, words)
            picked = log_probs.gather(2, words.clamp(min=EOS_ID)[..., None])[..., 0]
            scores.append(picked.masked_fill(words == PAD_ID, 0))
        return torch.stack(scores, dim=-1)
