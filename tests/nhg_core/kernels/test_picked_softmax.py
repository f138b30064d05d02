"""Picked log-probabilities against a whole log-softmax."""

import pytest
import torch

from nhg_core.kernels.picked_softmax import picked_log_probs


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.01)])
def test_picks_and_their_gradient_equal_the_whole_softmaxs(dtype, tolerance):
    torch.manual_seed(0)
    logits = (4 * torch.randn(3, 500) - 200).to(dtype).requires_grad_()
    rows, words = torch.tensor([0, 2, 2, 0]), torch.tensor([[5, 1], [1, 1], [9, 1], [5, 1]])
    plain = logits.log_softmax(dim=1, dtype=torch.float32)[rows[:, None], words]
    picks, weights = (plain, picked_log_probs(logits, rows, words)), torch.randn(4, 2)
    torch.testing.assert_close(*picks, atol=2e-5, rtol=0)
    exact, actual = (torch.autograd.grad((y * weights).sum(), logits)[0].float() for y in picks)
    assert (exact - actual).norm() < tolerance * exact.norm()


def test_a_nearly_certain_word_keeps_its_gradient_in_bfloat16():
    logits = torch.tensor([[8.0, 0.0]], dtype=torch.bfloat16, requires_grad=True)
    picked_log_probs(logits, torch.tensor([0]), torch.tensor([[0]])).sum().backward()
    assert logits.grad[0].tolist() == pytest.approx([3.35e-4, -3.35e-4], rel=0.01)
