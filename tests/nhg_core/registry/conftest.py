import pytest

from nhg_core.registry.store import Registry


@pytest.fixture(params=["disk", pytest.param("s3", marks=pytest.mark.slow)])
def registry(request, tmp_path):
    root = request.getfixturevalue("s3_bucket") if request.param == "s3" else tmp_path
    return Registry(f"{root}/models [1]", create=True)


@pytest.fixture
def on_disk(tmp_path):
    return Registry(str(tmp_path / "models"), create=True)
