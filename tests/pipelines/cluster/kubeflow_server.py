"""A loopback server that keeps experiments, runs and schedules as Kubeflow Pipelines does.

It reads each specification with the protos of its release, and lists a run's steps as Argo's nodes.
"""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlsplit

from tests.pipelines.cluster import argo, kubeflow_schema, releases

API = "/apis/v2beta1/"
HANG, DROP = "hang", "drop"
PAGE_SIZE = 2  # whatever is asked for, so that every list is paged

INPUTS = ("--data", "s3://news/archive", "--image", "registry.example/nhg:1")
JOB = (*INPUTS, "--preset", "small")
WEEKLY = (*JOB, "--registry", "s3://news/registry", "--cron", "0 3 * * 1")


@dataclass
class Request:
    method: str
    path: str  # below API
    query: dict
    body: dict | None
    headers: dict


def refusal(status, message):
    return status, {"code": 2, "message": message}


@dataclass
class View:
    """A moment of a run. Without `steps`, all of them are in the run's state."""

    state: str
    steps: dict | None = None  # as `argo.workflow` takes them


class Kubeflow:
    def __init__(self, release="2.17.0"):
        self.release = self.tag = release
        self.failed_pods = {}  # by step, as of the last view
        self.requests, self.faults = [], []
        self.experiments, self.runs, self.schedules = {}, {}, {}
        self.multi_user, self.token, self.prefix = False, None, ""
        self.polls = [View("SUCCEEDED")]  # the next views of a run; the last one stays
        self.intercept = lambda request: None  # may give HANG, DROP or (status, body[, headers])
        self._ids, self._closing = count(1), threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.kubeflow = self
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()

    @property
    def url(self):
        return f"http://127.0.0.1:{self._http.server_port}{self.prefix}"

    def close(self):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def sent(self, method, path):
        return [each.body for each in self.requests if (each.method, each.path) == (method, path)]

    def add_schedule(self, **fields):
        number = next(self._ids)
        stored = {
            "status": "DISABLED" if fields.get("mode") == "DISABLE" else "ENABLED",
            **fields,
            "recurring_run_id": f"schedule-{number:03}",
            "created_at": f"2026-01-01T00:00:{number:02}Z",
            "max_concurrency": str(fields.get("max_concurrency", 1)),
        }
        self.schedules[stored["recurring_run_id"]] = stored
        return stored

    def handle(self, method, url, body, headers):
        path, query = urlsplit(url).path, dict(parse_qsl(urlsplit(url).query, True))
        if not path.startswith(self.prefix + API):
            return 404, b"Not Found"
        request = Request(method, path.removeprefix(self.prefix + API), query, body, headers)
        self.requests.append(request)
        asked = (method.lower(), API + request.path, query, body)
        if faults := kubeflow_schema.faults(*asked, 200, {}):
            self.faults += faults
            return refusal(400, "; ".join(faults))
        if (answer := self.intercept(request)) is None:  # a test's own replies may be odd
            answer = self._answer(request)
            # The real server writes healthz by hand, with more keys than its schema has.
            if answer not in (HANG, DROP) and request.path != "healthz":
                self.faults += kubeflow_schema.faults(*asked, *answer)
        if answer == HANG:
            self._closing.wait(30)
        return answer

    def _answer(self, request):
        if request.path == "healthz":
            return 200, {"commit_sha": "0", "tag_name": self.tag, "multi_user": self.multi_user}
        if self.token and request.headers.get("authorization") != f"Bearer {self.token}":
            return refusal(401, "User identity is empty")
        kind, _, rest = request.path.partition("/")
        identity, _, verb = rest.partition(":")
        query, body = request.query, request.body
        if request.method == "GET" and not rest:
            if self.multi_user and not query.get("namespace"):
                return refusal(400, "A namespace is required in multi-user mode")
            return 200, self._page(kind, query)
        if request.method == "POST" and not rest:
            return self._create(kind, body)
        if identity not in (self.runs if kind == "runs" else self.schedules):
            return refusal(404, f"{identity} not found")
        if kind == "runs":
            view = self.polls.pop(0) if len(self.polls) > 1 else self.polls[0]
            if isinstance(view, View):
                view = self._details(self.runs[identity], view)
            return (200, self.runs[identity] | view) if isinstance(view, dict) else view
        if request.method == "DELETE":
            del self.schedules[identity]
        else:
            self.schedules[identity]["status"] = f"{verb.upper()}D"
        return 200, {}

    def _details(self, run, view):
        pipeline = pipeline_of(run)
        every = dict.fromkeys(argo.step_keys(pipeline), view.state)
        steps = every if view.steps is None else view.steps
        nodes, self.failed_pods = argo.workflow(pipeline, self.release, view.state, steps)
        return {"state": view.state, "run_details": {"task_details": nodes}}

    def _page(self, kind, query):
        items = (self.experiments if kind == "experiments" else self.schedules).values()
        items = [each for each in items if each.get("namespace") == query.get("namespace")]
        for predicate in json.loads(query.get("filter", "{}")).get("predicates", []):
            items = [each for each in items if each[predicate["key"]] == predicate["stringValue"]]
        start = int(query.get("page_token") or 0)
        end = start + PAGE_SIZE
        page = {
            "experiments" if kind == "experiments" else "recurringRuns": items[start:end],
            "total_size": len(items),
            "next_page_token": str(end) if end < len(items) else "",
        }
        return {key: value for key, value in page.items() if value}  # as protobuf writes it

    def _create(self, kind, body):
        if kind == "experiments":
            identity = f"experiment-{next(self._ids)}"
            self.experiments[identity] = body | {"experiment_id": identity}
            return 200, self.experiments[identity]
        if not (parent := self.experiments.get(body.get("experiment_id"))):
            return refusal(404, "The experiment was not found")
        if fault := releases.refusal(self.release, body["pipeline_spec"]):
            return refusal(500, f"Failed to create a new run: InternalServerError: {fault}")
        declared = pipeline_of(body)["root"]["inputDefinitions"]["parameters"]
        if unknown := body["runtime_config"]["parameters"].keys() - declared.keys():
            return refusal(400, f"The pipeline has no parameters {unknown}")
        if kind == "recurringruns":
            inherited = {key: parent[key] for key in parent.keys() & {"namespace"}}
            return 200, self.add_schedule(**body, **inherited)
        identity = f"run-{next(self._ids)}"
        self.runs[identity] = body | {"run_id": identity, "state": "PENDING"}
        return 200, self.runs[identity]


def pipeline_of(body):
    """kfp nests the pipeline one level down where a Kubernetes part goes with it."""
    return body["pipeline_spec"].get("pipeline_spec", body["pipeline_spec"])


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        text = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = json.loads(text) if text else None
        answer = self.server.kubeflow.handle(self.command, self.path, body, headers)
        if answer in (HANG, DROP):
            return
        status, reply, *extra = answer
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **dict(*extra)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_DELETE = respond

    def log_message(self, *_):
        pass
