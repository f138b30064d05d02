"""The last step as a cluster runs it, where it alone publishes the run folder."""

import json
import shutil
import uuid

import pytest
from kfp import dsl

from components.promote import promote
from nhg_core.evaluation.format import RUN
from nhg_core.registry.format import Recipe
from nhg_core.registry.record import RunRecord
from nhg_core.storage.folders import local_copy
from pipelines.settings import load_settings
from tests.registries import checked_live_url
from tests.toy import stories, write_corpus
from tests.toy_runs import corpus_manifest


@pytest.mark.parametrize("has_registry", [True, False])
def test_a_retried_step_publishes_again_and_adds_no_version(
    toy_model, tmp_path, has_registry, monkeypatch
):
    pairs = stories(680)
    corpus = write_corpus(tmp_path / "c", train=pairs[:9], validation=pairs[9:12], gate=pairs[600:])
    shutil.copytree(toy_model, tmp_path / "model")
    RUN.write_manifest(tmp_path, {"corpus": corpus_manifest().model_dump(mode="json")})
    for name in ("metrics.json", "report.html"):
        (tmp_path / name).touch()
    settings = load_settings("tiny").model_dump(mode="json")
    record = RunRecord(sources={}, fingerprint="", libraries={}, settings=settings, pinned={})
    bucket = f"memory://{uuid.uuid4().hex}"
    registry = f"{bucket}/registry" if has_registry else ""
    arguments = (
        *(dsl.Artifact(uri=str(tmp_path)), dsl.Dataset(uri=corpus), registry, f"{bucket}/run"),
        *("", Recipe(settings="", code="").model_dump_json(), record.model_dump_json()),
        '{"min_articles": 2, "significance": 1}',
    )

    def attempt(run_id):
        monkeypatch.setenv("NHG_RUN_ID", run_id)
        return json.loads(promote.python_func(*arguments))

    first, retried, second = map(attempt, ["monday", "monday", "tuesday"])
    assert retried == first  # or the webhook would hear of no promotion
    with local_copy(f"{bucket}/run") as run:
        assert (run / "model" / "weights.safetensors").exists()
        assert (run / "promotion.json").exists() == has_registry
    if has_registry:
        assert second == first | {"is_new": False}
        assert checked_live_url(registry) == first["model"]
    else:
        assert first is second is None
