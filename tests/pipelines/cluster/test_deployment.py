"""What `nhg deploy` writes. test_kubernetes.py gives it to a real API server."""

import shutil

import httpx
import pytest
import yaml

from benchmarks.serving import server_process
from nhg_core.errors import InputError
from tests.nhg_core.serving.running import ARTICLE, PATIENCE, STORED, wait_until
from tests.pipelines.cluster.deployments import IN_A_BUCKET, ON_A_VOLUME, deploy


def pod_of(*arguments):
    return next(yaml.safe_load_all(deploy(*arguments)))["spec"]["template"]["spec"]


def variables_of(pod):
    return {
        entry["name"]: entry.get("value")
        or "{name}/{key}".format(**entry["valueFrom"]["secretKeyRef"])
        for entry in pod["containers"][0]["env"]
    }


def test_the_file_is_written_and_named(tmp_path):
    out = tmp_path / "nhg.yaml"
    assert deploy(*ON_A_VOLUME, out=out) == f"{out}\n"
    assert [own["kind"] for own in yaml.safe_load_all(out.read_text())] == ["Deployment", "Service"]


def test_the_settings_are_never_written_over(tmp_path):
    (config := tmp_path / "nhg.yaml").write_text("cluster: {s3_secret: s3}")
    with pytest.raises(InputError, match="would replace --config"):
        deploy(*ON_A_VOLUME, "--config", config, out=config)


def test_a_bucket_is_reached_with_the_settings_of_a_schedule(tmp_path):
    (config := tmp_path / "run.yaml").write_text("mle: {max_steps: 3}\ncluster: {env: {TZ: UTC}}")
    pod = pod_of(*IN_A_BUCKET, "--config", config)
    assert variables_of(pod).items() >= {
        ("NHG_SERVE_TOKEN", "keys/headlines"),
        ("AWS_SECRET_ACCESS_KEY", "s3/AWS_SECRET_ACCESS_KEY"),
        ("AWS_ENDPOINT_URL", "http://store:9000"),
        ("PRICE", "$$(HOME)"),
        ("TZ", "UTC"),
    }
    limits = pod["containers"][0]["resources"]["limits"]
    assert limits == {"cpu": "1500m", "memory": "6Gi", "nvidia.com/gpu": 1}
    assert [taint["key"] for taint in pod["tolerations"]] == ["spot", "nvidia.com/gpu"]
    assert not {"nodeSelector", "tolerations"} & pod_of(*IN_A_BUCKET, "--gpus", "0").keys()


def test_a_folder_is_a_volume_that_the_server_can_only_read():
    pod = pod_of(*ON_A_VOLUME)
    mount, volume = pod["containers"][0]["volumeMounts"][-1], pod["volumes"][-1]
    assert (mount["mountPath"], mount["subPath"], mount["readOnly"]) == ("/registry", "2026", True)
    assert volume["persistentVolumeClaim"] == {"claimName": "models", "readOnly": True}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--registry", "s3://key:hunter2@news/models"], "--registry holds"),
        (["--registry", "s4://news/models"], "unknown scheme"),
        (["--registry", "s3://news/models"], "--volume is for a --registry that is a folder"),
        (["--registry", "/opt"], "would hide the container's own files"),
        (["--volume", "models/../other"], "--volume takes"),
        (["--name", "Headlines"], "--name is not valid: use up to 50"),
        (["--image", "nhg: 7"], "--image is not valid"),
        (["--memory", "8"], "--memory is not valid: give a whole number and a unit"),
        (["--token-secret", "hunter2"], "--token-secret is not valid: write SECRET/KEY"),
        (["--set", "cluster.env.HF_TOKEN=hunter2"], "a credential in cluster.env.HF_TOKEN"),
        (["--set", "cluster.s3_secrt=a"], "did you mean cluster.s3_secret"),
        (["--set", "decode.beam=2"], "only `cluster.` keys"),
        (["--", "--no-token"], "--no-token cannot follow --"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message) as raised:
        deploy(*ON_A_VOLUME, *arguments, out=tmp_path / "nhg.yaml")
    assert "hunter2" not in str(raised.value)
    assert not list(tmp_path.iterdir())


def test_a_flag_that_the_server_would_refuse_is_refused_now():
    with pytest.raises(AssertionError, match="--max-articles"):
        deploy(*ON_A_VOLUME, "--", "--max-articles", "0")


@pytest.mark.slow
def test_the_containers_command_waits_for_a_model_and_then_passes_its_probes(tmp_path, monkeypatch):
    (registry := tmp_path / "volume").mkdir()
    pod = pod_of("--registry", registry, "--", "--poll-seconds", "1")
    [container] = pod["containers"]
    assert container["command"] == ["nhg", "serve"]
    for name in variables_of(pod):
        monkeypatch.setenv(name, {"HOME": str(tmp_path), "NHG_SERVE_TOKEN": "from-secret"}[name])
    on_loopback = (*container["args"], "--host", "127.0.0.1", "--port", "0")
    with server_process(*on_loopback) as (_, url), httpx.Client(base_url=url) as client:

        def passes(probe):
            path, headers = container[probe]["httpGet"]["path"], {"Host": "10.1.2.3:8080"}
            return client.get(path, headers=headers, timeout=PATIENCE).is_success

        assert [*map(passes, ("startupProbe", "livenessProbe", "readinessProbe"))] == [1, 1, 0]
        assert not list(registry.iterdir())
        shutil.copytree(STORED / "registry-1", tmp_path / "promoted").replace(registry)
        files = sorted(registry.rglob("*"))
        wait_until(lambda: passes("readinessProbe"))
        for token, status in {"wrong": 401, "from-secret": 200}.items():
            request = {"json": {"articles": [ARTICLE]}, "timeout": PATIENCE}
            headers = {"Authorization": f"Bearer {token}"}
            assert client.post("/v1/headlines", headers=headers, **request).status_code == status
    assert sorted(registry.rglob("*")) == files
