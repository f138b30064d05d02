"""Throughput and latency of `nhg serve`, with one client and with many.

Each client sends one article at a time over its own connection, and waits for the answer.
"""

import argparse
import json
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection
from itertools import count, islice
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from data_prep.corpora.news_articles import fetch_default_data
from data_prep.readers.bodies import read_bodies
from nhg_core.errors import InputError, exit_on_input_error
from nhg_core.serving.config import ServeConfig
from nhg_core.serving.http import read_token

NHG = [sys.executable, "-P", "-c", "from pipelines.cli.main import main; main()"]

_ARTICLES = 128
_ROUNDS = 3  # taken in turn, so that a slow spell of the machine hits both sides


@dataclass
class Load:
    """What some clients have measured so far."""

    seconds: float = 0.0
    latencies: list[float] = field(default_factory=list)
    failed: int = 0
    different: int = 0  # from `nhg generate`

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds


@contextmanager
def server_process(*arguments: str) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """Run `nhg serve` on a free port of loopback. Yield its process and its URL."""
    command = [*NHG, "serve", "--port", "0", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        try:
            line = ""
            for line in process.stderr:
                if " at http://" in line:
                    break
            else:
                raise InputError(f"the server did not start: {line.strip()}")
            # A full pipe would stop the server.
            relay = threading.Thread(target=sys.stderr.writelines, args=[process.stderr])
            relay.start()
            yield process, line.split()[-1]
        finally:
            process.terminate()
            process.wait()
        relay.join()


def generated(model: str, articles: Sequence[str]) -> list[str]:
    """The headlines that `nhg generate` writes for the articles."""
    result = subprocess.run(
        [*NHG, "generate", "--model", model, "--format", "jsonl"],
        input="".join(f"{json.dumps(article)}\n" for article in articles),
        stdout=subprocess.PIPE,
        encoding="utf-8",
    )
    if result.returncode:
        raise SystemExit(result.returncode)
    return result.stdout.splitlines()


def drive(
    url: str, pairs: Sequence[tuple[str, str]], clients: int, seconds: float, load: Load
) -> None:
    """Send requests, and add to `load`. `pairs` are articles with their expected headlines."""
    turns, start = count(len(load.latencies)), time.perf_counter()

    def client(_: int) -> list[tuple[float, int, bool]]:
        seen = []
        with _connection(url) as connection:
            while (sent := time.perf_counter()) < start + seconds:
                article, expected = pairs[next(turns) % len(pairs)]
                status, answer = _ask(connection, article)
                is_same = answer.get("headlines") == [expected]
                seen.append((time.perf_counter() - sent, status, is_same))
        return seen

    with ThreadPoolExecutor(clients) as pool:
        results = [result for seen in pool.map(client, range(clients)) for result in seen]
    load.seconds += time.perf_counter() - start
    load.latencies += [latency for latency, status, _ in results if status == 200]
    load.failed += sum(status != 200 for _, status, _ in results)
    load.different += sum(status == 200 and not is_same for _, status, is_same in results)


def headlines_from(url: str, articles: Sequence[str], clients: int) -> list[str]:
    """Ask for each article's headline once, through so many clients. A refusal is an error."""
    turns, headlines = count(), [""] * len(articles)

    def client(_: int) -> None:
        with _connection(url) as connection:
            while (row := next(turns)) < len(articles):
                status, answer = _ask(connection, articles[row])
                if status != 200:
                    raise InputError(f"the server answered {status}: {answer['detail']}")
                [headlines[row]] = answer["headlines"]

    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(client, range(clients)))
    return headlines


def _connection(url: str) -> closing[HTTPConnection]:
    return closing(HTTPConnection(urlsplit(url).netloc, timeout=300))


def _ask(connection: HTTPConnection, article: str) -> tuple[int, dict[str, Any]]:
    """The status and the body of the response to one article."""
    headers = {"Content-Type": "application/json"}
    if token := read_token(None):  # the server inherits it
        headers["Authorization"] = f"Bearer {token}"
    body = json.dumps({"articles": [article]}).encode()
    connection.request("POST", "/v1/headlines", body, headers)
    response = connection.getresponse()
    return response.status, json.load(response)


def main() -> None:
    """Run the benchmark, and print its table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--articles", help="As for `nhg generate`. Default: the default corpus.")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=24, help="For each number of clients.")
    arguments = parser.parse_args()
    if arguments.clients < 2 or arguments.seconds <= 0:
        parser.error("give at least 2 clients, and some seconds")
    source = (arguments.articles, None, None) if arguments.articles else None
    bodies = read_bodies(*source or (fetch_default_data(), "csv", "text"))
    longest = ServeConfig().max_characters
    usable = (body for body in bodies if 0 < len(body.strip()) <= longest)
    articles = list(islice(usable, _ARTICLES))
    if not articles:
        raise InputError(f"{arguments.articles} holds no article")
    pairs = list(zip(articles, generated(arguments.model, articles), strict=True))

    loads = {1: Load(), arguments.clients: Load()}
    with server_process("--model", arguments.model) as (_, url):
        drive(url, pairs, arguments.clients, min(arguments.seconds, 2), Load())  # to warm up
        for _round in range(_ROUNDS):
            for clients, load in loads.items():
                drive(url, pairs, clients, arguments.seconds / _ROUNDS, load)

    print(f"{len(articles)} articles of {np.mean(list(map(len, articles))):,.0f} characters")
    print("clients  requests  per second  p50 ms  p99 ms  failed  unlike nhg generate")
    for clients, load in loads.items():
        p50, p99 = 1000 * np.percentile(load.latencies or [np.nan], [50, 99])
        print(
            f"{clients:>7}  {len(load.latencies):>8}  {load.rate:>10.1f}  {p50:>6.0f}  "
            f"{p99:>6.0f}  {load.failed:>6}  {load.different:>19}"
        )
    if any(load.failed for load in loads.values()):
        raise SystemExit("some requests failed")
    one, many = loads.values()
    print(f"{arguments.clients} clients get {many.rate / one.rate:.2f} times the throughput of one")


if __name__ == "__main__":
    with exit_on_input_error():
        main()
