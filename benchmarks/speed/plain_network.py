"""The networks' formulas on torch's own layers and padded tensors, with no trick for speed.

It shares the weights of the network that it is given, which is tested equal to it.
B sources, S source words, K hypotheses, T headline words.
"""

from collections.abc import Sequence
from math import inf
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, pad

from nhg_core.models.fused_decoders import FusedBahdanauDecoder
from nhg_core.models.interface import Encoding, HeadlineModel, State, StepOutput
from nhg_core.models.vocabulary import EOS_ID, PAD_ID, UNK_ID, Source


class PlainNetwork(HeadlineModel):
    """The plain twin of an attentional encoder-decoder, whose weights it shares."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.fast = network
        self.copies = network.copies

    def encode(self, sources: Tensor, examples: Sequence[Source] = ()) -> Encoding:
        encoder, embedded = self.fast.encoder, self._embed(self.fast.source_words, sources)
        last, rows = (sources != PAD_ID).sum(dim=1) - 1, torch.arange(len(sources))
        states = _run(encoder.ahead, embedded)[0]
        summary = states[rows, last]
        if encoder.back is not None:
            positions = torch.arange(sources.shape[1], device=sources.device)
            mirror = (
                rows[:, None],
                torch.where(sources == PAD_ID, positions, last[:, None] - positions),
            )
            back = _run(encoder.back, embedded[mirror])[0][mirror]
            states, summary = torch.cat([states, back], -1), torch.cat([summary, back[:, 0]], -1)
        states = self._drop(states)
        return sources, states, self.fast.decoder.key(states), summary

    def init_state(self, encoding: Encoding, hypotheses: int) -> State:
        decoder = self.fast.decoder
        hidden = decoder.bridge(encoding[3]).float().tanh()[:, None].repeat(1, hypotheses, 1)
        used = torch.zeros_like(encoding[0], dtype=torch.bool)[:, None].repeat(1, hypotheses, 1)
        return hidden, torch.zeros_like(hidden), used

    def step(
        self, encoding: Encoding, state: State, previous: Tensor, shortlist: int | None = None
    ) -> StepOutput:
        features, attention, state = self._decode(encoding, state, previous[..., None])
        log_probs = self._log_probs(features, attention, encoding[0])
        return StepOutput(log_probs[:, :, 0], attention[:, :, 0], state)

    def score(self, encoding: Encoding, headlines: Tensor, smoothing: float = 0.0) -> Tensor:
        assert not smoothing, "the plain network has no label smoothing"
        headlines = headlines.to(self.device)
        previous = pad(headlines[..., :-1], (1, 0), value=EOS_ID).clamp(min=EOS_ID)
        state = self.init_state(encoding, headlines.shape[1])
        features, attention, _ = self._decode(encoding, state, previous)
        sources, _, _ = is_word = (headlines != PAD_ID).nonzero(as_tuple=True)
        features, attention = (part[is_word][:, None, None] for part in (features, attention))
        probs = self._probs(features, attention, encoding[0][sources])[:, 0, 0]  # (words, V)
        log_probs = probs.gather(1, headlines[is_word][:, None])[:, 0].log()
        return log_probs.new_zeros(headlines.shape).index_put(is_word, log_probs)

    def _decode(
        self, encoding: Encoding, state: State, previous: Tensor
    ) -> tuple[Tensor, Tensor, State]:
        ids, states, keys, _ = encoding
        decoder, embedded = self.fast.decoder, self._embed(self.fast.headline_words, previous)

        def attend(scores: Tensor) -> tuple[Tensor, Tensor]:  # (B, K, T, S)
            weights = scores.float().masked_fill((ids == PAD_ID)[:, None, None], -inf).softmax(-1)
            return torch.einsum("bkts,bsm->bktm", weights, states), weights

        if isinstance(decoder, FusedBahdanauDecoder):
            steps = []
            for word in embedded.split(1, dim=2):
                mixed = decoder.query(state[0])[:, :, None] + keys[:, None]
                context, weights = attend(decoder.energy(mixed.tanh()).mT)
                hidden, state = self._recur(torch.cat([word, context], dim=-1), state)
                steps.append((hidden, context, weights))
            hidden, context, weights = (torch.cat(part, 2) for part in zip(*steps, strict=True))
        else:
            matches = previous[..., None] == ids[:, None, None]
            share = matches / matches.sum(dim=-1, keepdim=True).clamp(min=1)
            read = torch.einsum("bkts,bsm->bktm", share, states)
            used = state[2][:, :, None] | (matches.cumsum(dim=2) > 0)
            hidden, state = self._recur(torch.cat([embedded, read], dim=-1), state)
            hidden, state = self._drop(hidden), (*state[:2], used[:, :, -1])
            scores = torch.einsum("bkth,bsh->bkts", hidden, keys) + used * decoder.reuse(hidden)
            context, weights = attend(scores)
        return torch.cat([hidden, context, embedded], dim=-1), weights, state

    def _recur(self, inputs: Tensor, state: State) -> tuple[Tensor, State]:
        layer, shape = self.fast.decoder.rnn, inputs.shape[:2]
        hidden, cell = (part.flatten(0, 1)[None].to(inputs.dtype) for part in state[:2])
        if isinstance(layer, nn.LSTM):
            outputs, (hidden, cell) = _run(layer, inputs.flatten(0, 1), (hidden, cell))
        else:
            outputs, hidden = _run(layer, inputs.flatten(0, 1), hidden)
        state = (hidden[0].unflatten(0, shape), cell[0].unflatten(0, shape), state[2])
        return outputs.unflatten(0, shape), state

    def _logits(self, features: Tensor) -> Tensor:
        output = self.fast.output
        return output.words(self._drop(output.readout(features))).float()

    def _log_probs(self, features: Tensor, attention: Tensor, ids: Tensor) -> Tensor:
        if self.copies:
            return self._probs(features, attention, ids).log()
        return self._logits(features).log_softmax(dim=-1)

    def _probs(self, features: Tensor, attention: Tensor, ids: Tensor) -> Tensor:
        probs = self._logits(features).softmax(dim=-1)
        if not self.copies:
            return probs
        gate = self.fast.output.gate(features).float().sigmoid()
        positions = ids.clamp(min=EOS_ID)[:, None, None].expand_as(attention)
        return pad(gate * probs, (0, ids.shape[1])).scatter_add_(
            3, positions, (1 - gate) * attention
        )

    def _embed(self, table: Any, ids: Tensor) -> Tensor:
        known = torch.where(ids >= len(table.weight), UNK_ID, ids.clamp(min=EOS_ID))
        return self._drop(nn.functional.embedding(known, table.weight))

    def _drop(self, values: Tensor) -> Tensor:
        return dropout(values, self.fast.dropout.p, self.training)


def _run(layer: nn.Module, inputs: Tensor, state: Any = None) -> tuple[Tensor, Any]:
    outputs, state = layer(inputs.transpose(0, 1), state)
    return outputs.transpose(0, 1), state
