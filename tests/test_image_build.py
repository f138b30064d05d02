"""What `make image` hands to the builder."""

import os
import re
import subprocess
from pathlib import Path
from unittest.mock import Mock, patch

import pytest

from scripts import image_packages
from scripts.environment import TORCH
from scripts.image import ROOT, pip_options, pip_settings

VERSION = TORCH.partition("==")[2]


@pytest.mark.parametrize(("target", "build"), [("cpu", "cpu"), ("cuda", "cu130")])
def test_only_locked_wheels_for_the_target_reach_the_build(tmp_path, target, build):
    (folder := tmp_path / "my wheels").mkdir()
    for name in (f"torch-{VERSION}+cpu", f"torch-{VERSION}+cu130", "torch-1.0", "other-1.0"):
        (folder / f"{name}-py3-none-any.whl").touch()
    options = pip_options({"find-links": folder.as_uri()}, target, tmp_path)
    wheels = Path(options[-1].removeprefix("wheels=")).iterdir()
    assert [wheel.name for wheel in wheels] == [f"torch-{VERSION}+{build}-py3-none-any.whl"]


def test_an_index_reaches_the_build_without_showing_its_password(tmp_path, monkeypatch):
    index = "https://me:p%40ss@index.invalid/simple"
    (tmp_path / "mine.conf").write_text("[global]\nindex-url = https://overridden.invalid\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "mine.conf"))
    monkeypatch.setenv("PIP_INDEX_URL", index)
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "file:///not/in/the/build")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    options = pip_options(pip_settings(), "cpu", tmp_path)
    config = Path(options[1].partition("src=")[2]).read_text()
    assert f"index-url = {index}\n" in config
    assert "file:" not in config
    assert "p%40ss" not in " ".join(options)


def stage(name):
    """The Dockerfile's instructions for one target."""
    stages = re.split(r"(?m)^FROM .* AS ", (ROOT / "Dockerfile").read_text())
    [actual] = [text for text in stages if text.startswith(f"{name}\n")]
    return actual


def test_the_beam_target_starts_the_boot_program_of_the_locked_beam():
    [beam] = re.findall(r"apache-beam==(\S+)", (ROOT / "requirements.lock").read_text())
    assert f"_sdk:{beam} /opt/apache/beam /opt/apache/beam\n" in stage("beam")
    assert 'ENTRYPOINT ["/opt/apache/beam/boot"]\nCMD []\n' in stage("beam")
    assert "ENV RUN_PYTHON_SDK_IN_DEFAULT_ENVIRONMENT=1" in stage("beam")


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Installs a target as its build does, and gives all that pip was asked for."""
    image_packages.write_list(pins := tmp_path / "pins")
    monkeypatch.setattr(image_packages, "HERE", pins)

    def install(*arguments, cuda=""):
        with (
            patch.dict(os.environ),
            patch.object(subprocess, "run", return_value=Mock(returncode=0)) as run,
            patch.object(subprocess, "check_output", return_value=cuda),
        ):
            image_packages.install(*arguments)
        asked = [call.args[0][-1] for call in run.call_args_list]
        return [*asked[:-1], *Path(asked[-1]).read_text().split()]

    return install


def test_a_beam_worker_gets_what_dataflow_and_buckets_need_and_no_torch(installed):
    names = {re.split("[<>=]", requirement)[0] for requirement in installed("beam")}
    assert {"apache-beam[gcp]", "gcsfs", "s3fs", "jieba"} <= names
    assert not {"torch", "peft", "transformers"} & names


def test_the_cpu_target_gets_what_a_pretrained_model_needs(installed):
    names = {re.split("[<>=]", requirement)[0] for requirement in installed("cpu")}
    assert {"transformers", "peft", "sentencepiece", "tokenizers"} <= names


def test_the_cuda_target_takes_the_build_asked_for_or_fails(installed):
    assert installed("cuda", "cu126", cuda="12.6")[0] == f"{TORCH}+cu126"
    assert not any("+cu" in requirement for requirement in installed("cuda", cuda="13.0"))
    with pytest.raises(SystemExit, match=r"CUDA 13\.0, not cu126"):
        installed("cuda", "cu126", cuda="13.0")
