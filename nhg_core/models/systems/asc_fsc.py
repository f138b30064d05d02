"""ASC+FSC (Miao and Blunsom 2016): a pointer network that also learns from bare articles.

FSC is the composed network, and writes the headlines. ASC shares its encoder and its pointer as
q(c | s), which picks a compression c out of a source s. A decoder p(s | c) must rebuild s from it,
and a language model of headlines p(c) keeps it readable.
B sources, S source words, K samples, T words, W vocabulary.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import inf

import torch
from torch import Tensor, nn
from torch.nn.functional import pad as pad_tensor

from nhg_core.kernels.linear import in_float32
from nhg_core.kernels.softmax_loss import picked_log_softmax
from nhg_core.models.config import ModelConfig
from nhg_core.models.copying import NEVER, mixed_distribution, mixed_score
from nhg_core.models.embeddings import WordEmbedding
from nhg_core.models.encoder_decoder import EncoderDecoder
from nhg_core.models.interface import Encoding, HeadlineModel, pad, to_device
from nhg_core.models.outputs import Output, Targets
from nhg_core.models.sampling import sample
from nhg_core.models.vocabulary import EOS_ID, PAD_ID, UNK_ID, Source, WordVocabulary

_SAMPLES = 2  # of each source; each is the other's baseline
_LONGEST = 20  # words of a compression, which is also at most half of its source


def surrogate(log_q: Tensor, log_rebuilt: Tensor, log_prior: Tensor, weight: float) -> Tensor:
    """Estimate E_q log p(s | c) - weight * KL(q || p(c)), in value and in gradient.

    Arguments are (B, K), for K samples of q. The pointer's gradient is REINFORCE's, and the
    baseline of a sample is the mean signal of the others, which leaves it unbiased.
    """
    signal = (log_rebuilt - weight * (log_q - log_prior)).detach()
    others = (signal.sum(dim=1, keepdim=True) - signal) / (signal.shape[1] - 1)
    terms = log_rebuilt + (signal - others) * log_q
    return (signal + terms - terms.detach()).mean(dim=1)  # (B,)


@contextmanager
def _without_dropout(*networks: nn.Module) -> Iterator[None]:
    """Switch off dropout alone: cuDNN's recurrent layers have no gradient after `eval`."""
    layers = (layer for network in networks for layer in network.modules())
    active = [layer for layer in layers if isinstance(layer, nn.Dropout) and layer.training]
    for layer in active:
        layer.eval()
    try:
        yield
    finally:
        for layer in active:
            layer.train()


class Pointer(Output):
    """An output layer that only copies, by attention, with a gate that ends the compression."""

    def __init__(self, feature_size: int, vocabulary_size: int) -> None:
        super().__init__()
        self.stop, self._size = nn.Linear(feature_size, 1), vocabulary_size
        nn.init.constant_(self.stop.bias, -2.0)  # after eight words or so

    def distribution(
        self, features: Tensor, log_attention: Tensor, sources: Tensor, shortlist: int | None
    ) -> Tensor:
        gate = self.stop(features).float()
        ending = pad_tensor(torch.zeros_like(gate), (EOS_ID, self._size - 1), value=-inf)
        return mixed_distribution(ending, gate, log_attention.log_softmax(dim=-1), sources)

    def score(self, targets: Targets, smoothing: float) -> Tensor:
        gate = self.stop(targets.features).float()[targets.prefixes, 0]
        targets = targets._replace(log_attention=targets.log_attention.log_softmax(dim=-1))
        return mixed_score(NEVER * (targets.words != EOS_ID), gate, targets)


class _Compressor(EncoderDecoder):
    """The compressor q(c | s), which shares FSC's layers and has a `Pointer` as its output."""

    def __init__(self, fsc: EncoderDecoder, vocabulary_size: int) -> None:
        HeadlineModel.__init__(self)
        for name, part in fsc.named_children():
            setattr(self, name, part)
        self.copies, self.output = True, Pointer(fsc.feature_size, vocabulary_size)


