"""NHG runs, more slowly, on a torch that has changed or dropped the private parts that it uses."""

import pytest
import torch
from torch import nn

from nhg_core.kernels import linear, low_precision
from nhg_core.runtime import search_precision
from nhg_core.training import optimiser
from nhg_core.training.config import StageConfig
from tests.toy import CPU

PROBES = (linear.prefers_onednn, low_precision._int8_works, optimiser._adam_honours_found_inf)


@pytest.fixture(autouse=True)
def _probe_again():
    for probe in PROBES:
        probe.cache_clear()
    yield
    for probe in PROBES:
        probe.cache_clear()


class Changed:
    """A namespace whose operators all do `action`, or are missing if that is None."""

    def __init__(self, action):
        self._action = action

    def __getattr__(self, name):
        if self._action is None:
            raise AttributeError(name)
        return self._action


def refuse(*_):
    raise RuntimeError("expected at most 5 arguments")


@pytest.mark.parametrize("action", [None, refuse, lambda *_: torch.zeros(2, 4)])
def test_products_fall_back_to_torchs_public_ones(action, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": "AMD EPYC"})
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    for namespace in ("mkldnn", "onednn"):
        monkeypatch.setattr(torch.ops, namespace, Changed(action))
    inputs, weight = torch.randn(3, 5), torch.randn(7, 5)
    torch.testing.assert_close(linear.linear(inputs, weight), inputs @ weight.T)
    assert search_precision("int8", CPU) == "float32"


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
def test_this_torch_passes_the_probes_and_they_draw_no_random_numbers():
    before = torch.get_rng_state()
    with torch.autocast("cpu", torch.bfloat16):
        assert linear.multiplies_rightly(linear._onednn_linear)
        assert low_precision.has_int8(CPU) == (
            torch.cpu.get_capabilities()["architecture"] == "x86_64"
        )
    assert optimiser._adam_honours_found_inf()
    assert torch.equal(torch.get_rng_state(), before)


def test_an_adam_that_ignores_found_inf_still_skips_a_bad_gradient(monkeypatch):
    class Adam(torch.optim.Adam):
        found_inf = property(lambda _: None, lambda *_: None)

    monkeypatch.setattr(torch.optim, "Adam", Adam)
    weight = nn.Parameter(torch.ones(2))
    optimizer_step = optimiser.OptimizerStep(
        [weight], StageConfig(optimizer="adam", learning_rate=0.5)
    )
    for gradient, expected in ((torch.nan, 1.0), (0.1, 0.5)):
        weight.grad = torch.full((2,), gradient)
        optimizer_step.update()
        assert weight.tolist() == pytest.approx([expected] * 2)
