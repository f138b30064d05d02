"""The image, and steps in real containers of it. `make test-containers` runs these."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nhg_core.errors import InputError
from pipelines.local.containers import Containers
from tests.data_prep import servers
from tests.toy import write_articles

IMAGE = os.environ.get("NHG_TEST_IMAGE", "")
ENGINE = os.environ.get("NHG_CONTAINER_ENGINE") or (
    "podman" if shutil.which("podman") else "docker"
)
OPTIONS = os.environ.get("NHG_CONTAINER_OPTIONS", "")
pytestmark = [
    pytest.mark.containers,
    pytest.mark.skipif(not IMAGE, reason="needs the image: use `make test-containers`"),
]


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """Without a network, a step that tried to install something would fail."""
    monkeypatch.setenv("NHG_CONTAINER_OPTIONS", f"{OPTIONS} --network=none")
    monkeypatch.setenv("NHG_CACHE_DIR", str(tmp_path / "cache"))


def in_image(code, *options):
    command = [ENGINE, "run", "--rm", "--network=none", *shlex.split(OPTIONS), *options, IMAGE]
    result = subprocess.run([*command, "python3", "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def as_step(code, shared=()):
    with Containers(IMAGE, shared).running(["python3", "-c", code], ()) as command:
        return subprocess.run(command, capture_output=True, text=True)


def our_containers():
    command = [ENGINE, "ps", "--all", "--quiet", "--filter=name=^nhg-"]
    return set(subprocess.check_output(command, text=True).split())


def test_the_image_holds_the_locked_versions_and_no_development_tools():
    code = "from importlib.metadata import distributions\n"
    code += "for package in distributions(): print(f'{package.name}=={package.version}')"
    listed = in_image(code).lower().replace("_", "-").split()
    pins = {pin.partition("+")[0] for pin in listed if not pin.startswith(("nhg=", "pip="))}
    assert pins <= set((Path(__file__).parents[3] / "requirements.lock").read_text().split())
    names = {pin.partition("=")[0] for pin in pins}
    assert {"torch", "apache-beam", "s3fs", "gcsfs", "transformers", "peft"} <= names
    assert not {"pytest", "mypy", "ruff", "uv", "hatchling"} & names


@pytest.mark.parametrize(("options", "uid"), [((), 10001), (("--user=54321:54321",), 54321)])
def test_any_user_can_write_where_kubeflow_s_launcher_does_but_not_to_the_code(options, uid):
    code = """
import getpass, os, gcsfs, s3fs, nhg_core
for folder in ("/minio", "/s3", "/gcs", "/tmp/kfp_outputs", os.path.expanduser("~")):
    os.makedirs(f"{folder}/bucket/run")
getpass.getuser()  # torch asks
print(os.getuid(), os.access(nhg_core.__path__[0], os.W_OK))
"""
    assert in_image(code, *options) == f"{uid} False\n"


def test_a_container_s_exit_status_is_the_step_s():
    assert as_step("raise SystemExit(7)").returncode == 7


def test_a_step_sees_relative_and_awkward_paths_and_no_others(tmp_path, monkeypatch):
    for name in ("here", 'a, "b": 新', "private"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "here")
    new = '../a, "b": 新/new'
    result = as_step(f"import os; os.mkdir({new!r}); print(os.path.exists('../private'))", [new])
    assert result.stdout == "False\n", result.stderr
    assert Path(new).stat().st_uid == os.getuid()


@pytest.mark.skipif(not shutil.which("weed"), reason="needs SeaweedFS: see .ci/run")
def test_a_step_reaches_a_bucket_with_keys_that_no_command_line_shows(tmp_path, monkeypatch):
    (tmp_path / "config").write_text("[default]\nregion = eu-west-3\n")
    code = "import s3fs; fs = s3fs.S3FileSystem(); fs.mkdir('news'); fs.pipe('news/a', b'hello')"
    code += "; print(fs.cat('news/a').decode(), fs.s3.meta.region_name)"
    with servers.s3_server(tmp_path) as endpoint:
        monkeypatch.setenv("NHG_CONTAINER_OPTIONS", OPTIONS)
        monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", servers.S3_KEY)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", servers.S3_SECRET)
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
        monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "none"))
        monkeypatch.delenv("AWS_DEFAULT_REGION", raising=False)
        result = as_step(code, ["s3://news"])
    assert result.stdout == "hello eu-west-3\n", result.stderr
    assert servers.S3_SECRET not in " ".join(result.args)


def test_an_image_that_is_not_here_is_named():
    with pytest.raises(InputError, match="cannot find the image nhg:never-built"):
        Containers("nhg:never-built", ())


def test_containers_give_the_scores_of_a_plain_run(nhg, tmp_path):
    results = []
    for name, options in {"plain": ["--no-cache"], "contained": ["--image", IMAGE]}.items():
        (home := tmp_path / name).mkdir()
        write_articles(home / "news.csv", 500)
        # Few steps, so that the scores are far from perfect and would show a difference.
        arguments = ["--data", "news.csv", "--preset", "tiny", "--set", "mle.max_steps=25"]
        result = nhg("run", *arguments, "--out", "run", *options, cwd=home)
        assert result.returncode == 0, result.stderr
        assert "mle step 25/25" in result.stderr
        systems = json.loads((home / "run/metrics.json").read_text())["systems"]
        results.append((systems, (home / "run/model/weights.safetensors").read_bytes()))
    assert 0 < results[0][0]["mrt"]["test"]["rouge1"] < 100
    assert results[0] == results[1]


def test_a_failing_container_fails_the_run(nhg, toy_corpus, tmp_path):
    before = our_containers()
    arguments = ["--data", toy_corpus, "--preset", "tiny", "--set", "runtime.device=cuda"]
    result = nhg("run", *arguments, "--out", tmp_path / "run", "--image", IMAGE)
    assert (result.returncode, result.stdout) == (1, "")
    assert "train-mle failed" in result.stderr
    assert "finds no GPU" in result.stderr
    assert "Traceback" not in result.stderr
    assert not (tmp_path / "run").exists()
    assert our_containers() == before


def test_a_stopped_run_leaves_no_container(toy_corpus, tmp_path):
    before = our_containers()
    command = [sys.executable, "-c", "from pipelines.cli.main import main; main()", "run"]
    command += ["--data", toy_corpus, "--preset", "tiny", "--out", tmp_path / "run"]
    command += ["--set", "mle.max_steps=99999", "--set", "mle.checkpoint_steps=99999"]
    with subprocess.Popen([*command, "--image", IMAGE], stderr=subprocess.PIPE, text=True) as run:
        next(line for line in run.stderr if "TensorBoard" in line)
        during = our_containers()
        run.terminate()
        assert "Traceback" not in run.stderr.read()
    assert len(during - before) == 1
    assert our_containers() == before
