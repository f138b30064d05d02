import copy
from unittest.mock import patch

import pytest
import torch

from nhg_core.training import metrics_logger, optimiser
from nhg_core.training.config import MleConfig
from nhg_core.training.optimiser import OptimizerStep
from tests.toy import random_model


@pytest.mark.parametrize("on_host", [True, False])
def test_adadelta_equals_torchs(on_host, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "is_cpu", on_host)  # False takes the path of a GPU
    monkeypatch.setattr(optimiser, "_SLICE", 50)
    ours = random_model().network
    theirs = copy.deepcopy(ours)
    optimizer_step = OptimizerStep(
        list(ours.parameters()), MleConfig(learning_rate=0.7, clip_norm=1e9)
    )
    plain = torch.optim.Adadelta(theirs.parameters(), 0.7, rho=0.95, eps=1e-6)
    for _ in range(10):
        for one, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            other.grad = torch.randn_like(one)
            one.grad = other.grad.clone()
        optimizer_step.update()
        plain.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-6, rtol=1e-6)


@pytest.mark.parametrize("optimizer", ["adam", "adadelta"])
def test_a_gpus_update_equals_the_cpus_and_skips_a_bad_gradient(optimizer, monkeypatch):
    results = []
    for on_host in (True, False):
        monkeypatch.setattr(torch.Tensor, "is_cpu", on_host)
        torch.manual_seed(0)
        weights = [torch.nn.Parameter(torch.randn(shape)) for shape in ((2, 3), (5,), (1,))]
        optimizer_step = OptimizerStep(weights, MleConfig(optimizer=optimizer, average=0.9))
        for scale in (1, torch.nan, 2, torch.inf, 3):
            for weight in weights[:2]:  # the last gets no gradient
                weight.grad = scale * torch.randn_like(weight)
            assert optimizer_step.update() == (scale < torch.inf)
        state = optimizer_step.state_dict()
        results.append((weights, state["average"], state["optimizer"]["state"]))
    torch.testing.assert_close(*results, atol=1e-12, rtol=1e-5)


def test_the_state_of_a_word_that_stays_away_never_becomes_denormal():
    weight = torch.nn.Parameter(torch.ones(1))
    optimizer = optimiser.Adadelta([weight], 1.0, rho=0.5, eps=1e-6)
    optimizer.found_inf = torch.zeros(())
    for value in [1.0] + [0.0] * 135:
        weight.grad = torch.tensor([value])
        optimizer.step()
    assert min(optimizer.state[weight].values()) >= torch.finfo(torch.float32).tiny


@pytest.mark.parametrize("optimizer", ["adam", "adadelta"])
def test_an_update_and_its_record_read_no_tensor(optimizer, monkeypatch):
    """On a GPU each of these would make the host wait."""
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    monkeypatch.setattr(metrics_logger, "_SECONDS_BETWEEN_LINES", float("inf"))
    network = random_model().network
    optimizer_step = OptimizerStep(
        list(network.parameters()), MleConfig(optimizer=optimizer, average=0.9)
    )
    record = metrics_logger.MetricsLogger("mle", 9, None)
    reads = ("item", "tolist", "cpu", "numpy", "__bool__", "__float__", "__int__")
    with patch.multiple(torch.Tensor, **dict.fromkeys(reads, lambda _: pytest.fail("a read"))):
        for step, value in enumerate([1.0, float("nan"), 2.0]):
            for weight in network.parameters():
                weight.grad = torch.full_like(weight, value)
            record.step(step, torch.tensor(value), optimizer_step.update(), 1)
    assert record.state_dict()["losses"] == [3.0, 2]
