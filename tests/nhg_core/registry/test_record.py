import json

import pytest

from components.support.planning import RunSnapshot
from components.support.run_paths import RunPaths
from components.support.run_record import begin_record, whole_settings
from nhg_core.models.origin import Origin
from nhg_core.registry.format import Recipe
from nhg_core.registry.record import settings_yaml
from pipelines.settings import load_settings, preset_names, step_settings

RECIPE = Recipe(settings="", code="").model_dump_json()


def record_of(settings, data="", backbone=""):
    others = settings.model_dump(mode="json", include={"evaluate", "retrain", "gate"})
    plan = RunSnapshot("", "", "", "", RECIPE, backbone, False, "", "", "")
    whole = whole_settings(*step_settings(settings)[:4], **others)
    return begin_record(RunPaths(data), whole, plan)


def read_back(record, tmp_path):
    (tmp_path / "s.yaml").write_text(settings_yaml(record.settings_to_repeat()), encoding="utf-8")
    return load_settings(None, str(tmp_path / "s.yaml"))


@pytest.mark.parametrize("preset", preset_names())
def test_the_settings_of_any_preset_give_the_same_steps_over_the_default_preset(preset, tmp_path):
    settings = load_settings(preset, None, ['data={"body_column": "none"}'])
    again = read_back(record_of(settings), tmp_path)
    assert step_settings(again) == step_settings(settings)
    assert (again.evaluate, again.gate) == (settings.evaluate, settings.gate)


def test_a_hub_model_is_pinned_to_its_commit(tmp_path):
    pinned = f"google/flan-t5-large@{'a' * 40}"
    assert read_back(record_of(load_settings(), backbone=pinned), tmp_path).model.backbone == pinned


def test_budgets_in_minutes_and_cores_become_steps(tmp_path):
    record = record_of(load_settings("tiny", None, ["mle.steps_per_cpu=9", "mrt.max_minutes=1"]))
    mle = Origin(objective="mle", steps=12, step_limit=36, stopped_by="patience", threads=4)
    mrt = Origin(objective="mrt", steps=7, step_limit=20, stopped_by="max_minutes", parent=mle)
    again = read_back(record.with_training(mrt), tmp_path)
    assert (again.mle.max_steps, again.mrt.max_steps, again.runtime.threads) == (36, 7, 4)
    assert again.mle.steps_per_cpu is again.mrt.max_minutes is None
    assert read_back(record.with_training(mle), tmp_path).mrt.max_steps == 0


def test_a_record_holds_no_credential():
    options = json.dumps(["--s3_secret_access_key=opensesame"])
    settings = load_settings("tiny", None, [f"data.beam_options={options}"])
    record = record_of(settings, "https://ann:opensesame@news.example/a.csv?token=opensesame")
    assert "opensesame" not in record.model_dump_json()
    assert "news.example/a.csv" in record.sources["data"]
