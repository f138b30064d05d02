"""Decoding in chunks, and going on after a kill."""

import shutil
from pathlib import Path

import pytest

from nhg_core.corpus.reading import open_corpus
from nhg_core.evaluation import decode_sets as step
from nhg_core.evaluation.headline_folder import DecodeRequest, read_headlines
from nhg_core.generation.headline_generator import decode_set
from nhg_core.models.folder import load_model, save_model
from nhg_core.models.format import MODEL
from nhg_core.runtime import RuntimeConfig
from nhg_core.storage.folders import file_system
from tests.toy import CPU, stories, write_corpus

CHUNKS = [16, 16, 8] * 2  # of the toy corpus's two sets


@pytest.fixture
def decode(toy_corpus, toy_model, tmp_path, monkeypatch):
    """Runs the step, and gives the sizes of the chunks that it searched. It can die in one."""
    monkeypatch.setattr(step, "CHUNK_SIZE", 16)

    def run(dies_in=None, model=toy_model, corpus=toy_corpus, root=None, **changes):
        sizes = []

        def counted(model, items, converted):
            if len(sizes) == dies_in:
                raise SystemExit
            sizes.append(items.size)
            return decode_set(model, items, converted=converted)

        monkeypatch.setattr(step, "decode_set", counted)
        options = {
            "request": DecodeRequest(changes=changes),
            "checkpoints": root or str(tmp_path / "saved"),
        }
        try:
            step.decode_corpus(model, corpus, str(tmp_path / "out"), RuntimeConfig(), **options)
        except SystemExit:
            assert not (tmp_path / "out").exists()
        return sizes

    return run


@pytest.fixture(scope="module")
def whole(toy_corpus, toy_model):
    model = load_model(toy_model, CPU)
    with open_corpus(toy_corpus) as corpus:
        return {
            name: decode_set(model, corpus.evaluation_set(name)) for name in ("validation", "test")
        }


@pytest.mark.parametrize("where", ["disk", pytest.param("bucket", marks=pytest.mark.slow)])
def test_a_killed_step_goes_on_from_its_last_chunk(where, decode, whole, tmp_path, request):
    root = request.getfixturevalue("s3_bucket") if where == "bucket" else str(tmp_path / "a [1]")
    assert decode(dies_in=4, root=root) + decode(root=root) == CHUNKS
    assert read_headlines(str(tmp_path / "out")) == whole
    fs, path = file_system(root)
    assert (fs.ls(path) if where == "disk" else fs.find(path)) == []


def test_a_damaged_chunk_is_decoded_again(decode, whole, tmp_path):
    decode(dies_in=3)
    cut, empty, _ = (tmp_path / "saved").glob("*/*")
    cut.write_bytes(cut.read_bytes()[:-3])
    empty.write_bytes(b"")
    assert len(decode()) == len(CHUNKS) - 1
    assert read_headlines(str(tmp_path / "out")) == whole


@pytest.mark.parametrize("change", ["weights", "articles", "settings", "code", "model's place"])
def test_chunks_serve_only_the_same_work(change, decode, toy_model, tmp_path, monkeypatch):
    decode(dies_in=2)
    other, changes = str(tmp_path / "other"), {}
    if change == "weights":
        model = load_model(toy_model, CPU)
        next(model.network.parameters()).data += 0.01
        with MODEL.publishing(other) as folder:
            save_model(model, folder)
        changes["model"] = other
    elif change == "articles":
        pairs = stories(80, seed=1)
        changes["corpus"] = write_corpus(other, validation=pairs[:40], test=pairs[40:])
    elif change == "settings":
        changes["max_words"] = 2
    elif change == "code":
        monkeypatch.setattr(step, "code_fingerprint", lambda: "newer")
    else:
        changes["model"] = shutil.copytree(toy_model, other)
    assert decode(**changes) == CHUNKS[2 if change == "model's place" else 0 :]


def test_a_store_that_fails_does_not_stop_the_step(decode, whole, tmp_path):
    Path(tmp_path, "saved").write_text("a file")
    assert decode() == CHUNKS
    assert read_headlines(str(tmp_path / "out")) == whole
