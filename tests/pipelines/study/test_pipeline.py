import json
import re
from collections import Counter

import pytest
import yaml

from pipelines.headline_pipeline import compile_pipeline
from pipelines.kfp_internals import step_name
from pipelines.settings import load_settings
from pipelines.study.definition import Study, load_study
from pipelines.study.pipeline import compile_study
from pipelines.study.plan import plan_study


def compiled(folder, plan):
    compile_study(folder / "study.yaml", plan, "team/nhg:7")
    return next(yaml.load_all((folder / "study.yaml").read_text(), yaml.CSafeLoader))


def dags(spec):
    return [item for item in (spec["root"], *spec["components"].values()) if "dag" in item]


def test_every_row_and_seed_is_trained_on_one_corpus_with_no_loop(tmp_path):
    study = load_study("encoders").model_copy(update={"seeds": (1, 2)})
    spec = compiled(tmp_path, plan_study(study))
    tasks = [item for dag in dags(spec) for item in dag["dag"]["tasks"].items()]
    assert all(key == task["taskInfo"]["name"] for key, task in tasks)
    assert len(dict(tasks)) == len(tasks)
    once = dict.fromkeys(("snapshot", "prepare", "gather", "tabulate"), 1)
    each = dict.fromkeys(("training", "train-mle", "decode"), 8)
    assert Counter(step_name(key) for key, _ in tasks) == once | each
    uncached = {key for key, task in tasks if not task["cachingOptions"]}
    assert uncached == {"snapshot", "gather", "tabulate"}
    assert not re.search("parameterIterator|isArtifactList", json.dumps(spec))


@pytest.mark.slow
def test_the_largest_study_fits_the_limits_of_a_process_and_of_etcd(tmp_path):
    study = load_study("systems").model_copy(update={"seeds": (1, 2, 3)})
    spec = compiled(tmp_path, plan_study(study, gpus=1))
    for dag in dags(spec):
        # On Kubeflow 2.5, one variable holds it twice, as a string in JSON.
        assert 2 * len(json.dumps(json.dumps(dag, separators=(",", ":")))) < 120 * 1024
    assert len(json.dumps(spec, separators=(",", ":"))) < 1.5 * 2**20 / 2


def test_a_study_gives_its_steps_the_arguments_of_a_run_and_so_shares_the_local_cache(tmp_path):
    study = compiled(tmp_path, plan_study(Study(title="One", preset="tiny", rows=[{"name": "a"}])))
    compile_pipeline(tmp_path / "run.yaml", load_settings("tiny", None, []))
    run = next(yaml.safe_load_all((tmp_path / "run.yaml").read_text()))["root"]
    ours = {key: task for dag in dags(study) for key, task in dag["dag"]["tasks"].items()}
    for step, parameter in {"prepare": "data_settings", "train-mle": "mle_settings"}.items():
        given = ours[step]["inputs"]["parameters"]
        assert given.keys() == run["dag"]["tasks"][step]["inputs"]["parameters"].keys()
        settings = run["inputDefinitions"]["parameters"][parameter]["defaultValue"]
        assert given["settings"]["runtimeValue"]["constant"] == settings


def test_mrt_starts_from_the_untuned_model_and_each_model_is_tuned_once(tmp_path):
    rows = [
        {"name": "a", "objective": "mrt"},
        {"name": "b"},
        {"name": "c", "set": {"tune.size": 0}},
    ]
    spec = compiled(tmp_path, plan_study(Study(title="One", preset="tiny", rows=rows)))
    tasks = spec["components"]["comp-training-1"]["dag"]["tasks"]
    assert {name: set(task.get("dependentTasks", ())) for name, task in tasks.items()} == {
        "train-mle": set(),
        "train-mrt": {"train-mle"},
        "tune": {"train-mle"},
        "tune-2": {"train-mrt", "tune"},
        "decode": {"tune-2"},
        "decode-2": {"tune"},
        "decode-3": {"train-mle"},
    }


def test_decoding_and_the_table_take_the_same_sample_of_the_test_set(tmp_path):
    study = Study(title="One", set={"evaluate.test_size": 7}, rows=[{"name": "a"}])
    spec = compiled(tmp_path, plan_study(study))
    given = spec["components"]["comp-training-1"]["dag"]["tasks"]["decode"]["inputs"]["parameters"]
    design = json.loads(spec["root"]["inputDefinitions"]["parameters"]["design"]["defaultValue"])
    assert given["test_size"]["runtimeValue"]["constant"] == design["test_size"] == 7


def test_training_and_decoding_get_the_gpus(tmp_path):
    spec = compiled(tmp_path, plan_study(load_study("rewards"), gpus=2))
    containers = {k: item["container"] for k, item in spec["deploymentSpec"]["executors"].items()}
    assert {value["image"] for value in containers.values()} == {"team/nhg:7"}
    gpus = {
        (name.split("-")[1], item.get("resources", {}).get("accelerator", {}).get("resourceCount"))
        for name, item in containers.items()
    }
    assert {item for item in gpus if item[1]} == {("train", "2"), ("decode", "1")}
    assert not {("train", None), ("decode", None)} & gpus


def test_names_reach_only_the_table_and_hold_no_placeholder(tmp_path):
    name = "Odd {{{$.pipeline_job_uuid}}"
    spec = compiled(tmp_path, plan_study(Study(title="Odd title", rows=[{"name": name}])))
    design = spec["root"]["inputDefinitions"]["parameters"].pop("design")["defaultValue"]
    assert "{{" not in design
    assert json.loads(design)["rows"][0]["name"] == name
    assert "Odd" not in json.dumps(spec)


def test_keeping_offers_every_model_once_and_only_the_last_step_publishes(tmp_path):
    study = Study(title="Five", preset="tiny", seeds=range(5), sets="test", rows=[{"name": "a"}])
    plan = plan_study(study, keep=True)
    assert plan.design.sets == ("validation", "test")
    tasks = compiled(tmp_path, plan)["root"]["dag"]["tasks"]
    given = [
        tasks[name]["inputs"]["parameters"] for name in ("tabulate", "keep-model", "keep-model-2")
    ]
    assert ["componentInputParameter" in own["out"] for own in given] == [False, False, True]
    offered = [json.loads(own["keys"]["runtimeValue"]["constant"]) for own in given[1:]]
    assert [key for some in offered for [key] in some] == list(plan.design.rows[0].keys)
