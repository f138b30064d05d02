import pytest

from components.support.run_paths import RunPaths, check_paths
from data_prep.readers.listing import list_files
from nhg_core.errors import InputError
from nhg_core.registry.config import RetrainConfig


def is_refused(**places):
    try:
        check_paths(RunPaths(**places), RetrainConfig())
    except InputError:
        return True
    return False


@pytest.mark.parametrize(
    "data", ["news", "news/", "*", "ne?s", "news/*", "news/*.csv", "news/**/*.json", "news/*/*"]
)
@pytest.mark.parametrize(
    "registry", ["news-models", "news/models", "news/.models", "news/a/models", "other/news"]
)
def test_an_output_is_refused_just_where_the_next_run_would_read_it(tmp_path, data, registry):
    (tmp_path / registry).mkdir(parents=True)
    (tmp_path / registry / "manifest.json").touch()
    is_read = bool(list_files(f"{tmp_path}/{data}"))
    for root in (tmp_path, "s3://bucket"):
        assert is_refused(data=f"{root}/{data}", registry=f"{root}/{registry}") == is_read


def test_a_place_is_known_under_any_spelling(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "link").symlink_to("news")
    for data in ("news", "./other/../news/", "link", "~/news", f"file://{tmp_path}/news"):
        assert is_refused(data=data, out=f"{tmp_path}/news/run")
    for name in ("news [2026]", "a**b", ".news"):
        assert is_refused(data=name, out=f"{name}/run")
    assert is_refused(duc="gcs://bucket/duc", checkpoints="gs://bucket/duc/saved")
    assert not is_refused(data="s3://bucket/news", out="gs://bucket/news/run")


@pytest.mark.parametrize("name", ["data", "duc", "registry", "checkpoints"])
def test_the_run_folder_can_hold_nothing_else(name):
    assert is_refused(out="s3://bucket/run", **{name: "s3://bucket/run/headlines"})
    assert not is_refused(out="s3://bucket/run", **{name: "s3://bucket/run-2"})
