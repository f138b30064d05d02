"""Both pipelines on a backend whose cache outlives its artifacts."""

import json
import os
import shutil
import signal

import pytest

from nhg_core.registry.store import Registry
from nhg_core.training.metrics_logger import MetricsLogger
from pipelines.headline_pipeline import compile_pipeline
from pipelines.settings import load_settings
from pipelines.study.definition import Study
from pipelines.study.pipeline import compile_study
from pipelines.study.plan import plan_study
from tests.pipelines.kubeflow_cache import Backend
from tests.toy import stories, write_corpus

pytestmark = pytest.mark.slow

QUICK = {"mle.max_steps": 4, "mle.validation_size": 2, "tune.size": 0, "decode.beam": 1}
UNCACHED = {"snapshot", "check-data", "promote"}


@pytest.fixture
def data(tmp_path):
    pairs = stories(90)
    splits = {"train": pairs[:60], "validation": pairs[60:65], "test": pairs[65:70]}
    return write_corpus(tmp_path / "data", gate=pairs[70:], **splits)


def test_a_schedule_recovers_from_deleted_artifacts_and_adds_no_version(
    data, tmp_path, capsys, monkeypatch
):
    changes = [f"{key}={value}" for key, value in (QUICK | {"mrt.max_steps": 0}).items()]
    compile_pipeline(file := tmp_path / "p.yaml", load_settings("tiny", None, changes))
    backend, registry = Backend(tmp_path / "bucket"), str(tmp_path / "registry")

    def week(**others):
        return backend.run(file, data=data, registry=registry, **others)

    first = week()
    assert (first.failed, week().ran) == (set(), UNCACHED)

    shutil.rmtree(backend.stored(first.outputs["evaluate"]["run"]))
    assert week().failed == {"promote"}
    assert "The next run makes it again by itself" in capsys.readouterr().err
    recovered = week()
    assert (recovered.ran, recovered.failed) == (first.ran, set())
    assert not json.loads(recovered.outputs["promote"]["Output"])["is_new"]
    assert week().ran == UNCACHED

    # Everything goes, and the training that makes it again is pre-empted.
    shutil.rmtree(backend.bucket)
    assert week().failed == {"check-data"}
    steps, report = [], MetricsLogger.step

    def preempted_once(monitor, step, *others):
        steps.append(step)
        if steps == [1, 2]:
            os.kill(os.getpid(), signal.SIGTERM)
        report(monitor, step, *others)

    monkeypatch.setattr(MetricsLogger, "step", preempted_once)
    assert week().failed == {"train-mle"}
    # Even under another salt, training resumes.
    afresh = week(no_cache=True)
    assert (afresh.ran, afresh.failed, steps) == (first.ran, set(), [1, 2, 3, 4])
    assert len(Registry(registry).history().versions) == 1


def test_a_study_runs_when_partly_cached_and_recovers_from_a_deleted_model(data, tmp_path):
    backend, out = Backend(tmp_path / "bucket"), tmp_path / "out"
    cut = [{"name": f"cut {n}", "set": {"decode.max_words": n}} for n in range(1, 9)]
    tuned = {"name": "tuned", "objective": "mrt", "set": {"mrt.max_steps": 1}}

    def run(*rows, **others):
        study = Study(title="Cuts", preset="tiny", sets="test", set=QUICK, rows=rows)
        compile_study(tmp_path / "s.yaml", plan_study(study))
        paths = {"data": data, "out": str(out), "checkpoints": str(tmp_path / "saved")}
        return backend.run(tmp_path / "s.yaml", **paths, **others)

    first = run(cut[-1])
    whole = run(*cut, {"name": "free"})
    assert not whole.failed
    assert not {"prepare", "train-mle", "decode-8"} & whole.ran
    rows = {row["name"]: row for row in json.loads((out / "results.json").read_text())["rows"]}
    assert all(0 < rows[f"cut {n}"]["scores"]["test"]["mean_words"] <= n for n in range(1, 9))
    assert rows["free"]["scores"]["test"]["mean_words"]

    (backend.stored(first.outputs["train-mle"]["model"]) / "weights.safetensors").unlink()
    assert run(cut[-1], tuned).failed == {"train-mrt"}
    recovered = run(cut[-1], tuned)
    assert (recovered.failed, "train-mle" in recovered.ran) == (set(), True)
    shutil.rmtree(backend.stored(recovered.outputs["decode"]["headlines"]))
    assert run(cut[-1]).failed == {"gather"}
    assert run(cut[-1]).ran == first.ran
    assert run(cut[-1], no_cache=True).ran == first.ran
    assert run(cut[-1]).ran == {"snapshot", "gather", "tabulate"}