class Prior(nn.Module):
    """The prior p(c), a narrow recurrent language model."""

    def __init__(self, vocabulary_size: int, size: int) -> None:
        super().__init__()
        self.embedding = WordEmbedding(vocabulary_size, size)
        self.rnn = nn.GRU(size, size, batch_first=True)
        self.words = nn.Linear(size, vocabulary_size)

    def forward(self, headlines: Tensor) -> Tensor:
        """Compute the log-probability of each of (B, K, T) ids; zero at PAD_ID."""
        ids = headlines.flatten(0, 1)
        ids, is_word = ids.masked_fill(ids >= self.words.out_features, UNK_ID), ids != PAD_ID
        with in_float32():  # under autocast, cuDNN would take float16
            previous = self.embedding(pad_tensor(ids[:, :-1], (1, 0), value=EOS_ID))
            hidden = self.rnn(previous)[0][is_word]
        rows = torch.arange(len(hidden), device=hidden.device)
        picked = picked_log_softmax(hidden, self.words.weight, self.words.bias, rows, ids[is_word])
        return picked.new_zeros(ids.shape).masked_scatter(is_word, picked).view(headlines.shape)


class AscFsc(EncoderDecoder):
    """The FSC network, with the compressor, reconstructor and prior that ASC trains beside it."""

    learns_unlabelled = True

    def __init__(self, config: ModelConfig, vocabulary: WordVocabulary) -> None:
        super().__init__(config, vocabulary)
        self._size, self._weight = len(vocabulary), config.prior_weight
        self.compressor = _Compressor(self, len(vocabulary))
        plain = {"inputs": (), "amr": False, "length": "unaware", "output": "softmax"}
        self.rebuilder = EncoderDecoder(config.model_copy(update=plain), vocabulary)
        self.prior = Prior(len(vocabulary), max(config.embedding_size // 4, 4))

    def likelihood(self, encoding: Encoding, headlines: Tensor, smoothing: float = 0.0) -> Tensor:
        """Add the prior's gradient, as it learns from the headlines and from nothing else."""
        fsc = super().likelihood(encoding, headlines, smoothing)
        prior = self.prior(to_device(headlines, self.device))
        return fsc + prior - prior.detach()

    def unlabelled_likelihood(self, sources: Tensor, examples: Sequence[Source]) -> Tensor:
        longest = ((sources != PAD_ID).sum(dim=1) // 2).clamp(1, _LONGEST)
        noise = to_device(torch.rand(len(sources), _SAMPLES, _LONGEST), self.device)
        # REINFORCE needs the very distribution that drew a sample, and each pass has other masks.
        with _without_dropout(self.compressor, self.prior):
            samples, _ = sample(self.compressor, sources, noise, longest, examples=examples)
            return surrogate(*self.terms(sources, examples, samples), self._weight)

    def terms(
        self, sources: Tensor, examples: Sequence[Source], samples: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Compute (B, K) log q(c | s), log p(s | c) and log p(c) of (B, K, T) compressions."""
        samples = samples[..., : int((samples != PAD_ID).sum(dim=-1).max())]
        log_q = self.compressor.score(self.compressor.encode(sources, examples), samples).sum(
            dim=-1
        )
        originals = pad(
            [[*(i if i < self._size else UNK_ID for i in s.ids), EOS_ID] for s in examples]
        )
        originals = originals.repeat_interleave(samples.shape[1], dim=0)[
            :, None
        ]  # (B * K, 1, S + 1)
        rebuilt = self.rebuilder.score(self.rebuilder.encode(samples.flatten(0, 1)), originals)
        with torch.no_grad():
            log_prior = self.prior(samples).sum(dim=-1)
        return log_q, rebuilt.sum(dim=-1).view_as(log_q), log_prior
