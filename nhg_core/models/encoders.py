"""Recurrent encoders (section 2.1.2). B sources, S source words, E embedding, M memory size."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from nhg_core.kernels.dropout import Dropout
from nhg_core.models.cells import RECURRENT_LAYERS, CellStep, Recurrent, from_inputs
from nhg_core.models.config import Cell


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
