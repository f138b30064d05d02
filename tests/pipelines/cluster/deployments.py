"""`nhg deploy`, in this process, and two deployments that use all of its options between them."""

from typer.testing import CliRunner

from pipelines.cli.main import app

SETTINGS = [
    *("s3_secret=s3", "s3_endpoint=http://store:9000", "gcs_secret=gcs", "model_cache=hub"),
    *("pull_secrets=registry", "node_selector.pool=gpu", "tolerations=spot=true:NoSchedule"),
    *("env.ANSWER=n", "env.RATE=1e3", "env.PRICE=$(HOME)", "env_secrets.HF_TOKEN=hub/token"),
]
IN_A_BUCKET = [
    *("--registry", "s3://news/models", "--gpus", "1", "--replicas", "2", "--cpu", "1500m"),
    *("--memory", "6Gi", "--service-account", "reader", "--token-secret", "keys/headlines"),
    *(f"--set=cluster.{setting}" for setting in SETTINGS),
]
ON_A_VOLUME = ["--registry", "/registry", "--volume", "models/2026", "--name", "y"]


def deploy(*arguments, out="-"):
    """What the command prints, which by default is the manifests."""
    command = ["deploy", "--image", "team/nhg:7", "--out", out, *arguments]
    result = CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout
