"""Tests that look inside the pretend device. `test_pretend_device.py` runs them."""

import os
from collections import Counter
from contextlib import nullcontext
from functools import partial
from unittest.mock import patch

import pytest
import torch

from nhg_core import api
from nhg_core.decoding import continuations
from nhg_core.errors import InputError
from nhg_core.generation import batch_search
from nhg_core.generation.headline_generator import HeadlineGenerator
from nhg_core.generation.options import Wording
from nhg_core.kernels.selection import keep_above
from nhg_core.models.encoders import RecurrentEncoder
from nhg_core.serving import app, http, shutdown
from nhg_core.training.optimiser import OptimizerStep
from pipelines.cli.generate import generate
from pipelines.cli.serve import serve
from pipelines.settings import load_settings
from tests.cuda import test_gpu
from tests.cuda.test_gpu import BRIEF, ON_GPU, UNTUNED, corpus  # noqa: F401
from tests.cuda.work import CUDA, STORIES, loss_and_gradient, objective_of, pairs_of, search, toy
from tests.nhg_core.serving.running import MODEL
from tests.nhg_core.training.runs import Job


def under_autocast(gru, words):
    with torch.autocast("cuda", torch.bfloat16):
        gru(words)


MIXED = "same device"
# Each is given an encoder's cuDNN layer, and (S, E) inputs for it on the device.
FAULTS = {
    "add": (MIXED, lambda _, x: x + x.cpu()),
    "cat": (MIXED, lambda _, x: torch.cat([x, x.cpu()])),
    "matmul": (MIXED, lambda _, x: x @ x.cpu().T),
    "numpy": ("to numpy", lambda _, x: x.numpy()),
    "index_select": (MIXED, lambda _, x: x.index_select(0, torch.arange(1))),
    "host_by_gpu": (MIXED, lambda _, x: x.cpu()[torch.arange(1, device=CUDA)]),
    "generator": ("generator", lambda *_: torch.rand(2, device=CUDA, generator=torch.Generator())),
    "dtypes": ("same dtype", lambda _, x: x @ x.bfloat16().T),
    "onednn": (
        "CUDA backend",
        lambda _, x: torch.ops.mkldnn._linear_pointwise(x, x, None, "none", [], ""),
    ),
    "rnn_autocast": ("float16", under_autocast),
    "rnn_eval": ("training mode", lambda gru, x: gru.eval()(x)[0].sum().backward()),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_planted_in_the_encoder_fails_the_comparison_with_the_cpu(name, monkeypatch):
    (message, fault), forward = FAULTS[name], RecurrentEncoder.forward

    def faulty(self, embedded, is_word):
        if embedded.is_cuda:
            fault(self.ahead, embedded[0].detach())
        return forward(self, embedded, is_word)

    monkeypatch.setattr(RecurrentEncoder, "forward", faulty)
    with pytest.raises((RuntimeError, TypeError), match=message):
        test_gpu.test_mle_mrt_and_search_give_the_cpus_results("paper")


@pytest.mark.parametrize(
    ("name", "work"), [("paper", lambda model: loss_and_gradient(model, "mle")), ("flan", search)]
)
def test_no_compiler_is_needed_even_if_torch_was_imported_first(name, work):
    triton = torch.backends.python_native.triton
    triton.enable()
    with toy(name, CUDA) as model:
        work(model)
        triton.enable()
        with pytest.raises(RuntimeError, match="C compiler"):
            work(model)


def test_a_backbone_asks_the_hub_for_no_kernels():
    assert os.environ["HF_HUB_OFFLINE"] == "1"  # so asking would raise
    with toy("bart", CUDA) as model:
        assert loss_and_gradient(model, "mle")[1].norm() > 0
        assert not model.network.transformer.use_kernels


@pytest.mark.parametrize("has_table", [False, True])
def test_the_gpu_keeps_the_cpus_entries_above_a_floor(has_table):
    generator = torch.Generator().manual_seed(0)
    values = torch.randn(2, 2, 50, generator=generator)
    floors = torch.tensor([-torch.inf, torch.nan, 0.0, values[1, 1, 7]]).view(2, 2, 1)
    arguments = [values, floors, *[torch.arange(50) % 3 > 0] * has_table]
    on_gpu = [tensor.clone().to(CUDA) for tensor in arguments]
    keep_above(*arguments)
    keep_above(*on_gpu)
    assert torch.equal(on_gpu[0].cpu(), values)


def test_a_search_encodes_without_tf32_and_leaves_the_programs_choice(gpu):
    with torch.backends.flags(fp32_precision="tf32"), toy("small", CUDA) as model:
        assert all(search(model))
        cudnn = torch.backends.cudnn
        assert (cudnn.rnn.fp32_precision, cudnn.conv.fp32_precision) == ("tf32", "tf32")
    assert gpu.cudnn_precisions == {"ieee"}


@pytest.mark.parametrize("deterministic", [False, True])
def test_deterministic_training_adds_in_a_fixed_order(deterministic, gpu, corpus, tmp_path):  # noqa: F811
    changes = [*BRIEF, *UNTUNED, *ON_GPU, f"mle.deterministic={deterministic}"]
    Job(corpus).run(tmp_path / "model", *changes)
    assert bool(gpu.unordered_sums) != deterministic
    assert not torch.are_deterministic_algorithms_enabled()


@pytest.mark.parametrize(
    ("name", "preset", "waits", "kernels"),
    [("paper", "paper", 0, 950), ("small", "small", 0, 570), ("flan", "best", 1, 1_100)],
)
def test_an_mle_step_keeps_to_its_waits_and_kernels(name, preset, waits, kernels, gpu):
    with toy(name, CUDA) as model:
        optimizer_step = OptimizerStep(
            [*model.network.trained_weights().values()], load_settings(preset).mle
        )
        for _ in range(2):  # the first step makes the optimiser's state
            gpu.waits.clear(), gpu.kernels.clear()
            objective_of(model, "mle", "bfloat16").backward(pairs_of(model))
            optimizer_step.update()
        assert gpu.waits.total() <= waits, gpu.waits
        assert gpu.kernels.total() <= kernels


def beam_steps(gpu, model, work):
    """The waits and kernels of each step of some searches, from one `network.step` to the next."""
    steps, network_step, beam_search = [], model.network.step, batch_search.beam_search

    def step(*arguments):
        gpu.waits, gpu.kernels = Counter(), Counter()
        steps.append((gpu.waits, gpu.kernels))
        return network_step(*arguments)

    def whole_search(*arguments):
        results = beam_search(*arguments)
        gpu.waits, gpu.kernels = Counter(), Counter()
        return results

    with (
        patch.object(model.network, "step", step),
        patch.object(batch_search, "beam_search", whole_search),
    ):
        work()
    assert len(steps) > 2
    return steps


def printed(model, wording=(), **options):
    config = model.decode.model_copy(update=options)
    generator = HeadlineGenerator(model, config, 2, wording=Wording(*wording))
    return generator.search_openings([text for text, _ in STORIES])


SEARCHES = {
    "plain": search,
    "steered": partial(search, max_bytes=20, extractive=(1.0, 0.5, 0.25, -1.0)),
    "printed": partial(printed, max_chars=30),
    "worded": partial(printed, wording=(("ferry",), ("the",)), max_words=2),
}
BEAM_KERNELS = {  # the most in a step of each of those
    "paper": (55, 98, 61, 68),
    "small": (77, 120, 81, 90),
    "flan": (235, 280, 250, 265),
}


@pytest.mark.parametrize("name", BEAM_KERNELS)
def test_a_beam_step_waits_once_and_keeps_to_its_kernels(name, gpu):
    with toy(name, CUDA) as model:
        for kind, ceiling in zip(SEARCHES, BEAM_KERNELS[name], strict=True):
            steps = beam_steps(gpu, model, partial(SEARCHES[kind], model))
            for waits, kernels in steps:
                assert waits.total() == 1, (kind, waits)
                assert kernels.total() <= ceiling, kind


def test_a_search_that_refuses_the_likeliest_still_waits_once_and_finds_the_cpus_headlines(gpu):
    def refusing(model):
        words = [word for word in model.vocabulary.entries() if word.isalpha()]
        return printed(model, ((), tuple(words[6:])), beam=2)

    with toy("paper", torch.device("cpu")) as model:
        with patch.object(continuations, "topk", wraps=continuations.topk) as topk:
            expected = refusing(model)
        assert max(call.args[1] for call in topk.call_args_list) > 300
    with toy("paper", CUDA) as model:
        actual = []
        steps = beam_steps(gpu, model, lambda: actual.extend(refusing(model)))
    assert {waits.total() for waits, _ in steps} == {1}
    assert any(expected)
    assert [[h[:2] for h in row] for row in actual] == [[h[:2] for h in row] for row in expected]


def full_gpu():
    return patch.object(torch.nn.Module, "to", side_effect=torch.OutOfMemoryError("CUDA is full"))


def test_a_full_gpu_is_named_when_a_model_is_loaded_or_built(corpus, tmp_path):  # noqa: F811
    message = "loading the model ran out of memory: free the GPU"
    with full_gpu(), pytest.raises(InputError, match=message):
        api.load(MODEL)
    with full_gpu(), pytest.raises(InputError, match=message):
        Job(corpus).run(tmp_path / "model", *ON_GPU)


@pytest.mark.parametrize(("device", "uses_gpu"), [("auto", True), ("cuda", True), ("cpu", False)])
def test_generate_and_serve_run_on_the_device_asked_for(device, uses_gpu, gpu, tmp_path):
    (file := tmp_path / "articles.txt").write_text("Harn sold its old ferry on Friday.\n")
    generate(str(file), MODEL, beam=1, min_words=1, max_bytes=9, device=device)
    assert bool(gpu.kernels) == uses_gpu
    with (
        patch.object(app, "build_app") as build,
        patch.object(http, "http_server"),
        patch.object(shutdown, "stopping_in_time", nullcontext),
    ):
        serve(MODEL, port=0, device=device)
    assert build.call_args.args[0].predictor.model.network.device.type == (
        "cuda" if uses_gpu else "cpu"
    )
