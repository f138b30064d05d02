"""Ceilings on a backbone's kernels and waits. `test_pretend_device.py` runs them."""

from unittest.mock import patch

import pytest
import torch
from torch.nn import functional
from torch.utils._python_dispatch import _disable_current_modes

from nhg_core.models.interface import pad
from nhg_core.models.vocabulary import EOS_ID
from nhg_core.training.batches import make_pair
from nhg_core.training.minimum_risk import MinimumRisk
from nhg_core.training.optimiser import OptimizerStep
from pipelines.settings import load_settings
from tests.cuda.pretend_device import OnGpu, PretendGpu
from tests.cuda.work import CUDA, pairs_of, toy
from tests.toy import CPU, stories
from tests.toy_backbones import KINDS, random_backbone

STEPS = 14


class _OneKernel(torch.autograd.Function):
    """A function that CUDA runs as one kernel each way, and a CPU build of torch as several."""

    @staticmethod
    def forward(ctx, name, function, *tensors):
        PretendGpu.current.kernels["fused", name] += 1
        with _disable_current_modes(), torch.enable_grad():
            ctx.name, ctx.inputs = (
                name,
                [item.backing.detach().requires_grad_() for item in tensors],
            )
            ctx.output = function(*ctx.inputs)
        return OnGpu(ctx.output.detach())

    @staticmethod
    def backward(ctx, gradient):
        PretendGpu.current.kernels["fused", f"{ctx.name}_backward"] += 1
        with _disable_current_modes():
            found = torch.autograd.grad(ctx.output, ctx.inputs, gradient.backing)
        return None, None, *map(OnGpu, found)


@pytest.fixture
def fused_kernels(monkeypatch):
    """Count `rms_norm` and attention as CUDA runs them, and refuse what it would not fuse."""
    norm, attention = functional.rms_norm, functional.scaled_dot_product_attention

    def fused_norm(inputs, shape, weight, eps):
        if inputs.is_cpu:
            return norm(inputs, shape, weight, eps)
        assert inputs.dtype == weight.dtype
        assert inputs.is_contiguous()
        return _OneKernel.apply("rms_norm", lambda x, w: norm(x, shape, w, eps), inputs, weight)

    def fused_attention(*tensors, scale):
        assert {(item.dim(), item.dtype) for item in tensors} == {(4, torch.bfloat16)}
        assert all(item.stride(-1) == 1 for item in tensors)
        assert all(stride % 8 == 0 for stride in tensors[-1].stride()[:-1])  # or the bias is copied
        return _OneKernel.apply("attention", lambda *x: attention(*x, scale=scale), *tensors)

    monkeypatch.setattr(functional, "rms_norm", fused_norm)
    monkeypatch.setattr(functional, "scaled_dot_product_attention", fused_attention)


@pytest.mark.usefixtures("fused_kernels")
@pytest.mark.parametrize(
    ("candidates", "width", "kernels", "waits"), [("samples", 8, 9_900, 16), ("beam", 6, 8_700, 15)]
)
def test_an_mrt_update_of_t5_keeps_to_its_kernels_and_waits(candidates, width, kernels, waits, gpu):
    """With a KL term, 12 + 12 narrow layers, and every search held to 14 steps."""
    with patch.dict(KINDS["flan"][1], num_layers=12):
        model = random_backbone("flan", frozen_layers="encoder", lora_rank=16)
    model.vocabulary.max_ids = lambda words: STEPS - 1
    changes = {"candidates": candidates, "samples": width, "max_length_ratio": 1}
    changes |= {"reward": load_settings("best").mrt.reward, "kl_weight": 0.005, "mle_weight": 0}
    config = load_settings("news").mrt.model_copy(update=changes)
    pairs = [
        make_pair(model, " ".join((text.split() * 9)[:33]), title) for text, title in stories(8)
    ]
    pairs = [pair._replace(ids=[*(pair.ids[:-1] * 9)[: STEPS - 1], EOS_ID]) for pair in pairs]
    network = model.to(CUDA).network
    with network.in_training(model.config), patch.object(network, "step", wraps=network.step):
        network.set_dropout(config.dropout)
        objective = MinimumRisk(model, config, "bfloat16", torch.Generator().manual_seed(0))
        optimizer = OptimizerStep([*network.trained_weights().values()], config)
        for _ in range(2):  # the first update converts weights and makes the optimiser's state
            gpu.waits.clear(), gpu.kernels.clear(), network.step.reset_mock()
            objective.backward(pairs)
            optimizer.update()
        assert network.step.call_count == STEPS
        assert gpu.kernels.total() <= kernels
        assert gpu.waits.total() <= waits, gpu.waits


@pytest.mark.parametrize("name", ["flan", "gemma2"])
@torch.no_grad()
def test_a_step_never_waits_and_gives_the_cpus_results(name, gpu):
    results = []
    for device in (CPU, CUDA):
        with toy(name, device) as model:
            network, sources = model.network.eval(), [pair.source for pair in pairs_of(model)]
            encoding = network.encode_sources(sources)
            state = network.init_state(encoding, 2)
            gpu.waits.clear()
            for rows in ([[EOS_ID] * 2] * 3, [[40, 41], [42], [43, 44]]):
                log_probs, _, state = network.step(encoding, state, pad(rows, device))
            assert not gpu.waits
            results.append(log_probs[:, 0].cpu())
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-3)
