import platform

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from nhg_core.kernels import linear
from nhg_core.kernels.dropout import Dropout
from nhg_core.kernels.low_precision import LinearPrecision
from nhg_core.kernels.selection import highest, keep_above, sample_categorical, topk
from nhg_core.kernels.softmax_loss import picked_log_softmax

quick = settings(max_examples=50, deadline=None, derandomize=True, database=None)
only_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="int8 needs an x86 CPU")


@quick
@given(st.integers(1, 4000), st.integers(1, 12), st.floats(0, 1))
def test_the_largest_entries_are_those_of_topk(width, count, share_ruled_out):
    torch.manual_seed(width)
    values = torch.randn(3, width).masked_fill(torch.rand(3, width) < share_ruled_out, -torch.inf)
    values[0] = values[0].sort().values  # all winners in the last, partial block
    actual, indices = topk(values, count)
    assert torch.equal(actual, values.topk(min(count, width)).values)
    assert torch.equal(values.gather(1, indices), actual)
    assert all(len(set(row)) == len(row) for row in indices.tolist())


def test_the_highest_entry_is_that_of_max_even_among_ties_and_nan():
    values = torch.tensor([[[1.0, 3, 3], [-torch.inf] * 3], [[0, torch.nan, 5], [2, 1, 0]]])
    expected = tuple(values.max(dim=-1, keepdim=True))
    torch.testing.assert_close(highest(values), expected, equal_nan=True)


@pytest.mark.parametrize("has_table", [False, True])
def test_only_entries_that_reach_their_rows_floor_are_kept(has_table):
    torch.manual_seed(0)
    values = torch.randn(2, 2, 51)[..., 1:]
    among = torch.arange(50) % 3 > 0 if has_table else None
    floors = torch.tensor([-torch.inf, torch.nan, 0.0, values[1, 1, 7]]).view(2, 2, 1)
    expected = values.masked_fill(values < floors, -torch.inf)
    if has_table:
        expected[1, :, ~among] = -torch.inf
    keep_above(values, floors, among)
    assert torch.equal(values, expected)


@quick
@given(st.integers(1, 400))
def test_a_draw_inverts_the_running_sum_and_never_takes_a_zero(width):
    torch.manual_seed(width)
    weights = torch.rand(4, width) * (torch.rand(4, width) < 0.3)
    weights[:, width // 2] = 1
    rows, noise = torch.randint(4, (200,)), torch.rand(200)
    noise[:20], noise[20:40] = 0, 1 - 2**-24
    drawn = sample_categorical(weights, rows, noise)
    shares = (weights / weights.sum(dim=1, keepdim=True)).double()
    share, running = shares[rows, drawn], shares.cumsum(dim=1)[rows, drawn]
    assert ((share > 0) & (running - share - 1e-5 <= noise) & (noise <= running + 1e-5)).all()


@pytest.mark.parametrize("value", [torch.nan, torch.inf, 0.0])
def test_a_row_that_is_no_distribution_draws_the_first_place(value):
    drawn = sample_categorical(
        torch.full((1, 200), value), torch.zeros(3, dtype=torch.long), torch.rand(3)
    )
    assert drawn.tolist() == [0, 0, 0]


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (300, 0), (1, -100), (1, -20), (1, 30)])
@pytest.mark.parametrize("count", [4, 33])  # the second is padded
def test_the_fused_softmax_equals_torchs_also_where_its_powers_overflow_or_underflow(
    scale, shift, count, monkeypatch
):
    monkeypatch.setattr(linear, "prefers_onednn", torch.backends.mkldnn.is_available)
    torch.manual_seed(0)
    layer, inputs = nn.Linear(5, 70), (scale * torch.randn(count, 5)).requires_grad_()
    layer.bias.data += shift
    rows, words = torch.tensor([0, 0, 0, 1, 3]), torch.tensor([7, 7, 69, 0, 7])
    weights, leaves = torch.randn(5), [inputs, *layer.parameters()]
    fused = picked_log_softmax(inputs, layer.weight, layer.bias, rows, words)
    plain = layer(inputs).log_softmax(dim=1)[rows, words]
    torch.testing.assert_close(fused, plain)
    gradients = (torch.autograd.grad(result, leaves, weights) for result in (fused, plain))
    torch.testing.assert_close(*gradients, atol=1e-5 * (scale + abs(shift)), rtol=1e-4)


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_drops_its_share_independently_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    layer = Dropout()
    layer.p = rate
    result = layer(torch.ones(100_001, 4))
    dropped = (result == 0).float()
    torch.testing.assert_close(dropped.mean(dim=0), torch.full((4,), rate), atol=0.01, rtol=0)
    torch.testing.assert_close(dropped.T.corrcoef(), torch.eye(4), atol=0.02, rtol=0)
    assert float(result.mean()) == pytest.approx(1, abs=0.02)
    assert layer.eval()(torch.ones(9)).tolist() == [1] * 9


def test_dropout_follows_torchs_generator():
    layer, state = Dropout(), torch.get_rng_state()
    layer.p = 0.5
    first, second = layer(torch.ones(200)), layer(torch.ones(200))
    torch.set_rng_state(state)
    assert torch.equal(layer(torch.ones(200)), first)
    assert not torch.equal(second, first)


@pytest.mark.parametrize(
    ("precision", "lowest", "highest"),
    [
        ("float32", 0, 1e-6),
        ("bfloat16", 1e-4, 0.01),
        pytest.param("int8", 1e-4, 0.02, marks=only_x86),
    ],
)
@torch.no_grad()
def test_a_linear_layer_stays_close_in_each_precision(precision, lowest, highest):
    torch.manual_seed(0)
    layer = nn.Linear(200, 300)
    inputs = torch.randn(2, 3, 200) * torch.tensor([0, 1, 1000.0])[:, None]
    with LinearPrecision(precision):
        actual = layer(inputs)
        part = nn.functional.linear(inputs, layer.weight[:100], layer.bias[:100])
    expected = layer(inputs)
    errors = (actual - expected).norm(dim=-1) / expected.norm(dim=-1)
    assert lowest <= errors.max() <= highest
    torch.testing.assert_close(part, actual[..., :100], atol=1e-2, rtol=1e-2)


@only_x86
@torch.no_grad()
def test_int8_neither_overflows_nor_lets_one_row_affect_another():
    layer = nn.Linear(200, 100)
    nn.init.constant_(layer.weight, 0.5)
    inputs = torch.tensor([[1.0], [-1e3]]).expand(2, 200)
    with LinearPrecision("int8"):
        together, alone = layer(inputs), layer(inputs[:1])
    torch.testing.assert_close(together, layer(inputs), rtol=1e-4, atol=0)
    assert torch.equal(together[:1], alone)


def test_a_draw_takes_no_zero_when_the_running_sum_wavers_as_on_a_gpu(monkeypatch):
    torch.manual_seed(0)
    weights, cumsum = (torch.rand(1, 500) < 0.05).float(), torch.Tensor.cumsum

    def wavering(values, dim):  # far more than a parallel scan does, so that draws meet it
        return cumsum(values, dim) * (1 + 0.01 * torch.randn_like(values))

    monkeypatch.setattr(torch.Tensor, "cumsum", wavering)
    drawn = sample_categorical(weights, torch.zeros(5_000, dtype=torch.long), torch.rand(5_000))
    assert set(drawn.tolist()) == set(weights[0].nonzero()[:, 0].tolist())
