"""A real server on loopback, in a thread of the test, and a model that can be held up."""

import socket
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from nhg_core.errors import InputError
from nhg_core.generation.predictor import Predictor
from nhg_core.serving.app import build_app
from nhg_core.serving.config import ServeConfig
from nhg_core.serving.http import http_server, listen, resolve, url_of
from nhg_core.serving.model_provider import ModelProvider
from tests.toy import stories

STORED = Path(__file__).parents[2] / "stored"
MODEL = str(STORED / "model-1-small")
ARTICLES = [text.replace(" ,", ",").replace(" .", ".") for text, _ in stories(16, seed=3)]
ARTICLE = "The town of Harn sold its old ferry on Friday, officials said."
HEADLINE = "Harn sells ferry on Friday"
PATIENCE = 120  # seconds; only a failing test waits so long
JSON = {"Content-Type": "application/json"}
POST = "POST /v1/headlines HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"

FAULTS = {"crash": RuntimeError, "panic": BaseException, "exhaust": StopIteration}


class HeldPredictor(Predictor):
    """Waits at the article "hold" until `released`, and fails at "refuse" and at `FAULTS`."""

    def __init__(self, model):
        super().__init__(model)
        self.holding, self.released, self.batches = threading.Event(), threading.Event(), []

    def generate(self, articles, options):
        self.batches.append(list(articles))
        if "hold" in articles:
            self.holding.set()
            assert self.released.wait(PATIENCE)
        for fault in FAULTS.keys() & articles:
            raise FAULTS[fault]
        if "refuse" in articles:
            raise InputError("this model needs a parser")
        return super().generate(articles, options)


@contextmanager
def running(provider=None, token=None, loopback_host="localhost", **limits):
    """Yields a client of the server."""
    config = ServeConfig(**limits)
    app = build_app(provider or ModelProvider(Predictor.load(MODEL)), config, token, loopback_host)
    server = http_server(app, config)
    with listen(resolve("127.0.0.1", 0)) as listener, client_of(url_of(listener)) as client:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield client
        finally:
            server.should_exit = True
            thread.join()


def client_of(url):
    # No connection is kept, since the server may close an idle one just as it is used again.
    limits = httpx.Limits(max_keepalive_connections=0)
    return httpx.Client(base_url=url, timeout=PATIENCE, limits=limits, trust_env=False)


def connect(client):
    return socket.create_connection((client.base_url.host, client.base_url.port), PATIENCE)


def ask(client, *articles, **options):
    return client.post("/v1/headlines", json={"articles": articles, **options})


def metric(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return next(
        (item.value for item in samples if (item.name, item.labels) == (name, labels)), None
    )


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
