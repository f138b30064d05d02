"""Real servers for the distributed tests, all on loopback."""

import ipaddress
import json
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

HOST = "127.0.0.1"
S3_KEY, S3_SECRET = "test-key", "test-secret"

_JOB_SERVICE = """
import sys
from apache_beam.runners.portability.local_job_service_main import run
from data_prep.job.beam_setup import servers_on_loopback
with servers_on_loopback():
    run(sys.argv[1:])
"""


@contextmanager
def dask_cluster(folder: Path) -> Iterator[str]:
    """A scheduler and two workers, as separate processes. Yields the scheduler's address."""
    from distributed import Client

    (port,) = _free_ports(1)
    address = f"tcp://{HOST}:{port}"
    dask = [sys.executable, "-m", "dask"]
    local = ["--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]
    worker = [*dask, "worker", address, *local, "--nthreads", "1", "--no-nanny"]
    with ExitStack() as stack:
        stack.enter_context(
            _server([*dask, "scheduler", "--port", str(port), *local], folder, port)
        )
        for _ in range(2):
            stack.enter_context(_server(worker, folder))
        with Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield address


@contextmanager
def job_service(folder: Path) -> Iterator[str]:
    """Beam's own job server, which speaks the protocol of Flink's and Spark's."""
    (port,) = _free_ports(1)
    with _server([sys.executable, "-c", _JOB_SERVICE, "--port", str(port)], folder, port):
        yield f"localhost:{port}"


@contextmanager
def s3_server(folder: Path) -> Iterator[str]:
    """SeaweedFS. Yields the endpoint's URL."""
    credentials = [{"accessKey": S3_KEY, "secretKey": S3_SECRET}]
    identity = {"name": "test", "credentials": credentials, "actions": ["Admin", "Read", "Write"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = ("s3", "master", "volume", "filer")
    names = [f"-{part}.port{suffix}" for part in parts for suffix in ("", ".grpc")]
    ports = _free_ports(len(names))
    command = [
        *("weed", "server", "-s3", f"-dir={folder}", f"-ip={HOST}", f"-ip.bind={HOST}"),
        *(f"{name}={port}" for name, port in zip(names, ports, strict=True)),
        *("-s3.config=s3.json", "-s3.port.iceberg=0", "-master.telemetry=false"),
        *("-master.volumeSizeLimitMB=64", "-volume.max=50"),
    ]
    with _server(command, folder, ports[0]):
        yield f"http://{HOST}:{ports[0]}"


def listening_addresses(pid: int) -> set[str]:
    """The addresses on which a process and its children accept connections."""
    actual = set()
    with suppress(psutil.Error):
        for process in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
            connections = process.net_connections("tcp")
            actual |= {c.laddr.ip for c in connections if c.status == psutil.CONN_LISTEN}
    return actual


def is_loopback(address: str) -> bool:
    return ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback


@contextmanager
def _server(command: list[str], folder: Path, port: int | None = None) -> Iterator[None]:
    with (folder / "servers.log").open("ab") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 120
        while port and not _answers(port):
            assert process.poll() is None, (folder / "servers.log").read_text()
            assert time.monotonic() < deadline, f"{command} did not start"
            time.sleep(0.1)
        yield
        assert all(map(is_loopback, listening_addresses(process.pid))), command
    finally:
        process.kill()
        process.wait()


def _answers(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex((HOST, port)) == 0


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [bound.getsockname()[1] for bound in sockets]
