"""What `nhg train` keeps: other models, registries, and the decoding settings of `--init`."""

import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from nhg_core.errors import InputError
from nhg_core.storage.digests import file_digests
from nhg_core.storage.folders import file_system
from pipelines.cli.main import app
from tests.data_prep.samples import names
from tests.nhg_core.training.runs import at_step
from tests.registries import checked_live_url
from tests.toy import write_corpus

STORED = Path(__file__).parents[2] / "stored"
QUICK = [
    f"--set={stage}.{change}"
    for stage in ("mle", "mrt")
    for change in ("max_steps=2", "batch_size=2", "validation_size=2")
]
TINY = "--preset=tiny"


def nhg(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def manifest(model):
    return json.loads(Path(model, "manifest.json").read_text())


@pytest.fixture
def train(toy_corpus):
    return lambda out, *more: nhg("train", "--data", toy_corpus, "--out", out, *QUICK, *more)


@pytest.fixture
def model(toy_model, tmp_path):
    return shutil.copytree(toy_model, tmp_path / "model")


@pytest.fixture
def registry(tmp_path):
    return shutil.copytree(STORED / "registry-1", tmp_path / "registry")


@pytest.mark.parametrize("is_init", [False, True])
def test_another_trainings_model_is_replaced_only_when_asked(is_init, train, model, tmp_path):
    before, start = file_digests(tmp_path), ["--init", model] * is_init
    untouched = at_step(1, lambda: pytest.fail("it began to train"))
    with untouched, pytest.raises(InputError, match=r"another training.*--overwrite"):
        train(model, TINY, *start)
    assert file_digests(tmp_path) == before
    train(model, TINY, *start, "--overwrite")
    assert manifest(model)["origin"]["steps"] == 2


def test_a_model_that_appears_during_training_stays_and_so_does_the_work(train, model, tmp_path):
    out = tmp_path / "out"
    appears = at_step(1, lambda: shutil.copytree(model, out))
    with appears, pytest.raises(InputError, match=r"written to .* during this training"):
        train(out, TINY)
    assert file_digests(out) == file_digests(model)
    with at_step(1, lambda: pytest.fail("it started again")):
        train(tmp_path / "other", TINY, "--checkpoints", f"{out}.checkpoints")


def test_nothing_is_written_inside_a_registry(train, registry, tmp_path):
    live = Path(checked_live_url(str(registry)))
    (tmp_path / "link").symlink_to(live)
    before = sorted(tmp_path.rglob("*")), file_digests(registry)
    for out in (live, tmp_path / "link", live / "new", registry / "mine" / "new", registry):
        with pytest.raises(InputError, match="inside the registry"):
            train(out, TINY, "--overwrite")
        with pytest.raises(InputError, match="inside the registry"):
            nhg("export", "--model", STORED / "model-1-backbone", "--out", out)
    with pytest.raises(InputError, match="inside the registry"):
        train(tmp_path / "new", TINY, "--checkpoints", tmp_path / "link" / "saved")
    assert (sorted(tmp_path.rglob("*")), file_digests(registry)) == before
    train(tmp_path / "new", TINY, "--checkpoints", registry / "checkpoints" / "mine")


def test_a_registry_is_known_when_its_versions_are_a_link_to_another_disk(
    train, registry, tmp_path
):
    (registry / "versions").rename(tmp_path / "disk")
    (registry / "versions").symlink_to(tmp_path / "disk")
    with pytest.raises(InputError, match="inside the registry"):
        train(checked_live_url(str(registry)), TINY, "--overwrite")


@pytest.mark.slow
def test_models_and_registries_in_a_bucket_are_kept_too(train, registry, model, s3_bucket):
    fs, path = file_system(s3_bucket)
    for folder in (registry, model):
        fs.put(str(folder), f"{path}/{folder.name}", recursive=True)
    with pytest.raises(InputError, match="inside the registry s3://"):
        train(checked_live_url(f"{s3_bucket}/registry"), TINY, "--overwrite")
    with pytest.raises(InputError, match="--overwrite"):
        train(f"{s3_bucket}/model", TINY)
    train(f"{s3_bucket}/model", TINY, "--overwrite")
    assert json.loads(fs.cat_file(f"{path}/model/manifest.json"))["origin"]["steps"] == 2


@pytest.mark.parametrize(
    ("options", "changed"),
    [
        ([], {}),
        (["--set=decode.beam=4"], {"beam": 4}),
        (["--config=settings.yaml"], {"max_words": 8}),
        (["--set=tune.length_penalty=0.25", "--set=tune.size=2"], {"length_penalty": 0.25}),
    ],
)
@pytest.mark.parametrize("objective", ["mle", "mrt"])
def test_a_starting_models_decoding_settings_are_kept_but_for_those_given(
    options, changed, objective, train, model, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("settings.yaml").write_text("decode: {max_words: 8}")
    stored = manifest(model)
    stored["decode"] |= {"beam": 3, "max_words": 9, "length_penalty": 0.7, "allow_repeats": True}
    (model / "manifest.json").write_text(json.dumps(stored))
    train("new", "--init", model, "--objective", objective, *options)
    assert manifest("new")["decode"] == stored["decode"] | changed


def test_a_preset_replaces_a_starting_models_decoding_settings(train, model, tmp_path):
    train(tmp_path / "new", "--init", model, "--preset=small", "--set=tune.size=2")
    assert (manifest(model)["decode"]["beam"], manifest(tmp_path / "new")["decode"]["beam"]) == (
        2,
        5,
    )


def test_a_model_records_how_many_items_it_was_really_tuned_on(model, tmp_path):
    pairs = [(f"{name} won the cup .", f"{name} wins") for name in names(20)]
    corpus = write_corpus(
        tmp_path / "c", train=pairs[:9], validation=pairs[9:16], duc2003=pairs[17:]
    )
    options = ["--init", model, TINY, "--set=tune.duc_min_words=4,5", *QUICK]
    nhg("train", "--data", corpus, "--out", tmp_path / "new", *options)
    tuning = manifest(tmp_path / "new")["origin"]["tuning"]
    assert (tuning["items"], tuning["items_by_set"]) == (10, {"validation": 7, "duc2003": 3})


def test_mrt_under_a_preset_that_skips_it_is_refused(toy_corpus, model, tmp_path):
    options = ["--init", model, "--objective=mrt", "--preset=news"]
    with pytest.raises(InputError, match=r"mrt\.max_steps=N"):
        nhg("train", "--data", toy_corpus, "--out", tmp_path / "new", *options)
