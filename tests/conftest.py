import os
import shutil
import subprocess
import sys
import uuid

import pytest


@pytest.fixture(scope="session", autouse=True)
def _session_cache(tmp_path_factory):
    """Keeps fixtures that outlive a test, too, out of the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NHG_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))
        patch.delenv("NHG_CACHE_GB", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def _no_own_tools():
    """No test reports to the user's own MLflow server or webhook, or to MLflow's makers."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("MLFLOW_", "NHG_WEBHOOK_"))]:
            patch.delenv(name)
        patch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        yield


@pytest.fixture
def hook(monkeypatch):
    """A webhook on loopback, which is set for this process and its children."""
    from tests.webhooks import webhook

    with webhook() as served:
        monkeypatch.setenv("NHG_WEBHOOK_URL", served.url)
        yield served


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    """No test reuses another's steps."""
    monkeypatch.setenv(
        "NHG_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "caches" / uuid.uuid4().hex)
    )


@pytest.fixture(autouse=True)
def _seeded():
    """No test's random weights depend on which tests ran before it."""
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)


@pytest.fixture(scope="session")
def nhg():
    """Runs the command in a process of its own, as a user does."""

    def run(*arguments, stdin="", cwd=None):
        command = [sys.executable, "-P", "-c", "from pipelines.cli.main import main; main()"]
        return subprocess.run(
            [*command, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            cwd=cwd,
            timeout=500,
        )

    return run


@pytest.fixture(scope="session")
def toy_corpus(tmp_path_factory):
    from tests.toy import stories, write_corpus

    pairs = stories(680)
    folder = tmp_path_factory.mktemp("toy") / "corpus"
    return write_corpus(folder, train=pairs[:600], validation=pairs[600:640], test=pairs[640:])


@pytest.fixture(scope="session")
def toy_model(toy_corpus, tmp_path_factory):
    """The folder of a `tiny` model that has learnt the toy task."""
    from nhg_core.training.train import train
    from pipelines.settings import load_settings

    folder = str(tmp_path_factory.mktemp("toy") / "model")
    train(toy_corpus, folder, load_settings("tiny", None, ["runtime.precision=float32"]), "mle")
    return folder


@pytest.fixture(scope="session")
def _s3_endpoint(tmp_path_factory):
    from tests.data_prep.servers import s3_server

    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS's `weed` on PATH")
    with s3_server(tmp_path_factory.mktemp("s3")) as endpoint:
        yield endpoint


@pytest.fixture
def s3_bucket(_s3_endpoint, tmp_path, monkeypatch):
    """The URL of an empty bucket on a real S3 server, which child processes reach too."""
    import s3fs

    from tests.data_prep.servers import S3_KEY, S3_SECRET

    for name, value in {
        "AWS_ENDPOINT_URL": _s3_endpoint,
        "AWS_ENDPOINT_URL_S3": _s3_endpoint,
        "AWS_ACCESS_KEY_ID": S3_KEY,
        "AWS_SECRET_ACCESS_KEY": S3_SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(tmp_path / "none"),
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
    }.items():
        monkeypatch.setenv(name, value)
    s3fs.S3FileSystem.clear_instance_cache()
    bucket = f"test-{uuid.uuid4().hex[:8]}"
    s3fs.S3FileSystem().mkdir(bucket)
    yield f"s3://{bucket}"
    s3fs.S3FileSystem().rm(bucket, recursive=True)  # each bucket holds volumes, which run out
    s3fs.S3FileSystem.clear_instance_cache()
