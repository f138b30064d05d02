import json
import shutil
from pathlib import Path

import pytest
from kfp import dsl

from components.prepare import prepare
from components.support.planning import check_unchanged, choose_start, plan_run
from components.support.run_paths import RunPaths
from data_prep.config import DataConfig
from nhg_core.errors import InputError
from nhg_core.provenance import code_fingerprint
from nhg_core.registry import promotion
from nhg_core.registry.config import RetrainConfig
from nhg_core.registry.format import Event, Recipe
from nhg_core.registry.store import Registry
from pipelines.settings import load_settings, step_settings
from tests.toy import write_articles

STORED = Path(__file__).parents[2] / "stored"


def plan(from_live=False, changes=(), backbone=None, **paths):
    paths = RunPaths(**{name: str(url) for name, url in paths.items()})
    steps = step_settings(load_settings("tiny", None, [*changes, f"model.backbone={backbone}"]))
    settings = map(json.loads, (steps.mle, steps.mrt, steps.tune))
    return plan_run(paths, DataConfig(), RetrainConfig(from_live=from_live), *settings)


def test_the_fingerprint_covers_duc(tmp_path):
    actual = set()
    for content in ("one", "two"):
        (tmp_path / "input.txt").write_text(content)
        actual.add(plan(duc=tmp_path).fingerprint)
    assert len(actual) == 2


def test_the_code_fingerprint_follows_sources_but_not_byte_code(tmp_path):
    (tmp_path / "nhg_core" / "__pycache__").mkdir(parents=True)
    actual = []
    for name in ("a.py", "__pycache__/a.pyc", "report.html"):
        (tmp_path / "nhg_core" / name).write_text("1")
        actual.append(code_fingerprint(tmp_path))
    assert actual[0] == actual[1] != actual[2]


def test_the_plan_changes_with_the_amr_parser(monkeypatch):
    before = plan().code
    monkeypatch.setenv("NHG_AMR_PARSER", "another-parser")
    assert plan().code != before


def test_unchanged_data_starts_where_it_did_whatever_is_live_now(tmp_path):
    registry = Registry(str(shutil.copytree(STORED / "registry-1", tmp_path / "registry")))
    (data := tmp_path / "news.csv").write_text("one")
    paths = {"data": data, "registry": registry.url}
    history = registry.history()
    first = plan(True, **paths)
    assert first.init == registry.model_url(history.versions[1])
    assert plan(False, **paths).init == ""

    recipe = Recipe(**json.loads(first.recipe))
    version = history.versions[2].model_copy(update={"recipe": recipe})
    assert registry.append(Event(action="promoted", version=3, added=version), history)
    assert plan(True, **paths) == first
    assert plan(True, ["mrt.samples=9"], **paths).init == first.init
    assert plan(True, ["mle.max_steps=9"], **paths).init == registry.model_url(version)
    data.write_text("two")
    assert plan(True, **paths).init == registry.model_url(version)
    promotion.roll_back(registry)
    assert plan(True, **paths).init == first.init


def test_the_fingerprint_covers_both_files_of_a_test_set_that_is_named_by_one(tmp_path):
    (tmp_path / "test.article.txt").write_text("a b .")
    actual = set()
    for content in ("one", "two"):
        (tmp_path / "test.title.txt").write_text(content)
        actual.add(plan(test=tmp_path / "test.article.txt").fingerprint)
    assert len(actual) == 2


def test_rows_that_came_after_the_snapshot_never_pass_under_its_fingerprint(tmp_path):
    data = write_articles(tmp_path / "news.csv", 60)
    before = plan(data=data).fingerprint
    write_articles(tmp_path / "news.csv", 70)

    def prepared(fingerprint):
        corpus = dsl.Dataset(uri=str(tmp_path / "corpus"))
        prepare.python_func(data, "", "{}", fingerprint, "code", corpus)

    with pytest.raises(SystemExit):
        prepared(before)
    with pytest.raises(InputError, match="the data changed"):
        check_unchanged(RunPaths(data), DataConfig(), before)
    prepared(plan(data=data).fingerprint)


def test_the_same_corpus_from_other_files_starts_where_it_did(tmp_path):
    registry = Registry(str(shutil.copytree(STORED / "registry-1", tmp_path / "registry")))
    first = registry.history().versions[1].recipe
    again = first.model_copy(update={"start_key": "of renamed files", "start": 1})
    assert choose_start(registry, again, str(STORED / "corpus-1")).init == ""
    longer = again.model_copy(update={"settings": "more steps"})
    assert choose_start(registry, longer, str(STORED / "corpus-1")).init.endswith("/model")


