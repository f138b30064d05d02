"""Frozen layers, fused and converted, against plain float32 ones."""

import pytest
import torch

from nhg_core.kernels.frozen_linear import FrozenLinear, LowRank
from nhg_core.kernels.low_precision import has_int8
from tests.toy import CPU

needs_int8 = pytest.mark.skipif(not has_int8(CPU), reason="needs oneDNN on an x86")


@pytest.mark.parametrize(
    ("precision", "tolerance"),
    [("float32", 1e-5), ("bfloat16", 0.01), pytest.param("int8", 0.03, marks=needs_int8)],
)
@pytest.mark.parametrize("has_update", [False, True])
def test_fused_layers_give_the_plain_result_and_gradients(precision, tolerance, has_update):
    torch.manual_seed(0)
    layers = [torch.nn.Linear(64, 48).requires_grad_(False) for _ in range(2)]
    layers[0].weight /= 1_000  # as with T5's queries, whose gradient is so much the larger
    scales = torch.randn(2, 5, 96) * torch.tensor([1_000, 1]).repeat_interleave(48)
    inputs = torch.randn(2, 5, 64, requires_grad=True)
    update = LowRank(*((torch.randn(size) / 99).requires_grad_() for size in ((4, 64), (96, 4))))
    plain = torch.cat([layer(inputs) for layer in layers], dim=-1)
    plain = plain + inputs @ update.down.T @ update.up.T if has_update else plain
    layer = FrozenLinear(layers, precision)
    fused, alone = (layer(x, update if has_update else None) for x in (inputs, inputs.detach()))
    assert (plain - alone).norm() < tolerance * plain.norm()
    leaves = [inputs, *update] if has_update else [inputs]
    results = [(y, *torch.autograd.grad((y * scales).sum(), leaves)) for y in (plain, fused)]
    for exact, actual in zip(*results, strict=True):
        assert (exact - actual).norm() < tolerance * exact.norm()
    assert precision == "float32" or not torch.equal(plain, fused)


@needs_int8
def test_the_gradient_of_a_frozen_softmax_keeps_its_long_tail():
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(16, 8_000).requires_grad_(False), torch.zeros(1, 16)
    layer.weight += 1  # all that moves every word alike must cancel
    logits = FrozenLinear([layer], "int8", feeds_softmax=True)(inputs.requires_grad_())
    [actual] = torch.autograd.grad(logits.log_softmax(1)[0, 5], inputs)
    assert actual.abs().max() < 0.5
