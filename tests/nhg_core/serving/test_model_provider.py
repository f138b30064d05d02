"""Following a registry. Version 1 of the stored one is live, and version 2 was turned down."""

import shutil
import threading
from collections import Counter
from pathlib import Path

import pytest
import s3fs

from nhg_core import api
from nhg_core.errors import InputError
from nhg_core.generation import predictor
from nhg_core.generation.predictor import Predictor
from nhg_core.registry import promotion
from nhg_core.registry.store import Registry
from nhg_core.runtime import RuntimeConfig
from nhg_core.serving import model_provider as module
from nhg_core.serving.model_provider import RegistryModelProvider
from tests.nhg_core.serving.running import (
    ARTICLE,
    HEADLINE,
    MODEL,
    PATIENCE,
    STORED,
    ask,
    metric,
    running,
    wait_until,
)

NEVER = 10_000  # seconds between polls, so that only the test looks


@pytest.fixture
def registry(tmp_path):
    return Registry(str(shutil.copytree(STORED / "registry-1", tmp_path / "registry")))


def state(client):
    answer, health = ask(client, ARTICLE).json(), client.get("/healthz").json()
    assert answer["version"] == health["version"] == metric(client, "nhg_model_version")
    assert metric(client, "nhg_model_stale") == (health["status"] == "degraded")
    return answer["version"], health.get("problem")


def test_each_live_version_is_loaded_on_the_device_asked_for(registry, monkeypatch):
    asked, choose = [], predictor.choose_device
    monkeypatch.setattr(
        predictor, "choose_device", lambda item: asked.append(item.device) or choose(item)
    )
    provider = RegistryModelProvider(registry.url, NEVER, PATIENCE, RuntimeConfig(device="cpu"))
    promotion.promote(registry, 2)
    provider.poll()
    assert (provider.predictor.version, asked) == (2, ["cpu", "cpu"])


def test_the_server_is_alive_but_not_ready_until_a_first_version_has_loaded(tmp_path, monkeypatch):
    def assert_waiting(problem):
        provider.poll()
        probes = "/v2/health/live", "/v2/health/ready", "/v2/models/nhg/ready", "/healthz"
        assert [client.get(path).status_code for path in probes] == [200, 503, 503, 503]
        assert client.get("/healthz").json() == {"status": "waiting", "problem": problem}
        refused = ask(client, ARTICLE)
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "2")
        assert (problem in refused.json()["detail"], metric(client, "nhg_model_version")) == (1, 0)

    folder = tmp_path / "registry"
    with running(provider := RegistryModelProvider(str(folder), NEVER, PATIENCE)) as client:
        assert_waiting("no version is live")
        assert not folder.exists()
        Registry(str(folder), create=True)
        assert_waiting("no version is live")
        shutil.copytree(STORED / "registry-1", folder, dirs_exist_ok=True)
        monkeypatch.setattr(module, "_POLLS_BETWEEN_TRIES", 0)
        (folder / "versions").rename(tmp_path / "versions")
        assert_waiting("version 1 is live, but failed to load")
        (tmp_path / "versions").rename(folder / "versions")
        provider.poll()
        assert state(client) == (1, None)
        assert client.get("/v2/health/ready").json()["ready"]


def test_a_damaged_version_leaves_the_old_one_answering_until_it_is_mended(registry, monkeypatch):
    provider = RegistryModelProvider(registry.url, NEVER, PATIENCE)
    promotion.promote(registry, 2)
    weights = Path(registry.model_url(registry.history().versions[2]), "weights.safetensors")
    whole = weights.read_bytes()
    weights.write_bytes(whole[:-4] + b"\0\0\0\x7f")  # it would still load
    with running(provider) as client:
        provider.poll()
        provider.poll()
        assert state(client) == (1, "version 2 is live, but failed to load")
        assert metric(client, "nhg_model_load_failures_total") == 1
        promotion.roll_back(registry)
        provider.poll()
        assert state(client) == (1, None)

        monkeypatch.setattr(module, "_POLLS_BETWEEN_TRIES", 0)
        weights.write_bytes(whole)
        promotion.promote(registry, 2)
        weights.unlink()
        provider.poll()
        assert state(client)[0] == 1
        weights.write_bytes(whole)
        provider.poll()
        assert state(client) == (2, None)


def test_a_version_that_loads_but_cannot_write_is_not_taken(registry, monkeypatch, caplog):
    provider, write = RegistryModelProvider(registry.url, NEVER, PATIENCE), Predictor.generate

    def needs_a_parser(predictor, *arguments):
        if predictor.version == 2:
            raise InputError("this model needs a parser")
        return write(predictor, *arguments)

    monkeypatch.setattr(Predictor, "generate", needs_a_parser)
    monkeypatch.setattr(module.log, "handlers", [caplog.handler])
    promotion.promote(registry, 2)
    provider.poll()
    assert (provider.predictor.version, provider.failed_loads) == (1, 1)
    assert "version 1 still answers: this model needs a parser" in caplog.text
    with pytest.raises(InputError, match="needs a parser"):
        RegistryModelProvider(registry.url, NEVER, PATIENCE)


