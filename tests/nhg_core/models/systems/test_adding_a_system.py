"""The manual's example of a new system, and how a system's class is found in its module."""

import re
import sys
from pathlib import Path

import pytest
import torch

from nhg_core.errors import InputError
from nhg_core.models import systems
from nhg_core.models.encoder_decoder import system_class
from nhg_core.models.folder import load_model
from nhg_core.training.train import train
from pipelines import settings
from tests.toy import CPU, log_probs_of
from tests.toy_systems import first_step

PAGE = Path(__file__).parents[4] / "docs" / "systems.md"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A further folder of system modules."""
    monkeypatch.setattr(systems, "__path__", [*systems.__path__, str(tmp_path)])
    yield tmp_path
    for file in tmp_path.glob("*.py"):
        sys.modules.pop(f"{systems.__name__}.{file.stem}", None)


def test_the_manuals_file_and_preset_are_all_that_a_system_needs(toy_corpus, folder, monkeypatch):
    for path, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", PAGE.read_text(), re.DOTALL):
        (folder / Path(path).name).write_text(text)
    (folder / "survey.yaml").write_text((settings._PRESETS / "survey.yaml").read_text())
    monkeypatch.setattr(settings, "_PRESETS", folder)
    config = settings.load_settings("bigram-bag", None, ["mle.max_steps=60", "mrt.max_steps=2"])
    mle, mrt = str(folder / "mle"), str(folder / "mrt")
    assert train(toy_corpus, mle, config, "mle").history[-1].score > 10
    assert train(toy_corpus, mrt, config, "mrt", mle).steps == 2
    model = load_model(mrt, CPU)
    source = model.encode_source("harn sold its ferry")
    stepwise = first_step(model, source).log_probs[0, 0, 5]
    torch.testing.assert_close(log_probs_of(model, source, [[5]])[0], stepwise)


def write_module(folder, *classes):
    imports = "from nhg_core.models.encoder_decoder import EncoderDecoder, HeadlineModel\n"
    (folder / "mine.py").write_text(imports + "".join(f"class {line}: ...\n" for line in classes))


def test_the_one_public_network_of_a_module_is_its_system(folder):
    write_module(folder, "Helper", "_Part(EncoderDecoder)", "Network(EncoderDecoder)")
    assert system_class("mine").__name__ == "Network"


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        (["A(EncoderDecoder)", "B(EncoderDecoder)"], r"several networks \(A, B\)"),
        (["Network(HeadlineModel)"], "implement encode, init_state, score, step"),
        ([], "no complete subclass"),
    ],
)
def test_a_module_without_just_one_network_is_refused(folder, classes, message):
    write_module(folder, *classes)
    with pytest.raises(InputError, match=message):
        system_class("mine")
