import pytest
from huggingface_hub import constants

from pipelines.local.containers import backbone_mounts, folders_to_mount, with_absolute_backbone
from pipelines.settings import load_settings


def backbone_of(name):
    settings = load_settings("tiny", None, [f"model.backbone={name}"])
    return with_absolute_backbone(settings).model.backbone


def test_only_a_folder_s_name_becomes_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my" / "net").mkdir(parents=True)
    assert backbone_of("my/net") == str(tmp_path / "my" / "net")
    assert (backbone_of("team/net"), backbone_of("null")) == ("team/net", None)


def test_a_container_sees_a_folder_and_what_its_links_lead_to(tmp_path):
    for name in ("blobs", "snapshot"):
        (tmp_path / name).mkdir()
    (tmp_path / "blobs" / "1").touch()
    (tmp_path / "snapshot" / "config.json").symlink_to("../blobs/1")
    paths, variables = backbone_mounts(str(tmp_path / "snapshot"))
    assert (folders_to_mount(paths), variables) == ([tmp_path / "blobs", tmp_path / "snapshot"], {})


def test_a_container_gets_the_hub_s_cache_and_variables_for_a_name(tmp_path, monkeypatch):
    monkeypatch.setattr("os.environ", {"HF_HUB_OFFLINE": "1", "EDITOR": "ed"})
    folders = {"HF_HOME": str(tmp_path / "home"), "HF_HUB_CACHE": str(tmp_path / "models")}
    for key, folder in folders.items():
        monkeypatch.setattr(constants, key, folder)
    paths, variables = backbone_mounts("team/net")
    assert folders_to_mount(paths) == [tmp_path / "home", tmp_path / "models"]
    assert variables == folders | {"HF_HUB_OFFLINE": "1"}


@pytest.mark.parametrize("backbone", [None, "s3://models/net"])
def test_a_container_gets_nothing_that_it_does_not_need(backbone):
    assert backbone_mounts(backbone) == ([], {})
