"""Faults of a store while a job runs, and stopping a job that runs elsewhere."""

import errno
import signal
import subprocess
import time
from types import SimpleNamespace

import apache_beam as beam
import pytest
from botocore.exceptions import ClientError, EndpointConnectionError
from s3fs.errors import translate_boto_error

from data_prep.corpora.base import Policy, RawCorpus
from data_prep.job import graph, runner
from data_prep.job.plan import FAILURE, JobPlan
from data_prep.readers.records import Article, Pair
from data_prep.scratch import Scratch
from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.storage.text_files import unpacked
from nhg_core.text.config import TextConfig
from tests.data_prep import servers
from tests.data_prep.samples import command, rows, sgml_month, write


def s3_error(code):
    return translate_boto_error(ClientError({"Error": {"Code": code, "Message": code}}, "Get"))


def failing_job(folder, error=None, times=1):
    """A job whose one file gives `error` the first `times` that any process reads it."""
    folder.mkdir(exist_ok=True)

    class Failing(RawCorpus):  # local, so that it is pickled by value
        def read(self, shard):
            attempts = len(list(folder.glob("attempt-*")))
            (folder / f"attempt-{attempts}").touch()
            if error and attempts < times:
                raise error
            return iter([Article("1", "a headline", "a body")])

        def extract(self, article):
            return Pair(article.body, article.headline)

    source = Failing(("only",), TextConfig(), Policy(None))
    return JobPlan(source, None, False, 0.1, 0.1, Scratch(f"{folder}/scratch"), str(folder))


@pytest.mark.parametrize("is_in_reader", [False, True])
@pytest.mark.parametrize(
    ("error", "is_transient"),
    [
        *((s3_error(code), True) for code in ("SlowDown", "InternalError", "503", "504")),
        (EndpointConnectionError(endpoint_url="http://store.test"), True),
        (ConnectionResetError(), True),
        *((s3_error(code), False) for code in ("AccessDenied", "NoSuchKey")),
        (OSError(errno.ENOSPC, "No space left on device"), False),
    ],
)
def test_only_a_transient_fault_is_left_to_the_runner(error, is_transient, is_in_reader, tmp_path):
    def fail(*_):
        raise error

    def step(*_):
        return unpacked(SimpleNamespace(read=fail), "news.gz") if is_in_reader else fail()

    job = failing_job(tmp_path)
    if is_transient:
        with pytest.raises(Exception, match="could not reach"):
            graph._guarded(0, step, job)
    else:
        assert graph._guarded(0, step, job) == []
    assert graph._guarded(0, lambda *_: ["retried"], job) == (["retried"] if is_transient else [])


@pytest.mark.parametrize(
    ("error", "flags"),
    [
        (s3_error("SlowDown"), []),
        (OSError(errno.ENOSPC, "No space left on device"), []),
        pytest.param(s3_error("SlowDown"), ["--direct_num_workers=2"], marks=pytest.mark.slow),
    ],
)
def test_a_local_runner_ends_with_one_line(error, flags, tmp_path, capfd):
    with pytest.raises(InputError, match=error.strerror) as raised:
        runner.run_job(failing_job(tmp_path, error), flags)
    assert "\n" not in str(raised.value)
    assert "Traceback" not in capfd.readouterr().err


@pytest.mark.slow
def test_dask_outlasts_a_transient_fault_but_not_a_lasting_one(tmp_path):
    with servers.dask_cluster(tmp_path) as address:
        flags = ["--runner=DaskRunner", f"--dask_client_address={address}"]
        runner.run_job(failing_job(tmp_path / "brief", s3_error("SlowDown"), times=2), flags)
        assert [row["headline"] for row in rows(tmp_path / "brief")] == ["a headline"]
        with pytest.raises(InputError, match=r"^the job could not reach .*SlowDown"):
            runner.run_job(failing_job(tmp_path / "lasting", s3_error("SlowDown"), times=9), flags)


class DataflowResult:
    """As Beam's `DataflowPipelineResult` behaves: cancelling takes a while."""

    has_job = True

    def __init__(self, stop, can_cancel):
        self.states, self._stop, self._can_cancel = ["RUNNING"], stop, can_cancel

    def job_id(self):
        return "2026-01-01_42"

    @property
    def state(self):
        return self.states.pop(0) if len(self.states) > 1 else self.states[0]

    def wait_until_finish(self):
        raise self._stop

    def cancel(self):
        if not self._can_cancel:
            raise RuntimeError("Failed to cancel job")
        self.states = ["CANCELLING", "CANCELLING", "CANCELLED"]


@pytest.mark.parametrize(
    ("stop", "can_cancel"),
    [(KeyboardInterrupt, True), (SystemExit, True), (KeyboardInterrupt, False)],
)
def test_a_dataflow_job_is_named_and_has_stopped_before_its_files_may_go(
    stop, can_cancel, tmp_path, monkeypatch
):
    result, lines = DataflowResult(stop, can_cancel), []
    monkeypatch.setattr(beam.Pipeline, "run", lambda _: result)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    for name in ("info", "warning"):
        monkeypatch.setattr(log, name, lambda text, *values: lines.append(text % values))
    job = failing_job(tmp_path)
    with pytest.raises(stop):
        runner.run_job(job, ["--project=news", "--region=mars1"])
    assert (
        "https://console.cloud.google.com/dataflow/jobs/mars1/2026-01-01_42?project=news"
        in lines[0]
    )
    assert result.states == ["CANCELLED" if can_cancel else "RUNNING"]
    assert job.scratch.has(FAILURE) == can_cancel
    assert ("may still be running" in lines[-1]) != can_cancel


@pytest.mark.slow
def test_ctrl_c_cancels_the_job_on_a_job_server(tmp_path):
    import grpc
    from apache_beam.portability.api import beam_job_api_pb2 as api
    from apache_beam.portability.api import beam_job_api_pb2_grpc as service

    source = write(tmp_path / "afp_eng_200302", sgml_month(20_000))
    with servers.job_service(tmp_path) as endpoint, grpc.insecure_channel(endpoint) as channel:
        flags = ["--runner=PortableRunner", f"--job_endpoint={endpoint}"]
        arguments = command(
            "gigaword", source, tmp_path / "out", *flags, "--environment_type=LOOPBACK"
        )
        with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as launcher:
            started = next(line for line in launcher.stderr if "started Beam job" in line)
            launcher.send_signal(signal.SIGINT)
            rest = launcher.stderr.read()
        request = api.GetJobStateRequest(job_id=started.split()[-2])
        *_, ending = service.JobServiceStub(channel).GetStateStream(request)
        assert ending.state == api.JobState.CANCELLED, rest
    assert launcher.returncode
    assert "Traceback" not in rest
    assert not (tmp_path / "out").exists()
