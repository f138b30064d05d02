"""Backbones from the hub, through a Hugging Face cache made by hand, and their notes."""

import json
import shutil
from pathlib import Path

import pytest
import transformers
from huggingface_hub import constants
from kfp import dsl

from components.train import train_mle
from nhg_core.errors import InputError
from nhg_core.models.backbone.caveats import caveat
from nhg_core.models.backbone.export import export
from nhg_core.models.backbone.source import backbone_fingerprint
from nhg_core.storage.digests import file_digest
from nhg_core.training.trainer import EarlyStopping
from tests.nhg_core.training.runs import short
from tests.toy_backbones import tiny_backbone

OLD, NEW = "a" * 40, "b" * 40
BRIEF = ["decode.max_words=3", "mle.validation_size=2", "tune.size=0", "mle.max_steps=3"]
LORA = [*BRIEF, "model.backbone=team/net", "model.lora_rank=2"]

# From the configs of google/flan-t5-small and google-t5/t5-small.
T5 = {"model_type": "t5", "n_positions": 512, "vocab_size": 32128, "d_model": 512, "d_kv": 64}
FLAN_T5 = T5 | {"feed_forward_proj": "gated-gelu", "d_ff": 1024, "tie_word_embeddings": False}


@pytest.fixture
def push(tmp_path, monkeypatch):
    """Makes a commit the `main` of a repository, and gives its snapshot."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    real = EarlyStopping.offer
    monkeypatch.setattr(EarlyStopping, "offer", lambda self, step, _: real(self, step, step))

    def run(commit, name="team/net"):
        repository = tmp_path / "hub" / f"models--{name.replace('/', '--')}"
        (repository / "refs").mkdir(parents=True, exist_ok=True)
        (repository / "refs" / "main").write_text(commit)
        return tiny_backbone(repository / "snapshots" / commit, "flan", seed=ord(commit[0]))

    return run


def weights(model):
    return Path(model, "backbone", "model.safetensors").read_bytes()


def test_a_resumed_training_keeps_its_commit_after_main_has_moved(mle, push, tmp_path):
    push(OLD)
    mle.run(tmp_path / "whole", *LORA)
    mle.stop(2, tmp_path / "broken", *LORA)
    push(NEW)
    origin = mle.run(tmp_path / "broken", *LORA)
    assert origin.backbone.stored() == {"name": "team/net", "note": None, "commit": OLD}
    assert weights(tmp_path / "broken") == weights(tmp_path / "whole")
    assert mle.run(tmp_path / "later", *LORA).backbone.commit == NEW
    assert weights(tmp_path / "later") != weights(tmp_path / "whole")


def test_a_checkpoint_that_names_no_commit_resumes_on_the_cached_one(mle, push, tmp_path):
    push(OLD)
    mle.stop(2, tmp_path / "model", *LORA)
    [file] = tmp_path.glob("model.checkpoints/*/state.json")
    state, manifest = (
        json.loads(item.read_text()) for item in (file, file.with_name("manifest.json"))
    )
    state["recipe"]["model.backbone"] = "team/net"
    del state["recipe"]["software"], state["earlier_software"]
    file.write_text(json.dumps(state))
    manifest["sha256"]["state.json"] = file_digest(file)
    file.with_name("manifest.json").write_text(json.dumps(manifest))
    origin = mle.run(tmp_path / "model", *LORA)
    assert (origin.backbone.commit, origin.earlier_software[0].until_step) == (OLD, 2)


def test_a_step_loads_the_commit_that_the_snapshot_saw(mle, push, tmp_path):
    push(OLD)
    seen = backbone_fingerprint("team/net")
    mle.run(tmp_path / "direct", *LORA)
    push(NEW)
    assert backbone_fingerprint("team/net") != seen == backbone_fingerprint(f"team/net@{OLD}")
    model = dsl.Model(uri=str(tmp_path / "model"))
    settings = short(*LORA).model_dump_json(include={"runtime", "model", "mle", "decode", "tune"})
    train_mle.python_func(dsl.Dataset(uri=mle.corpus), "", seen, settings, "", model)
    assert weights(model.path) == weights(tmp_path / "direct")


def test_a_step_refuses_a_folder_that_changed_since_the_snapshot(mle, tmp_path):
    seen = backbone_fingerprint(folder := tiny_backbone(tmp_path / "net"))
    tiny_backbone(folder, seed=1)
    settings, model = json.dumps({"model": {"backbone": folder}}), dsl.Model(uri=f"{tmp_path}/m")
    with pytest.raises(SystemExit):
        train_mle.python_func(dsl.Dataset(uri=mle.corpus), "", seen, settings, "", model)
    assert not Path(model.path).exists()


def test_a_name_that_is_nowhere_is_refused(push):
    with pytest.raises(InputError, match="there is no folder team/absent"):
        backbone_fingerprint("team/absent")


def test_the_note_on_gigaword_follows_a_model_from_the_hub_to_any_folder(mle, push, tmp_path):
    def note(name, backbone):
        return mle.run(tmp_path / name, *BRIEF, f"model.backbone={backbone}").backbone.note

    snapshot = push(OLD, "google/flan-t5-tiny")
    assert "Gigaword" in note("named", "google/flan-t5-tiny")
    assert "Gigaword" in note("pinned", snapshot)
    export(str(tmp_path / "named"), str(tmp_path / "exported"))
    for kind in (transformers.AutoModelForSeq2SeqLM, transformers.AutoTokenizer):
        kind.from_pretrained(tmp_path / "exported").save_pretrained(tmp_path / "saved")
    assert "Gigaword" in note("again", tmp_path / "saved")
    assert note("other", shutil.copytree(push(OLD), tmp_path / "flan")) is None


@pytest.mark.parametrize(
    ("config", "card", "is_flan"),
    [
        (FLAN_T5, "", True),
        (T5, "", False),
        ({"_name_or_path": "google/flan-ul2"}, "", True),
        ({"_name_or_path": "/home/flan/t5"}, "", False),
        (T5, "---\nlicense: mit\n---\n\n# Model Card for FLAN-T5 small\n", True),
        (T5, "---\nbase_model:\n- google/flan-t5-xl\ntags: [a]\n---\n# Ours\n", True),
        (T5, "---\nbase_model: t5-base\n---\n# Flanders\nBeats FLAN-T5.\n# On FLAN\n", False),
    ],
)
def test_a_folders_own_record_decides_the_note(config, card, is_flan, tmp_path):
    folder = tmp_path / ("pinned" if is_flan else "flan-t5")
    if "model_type" in config:
        transformers.AutoConfig.for_model(**config).save_pretrained(folder)
    else:
        folder.mkdir()
        (folder / "config.json").write_text(json.dumps(config))
    (folder / "README.md").write_text(card)
    assert ("Gigaword" in (caveat(folder) or "")) == is_flan
