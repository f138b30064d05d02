"""Ceilings on what a recurrent network asks of the host, counted on the pretend device."""

from unittest.mock import patch

import pytest
import torch

from nhg_core.models.interface import pad
from nhg_core.models.sampling import sample
from nhg_core.models.vocabulary import EOS_ID
from nhg_core.training.config import StageConfig
from nhg_core.training.optimiser import OptimizerStep
from tests.cuda.work import CUDA, objective_of, pairs_of, toy
from tests.toy_systems import NEURAL

PRESETS = ("paper", "small")
NETWORKS = [*PRESETS, *(pytest.param(name, marks=pytest.mark.slow) for name in NEURAL)]


@pytest.mark.parametrize("name", NETWORKS)
@torch.no_grad()
def test_a_step_never_waits(name, gpu):
    with toy(name, CUDA) as model:
        network, sources = model.network.eval(), [pair.source for pair in pairs_of(model)]
        encoding = network.encode_sources(sources)
        state = network.init_state(encoding, 2)
        previous = torch.full((len(sources), 2), EOS_ID, device=CUDA)
        gpu.waits.clear()
        for shortlist in (None, 5):
            state = network.step(encoding, state, previous, shortlist).state
    assert not gpu.waits


@pytest.mark.parametrize("name", PRESETS)
def test_sampling_waits_once_a_step_also_while_sources_end(name, gpu):
    with toy(name, CUDA) as model:
        network = model.network.eval()
        sources = pad([pair.source.ids for pair in pairs_of(model)], CUDA)
        noise, limits = torch.full((3, 2, 3), 0.5, device=CUDA), pad([[1, 3, 2]], CUDA)[0]
        gpu.waits.clear()
        with patch.object(network, "step", wraps=network.step) as step:
            sample(network, sources, noise, limits)
    assert [len(call.args[2]) for call in step.call_args_list] == [3, 2, 1]
    assert gpu.waits.total() == 3, gpu.waits


@pytest.mark.parametrize(("name", "kernels"), [("paper", 535), ("small", 395)])
def test_an_mle_pass_keeps_to_its_kernels_and_uploads(name, kernels, gpu):
    with toy(name, CUDA) as model:
        objective, pairs = objective_of(model, "mle", "bfloat16"), pairs_of(model)
        gpu.waits.clear(), gpu.kernels.clear()
        with patch.object(
            torch.Tensor, "pin_memory", autospec=True, side_effect=torch.clone
        ) as pin:
            objective.backward(pairs)
    assert not gpu.waits
    assert pin.call_count <= 4  # the sources, the headlines, their trie and their weights
    assert gpu.kernels.total() <= kernels


@pytest.mark.parametrize(("optimizer", "kernels"), [("adadelta", 42), ("adam", 29)])
def test_an_updates_kernels_do_not_grow_with_the_number_of_weights(optimizer, kernels, gpu):
    weights = [torch.nn.Parameter(torch.ones(2, device=CUDA)) for _ in range(30)]
    optimizer_step = OptimizerStep(weights, StageConfig(optimizer=optimizer, average=0.9))
    for _ in range(2):  # the first makes the optimiser's state
        for weight in weights:
            weight.grad = torch.ones_like(weight)
        gpu.waits.clear(), gpu.kernels.clear()
        optimizer_step.update()
    assert not gpu.waits
    assert gpu.kernels.total() <= kernels, gpu.kernels