def test_a_registry_that_vanishes_is_reported_and_read_afresh_when_it_returns(registry):
    promotion.promote(registry, 2)
    provider = RegistryModelProvider(registry.url, NEVER, PATIENCE)
    with running(provider) as client:
        shutil.rmtree(registry.url)
        provider.poll()
        assert state(client) == (2, "the registry cannot be read")
        shutil.copytree(STORED / "registry-1", registry.url)
        provider.poll()
        assert state(client) == (1, None)


def test_a_registry_that_is_restored_between_two_looks_is_followed(registry):
    promotion.promote(registry, 2)
    provider = RegistryModelProvider(registry.url, NEVER, PATIENCE)
    shutil.rmtree(registry.url)
    shutil.copytree(STORED / "registry-1", registry.url)
    provider.poll()
    assert (provider.predictor.version, provider.problem) == (1, None)


@pytest.fixture
def hang(monkeypatch):
    """Makes calls of a registry's method hang. Clearing its event lets only later calls through."""
    released = threading.Event()

    def start(name):
        method, is_hanging = getattr(Registry, name), threading.Event()

        def hanging(*arguments):
            if is_hanging.is_set():
                released.wait(PATIENCE)
            return method(*arguments)

        is_hanging.set()
        monkeypatch.setattr(Registry, name, hanging)
        return is_hanging

    yield start
    released.set()


def test_a_registry_that_hangs_through_a_rollback_is_degraded_until_it_answers_again(
    registry, hang
):
    promotion.promote(registry, 2)
    with running(RegistryModelProvider(registry.url, 0.02, 0.3)) as client:
        is_hanging = hang("live")
        wait_until(lambda: client.get("/healthz").json()["status"] == "degraded")
        promotion.roll_back(registry)
        assert state(client) == (2, "the registry does not answer")
        is_hanging.clear()
        wait_until(lambda: client.get("/healthz").json()["status"] == "ok")
        assert ask(client, ARTICLE).json()["version"] == 1


def test_a_registry_that_stays_hung_holds_few_threads(registry, hang):
    provider, before = RegistryModelProvider(registry.url, NEVER, 0.001), set(threading.enumerate())
    hang("live")
    for _ in range(100):
        provider.poll()
    assert len(set(threading.enumerate()) - before) <= 8


def test_a_download_that_hangs_is_degraded_and_does_not_hide_a_rollback(registry, hang):
    with running(provider := RegistryModelProvider(registry.url, NEVER, 0.5)) as client:
        promotion.promote(registry, 2)
        is_hanging = hang("checked_copy")
        provider.poll()
        assert state(client) == (1, "version 2 is live, but has not loaded yet")
        is_hanging.clear()
        promotion.roll_back(registry)
        provider.poll()
        assert state(client) == (1, None)


@pytest.fixture
def downloads(s3_bucket, monkeypatch):
    """Puts a registry and a model in the bucket, and counts requests for objects by their name."""
    for name, folder in {"registry": STORED / "registry-1", "model": MODEL}.items():
        s3fs.S3FileSystem().put(str(folder), f"{s3_bucket}/{name}", recursive=True)
    counts, call = Counter(), s3fs.S3FileSystem._call_s3

    async def counted(fs, method, *arguments, **keywords):
        if method == "get_object":
            counts[keywords["Key"].rpartition("/")[2]] += 1
        return await call(fs, method, *arguments, **keywords)

    monkeypatch.setattr(s3fs.S3FileSystem, "_call_s3", counted)
    return counts


@pytest.mark.slow
def test_weights_are_downloaded_once(s3_bucket, downloads):
    url = f"{s3_bucket}/registry"
    provider = RegistryModelProvider(url, NEVER, PATIENCE)
    provider.poll()
    assert downloads.pop("weights.safetensors") == 1
    assert api.load_live(url).headline(ARTICLE) == HEADLINE
    assert downloads.pop("weights.safetensors") == 1
    Predictor.load(f"{s3_bucket}/model").warmed_up()
    assert downloads.pop("weights.safetensors") == 1
    promotion.promote(Registry(url), 2)
    downloads.clear()
    provider.poll()
    assert (provider.predictor.version, downloads["weights.safetensors"]) == (2, 1)


@pytest.mark.slow
@pytest.mark.usefixtures("downloads")
def test_a_version_that_fails_to_load_is_named_by_its_url(s3_bucket, monkeypatch):
    def fail(*_):
        raise RuntimeError("a tensor has another shape")

    monkeypatch.setattr("safetensors.torch.load_model", fail)
    with pytest.raises(InputError, match=rf"{s3_bucket}/registry/versions/\w+/model is damaged"):
        api.load_live(f"{s3_bucket}/registry")
