"""Encoders (section 2.1.2). B sources, S source words, E embedding, M memory size."""

from math import inf
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool1d, max_pool1d, pad

from nhg_core.kernels.dropout import Dropout
from nhg_core.models.cells import RECURRENT_LAYERS, CellStep, Recurrent, from_inputs
from nhg_core.models.config import Cell
from nhg_core.models.embeddings import Positions


class EncoderOutput(NamedTuple):
    """What an encoder returns: attention's values, a summary of the source, and its keys."""

    states: Tensor  # (B, S, M), which attention reads
    summary: Tensor  # (B, M)
    keys: Tensor  # (B, S, M), by which attention chooses


class RecurrentEncoder(nn.Module):
    """Layers of an RNN, GRU or LSTM, in one direction or both."""

    def __init__(
        self, cell: Cell, input_size: int, size: int, bidirectional: bool, layers: int = 1
    ) -> None:
        super().__init__()
        layer = RECURRENT_LAYERS[cell]
        # The forward and the backward direction. Their names are keys of stored weights.
        self.ahead = layer(input_size, size)
        self.back = layer(input_size, size) if bidirectional else None
        self.memory_size = size * (2 if bidirectional else 1)
        self.above = None
        if layers > 1:
            above = RecurrentEncoder(cell, self.memory_size, size, bidirectional, layers - 1)
            self.dropout, self.above = Dropout(), above

    def forward(self, embedded: Tensor, is_word: Tensor) -> EncoderOutput:
        states, summary = self._read(embedded, is_word)
        if self.above is None:
            return EncoderOutput(states, summary, states)
        return self.above(self.dropout(states.float()), is_word)

    def _read(self, embedded: Tensor, is_word: Tensor) -> tuple[Tensor, Tensor]:
        """Turn (B, S, E) inputs into (B, S, M) states and each direction's last, as (B, M)."""
        count, width = is_word.shape
        rows = torch.arange(count, device=embedded.device)
        last = is_word.sum(dim=1) - 1  # (B,)
        forward = _run(self.ahead, embedded.transpose(0, 1).contiguous())  # (S, B, _)
        if self.back is None:
            return forward.transpose(0, 1).contiguous(), forward[last, rows]
        # Mirroring each row within its own length leaves padding at the end, where it can't
        # affect a word. Packed sequences do the same, but lose the fused CPU kernel.
        positions = torch.arange(width, device=embedded.device)
        mirror = torch.where(is_word, last[:, None] - positions, positions)  # (B, S)
        backward = _run(self.back, _select(embedded, (rows[:, None] * width + mirror).T))
        backward = _select(backward, mirror * count + rows[:, None])  # (B, S, _)
        states = torch.cat([forward.transpose(0, 1), backward], dim=-1)
        return states, torch.cat([forward[last, rows], backward[:, 0]], dim=-1)


def _select(vectors: Tensor, indices: Tensor) -> Tensor:
    """Index the first two dimensions as one. This copies whole vectors, and gather does not."""
    return vectors.flatten(0, 1).index_select(0, indices.flatten()).unflatten(0, indices.shape)


def _run(layer: Recurrent, inputs: Tensor) -> Tensor:
    """Return a layer's states after each of (S, B, E) inputs."""
    if not (isinstance(layer, nn.GRU) and inputs.is_cpu):  # the one that torch runs slowly
        # Autocast gives cuDNN's layers float16 even where it was asked for bfloat16, and MRT's
        # gradients, scaled down by the sharpness, would underflow there.
        with torch.autocast("cuda", enabled=False):
            return layer(inputs)[0]
    cell_step, states = CellStep(layer), [inputs.new_zeros(inputs.shape[1], layer.hidden_size)]
    for gates in from_inputs(layer, inputs):
        states += cell_step(gates, (states[-1],))
    return torch.stack(states[1:])


class BagOfWords(nn.Module):
    """An encoder that averages the embeddings. With a `window`, ABS's attentive bag of words.

    There attention is paid to single words, and reads the mean of the window around each.
    """

    def __init__(self, input_size: int, window: int = 1) -> None:
        super().__init__()
        self.memory_size, self._window = input_size, window

    def forward(self, embedded: Tensor, is_word: Tensor) -> EncoderOutput:
        smoothed = avg_pool1d(_centred(embedded, is_word, self._window), self._window, stride=1)
        return EncoderOutput(smoothed.mT, _mean(embedded, is_word), embedded)


class TimeDelay(nn.Module):
    """A time-delay network: convolutions alternate with max-pooling, and end in a global maximum.

    Only the first layer has a state for each word, so that is what attention would read.
    """

    def __init__(self, input_size: int, size: int, window: int, layers: int) -> None:
        super().__init__()
        sizes = [input_size, *[size] * (layers - 1)]
        self.layers = nn.ModuleList(nn.Conv1d(below, size, window) for below in sizes)
        self.memory_size, self._window = size, window

    def forward(self, embedded: Tensor, is_word: Tensor) -> EncoderOutput:
        states, outputs = embedded, []
        for layer in self.layers:
            outputs.append(layer(_centred(states, is_word, self._window)).float().tanh().mT)
            hidden = outputs[-1].masked_fill(~is_word[..., None], -inf).mT
            states, is_word = max_pool1d(hidden, 2, ceil_mode=True).mT, is_word[:, ::2]
        return EncoderOutput(outputs[0], states.amax(dim=1), outputs[0])


class Convolution(nn.Module):
    """The attentive encoder of Chopra et al. (2016).

    Its keys are a convolution over words and positions, and its values are the word embeddings.
    """

    def __init__(self, input_size: int, window: int, longest: int) -> None:
        super().__init__()
        self.positions = Positions(longest, input_size)
        self.layer = nn.Conv1d(input_size, input_size, window)
        self.memory_size, self._window = input_size, window

    def forward(self, embedded: Tensor, is_word: Tensor) -> EncoderOutput:
        aggregates = self.layer(_centred(self.positions(embedded), is_word, self._window))
        return EncoderOutput(embedded, _mean(embedded, is_word), aggregates.mT)


def _centred(states: Tensor, is_word: Tensor, window: int) -> Tensor:
    """Pad to (B, E, S + window - 1), with zeros wherever a window reaches past its own source."""
    return pad(states.masked_fill(~is_word[..., None], 0).mT, ((window - 1) // 2, window // 2))


def _mean(states: Tensor, is_word: Tensor) -> Tensor:
    return (states * is_word[..., None]).sum(dim=1) / is_word.sum(dim=1, keepdim=True)
