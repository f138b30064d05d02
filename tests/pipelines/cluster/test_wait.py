"""`nhg submit --wait`, against a server that lists Argo's nodes."""

import re

import pytest

from pipelines.cluster import progress, runs
from tests.pipelines.cluster.argo import CACHED, NOT_STARTED
from tests.pipelines.cluster.kubeflow_server import DROP, INPUTS, JOB, View, pipeline_of, refusal
from tests.pipelines.cluster.releases import RELEASES


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Pauses take no time, but count."""
    pauses = []
    monkeypatch.setattr(runs, "sleep", pauses.append)
    monkeypatch.setattr(runs, "monotonic", lambda: sum(pauses))
    return pauses


@pytest.fixture(params=RELEASES)
def release(request, kubeflow):
    kubeflow.release = kubeflow.tag = request.param
    return request.param


def changes(result):
    return re.findall(r"\d+:\d\d:\d\d  (.*)", result.err)


def test_nodes_are_hashed_as_fnv_s_own_test_vectors_say():
    assert [progress._fnv1a(text) for text in ("a", "foobar")] == [0xE40C292C, 0xBF9CF968]


def test_a_run_is_followed_to_its_end_with_each_step_by_name(cli, kubeflow, release):
    result = cli("submit", *JOB, "--wait")
    assert (result.code, result.out.split()) == (0, [*kubeflow.runs, "SUCCEEDED"])
    steps = pipeline_of(*kubeflow.runs.values())["root"]["dag"]["tasks"]
    assert sorted(changes(result)) == sorted(f"{name}: succeeded" for name in ("run", *steps))
    assert "kubectl" not in result.err


def test_each_change_is_shown_once_with_cached_steps_and_retries(cli, kubeflow, release):
    before = {"snapshot": "SUCCEEDED", "prepare": CACHED}
    training = View("RUNNING", before | {"train-mle": "RUNNING"})
    again = View("RUNNING", before | {"train-mle": ["FAILED", "RUNNING"]})
    done = View("SUCCEEDED", before | {"train-mle": ["FAILED", "SUCCEEDED"]})
    kubeflow.polls = [{"state": "RUNTIME_STATE_UNSPECIFIED"}, training, training, again, done]
    assert changes(cli("submit", *JOB, "--wait")) == [
        "run: pending",
        "run: running",
        "snapshot: succeeded",
        "prepare: cached",
        "train-mle: running",
        "train-mle: running, attempt 2",
        "train-mle: succeeded",
        "run: succeeded",
    ]


@pytest.mark.parametrize("retries", [0, 3])
def test_each_failed_step_comes_with_the_command_for_its_last_pod(cli, kubeflow, release, retries):
    kubeflow.multi_user = True
    failed = {"train-mrt": ["FAILED"] * (retries + 1), "decode-mle": NOT_STARTED}
    kubeflow.polls = [View("FAILED", {"train-mle": "SUCCEEDED"} | failed)]
    options = ("--namespace", "desk", "--set", f"cluster.retries={retries}")
    result = cli("submit", *JOB, "--wait", *options)
    assert result.code == 1
    assert {"train-mrt: failed", "decode-mle: failed to start"} < set(changes(result))
    named = dict(
        re.findall(r"the log of (\S+): kubectl logs -n desk -c main (.+)$", result.err, re.M)
    )
    if retries and release == "2.5.0":  # found by its hash, whatever its template is called
        search = r"\$\(kubectl get pods -n desk -o name \| grep '(.*)'\)"
        pattern = re.fullmatch(search, named["train-mrt"])[1]
        [named["train-mrt"]] = filter(re.compile(pattern).search, kubeflow.failed_pods.values())
    assert named == kubeflow.failed_pods


def test_the_steps_within_a_study_s_trainings_are_shown_too(cli, kubeflow):
    kubeflow.polls = [View("FAILED", {"train-mle": CACHED, "train-mrt": ["FAILED", "FAILED"]})]
    study = ("study", "rewards", *INPUTS, "--out", "s3://news/rewards")
    result = cli(*study, "--wait")
    assert changes(result) == ["train-mle: cached", "train-mrt: failed", "run: failed"]
    assert f"-c main {kubeflow.failed_pods['train-mrt']}\n" in result.err


def test_a_failure_whose_pod_is_unknown_comes_with_its_cause_and_every_pod_s_log(cli, kubeflow):
    node = {"display_name": "prepare", "state": "FAILED", "error": {"message": "OOMKilled"}}
    kubeflow.polls = [{"state": "FAILED", "run_details": {"task_details": [node]}}]
    result = cli("submit", *JOB, "--wait")
    assert "prepare: failed (OOMKilled)" in changes(result)
    [run_id] = kubeflow.runs
    assert f"kubectl logs -n kubeflow -c main -l pipeline/runid={run_id}" in result.err


def test_a_pod_and_a_cause_that_the_server_gives_are_shown(cli, kubeflow):
    step = {"display_name": "prepare", "child_tasks": [{"task_id": "2"}]}
    pod = {"display_name": "executor", "task_id": "2", "pod_name": "nhg-pod-7"}
    nodes = [
        item | {"state": "FAILED"} for item in (step, pod | {"error": {"message": "OOMKilled"}})
    ]
    kubeflow.polls = [{"state": "FAILED", "run_details": {"task_details": nodes}}]
    result = cli("submit", *JOB, "--wait")
    assert changes(result) == ["prepare: failed (OOMKilled)", "run: failed"]
    assert "kubectl logs -n kubeflow -c main nhg-pod-7" in result.err


def test_waiting_outlasts_a_token_that_is_renewed_in_its_file(cli, kubeflow, tmp_path, monkeypatch):
    file, kubeflow.token = tmp_path / "token", "first-t0ken"
    file.write_text("first-t0ken\n")
    contents = iter(["first-t0ken", "", "second-t0ken"])  # stale, then half written, then new

    def expire_and_renew(seconds):
        kubeflow.token = "second-t0ken"
        file.write_text(next(contents))

    monkeypatch.setattr(runs, "sleep", expire_and_renew)
    monkeypatch.setenv("NHG_TOKEN", "from-yesterday")
    kubeflow.polls = [View("RUNNING"), View("SUCCEEDED")]
    result = cli("submit", *JOB, "--wait", "--token-file", str(file))
    assert result.code == 0
    assert "t0ken" not in result.err


@pytest.mark.parametrize("state", ["FAILED", "CANCELED", "SKIPPED"])
def test_a_run_that_does_not_succeed_fails_the_command(cli, kubeflow, state):
    kubeflow.polls = [{"state": "CANCELING"}, {"state": state, "error": {"message": "OOMKilled"}}]
    result = cli("submit", *JOB, "--wait")
    assert (result.code, result.out.split()[-1]) == (1, state)
    assert "OOMKilled" in result.err


def test_waiting_outlasts_brief_outages_however_many(cli, kubeflow, clock):
    outage = [refusal(503, "restarting"), DROP, refusal(429, "slow down")] * 8
    kubeflow.polls = [*outage, View("RUNNING"), *outage, View("SUCCEEDED")]
    result = cli("submit", *JOB, "--wait")
    assert result.code == 0
    assert sum(clock) > 600
    assert result.err.count("Trying again") == result.err.count("answers again") == 2


@pytest.mark.parametrize(("status", "seconds"), [(503, 600), (401, 0)])
def test_waiting_ends_on_a_lasting_fault_and_says_that_the_run_goes_on(
    cli, kubeflow, clock, status, seconds
):
    kubeflow.polls = [refusal(status, "no")]
    result = cli("submit", *JOB, "--wait")
    assert result.code == 1
    assert "The run goes on" in result.err.splitlines()[-1]
    assert seconds <= sum(clock) <= 1.05 * seconds


def test_a_deleted_run_is_not_said_to_go_on(cli, kubeflow):
    kubeflow.polls = [View("RUNNING"), refusal(404, "the run was not found")]
    result = cli("submit", *JOB, "--wait")
    assert result.code == 1
    assert result.err.endswith("404 (the run was not found)\n")


def test_ctrl_c_leaves_the_run_going_and_says_so(cli, kubeflow, monkeypatch):
    def interrupt(seconds):
        raise KeyboardInterrupt

    monkeypatch.setattr(runs, "sleep", interrupt)
    kubeflow.polls = [View("RUNNING")]
    result = cli("submit", *JOB, "--wait")
    assert result.code == 130
    assert "the run goes on" in result.err
    assert kubeflow.requests[-1].method == "GET"
