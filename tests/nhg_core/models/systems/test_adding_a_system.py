import re
from pathlib import Path

import torch

from nhg_core.models import systems
from nhg_core.models.folder import load_model
from nhg_core.training.train import train
from pipelines import settings
from tests.toy import CPU, log_probs_of
from tests.toy_systems import first_step

PAGE = Path(__file__).parents[4] / "docs" / "adding-a-system.md"


def test_the_manuals_file_and_preset_are_all_that_a_system_needs(toy_corpus, tmp_path, monkeypatch):
    for path, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", PAGE.read_text(), re.DOTALL):
        (tmp_path / Path(path).name).write_text(text)
    (tmp_path / "survey.yaml").write_text((settings._PRESETS / "survey.yaml").read_text())
    monkeypatch.setattr(systems, "__path__", [*systems.__path__, str(tmp_path)])
    monkeypatch.setattr(settings, "_PRESETS", tmp_path)
    config = settings.load_settings("bigram-bag", None, ["mle.max_steps=60", "mrt.max_steps=2"])
    mle, mrt = str(tmp_path / "mle"), str(tmp_path / "mrt")
    assert train(toy_corpus, mle, config, "mle")["history"][-1]["score"] > 10
    assert train(toy_corpus, mrt, config, "mrt", mle)["steps"] == 2
    model = load_model(mrt, CPU)
    source = model.encode_source("harn sold its ferry")
    stepwise = first_step(model, source).log_probs[0, 0, 5]
    torch.testing.assert_close(log_probs_of(model, source, [[5]])[0], stepwise)
