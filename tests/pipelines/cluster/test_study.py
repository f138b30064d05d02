import pytest

from tests.pipelines.cluster.kubeflow_server import INPUTS, pipeline_of

STUDY = ("study", "rewards", *INPUTS, "--out", "s3://news/rewards")


def test_a_study_takes_a_token_file_an_account_and_no_cache(cli, kubeflow, tmp_path):
    kubeflow.token = "t0ps3cret"
    (file := tmp_path / "token").write_text("t0ps3cret")
    options = ("--token-file", str(file), "--service-account", "trainer", "--no-cache")
    assert cli(*STUDY, *options).code == 0
    [run] = kubeflow.sent("POST", "runs")
    assert run["service_account"] == "trainer"
    assert run["runtime_config"]["parameters"]["no_cache"] is True


def test_a_study_is_submitted_with_just_the_parameters_that_it_has(cli, kubeflow):
    result = cli(*STUDY, "--duc", "s3://news/duc", "--gpus", "1")
    [run_id], [run] = kubeflow.runs, kubeflow.sent("POST", "runs")
    assert (result.code, result.out) == (0, f"{run_id}\n")
    given = run["runtime_config"]["parameters"]
    assert given == {
        "data": "s3://news/archive",
        "duc": "s3://news/duc",
        "out": "s3://news/rewards",
    }
    assert given.keys() < pipeline_of(run)["root"]["inputDefinitions"]["parameters"].keys()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ((*STUDY, "--out", "tables"), "local path"),
        ((*STUDY, "--out", "s3://news"), "cannot hold --data"),
        ((*STUDY, "--compile", "study.yaml"), "--compile does not"),
        ((*STUDY, "--set", "data.beam_options=[--runner=FlinkRunner]"), "workers cannot reach"),
        (("study", "rewards", "--data", "s3://a/b", "--out", "s3://a/c"), "needs --image"),
    ],
)
def test_a_study_that_could_not_run_is_not_sent(cli, kubeflow, arguments, said):
    assert said in cli(*arguments).error
    assert not kubeflow.runs
