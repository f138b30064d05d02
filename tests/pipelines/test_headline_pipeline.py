import json

import pytest
import yaml

from nhg_core.errors import InputError
from pipelines.headline_pipeline import compile_pipeline
from pipelines.settings import load_settings


def compiled(tmp_path, **options):
    compile_pipeline(tmp_path / "p.yaml", load_settings("tiny", None, ["seed=9"]), **options)
    return list(yaml.safe_load_all((tmp_path / "p.yaml").read_text()))


def test_steps_are_chained_by_typed_artifacts(tmp_path):
    spec, _ = compiled(tmp_path)
    tasks = spec["root"]["dag"]["tasks"]
    assert {name: set(task.get("dependentTasks", [])) for name, task in tasks.items()} == {
        "snapshot": set(),
        "prepare": {"snapshot"},
        "check-data": {"snapshot", "prepare"},
        "train-mle": {"snapshot", "prepare", "check-data"},
        "train-mrt": {"snapshot", "prepare", "train-mle"},
        "tune-mle": {"prepare", "train-mle"},
        "tune-mrt": {"prepare", "train-mrt", "tune-mle"},
        "decode-mle": {"snapshot", "prepare", "tune-mle"},
        "decode-mrt": {"snapshot", "prepare", "tune-mrt"},
        "decode-matched": {"prepare", "tune-mle", "decode-mle", "decode-mrt"},
        "evaluate": {name for name in tasks if name.startswith(("prepare", "tune", "decode"))},
        "promote": {"snapshot", "check-data", "prepare", "evaluate"},
    }
    outputs = spec["components"]["comp-evaluate"]["outputDefinitions"]["artifacts"]
    assert outputs["metrics"]["artifactType"]["schemaTitle"] == "system.Metrics"
    assert outputs["report"]["artifactType"]["schemaTitle"] == "system.HTML"


def test_every_task_is_shown_under_its_key(tmp_path):
    spec, _ = compiled(tmp_path)
    for key, task in spec["root"]["dag"]["tasks"].items():
        assert task["taskInfo"]["name"] == key


def test_without_steps_of_mrt_its_tasks_are_left_out(tmp_path):
    compile_pipeline(tmp_path / "p.yaml", load_settings("tiny", None, ["mrt.max_steps=0"]))
    tasks = next(yaml.safe_load_all((tmp_path / "p.yaml").read_text()))["root"]["dag"]["tasks"]
    first = {"snapshot", "prepare", "check-data"}
    assert set(tasks) == {*first, "train-mle", "tune-mle", "decode-mle", "evaluate", "promote"}


def test_the_specification_itself_turns_caching_off_for_the_steps_that_look_outside(tmp_path):
    tasks = compiled(tmp_path)[0]["root"]["dag"]["tasks"]
    uncached = {
        name for name, item in tasks.items() if not item["cachingOptions"].get("enableCache")
    }
    assert uncached == {"snapshot", "check-data", "promote"}
    for name in ("fingerprint", "code"):
        source = tasks["prepare"]["inputs"]["parameters"][name]["taskOutputParameter"]
        assert source == {"producerTask": "snapshot", "outputParameterKey": name}
    given = {name for name, item in tasks.items() if "backbone" in item["inputs"]["parameters"]}
    assert given == {"train-mle"}


def test_a_new_place_for_the_results_reaches_no_cached_step(tmp_path):
    for name, task in compiled(tmp_path)[0]["root"]["dag"]["tasks"].items():
        given = {
            value.get("componentInputParameter") for value in task["inputs"]["parameters"].values()
        }
        assert ("out" in given) == (name in ("snapshot", "promote"))


def test_the_settings_of_tuning_reach_no_training(tmp_path):
    for name, task in compiled(tmp_path)[0]["root"]["dag"]["tasks"].items():
        inputs = task["inputs"]["parameters"].values()
        given = {value.get("componentInputParameter") for value in inputs}
        assert ("tune_settings" in given) == (name in ("snapshot", "tune-mle", "tune-mrt"))


def test_training_takes_a_process_for_each_gpu_and_refuses_to_ignore_them(tmp_path):
    parameters = compiled(tmp_path, gpus=4)[0]["root"]["inputDefinitions"]["parameters"]
    for name in ("mle_settings", "mrt_settings"):
        runtime = json.loads(parameters[name]["defaultValue"])["runtime"]
        assert (runtime["device"], runtime["processes"]) == ("cuda", 4)
    with pytest.raises(InputError, match="device is cpu"):
        compile_pipeline(
            tmp_path / "p", load_settings("tiny", None, ["runtime.device=cpu"]), gpus=1
        )


def test_settings_become_the_defaults_of_parameters(tmp_path):
    parameters = compiled(tmp_path)[0]["root"]["inputDefinitions"]["parameters"]
    mle = json.loads(parameters["mle_settings"]["defaultValue"])
    assert mle["seed"] == 9
    assert json.loads(parameters["tune_settings"]["defaultValue"])["tune"]["size"] == 100
    assert "evaluate" not in mle
    assert "mrt" not in mle  # or a change to MRT would spoil the cached MLE step


def test_every_step_runs_in_the_given_image_and_installs_nothing(tmp_path):
    spec, _ = compiled(tmp_path, image="team/nhg:7")
    containers = [value["container"] for value in spec["deploymentSpec"]["executors"].values()]
    assert {container["image"] for container in containers} == {"team/nhg:7"}
    assert "pip install" not in json.dumps(containers)


def test_a_gpu_goes_to_training_tuning_and_decoding_in_old_and_new_fields(tmp_path):
    spec = compiled(tmp_path, gpus=1)[0]
    for name, executor in spec["deploymentSpec"]["executors"].items():
        assert executor["container"]["image"].endswith("-cuda")
        accelerator = executor["container"].get("resources", {}).get("accelerator", {})
        fields = {"count", "type", "resourceCount", "resourceType"}
        has_gpu = name.split("-")[1] in ("train", "tune", "decode")
        assert set(accelerator) == (fields if has_gpu else set())
    default = spec["root"]["inputDefinitions"]["parameters"]["runtime_settings"]["defaultValue"]
    assert json.loads(default)["device"] == "cuda"


def test_kubernetes_manifests_hold_a_pipeline_and_its_version(tmp_path):
    kinds = [document["kind"] for document in compiled(tmp_path, format="kubernetes")]
    assert kinds == ["Pipeline", "PipelineVersion"]
