"""Nothing that a cluster stores holds a credential."""

import json

import pytest
from typer.testing import CliRunner

from nhg_core.errors import InputError
from pipelines.cli.main import app
from pipelines.compile.export import check_no_secrets
from pipelines.settings import load_settings
from tests.pipelines.cluster.kubeflow_server import INPUTS, JOB

SUBMIT = ("submit", *JOB)
SCHEDULE = ("schedule", "create", *JOB, "--registry", "s3://news/registry", "--cron", "@weekly")
STUDY = ("study", "rewards", *INPUTS, "--out", "s3://news/rewards")
IN_A_VALUE = "--environment_options=docker_env=AWS_SECRET_ACCESS_KEY=hush"


def beam(*options):
    return f"data.beam_options={json.dumps(options)}"


@pytest.mark.parametrize(
    "options",
    [
        [IN_A_VALUE],
        ["--environment_options", "process_variables=A=1,Db-Password=hush,B=2"],
        ['--environment_config={"env": {"HF_TOKEN": "hush"}}'],
        ["--environment_config", '{"env": [{"name": "DB_PASS", "value": "hush"}]}'],
        [r'--environment_config={"inner": "{\"apiKey\": \"hush\"}"}'],
        ["--environment_config={'OPENAI_KEY': 'hush'}"],
        ["--job_server_jvm_properties=-Dfs.s3a.secret.key=hush"],
        ["--profiler_extra_args=--rate 5 --password hush"],
        ["--S3-Secret-Access-Key=hush"],
        ["--s3_sec=hush"],
        ["--s3_secret_access_key={hush"],
        ["--s3_secret_access_key=/hush/ab12cd"],
        ["--environment_options=docker_env=DB_PASSWORD=[hush!a"],
        ["--s3_sess", "-hush"],
        ["--azure_conn", "hush"],
        ["--dask_client_address=tcp://ann:hush@dask:8786"],
        ["--flink_master=ann:hush@flink:8081"],
        ["--sdk_location=https://files/sdk.tgz?X-Amz-Signature=hush"],
        ["--sdk_location=https://files/sdk.tgz?t=hush4fA9c0d1E2b3a4f5"],
        ["--experiments=header=Bearer hush"],
        ["--gbek=type:RawSecret;secret:hush"],
    ],
)
def test_a_secret_anywhere_in_a_beam_option_is_refused_and_not_repeated(options):
    with pytest.raises(InputError, match=r"in data\.beam_options would be written") as refusal:
        check_no_secrets(load_settings("tiny", None, [beam(*options)]))
    assert "hush" not in str(refusal.value)


@pytest.mark.parametrize(
    "setting",
    [
        beam("--environment_options=GOOGLE_APPLICATION_CREDENTIALS=key.json"),
        beam("--tokenized", "--direct_num_workers", "2"),
        beam("--no_auth", "--enable_hot_key_logging", "--job_name=token-counter"),
        beam("--dataflow_kms_key=projects/p/keys/k", "--labels=key=value"),
        beam("--aws_credentials_secret_manager=news", "--secret_name=news"),
        beam("--environment_options=TOKENIZERS_PARALLELISM=false,MAX_TOKENS=50"),
        beam("--environment_options=GOOGLE_APPLICATION_CREDENTIALS=/keys/key.json"),
        beam('--environment_config={"secretName": "news", "use_token": false}'),
        beam("--sdk_container_image=hub/nhg:7@sha256:0123456789abcdef0123456789abcdef"),
        beam("--temp_location=gs://secret-plans/tmp", "--job_endpoint=auth:8099"),
        beam("--s3_endpoint_url=http://minio:9000", "--s3_region_name=eu", "--s3_api_version=4"),
        beam("--service_account_email=nhg@project.iam.gserviceaccount.com"),
        beam("--sdk_location=https://files/sdk.tgz?versionId=3HL4kqtJlcpXroDTDmJ&raw=1"),
        "data.headline_column=password",
        "cluster.env={HF_HUB_DISABLE_IMPLICIT_TOKEN: 1, TOKENIZERS_PARALLELISM: false}",
        "cluster.env={AWS_DEFAULT_REGION: eu-west-1, FSSPEC_S3_ENDPOINT_URL: 'http://s3:9000'}",
        "cluster.env_secrets={HF_TOKEN: my-secret/token, DB_PASSWORD: db/password}",
        "cluster.s3_secret=bucket-keys",
        "cluster.pull_secrets=[my-secret, token]",
    ],
)
def test_a_setting_that_only_sounds_secret_is_accepted(setting):
    check_no_secrets(load_settings("tiny", None, [setting]))


@pytest.mark.parametrize("command", [("compile", "--out"), ("study", "rewards", "--compile")])
@pytest.mark.parametrize(
    "setting", [beam(IN_A_VALUE), "model.backbone=https://ann:hush@models.example/t5"]
)
def test_no_specification_is_written_with_a_secret(tmp_path, command, setting):
    result = CliRunner().invoke(app, [*command, str(tmp_path / "out.yaml"), "--set", setting])
    assert isinstance(result.exception, InputError)
    assert setting.partition("=")[0] in str(result.exception)
    assert "hush" not in str(result.exception)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", [SUBMIT, SCHEDULE, STUDY])
@pytest.mark.parametrize(
    "arguments",
    [
        ("--data", "https://ann:hush@files.example/a.csv"),
        ("--data", "zip://a.csv::https://files.example/a.zip?sig=hush"),
        ("--duc", "s3://KEY:hu/sh@news/duc"),
        ("--checkpoints", "sftp://ann:hush@files.example/checkpoints"),
        ("--set", beam(IN_A_VALUE)),
        ("--set", "cluster.env.HF_TOKEN=hush"),
        ("--set", "cluster.env.FSSPEC_S3_KEY=hush"),
        ("--set", "cluster.env.HTTPS_PROXY=http://ann:hush@proxy:3128"),
        ("--set", "cluster.env_secrets.HF_TOKEN=hush"),
    ],
)
def test_no_secret_is_sent_to_a_cluster(cli, kubeflow, command, arguments):
    error = cli(*command, *arguments).error
    assert "Kubernetes Secret" in error
    assert "hush" not in error
    assert "hu/sh" not in error
    assert not kubeflow.requests


def test_a_url_with_a_harmless_query_is_submitted_as_it_is(cli, kubeflow):
    url = "https://files.example/export?format=csv&id=1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs"
    assert cli(*SUBMIT, "--data", url).code == 0
    [run] = kubeflow.sent("POST", "runs")
    assert run["runtime_config"]["parameters"]["data"] == url
