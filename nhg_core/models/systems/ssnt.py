"""Segment-to-segment neural transduction (Yu et al. 2016), with its alignment summed exactly.

Each headline word is written at one position of the source, never before the last word's position.
B sources, S source words, K hypotheses, T headline words, H hidden size, W vocabulary.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, logsigmoid, pad

from nhg_core.errors import InputError
from nhg_core.kernels.dropout import Dropout
from nhg_core.kernels.linear import in_float32
from nhg_core.models.cells import StackedCell
from nhg_core.models.config import ModelConfig
from nhg_core.models.embeddings import Features, WordEmbedding
from nhg_core.models.encoder_decoder import build_encoder
from nhg_core.models.interface import Encoding, HeadlineModel, State, StepOutput, to_device
from nhg_core.models.vocabulary import EOS_ID, PAD_ID, Source, WordVocabulary

_NEVER = -1e4  # the log of zero, small enough that float32 can still add to it
_TINY = 1e-35


def moved(log_alignment: Tensor, emit: Tensor, is_word: Tensor) -> Tensor:
    """Advance the alignment from the last word to the next, as (..., S) log-probabilities.

    p(i) = e(i) * sum over k <= i of p(k) * product over k <= d < i of (1 - e(d)), where `emit`
    holds the logits of e. The last word of a source must emit, so nothing is lost past it.
    """
    is_last = is_word & ~pad(is_word[..., 1:], (0, 1))
    shifts = pad(logsigmoid(-emit)[..., :-1].cumsum(dim=-1), (1, 0))  # from the first position to i
    reached = (log_alignment - shifts).logcumsumexp(dim=-1) + shifts
    return (reached + logsigmoid(emit).masked_fill(is_last, 0)).masked_fill(~is_word, _NEVER)


class Ssnt(HeadlineModel):
    """The SSNT network: p(word | i, j) = softmax(W [h[i]; s[j]]), where s reads only the headline.

    Its logits are a sum of one term for i and one for j. So all S * T normalisers are one product
    of two matrices of exponentials, and no (S, T, W) tensor exists.
    """

    copies = False

    def __init__(self, config: ModelConfig, vocabulary: WordVocabulary) -> None:
        super().__init__()
        if config.amr or config.length != "unaware" or config.batch_vocabulary:
            raise InputError("ssnt takes no model.amr, model.length or model.batch_vocabulary")
        if config.decoder == "nnlm":
            raise InputError("ssnt needs a recurrent model.decoder: give elman, gru or lstm")
        words, embedding, hidden = len(vocabulary), config.embedding_size, config.hidden_size
        self.source_words = WordEmbedding(words, embedding)
        self.headline_words = WordEmbedding(words, embedding)
        self.features = Features(config, words)
        self.required_annotations = self.features.required_annotations
        self.encoder, memory = build_encoder(config, self.features.size)
        self.stack = StackedCell(config.decoder, embedding, hidden, config.decoder_layers)
        self.dropout = Dropout()
        self.of_source, self.of_headline = (
            nn.Linear(memory, embedding),
            nn.Linear(hidden, embedding),
        )
        self.words = nn.Linear(embedding, words)
        self.key, self.query = nn.Linear(memory, hidden, bias=False), nn.Linear(hidden, hidden)
        self.emit = nn.Linear(hidden, 1)
        nn.init.constant_(self.emit.bias, -1.0)  # about one headline word to four of the source
        if config.tie_embeddings:
            self.words.weight = self.headline_words.weight = self.source_words.weight

    def encode(self, sources: Tensor, examples: Sequence[Source] = ()) -> Encoding:
        """Return each position's mask and key, and its term of the logits in two forms."""
        is_word = sources != PAD_ID
        inputs = self.features(self.source_words(sources), sources, examples)
        states = self.dropout(self.encoder(inputs, is_word).states.float())
        with in_float32():
            readout = self.of_source(states)  # (B, S, E)
            return is_word, self.key(states), readout, *self._terms(readout, None)

    def init_state(self, encoding: Encoding, hypotheses: int) -> State:
        """Return the last word's alignment before that word is seen, and its log normalisers."""
        count, width = encoding[0].shape
        alignment = pad(encoding[1].new_zeros(count, hypotheses, 1), (0, width - 1), value=_NEVER)
        return alignment, torch.zeros_like(alignment), *self.stack.zeros(count, hypotheses)

    @in_float32()
    def step(
        self, encoding: Encoding, state: State, previous: Tensor, shortlist: int | None = None
    ) -> StepOutput:
        is_word, keys, readout, shares, log_normalisers = encoding
        alignment, totals, *cell_state = state
        evidence = self._logits(readout, previous) - log_normalisers[:, None] - totals
        alignment = (alignment + evidence * (previous > EOS_ID)[..., None]).log_softmax(dim=-1)
        recurrent = self.stack(self.headline_words(previous), tuple(cell_state))
        hidden = self.dropout(self.stack.top(recurrent))
        alignment = moved(alignment, self._emit(hidden, keys), is_word[:, None]).log_softmax(dim=-1)
        log_headline_shares = self.words(self.of_headline(hidden)).log_softmax(dim=-1)  # (B, K, W)
        totals = (log_headline_shares.exp() @ shares.mT).clamp(min=_TINY).log()  # (B, K, S)
        mixture = (alignment - totals).exp() @ shares  # (B, K, W)
        log_probs = mixture.clamp(min=_TINY).log() + log_headline_shares
        return StepOutput(log_probs, alignment.exp(), (alignment, totals, *recurrent))

    @in_float32()
    def score(self, encoding: Encoding, headlines: Tensor, smoothing: float = 0.0) -> Tensor:
        headlines = to_device(headlines, self.device)
        log_words, emit, log_means = self.cells(encoding, headlines)
        is_word, alignment, scores = encoding[0][:, None], self.init_state(encoding, 1)[0], []
        for step in range(headlines.shape[2]):  # the forward algorithm, scaled at each word
            alignment = moved(alignment, emit[:, :, step], is_word)
            joint = alignment + log_words[:, :, step]  # (B, K, S)
            score = joint.logsumexp(dim=-1)
            even = (alignment.exp() * log_means[:, :, step]).sum(dim=-1)
            scores.append(score.lerp(even, smoothing))
            alignment = joint - score[..., None]
        return torch.stack(scores, dim=-1).masked_fill(headlines == PAD_ID, 0)

    def cells(self, encoding: Encoding, headlines: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Compute log p(word | i, j), the logit of emitting and the mean log p, as (B, K, T, S)."""
        _, keys, readout, shares, log_normalisers = encoding
        previous = pad(headlines[..., :-1], (1, 0), value=EOS_ID)
        state, steps = self.stack.zeros(*headlines.shape[:2]), []
        for embedded in self.headline_words(previous).unbind(dim=2):
            state = self.stack(embedded, state)
            steps.append(self.stack.top(state))
        hidden = self.dropout(torch.stack(steps, dim=2).flatten(1, 2))  # (B, K * T, H)
        words, headline_readout = headlines.flatten(1).clamp(min=EOS_ID), self.of_headline(hidden)
        headline_shares, headline_normalisers = self._terms(headline_readout, self.words.bias)
        totals = (headline_shares @ shares.mT).clamp(min=_TINY).log()  # (B, K * T, S)
        totals = totals + headline_normalisers[..., None] + log_normalisers[:, None]
        weight, bias = self.words.weight, self.words.bias
        picked = ((headline_readout * weight[words]).sum(dim=-1) + bias[words])[..., None]
        centre = weight.mean(dim=0)
        means = (headline_readout @ centre + bias.mean())[..., None]
        means = means + (readout @ centre)[:, None] - totals
        parts = picked + self._logits(readout, words) - totals, self._emit(hidden, keys), means
        first, second, third = (part.unflatten(1, headlines.shape[1:]) for part in parts)
        return first, second, third

    def _terms(self, readout: Tensor, bias: Tensor | None) -> tuple[Tensor, Tensor]:
        """The softmax of one side's logits, and its log normaliser."""
        logits = linear(readout, self.words.weight, bias)
        shares = logits.softmax(dim=-1)
        best = logits.detach().max(dim=-1, keepdim=True).indices
        # The likeliest word's share cannot underflow, so it gives the normaliser.
        logit = (readout * self.words.weight[best[..., 0]]).sum(dim=-1)
        logit = logit if bias is None else logit + bias[best[..., 0]]
        return shares, logit - shares.gather(-1, best)[..., 0].log()

    def _logits(self, readout: Tensor, words: Tensor) -> Tensor:
        """The source's term for (B, K) words, at each position: (B, K, S)."""
        return self.words.weight[words.clamp(min=EOS_ID)] @ readout.mT

    def _emit(self, hidden: Tensor, keys: Tensor) -> Tensor:
        return self.emit((self.query(hidden)[:, :, None] + keys[:, None]).tanh())[..., 0]
