"""A real `mlflow server` on loopback, which a test can stop."""

import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import requests

from tests.data_prep.servers import HOST, _free_ports


class MlflowServer:
    def __init__(self, folder):
        self._folder, self._process = folder, None
        [self._port] = _free_ports(1)
        self.url = f"http://{HOST}:{self._port}"

    def start(self):
        if self._process:
            return
        command = [sys.executable, "-m", "mlflow", "server", f"--host={HOST}", "--workers=1"]
        command += [f"--port={self._port}", "--backend-store-uri=sqlite:///m.db"]
        variables = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        with (log := self._folder / "server.log").open("ab") as file:
            self._process = subprocess.Popen(
                command, cwd=self._folder, env=variables, stdout=file, stderr=file
            )
        deadline = time.monotonic() + 400
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(requests.RequestException):
                return requests.get(f"{self.url}/health", timeout=60).raise_for_status()
            time.sleep(0.5)
        raise AssertionError(log.read_text())

    def stop(self):
        if process := self._process:
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(process.pid).children(recursive=True):
                    child.kill()
            process.kill()
            process.wait()
        self._process = None

    def runs(self, experiment):
        """Oldest first, read by the REST API and not by the client that wrote them."""
        own = self._call("experiments/get-by-name", experiment_name=experiment)["experiment"]
        query = {"experiment_ids": [own["experiment_id"]], "order_by": ["start_time"]}
        url = f"{self.url}/api/2.0/mlflow/runs/search"
        runs = requests.post(url, json=query, timeout=60).json().get("runs", [])
        return [
            run["info"]
            | {
                kind: {item["key"]: item["value"] for item in run["data"].get(kind, ())}
                for kind in ("params", "tags", "metrics")
            }
            for run in runs
        ]

    def steps(self, run, metric):
        query = {"run_id": run["run_id"], "metric_key": metric, "max_results": 10_000}
        return sorted(
            int(own["step"]) for own in self._call("metrics/get-history", **query)["metrics"]
        )

    def artifact(self, run, name):
        query = {"run_id": run["run_id"], "path": name}
        reply = requests.get(f"{self.url}/get-artifact", query, timeout=60)
        reply.raise_for_status()
        return reply.content

    def _call(self, route, **query):
        return requests.get(f"{self.url}/api/2.0/mlflow/{route}", query, timeout=60).json()
