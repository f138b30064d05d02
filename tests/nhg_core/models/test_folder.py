import json
import shutil
from pathlib import Path

import pytest
import torch
from fsspec.implementations.memory import MemoryFileSystem

from nhg_core.errors import InputError
from nhg_core.models.folder import load_model, save_model
from nhg_core.models.format import MODEL
from nhg_core.storage.folders import file_system
from tests.toy import (
    ARCHITECTURES,
    CPU,
    counted_vocabulary,
    every_headline,
    log_probs_of,
    random_model,
)

STORED = Path(__file__).parents[2] / "stored"
ARCHITECTURE = next(iter(ARCHITECTURES))


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("template", ["{}/model", "memory://{}/model"])
def test_a_saved_model_scores_as_before(architecture, template, tmp_path):
    model = random_model(architecture, words=("a", "3\u00a01/2", "新", "x\u2028y"))
    with MODEL.publishing(url := template.format(tmp_path)) as folder:
        save_model(model, folder)
    loaded = load_model(url, CPU)
    source = model.encode_source("a 新 zebra")
    headlines = every_headline(model, source, [2])
    assert loaded.vocabulary.words == model.vocabulary.words
    assert torch.equal(
        log_probs_of(loaded, source, headlines), log_probs_of(model, source, headlines)
    )


@pytest.mark.parametrize(
    ("file", "content"),
    [("weights.safetensors", "cut"), ("vocabulary.json", '["a"]'), ("vocabulary.json", "[")],
)
def test_a_damaged_model_is_named(toy_model, tmp_path, file, content):
    copy = Path(shutil.copytree(toy_model, tmp_path / "copy"))
    (copy / file).write_text(content)
    with pytest.raises(InputError, match="copy is damaged"):
        load_model(str(copy), CPU)


def publish(model, url):
    with MODEL.publishing(url) as folder:
        save_model(model, folder)


@pytest.mark.parametrize("name", ["model-1-small", "model-1-backbone"])
@pytest.mark.parametrize("template", ["{}/model", "memory://{}/model"])
def test_flipped_bytes_in_the_weights_are_noticed(name, template, tmp_path):
    publish(load_model(str(STORED / name), CPU), url := template.format(tmp_path))
    load_model(url, CPU)
    fs, path = file_system(url)
    [file] = (file for file in fs.find(path) if file.endswith(".safetensors"))
    content = fs.cat_file(file)
    fs.pipe_file(file, content[:-9] + bytes([content[-9] ^ 1]) + content[-8:])
    with pytest.raises(InputError, match="safetensors fails its checksum"):
        load_model(url, CPU)


@pytest.mark.parametrize("lists_files", [True, False])
def test_a_model_that_is_replaced_during_its_download_is_not_mixed(
    lists_files, tmp_path, monkeypatch
):
    url, download = f"memory://{tmp_path}/model", MemoryFileSystem.get_file
    publish(random_model(ARCHITECTURE, words=("a", "b")), url)
    if not lists_files:
        manifest = MODEL.read_manifest(url)
        MODEL.write_manifest(url, {key: manifest[key] for key in manifest if key != "files"})

    def download_and_replace(*arguments):
        download(*arguments)
        publish(random_model(ARCHITECTURE, words=("c", "d")), url)

    monkeypatch.setattr(MemoryFileSystem, "get_file", download_and_replace)
    with pytest.raises(InputError, match="was replaced while it was being read"):
        load_model(url, CPU)


def test_loading_downloads_the_network_once_and_no_logs_or_hashes(tmp_path, monkeypatch):
    model, url = random_model(ARCHITECTURE), f"memory://{tmp_path}/model"
    model.trained_on = b"hashes"
    with MODEL.publishing(url) as folder:
        (folder / "tensorboard").mkdir()
        (folder / "tensorboard" / "events").write_text("curves")
        save_model(model, folder)
    opened, open_file = [], MemoryFileSystem._open

    def note(fs, path, *arguments, **options):
        opened.append(Path(path).name)
        return open_file(fs, path, *arguments, **options)

    monkeypatch.setattr(MemoryFileSystem, "_open", note)
    load_model(url, CPU)
    assert sorted(item for item in opened if item != "manifest.json") == [
        "vocabulary.json",
        "weights.safetensors",
    ]


def test_a_model_of_a_later_format_is_refused(toy_model, tmp_path):
    manifest = Path(shutil.copytree(toy_model, tmp_path / "copy")) / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(InputError, match="upgrade NHG"):
        load_model(str(manifest.parent), CPU)


def test_the_vocabulary_holds_the_most_frequent_words():
    vocabulary = counted_vocabulary(["b a <unk> <unk> <unk> c", "c d b c"], size=5)
    assert vocabulary.words == ["", "<unk>", "c", "b", "a"]
