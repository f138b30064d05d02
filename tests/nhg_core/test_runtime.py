from types import SimpleNamespace

import pytest
import torch

from nhg_core import runtime
from nhg_core.errors import InputError
from nhg_core.runtime import RuntimeConfig, choose_device, choose_precision
from tests.toy import CPU


def test_a_cpu_without_bfloat16_trains_in_float32(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True, "avx512_f": True})
    assert choose_precision(RuntimeConfig(), CPU) == "float32"
    with pytest.raises(InputError, match="which this cpu lacks"):
        choose_precision(RuntimeConfig(precision="bfloat16"), CPU)


def test_a_gpu_is_taken_where_there_is_one(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert choose_device(RuntimeConfig()).type == "cuda"
    assert choose_device(RuntimeConfig(device="cpu")) == CPU


def test_asking_for_a_missing_gpu_fails(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device(RuntimeConfig()) == CPU
    with pytest.raises(InputError, match="no GPU"):
        choose_device(RuntimeConfig(device="cuda"))


@pytest.fixture
def nvidia(tmp_path, monkeypatch):
    """A function that gives this machine a card, and torch for CUDA 13. It returns the warnings."""

    def install(driver, card=None):
        (tmp_path / "nvidia0").touch()
        (tmp_path / "version").write_text(
            f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {driver}  Sat Aug 19 01:15:15 UTC\n"
            "GCC version:  gcc version 11.4.0\n"
        )
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr(runtime, "_DEVICES", tmp_path)
        monkeypatch.setattr(runtime, "_DRIVER", tmp_path / "version")
        monkeypatch.setattr(runtime, "_warn_once", (warnings := []).append)
        monkeypatch.setattr(torch.version, "cuda", "13.0")
        built = ["sm_75", "sm_80", "sm_90a", "sm_100", "sm_120", "compute_120"]
        actual = card and SimpleNamespace(name="Tesla", major=card[0], minor=card[1])
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: built)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(card))
        monkeypatch.setattr(torch.cuda, "device_count", lambda: int(bool(card)))
        monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: actual)
        return warnings

    return install


@pytest.mark.parametrize(
    ("driver", "card", "named"),
    [
        ("535.104.05", None, r"CUDA 13\.0, which needs NVIDIA driver 580 .* is 535\.104\.05: upgr"),
        ("580.65.06", None, r"CUDA 13\.0.* is 580\.65\.06: check that nvidia-smi"),
        ("580.65.06", (7, 0), r"Tesla has compute capability 7\.0.* CUDA 13\.0 supports 7\.5, 8"),
    ],
)
def test_a_gpu_that_torch_cannot_use_is_named_with_the_remedy(nvidia, driver, card, named):
    warnings = nvidia(driver, card)
    with pytest.raises(InputError, match=named) as refusal:
        choose_device(RuntimeConfig(device="cuda"))
    assert choose_device(RuntimeConfig(device="cpu")) == CPU
    assert warnings == []
    assert choose_device(RuntimeConfig()) == CPU
    [warning] = warnings
    assert warning.endswith(str(refusal.value).partition(", but ")[2])


@pytest.mark.parametrize("card", [(7, 5), (8, 9), (9, 0), (13, 0)])
def test_a_card_that_the_build_has_code_for_is_taken(nvidia, card):
    warnings = nvidia("580.65.06", card)
    assert (choose_device(RuntimeConfig()).type, warnings) == ("cuda", [])


def test_a_gpu_that_the_user_has_hidden_is_passed_over_in_silence(nvidia, monkeypatch):
    warnings = nvidia("580.65.06")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert (choose_device(RuntimeConfig()), warnings) == (CPU, [])
