"""The layers with hand-written gradients against torch's own."""

from itertools import pairwise

import pytest
import torch
from torch import nn

from nhg_core.kernels import linear
from nhg_core.kernels.low_precision import LinearPrecision
from nhg_core.kernels.trie_lstm import trie_lstm
from nhg_core.runtime import has_bfloat16
from nhg_core.training.mle import autocast
from tests.toy import CPU

each_precision = pytest.mark.parametrize(
    ("precision", "tolerance"), [("float32", 1e-5), ("bfloat16", 0.02)]
)


@pytest.fixture(autouse=True, params=[False, True], ids=["default", "onednn"])
def _library(request, monkeypatch):
    prefers_onednn = request.param and torch.backends.mkldnn.is_available()
    monkeypatch.setattr(linear, "prefers_onednn", lambda: prefers_onednn)
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", has_bfloat16(CPU))  # or torch emulates
    torch.manual_seed(0)


def assert_same_with_gradients(actual, expected, leaves, tolerance):
    weights = torch.randn_like(expected)
    results = [(x, *torch.autograd.grad(x.float(), leaves, weights)) for x in (actual, expected)]
    for one, other in zip(*results, strict=True):
        assert one.shape == other.shape
        assert (one - other).norm() <= tolerance * other.norm()


@each_precision
@pytest.mark.parametrize("shape", [(), (3, 11), (131,)])
@pytest.mark.parametrize("has_bias", [True, False])
def test_a_linear_layer_equals_torchs(shape, has_bias, precision, tolerance):
    layer, inputs = linear.Linear(6, 9, has_bias), torch.randn(*shape, 6, requires_grad=True)
    with autocast(CPU, precision):
        actual = layer(inputs)
        with torch.no_grad():
            torch.testing.assert_close(layer(inputs), actual, atol=tolerance, rtol=tolerance)
    assert actual.dtype == getattr(torch, precision)
    expected = nn.Linear.forward(layer, inputs)
    assert_same_with_gradients(actual, expected, [inputs, *layer.parameters()], tolerance)


@torch.no_grad()
def test_a_linear_layer_takes_a_searchs_precision():
    layer, inputs = linear.Linear(200, 100), torch.randn(33, 200)
    with LinearPrecision("bfloat16"):
        assert torch.equal(layer(inputs), nn.Linear.forward(layer, inputs))


def test_padding_leaves_few_shapes_and_adds_few_rows():
    sizes = {
        count: len(linear.padded_rows(torch.ones(count, 1), torch.bfloat16))
        for count in range(1, 1_025)
    }
    assert all(count <= size <= count * 17 / 16 for count, size in sizes.items())
    assert len(set(sizes.values())) == 32 + 5 * 16


@each_precision
def test_an_lstm_over_a_trie_equals_torchs_cell(precision, tolerance):
    sizes = [3, 2, 35, 33, 1]  # of the roots, and then of levels that branch and end
    parents = [torch.randint(above, (size,)) for above, size in pairwise(sizes)]
    cell, inputs = nn.LSTMCell(5, 8), torch.randn(sum(sizes[1:]), 5, requires_grad=True)
    state = first = [torch.randn(sizes[0], 8, requires_grad=True) for _ in range(2)]
    with autocast(CPU, precision):
        gates = nn.functional.linear(inputs, cell.weight_ih, cell.bias_ih)
        actual = trie_lstm(gates, cell.weight_hh, cell.bias_hh, first, parents)
    steps = []
    for rows, level in zip(parents, inputs.split(sizes[1:]), strict=True):
        state = cell(level, (state[0][rows], state[1][rows]))
        steps.append(state[0])
    leaves = [inputs, *first, *cell.parameters()]
    assert_same_with_gradients(actual, torch.cat(steps), leaves, tolerance)