def test_a_changed_backbone_is_new_training_on_the_same_corpus(tmp_path):
    (folder := tmp_path / "network").mkdir()
    (folder / "config.json").write_text("{}")
    plans = []
    for content in ("one", "one", "two"):
        (folder / "model.safetensors").write_text(content)
        plans.append(plan(True, backbone=str(folder), registry=tmp_path / "registry"))
    first, same, changed = plans
    assert first == same
    assert (first.fingerprint, first.code) == (changed.fingerprint, changed.code)
    assert first.backbone != changed.backbone
    before, after = (json.loads(item.recipe) for item in (first, changed))
    assert all(before[key] != after[key] for key in ("settings", "start_key"))


def test_a_recipe_counts_only_the_keys_that_change_the_model(tmp_path):
    def recipe(*changes):
        return Recipe(**json.loads(plan(True, changes, registry=tmp_path).recipe))

    plain = recipe()
    for_the_machine = ["decode.batch_size=3", "mle.checkpoint_minutes=1", "runtime.processes=2"]
    assert recipe(*for_the_machine) == plain
    assert recipe("mrt.max_steps=0", "mrt.samples=9") == recipe("mrt.max_steps=0") != plain
    retuned = recipe("tune.size=7")
    assert (retuned.start_key, retuned.settings == plain.settings) == (plain.start_key, False)


def test_nothing_starts_from_a_damaged_model(tmp_path):
    registry = shutil.copytree(STORED / "registry-1", tmp_path / "registry")
    weights = Path(plan(True, registry=registry).init, "weights.safetensors")
    weights.write_bytes(weights.read_bytes()[:-4] + b"1234")  # it still loads
    with pytest.raises(InputError, match="not as it was stored"):
        plan(True, registry=registry)


def test_checkpoints_go_where_they_are_told_or_else_into_the_registry(tmp_path):
    assert plan().checkpoint_root == ""
    assert plan(registry=tmp_path).checkpoint_root == f"{tmp_path}/checkpoints"
    assert plan(registry=tmp_path, checkpoints="/kept").checkpoint_root == "/kept"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"from_live": True}, "needs a registry"),
        ({"trusted": "news"}, "needs --registry"),
        ({"test": "news", "registry": "news/models"}, "inside --test"),
        ({"data": "news", "registry": "news/models"}, "inside --data"),
        ({"data": ".", "out": "run"}, "inside --data"),
        ({"out": "run", "registry": "run/models"}, "cannot hold --registry"),
        ({"backbone": "./no-network"}, "no-network"),
        ({"out": "s3://news/run", "backbone": "s3://news/run/net"}, "cannot hold model.backbone"),
        ({"out": STORED / "registry-1" / "versions" / "run"}, "inside the registry"),
        ({"out": "news"}, "choose a new or empty folder"),
    ],
)
def test_places_that_would_spoil_a_later_step_are_refused(tmp_path, monkeypatch, arguments, named):
    monkeypatch.chdir(tmp_path)
    Path("news").mkdir()
    Path("news/a.csv").touch()
    with pytest.raises(InputError, match=named):
        plan(**arguments)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.csv", "news"]


def test_a_run_starts_from_any_version_of_its_own_registry_or_of_another(tmp_path):
    registry = Registry(str(shutil.copytree(STORED / "registry-1", tmp_path / "registry")))
    model = registry.model_url(registry.history().versions[2])

    def start(paths, preset="tiny", **retrain):
        steps = step_settings(load_settings(preset, None, ["model.entailment=null"]))
        settings = map(json.loads, (steps.mle, steps.mrt, steps.tune))
        config = RetrainConfig(**{"from_version": 2, "from_live": bool(paths.registry)} | retrain)
        return plan_run(paths, DataConfig(), config, *settings, fingerprint_backbone=str)

    own = RunPaths(registry=registry.url)
    assert start(own) == start(own, from_registry=f"{registry.url}/")
    assert (start(own).init, json.loads(start(own).recipe)["start"]) == (model, 2)
    foreign = Recipe.model_validate_json(start(RunPaths(), from_registry=registry.url).recipe)
    assert (choose_start(None, foreign, str(STORED / "corpus-1")).init, foreign.start) == (
        model,
        None,
    )
    for mistake, named in [
        (lambda: start(own, from_version=3), "no version 3"),
        (lambda: start(own, "news"), "another kind of network"),
        (lambda: start(RunPaths()), "needs a registry"),
    ]:
        with pytest.raises(InputError, match=named):
            mistake()
