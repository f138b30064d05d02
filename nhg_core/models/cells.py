"""One step of a recurrent cell, apart from its two matrix products. H hidden size.

The weights are those of torch's layers. With the products outside, a caller can take the
inputs' share for all steps at once, and run each step on only the rows that still need it.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from nhg_core.kernels.dropout import Dropout
from nhg_core.kernels.linear import differentiable_linear
from nhg_core.kernels.repeated_linear import RepeatedLinear
from nhg_core.kernels.trie_lstm import trie_lstm
from nhg_core.models.config import Cell
from nhg_core.models.interface import State, select_batch

Recurrent = nn.RNN | nn.GRU | nn.LSTM

RECURRENT_LAYERS: dict[Cell, type[Recurrent]] = {
    "rnn": nn.RNN,
    "elman": nn.RNN,
    "gru": nn.GRU,
    "lstm": nn.LSTM,
}


def from_inputs(layer: nn.Module, inputs: Tensor) -> Tensor:
    """Compute the inputs' share of a recurrent layer's gates."""
    return differentiable_linear(inputs, *_weights(layer, "ih"))


def over_trie(layer: nn.Module, of_inputs: Tensor, first: State, parents: list[Tensor]) -> Tensor:
    """Run a GRU or LSTM layer over a trie's levels, and return its (N, H) hidden states."""
    if isinstance(layer, nn.LSTM):
        return trie_lstm(of_inputs, *_weights(layer, "hh"), first, parents)
    state, cell_step, steps = first, CellStep(layer), []
    for rows, gates in zip(parents, of_inputs.split(list(map(len, parents))), strict=True):
        state = cell_step(gates, select_batch(state, rows))
        steps.append(state[0])
    return torch.cat(steps)


def _weights(layer: nn.Module, kind: str) -> tuple[Tensor, Tensor]:
    """Return a layer's weight and bias for its inputs (`ih`) or its hidden state (`hh`)."""
    return layer.get_parameter(f"weight_{kind}_l0"), layer.get_parameter(f"bias_{kind}_l0")


class CellStep:
    """One step of a GRU or LSTM layer. An instance serves one forward pass.

    A GRU's state is (hidden,), and an LSTM's is (hidden, cell).
    """

    def __init__(self, layer: nn.Module) -> None:
        self.from_hidden = RepeatedLinear(*_weights(layer, "hh"))
        self._advance = _lstm if isinstance(layer, nn.LSTM) else _gru

    def __call__(self, of_inputs: Tensor, state: State, of_hidden: Tensor | None = None) -> State:
        """Compute the next (N, H) state from the gates of the inputs, and perhaps of the state."""
        of_hidden = self.from_hidden(state[0]) if of_hidden is None else of_hidden
        return self._advance(of_inputs.float(), of_hidden.float(), state)


class StackedCell(nn.Module):
    """A decoder's recurrent layers, one step at a time. Its state lists them from the lowest."""

    def __init__(
        self, cell: Cell, input_size: int, size: int, layers: int, summary_size: int | None = None
    ) -> None:
        super().__init__()
        sizes = [input_size, *[size] * (layers - 1)]
        self.layers = nn.ModuleList(RECURRENT_LAYERS[cell](below, size) for below in sizes)
        self.bridge = None if summary_size is None else nn.Linear(summary_size, layers * size)
        self.dropout = Dropout()
        self._advance = {"gru": _gru, "lstm": _lstm}.get(cell, _elman)
        self._size, self._parts = size, 2 if cell == "lstm" else 1

    def zeros(self, *shape: int) -> State:
        """Return an all-zero state with these leading dimensions."""
        zeros = next(self.parameters()).new_zeros(*shape, self._size)
        return (zeros,) * (self._parts * len(self.layers))

    def first(self, summary: Tensor) -> State:
        """Return the first (B, H) state, whose hidden vectors come from the encoder's summary."""
        assert self.bridge is not None
        state = list(self.zeros(len(summary)))
        state[:: self._parts] = self.bridge(summary).float().tanh().split(self._size, dim=1)
        return tuple(state)

    def top(self, state: State) -> Tensor:
        """Return the top layer's hidden vector."""
        return state[-self._parts]

    def forward(self, inputs: Tensor, state: State) -> State:
        """Take one step. The inputs and the state's tensors are (B, K, _)."""
        shape, below = inputs.shape[:2], inputs.flatten(0, 1)
        new: list[Tensor] = []
        for offset, layer in zip(range(0, len(state), self._parts), self.layers, strict=True):
            layer_state = tuple(part.flatten(0, 1) for part in state[offset : offset + self._parts])
            gates = linear(self.dropout(below) if offset else below, *_weights(layer, "ih"))
            of_hidden = linear(layer_state[0], *_weights(layer, "hh"))
            layer_state = self._advance(gates.float(), of_hidden.float(), layer_state)
            below = layer_state[0]
            new += layer_state
        return tuple(part.unflatten(0, shape) for part in new)


def _elman(of_inputs: Tensor, of_hidden: Tensor, state: State) -> State:
    return ((of_inputs + of_hidden).sigmoid(),)


def _gru(of_inputs: Tensor, of_hidden: Tensor, state: State) -> State:
    size = state[0].shape[1]
    input_gates, input_new = of_inputs.split([2 * size, size], dim=1)
    hidden_gates, hidden_new = of_hidden.split([2 * size, size], dim=1)
    reset, update = (input_gates + hidden_gates).sigmoid_().chunk(2, dim=1)
    new = torch.addcmul(input_new, reset, hidden_new).tanh_()
    return (torch.addcmul(new, update, state[0] - new),)


def _lstm(of_inputs: Tensor, of_hidden: Tensor, state: State) -> State:
    input_gate, forget_gate, new, output_gate = (of_inputs + of_hidden).chunk(4, dim=1)
    cell = torch.addcmul(forget_gate.sigmoid() * state[1], input_gate.sigmoid(), new.tanh())
    return output_gate.sigmoid() * cell.tanh(), cell
