"""Segment-to-segment neural transduction (Yu et al. 2016), with its alignment summed exactly.

Each headline word is written at one place of the source, never before the last word's place.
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


def moved(log_places: Tensor, emit: Tensor, is_word: Tensor) -> Tensor:
    """From the last word's place to the next word's, both as (..., S) log-probabilities.

    p(i) = e(i) * sum over k <= i of p(k) * product over k <= d < i of (1 - e(d)), where `emit`
    holds the logits of e. The last word of a source must emit, so nothing is lost past it.
    """
    is_last = is_word & ~pad(is_word[..., 1:], (0, 1))
    shifts = pad(logsigmoid(-emit)[..., :-1].cumsum(dim=-1), (1, 0))  # from the first place to i
    reached = (log_places - shifts).logcumsumexp(dim=-1) + shifts
    return (reached + logsigmoid(emit).masked_fill(is_last, 0)).masked_fill(~is_word, _NEVER)


class Network(HeadlineModel):
    """p(word | i, j) = softmax(W [h[i]; s[j]]), where s reads the headline alone.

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
        """Whether each place holds a word, its key, and its term of the logits in two forms."""
        is_word = sources != PAD_ID
        inputs = self.features(self.source_words(sources), sources, examples)
        states = self.dropout(self.encoder(inputs, is_word).states.float())
        with in_float32():
            readout = self.of_source(states)  # (B, S, E)
            return is_word, self.key(states), readout, *self._terms(readout, None)

    def init_state(self, encoding: Encoding, hypotheses: int) -> State:
        """The places of the word just written, before it is known, and their log normalisers."""
        count, width = encoding[0].shape
        places = pad(encoding[1].new_zeros(count, hypotheses, 1), (0, width - 1), value=_NEVER)
        return places, torch.zeros_like(places), *self.stack.zeros(count, hypotheses)

    @in_float32()
    def step(
        self, encoding: Encoding, state: State, previous: Tensor, shortlist: int | None = None
    ) -> StepOutput:
        is_word, keys, readout, shares, log_normalisers = encoding
        places, totals, *own = state
        evidence = self._logits(readout, previous) - log_normalisers[:, None] - totals
        places = (places + evidence * (previous > EOS_ID)[..., None]).log_softmax(dim=-1)
        recurrent = self.stack(self.headline_words(previous), tuple(own))
        hidden = self.dropout(self.stack.top(recurrent))
        places = moved(places, self._emit(hidden, keys), is_word[:, None]).log_softmax(dim=-1)
        log_mine = self.words(self.of_headline(hidden)).log_softmax(dim=-1)  # (B, K, W)
        totals = (log_mine.exp() @ shares.mT).clamp(min=_TINY).log()  # (B, K, S)
        log_probs = ((places - totals).exp() @ shares).clamp(min=_TINY).log() + log_mine
        return StepOutput(log_probs, places.exp(), (places, totals, *recurrent))

    @in_float32()
    def score(self, encoding: Encoding, headlines: Tensor, smoothing: float = 0.0) -> Tensor:
        headlines = to_device(headlines, self.device)
        log_words, emit, log_means = self.cells(encoding, headlines)
        is_word, places, scores = encoding[0][:, None], self.init_state(encoding, 1)[0], []
        for step in range(headlines.shape[2]):  # the forward algorithm, scaled at each word
            places = moved(places, emit[:, :, step], is_word)
            joint = places + log_words[:, :, step]  # (B, K, S)
            score = joint.logsumexp(dim=-1)
            even = (places.exp() * log_means[:, :, step]).sum(dim=-1)
            scores.append(score.lerp(even, smoothing))
            places = joint - score[..., None]
        return torch.stack(scores, dim=-1).masked_fill(headlines == PAD_ID, 0)

    def cells(self, encoding: Encoding, headlines: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(B, K, T, S) each: log p(word | i, j), the logit of emitting, and the mean log p."""
        _, keys, readout, shares, log_normalisers = encoding
        previous = pad(headlines[..., :-1], (1, 0), value=EOS_ID)
        state, steps = self.stack.zeros(*headlines.shape[:2]), []
        for embedded in self.headline_words(previous).unbind(dim=2):
            state = self.stack(embedded, state)
            steps.append(self.stack.top(state))
        hidden = self.dropout(torch.stack(steps, dim=2).flatten(1, 2))  # (B, K * T, H)
        words, mine = headlines.flatten(1).clamp(min=EOS_ID), self.of_headline(hidden)
        my_shares, my_normalisers = self._terms(mine, self.words.bias)
        totals = (my_shares @ shares.mT).clamp(min=_TINY).log()  # (B, K * T, S)
        totals = totals + my_normalisers[..., None] + log_normalisers[:, None]
        weight, bias = self.words.weight, self.words.bias
        picked = ((mine * weight[words]).sum(dim=-1) + bias[words])[..., None]
        centre = weight.mean(dim=0)
        means = (mine @ centre + bias.mean())[..., None] + (readout @ centre)[:, None] - totals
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
        """The source's term for (B, K) words, at each place: (B, K, S)."""
        return self.words.weight[words.clamp(min=EOS_ID)] @ readout.mT

    def _emit(self, hidden: Tensor, keys: Tensor) -> Tensor:
        return self.emit((self.query(hidden)[:, :, None] + keys[:, None]).tanh())[..., 0]
