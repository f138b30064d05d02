"""The benchmark's inputs give a result or a refusal. What they cost is for it to measure."""

from pathlib import Path

import pytest

from benchmarks.limits import SETTINGS, TEXTS
from nhg_core.generation.predictor import Predictor
from nhg_core.serving.model_provider import ModelProvider
from tests.nhg_core.serving.running import JSON, STORED, ask, running

CASES = Path(__file__).parents[1] / "cases" / "limits"


@pytest.mark.parametrize("name", SETTINGS)
def test_its_settings_files_are_the_cases_that_are_refused(name):
    assert SETTINGS[name] == (CASES / name).read_text()


@pytest.mark.parametrize("model", ["small", "chinese", "backbone"])
def test_a_server_answers_long_runs_and_refuses_deep_json(model):
    with running(ModelProvider(Predictor.load(str(STORED / f"model-1-{model}")))) as client:
        response = ask(client, *TEXTS.values(), attribution=True)
        assert response.status_code == 200
        headlines = response.json()["headlines"]
        assert len(headlines) == len(TEXTS)
        assert max(map(len, headlines)) < 1_000
        deep = f'{{"articles": {"[" * 100_000}{"]" * 100_000}}}'
        assert client.post("/v1/headlines", content=deep, headers=JSON).status_code == 400
