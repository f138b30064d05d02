"""A GPU gives the CPU's results. `test_pretend_device.py` runs these where there is none."""

import io
import json
import sys

import pytest
import torch

from nhg_core import api
from nhg_core.generation.attention_map import attention_maps
from nhg_core.training.train import train
from pipelines.cli.generate import generate
from pipelines.settings import load_settings
from tests.cuda.work import CUDA, STORIES, loss_and_gradient, search, toy
from tests.nhg_core.serving.running import MODEL
from tests.nhg_core.training.runs import Job, at_step
from tests.toy import CPU, stories, write_corpus
from tests.toy_systems import NEURAL

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU"),
]

MAIN = ("paper", "small", "flan")
OTHER_BACKBONES = ("t5", "bart", "pegasus", "gpt2", "gemma2")
ALL = [
    *MAIN,
    *(pytest.param(name, marks=pytest.mark.slow) for name in (*OTHER_BACKBONES, *NEURAL)),
]
DRAWS_ON_THE_DEVICE = {"asc-fsc"}  # its loss samples compressions
BRIEF = ("mle.max_steps=4", "mrt.max_steps=2", "mle.checkpoint_steps=2", "decode.max_words=4")
UNTUNED = ("tune.length_penalty=null", "tune.selection=null")
ON_GPU = ("runtime.device=cuda", "runtime.precision=auto")


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    pairs = stories(24)
    folder = tmp_path_factory.mktemp("gpu") / "corpus"
    return write_corpus(folder, train=pairs[:21], validation=pairs[21:])


def assert_same_gradient(found, expected, tolerance):
    assert expected[1].norm() > 0
    assert found[0] == pytest.approx(expected[0], rel=tolerance, abs=tolerance / 10)
    assert (found[1] - expected[1]).norm() <= tolerance * expected[1].norm()


@pytest.mark.parametrize("name", ALL)
def test_mle_mrt_and_search_give_the_cpus_results(name):
    with toy(name, CPU) as on_cpu, toy(name, CUDA) as on_gpu:
        assert on_gpu.network.device.type == "cuda"
        for kind in ("mle", "samples", "beam"):
            actual, expected = (loss_and_gradient(model, kind) for model in (on_gpu, on_cpu))
            assert actual[1].isfinite().all()
            if name not in DRAWS_ON_THE_DEVICE:
                assert_same_gradient(actual, expected, 1e-3)
        for options in ({}, {"max_bytes": 12, "allow_repeats": False}):
            actual, expected = (
                [best for best, *_ in search(item, **options)] for item in (on_gpu, on_cpu)
            )
            assert [item.headline for item in actual] == [item.headline for item in expected]
            log_probs = [item.log_prob for item in expected]
            assert [item.log_prob for item in actual] == pytest.approx(log_probs, abs=1e-3)
        maps = attention_maps(on_gpu, actual), attention_maps(on_cpu, expected)
        torch.testing.assert_close(
            *([item.weights for item in each] for each in maps), atol=0.01, rtol=0
        )


@pytest.mark.parametrize("name", MAIN)
def test_bfloat16_stays_near_float32(name):
    if not torch.cuda.is_bf16_supported(including_emulation=False):
        pytest.skip("this GPU lacks bfloat16")
    with toy(name, CUDA) as model:
        actual, expected = (
            loss_and_gradient(model, "mle", item) for item in ("bfloat16", "float32")
        )
        assert not torch.equal(actual[1], expected[1])
        assert_same_gradient(actual, expected, 0.1)
        # Rounding may choose other candidates, so MRT's gradient is not comparable.
        kind = "beam" if name == "flan" else "samples"
        assert 0 < loss_and_gradient(model, kind, "bfloat16")[1].norm() < torch.inf


@pytest.mark.parametrize("optimizer", ["adam", "adadelta"])
def test_a_stage_moves_between_gpu_and_cpu_and_follows_the_cpus_losses(optimizer, corpus, tmp_path):
    job, out = Job(corpus), tmp_path / "moved"
    changes = [*BRIEF, *UNTUNED, f"mle.optimizer={optimizer}", "mle.dropout=0"]
    expected = job.run(tmp_path / "cpu", *changes)
    job.stop(1, out, *changes, "runtime.device=cuda")
    job.stop(3, out, *changes)
    with at_step(3, lambda: pytest.fail("a saved step was taken again")):
        actual = job.run(out, *changes, "runtime.device=cuda")
    assert actual.device == "cuda"
    losses = [[entry.loss for entry in origin.history] for origin in (actual, expected)]
    assert losses[0] == pytest.approx(losses[1], rel=0.01)


@pytest.mark.slow
def test_a_seed_repeats_with_deterministic_kernels(corpus, tmp_path):
    changes = [*BRIEF, *UNTUNED, *ON_GPU, "mle.deterministic=true", "mrt.deterministic=true"]
    for out in ("first", "second"):
        Job(corpus).run(tmp_path / out, *changes)
        Job(corpus, "mrt", str(tmp_path / out)).run(tmp_path / f"{out}-mrt", *changes)
    weights = {file.parent.name: file.read_bytes() for file in tmp_path.glob("*/*.safetensors")}
    assert weights["first"] == weights["second"]
    assert weights["first-mrt"] == weights["second-mrt"]


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["paper-gpu", "best-gpu"])
def test_a_gpu_preset_trains_a_model_that_the_cpu_runs(preset, corpus, tmp_path):
    from tests.toy_backbones import tiny_backbone

    changes = [*BRIEF, "mle.max_epochs=4", "mrt.samples=3", "model.embedding_size=8"]
    changes += ["model.hidden_size=8", "runtime.device=cuda"]
    if preset == "best-gpu":
        changes.append(f"model.backbone={tiny_backbone(tmp_path / 'backbone', 'flan')}")
    settings, mle, mrt = load_settings(preset, None, changes), tmp_path / "mle", tmp_path / "mrt"
    train(corpus, str(mle), settings, "mle")
    assert train(corpus, str(mrt), settings, "mrt", str(mle)).device == "cuda"
    on_cpu, on_gpu = (api.load(mrt, device=device) for device in ("cpu", "cuda"))
    [actual], [expected] = (item.candidates(STORIES[0][0], 1) for item in (on_gpu, on_cpu))
    assert actual.log_prob == pytest.approx(expected.log_prob, abs=0.01)


def test_generate_writes_the_same_on_either_device(tmp_path, monkeypatch):
    (file := tmp_path / "articles.txt").write_text("".join(f"{text}\n" for text, _ in STORIES))

    def headlines(device):
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(output := io.BytesIO()))
        generate(str(file), MODEL, candidates=1, device=device)
        lines = output.getvalue().splitlines()
        return [json.loads(line)["candidates"][0]["headline"] for line in lines]

    assert len(expected := headlines("cpu")) == len(STORIES)
    assert headlines("cuda") == expected
