"""Recurrent encoders (section 2.1.2). B sources, S source words, E embedding, M memory size."""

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
    states: Tensor  # (B, S, M), which attention reads
    summary: Tensor  # (B, M)
    addresses: Tensor  # (B, S, M), by which attention chooses


class RecurrentEncoder(nn.Module):
    def __init__(
        self, cell: Cell, input_size: int, size: int, bidirectional: bool, layers: int = 1
    ) -> None:
        super().__init__()
        layer = RECURRENT_LAYERS[cell]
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
        """(B, S, E) inputs to (B, S, M) states and the (B, M) last state of each direction."""
        count, width = is_word.shape
        rows = torch.arange(count, device=embedded.device)
        last = is_word.sum(dim=1) - 1  # (B,)
        ahead = _run(self.ahead, embedded.transpose(0, 1).contiguous())  # (S, B, _)
        if self.back is None:
            return ahead.transpose(0, 1).contiguous(), ahead[last, rows]
        # Mirroring each row within its own length leaves padding at the end, where it can't
        # affect a word. Packed sequences do the same, but lose the fused CPU kernel.
        places = torch.arange(width, device=embedded.device)
        mirror = torch.where(is_word, last[:, None] - places, places)  # (B, S)
        back = _run(self.back, _pick(embedded, (rows[:, None] * width + mirror).T))
        back = _pick(back, mirror * count + rows[:, None])  # (B, S, _)
        states = torch.cat([ahead.transpose(0, 1), back], dim=-1)
        return states, torch.cat([ahead[last, rows], back[:, 0]], dim=-1)


def _pick(vectors: Tensor, places: Tensor) -> Tensor:
    """Index the first two dimensions as one. This copies whole vectors, and gather does not."""
    return vectors.flatten(0, 1).index_select(0, places.flatten()).unflatten(0, places.shape)


def _run(layer: Recurrent, inputs: Tensor) -> Tensor:
    """The states after each of (S, B, E) inputs."""
    if not (isinstance(layer, nn.GRU) and inputs.is_cpu):  # the one that torch runs slowly
        # Autocast gives cuDNN's layers float16 even where it was asked for bfloat16, and MRT's
        # gradients, scaled down by the sharpness, would underflow there.
        with torch.autocast("cuda", enabled=False):
            return layer(inputs)[0]
    recur, states = CellStep(layer), [inputs.new_zeros(inputs.shape[1], layer.hidden_size)]
    for gates in from_inputs(layer, inputs):
        states += recur(gates, (states[-1],))
    return torch.stack(states[1:])


# MERGED models/window_encoders:
# Encoders without recurrence (section 2.1.2). B sources, S source words, E input size.


class BagOfWords(nn.Module):
    """The mean of the embeddings. With a `window`, ABS's attentive bag of words.

    There attention is paid to single words, and reads the mean of the window around each.
    """

    def __init__(self, input_size: int, window: int = 1) -> None:
        super().__init__()
        self.memory_size, self._window = input_size, window

    def forward(self, embedded: Tensor, is_word: Tensor) -> EncoderOutput:
        smoothed = avg_pool1d(_centred(embedded, is_word, self._window), self._window, stride=1)
        return EncoderOutput(smoothed.mT, _mean(embedded, is_word), embedded)


class TimeDelay(nn.Module):
    """Convolutions alternate with the maximum of each two places, and end in that of all.

    Only the first layer has a state for each word, so that is what attention would read.
    """

    def __init__(self, input_size: int, size: int, window: int, layers: int) -> None:
        super().__init__()
        sizes = [input_size, *[size] * (layers - 1)]
        self.layers = nn.ModuleList(nn.Conv1d(below, size, window) for below in sizes)
        self.memory_size, self._window = size, window

    def forward(self, embedded: Tensor, is_word: Tensor) -> EncoderOutput:
        states, found = embedded, []
        for layer in self.layers:
            found.append(layer(_centred(states, is_word, self._window)).float().tanh().mT)
            hidden = found[-1].masked_fill(~is_word[..., None], -inf).mT
            states, is_word = max_pool1d(hidden, 2, ceil_mode=True).mT, is_word[:, ::2]
        return EncoderOutput(found[0], states.amax(dim=1), found[0])


class Convolution(nn.Module):
    """Chopra et al.'s: a convolution of words and positions draws attention, which reads words."""

    def __init__(self, input_size: int, window: int, longest: int) -> None:
        super().__init__()
        self.positions = Positions(longest, input_size)
        self.layer = nn.Conv1d(input_size, input_size, window)
        self.memory_size, self._window = input_size, window

    def forward(self, embedded: Tensor, is_word: Tensor) -> EncoderOutput:
        aggregates = self.layer(_centred(self.positions(embedded), is_word, self._window))
        return EncoderOutput(embedded, _mean(embedded, is_word), aggregates.mT)


def _centred(states: Tensor, is_word: Tensor, window: int) -> Tensor:
    """(B, E, S + window - 1), with zeros wherever a window reaches past its own source."""
    return pad(states.masked_fill(~is_word[..., None], 0).mT, ((window - 1) // 2, window // 2))


def _mean(states: Tensor, is_word: Tensor) -> Tensor:
    return (states * is_word[..., None]).sum(dim=1) / is_word.sum(dim=1, keepdim=True)
