"""An LSTM layer that runs over the levels of a tree, as one operation.

B roots, N nodes, H hidden size.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from nhg_core.kernels.linear import for_products, linear, padded_linear, padded_rows


def trie_lstm(
    of_inputs: Tensor, weight: Tensor, bias: Tensor, first: Sequence[Tensor], parents: list[Tensor]
) -> Tensor:
    """Compute each node's (N, H) hidden state, from the inputs' (N, 4H) share of its gates.

    `first` is the roots' (B, H) hidden state and cell. Nodes go level by level, and `parents` has
    each one's index in the level before. Autograd would take about twice the operators for a level.
    """
    return _TrieLstm.apply(of_inputs, weight, bias, *first, parents)


class _TrieLstm(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        of_inputs: Tensor,
        weight: Tensor,
        bias: Tensor,
        hidden: Tensor,
        cell: Tensor,
        parents: list[Tensor],
    ) -> Tensor:
        sizes, weight = [len(level) for level in parents], for_products(weight)
        ctx.sizes = [len(hidden), *sizes]
        gates = of_inputs.to(torch.float32, copy=True).add_(bias)
        shape = len(gates), hidden.shape[1]
        outputs, squashed_cells, cells_before = (gates.new_empty(shape) for _ in range(3))
        hidden_before, minus_one = weight.new_empty(shape), gates.new_full((), -1)
        whole = gates, *gates.chunk(4, dim=1), outputs, squashed_cells, cells_before, hidden_before
        for rows, *level in zip(parents, *(part.split(sizes) for part in whole), strict=True):
            gate, input_gate, forget_gate, new, output_gate = level[:5]
            output, squashed, parent_cell, parent_hidden = level[5:]
            torch.index_select(cell, 0, rows, out=parent_cell)
            torch.index_select(hidden.to(weight.dtype), 0, rows, out=parent_hidden)
            gate += padded_linear(parent_hidden, weight)
            # tanh(x) = 2 sigmoid(2x) - 1, and torch's sigmoid is several times as fast as its tanh.
            new += new
            gate.sigmoid_()
            torch.add(minus_one, new, alpha=2, out=new)
            cell = (forget_gate * parent_cell).addcmul_(input_gate, new)
            torch.add(minus_one, (cell + cell).sigmoid_(), alpha=2, out=squashed)
            hidden = torch.mul(output_gate, squashed, out=output)
        ctx.save_for_backward(gates, squashed_cells, cells_before, hidden_before, weight, *parents)
        return outputs

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        gates, squashed_cells, cells_before, hidden_before, weight, *parents = ctx.saved_tensors
        roots, *sizes = ctx.sizes
        slopes, cell_slopes = _slopes(gates, squashed_cells, cells_before)
        # The roots come first in these two, so that every level has one before it.
        gradient = torch.nn.functional.pad(gradient, (0, 0, roots, 0))
        of_hidden, of_cells = gradient.split(ctx.sizes), torch.zeros_like(gradient).split(ctx.sizes)
        by_gate = slopes.unflatten(1, (4, -1))  # (N, 4, H)
        whole = slopes, by_gate[:, :3], by_gate[:, 3], cell_slopes, gates.chunk(4, 1)[1]
        levels = list(zip(parents, *(part.split(sizes) for part in whole), strict=True))
        for depth, level in reversed(list(enumerate(levels))):
            rows, slope, into_cell, into_output, cell_slope, forget_gate = level
            of_cell = of_cells[depth + 1].addcmul_(of_hidden[depth + 1], cell_slope)
            into_cell *= of_cell[:, None]
            into_output *= of_hidden[depth + 1]
            of_hidden[depth].index_add_(0, rows, padded_linear(slope, weight.T).float())
            of_cells[depth].index_add_(0, rows, of_cell.mul_(forget_gate))
        of_gates = padded_rows(slopes, weight.dtype)  # the loop has made the slopes gradients
        of_weight = linear(of_gates.T, padded_rows(hidden_before, weight.dtype).T)
        of_inputs = of_gates[: len(slopes)]
        return of_inputs, of_weight, slopes.sum(dim=0), of_hidden[0], of_cells[0], None


def _slopes(gates: Tensor, squashed_cells: Tensor, cells_before: Tensor) -> tuple[Tensor, Tensor]:
    """Differentiate all nodes at once: by the (N, 4H) gates, and the hidden state by the cell.

    The slope at the output gate is that of the hidden state, and at the others that of the cell.
    """
    input_gate, forget_gate, new, output_gate = gates.chunk(4, dim=1)
    through_sigmoid, through_tanh = torch.ops.aten.sigmoid_backward, torch.ops.aten.tanh_backward
    slopes = torch.empty_like(gates)
    parts = slopes.chunk(4, dim=1)
    through_sigmoid(new, input_gate, grad_input=parts[0])
    through_sigmoid(cells_before, forget_gate, grad_input=parts[1])
    through_tanh(input_gate, new, grad_input=parts[2])
    through_sigmoid(squashed_cells, output_gate, grad_input=parts[3])
    return slopes, through_tanh(output_gate, squashed_cells)
