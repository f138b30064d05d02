"""Throughput and latency of `nhg serve`, with one client, with many, and beside a long request.

Each client sends one article at a time over its own connection, and waits for the answer. Each
measurement gets a new server, since an entailment model remembers what it has judged.
"""

import argparse
import json
import random
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection
from itertools import count, islice
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from data_prep.corpora.news_articles import fetch_default_data
from data_prep.readers.bodies import read_bodies
from nhg_core import api
from nhg_core.errors import InputError, exit_on_input_error
from nhg_core.runtime import reuse_freed_memory
from nhg_core.serving.config import ServeConfig
from nhg_core.serving.http import read_token

NHG = [sys.executable, "-P", "-c", "from pipelines.cli.main import main; main()"]

_ROUNDS = 3  # taken in turn, so that a slow spell of the machine hits both sides
_TIMES_ALONE, _LEAST_ALLOWED = 3, 1.0  # the target beside a long request: so many times, or seconds

Pair = tuple[str, str]  # an article, and the headline that `nhg generate` gives it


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


def generated(model: str | None, articles: Sequence[str]) -> tuple[list[Pair], float]:
    """The headlines by `nhg generate`'s own path, and its articles a second once it has loaded."""
    reuse_freed_memory()
    generator = api.load(model)
    generator.headline(articles[0][: len(articles[0]) // 2])
    start = time.perf_counter()
    pairs = list(zip(articles, generator.headlines(articles), strict=True))
    return pairs, len(pairs) / (time.perf_counter() - start)


def drive(url: str, pairs: Sequence[Pair], clients: int, seconds: float, load: Load) -> None:
    """Send requests for so many seconds, and add to `load`."""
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


def timed(url: str, pairs: Sequence[Pair], load: Load) -> None:
    """Send one request with all these articles, and add it to `load`."""
    articles, expected = zip(*pairs, strict=True)
    with _connection(url) as connection:
        start = time.perf_counter()
        status, answer = _ask(connection, *articles)
    if status != 200:
        raise InputError(f"the server answered {status}: {answer['detail']}")
    load.latencies.append(time.perf_counter() - start)
    load.different += sum(map(str.__ne__, answer["headlines"], expected))


def report_throughput(
    flags: Sequence[str], pairs: Sequence[Pair], clients: int, seconds: float, generate_rate: float
) -> None:
    """Measure one client and many, and print their table."""
    one, many = Load(), Load()
    with server_process(*flags) as (_, url):
        drive(url, [pairs[len(pairs) // 2]], clients, min(seconds, 2), Load())  # to warm up
        for _round in range(_ROUNDS):  # from opposite ends, so that a slow model sees none twice
            drive(url, pairs[::-1], 1, seconds / _ROUNDS, one)
            drive(url, pairs, clients, seconds / _ROUNDS, many)
    print("clients  requests  per second  p50 ms  p99 ms  failed  unlike nhg generate")
    for size, load in ((1, one), (clients, many)):
        p50, p99 = 1000 * np.percentile(load.latencies or [np.nan], [50, 99])
        print(
            f"{size:>7}  {len(load.latencies):>8}  {load.rate:>10.1f}  {p50:>6.0f}  "
            f"{p99:>6.0f}  {load.failed:>6}  {load.different:>19}"
        )
    if one.failed or many.failed:
        raise SystemExit("some requests failed")
    print(
        f"{clients} clients get {many.rate / one.rate:.2f} times the throughput of one, "
        f"and {many.rate / generate_rate:.0%} of generate's"
    )


def report_waiting(flags: Sequence[str], long: Sequence[Pair], short: Sequence[Pair]) -> None:
    """Time one-article requests alone, and at random moments of a long request, and print both."""
    alone, beside, whole, moments = Load(), Load(), Load(), random.Random(0)
    with server_process(*flags) as (_, url):
        for pair in short:
            timed(url, [pair], alone)
        timed(url, long, whole)
    with server_process(*flags) as (_, url), ThreadPoolExecutor(1) as pool:
        request = pool.submit(timed, url, long, whole)
        for pair in short:
            if wait([request], moments.uniform(0, 2 * whole.latencies[0] / len(short))).done:
                break
            timed(url, [pair], beside)
        request.result()
    times = list(zip(alone.latencies, beside.latencies, strict=False))
    shares = [slow / max(_TIMES_ALONE * quick, _LEAST_ALLOWED) for quick, slow in times]
    print("one article         requests  p50 ms  max ms  unlike nhg generate")
    for name, load in {"alone": alone, f"beside {len(long)}": beside}.items():
        p50, most = 1000 * np.percentile(load.latencies or [np.nan], [50, 100])
        print(
            f"{name:<18}  {len(load.latencies):>8}  {p50:>6.0f}  {most:>6.0f}  {load.different:>19}"
        )
    print(
        f"{sum(share <= 1 for share in shares)} of {len(shares)} took at most {_TIMES_ALONE} times "
        f"their time alone, or {_LEAST_ALLOWED:g} s; the worst took {max(shares, default=0):.0%} "
        "of that"
    )
    print(
        f"the {len(long)} took {whole.latencies[0]:.1f} s alone and {whole.latencies[1]:.1f} s "
        f"beside them, with {whole.different} headlines unlike nhg generate"
    )


def _connection(url: str) -> closing[HTTPConnection]:
    return closing(HTTPConnection(urlsplit(url).netloc, timeout=3_600))


def _ask(connection: HTTPConnection, *articles: str) -> tuple[int, dict[str, Any]]:
    """The status and the body of the response to one request."""
    headers = {"Content-Type": "application/json"}
    if token := read_token(None):  # the server inherits it
        headers["Authorization"] = f"Bearer {token}"
    body = json.dumps({"articles": articles}).encode()
    connection.request("POST", "/v1/headlines", body, headers)
    response = connection.getresponse()
    return response.status, json.load(response)


def main() -> None:
    """Run the benchmark, and print its tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", help="Default: the default pretrained model.")
    parser.add_argument("--articles", help="As for `nhg generate`. Default: the default corpus.")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=24, help="For each number of clients.")
    parser.add_argument("--long", type=int, default=256, help="Articles of the long request.")
    parser.add_argument("--short", type=int, default=20, help="Most requests sent beside it.")
    arguments = parser.parse_args()
    if arguments.clients < 2 or min(arguments.seconds, arguments.long, arguments.short) <= 0:
        parser.error("give at least 2 clients, and some seconds and articles")
    source = (arguments.articles, None, None) if arguments.articles else None
    bodies = read_bodies(*source or (fetch_default_data(), "csv", "text"))
    longest = ServeConfig().max_characters
    usable = (body for body in bodies if 0 < len(body.strip()) <= longest)
    articles = list(islice(usable, needed := arguments.long + arguments.short))
    if len(articles) < needed:
        raise InputError(f"{needed} articles are needed: give more, or lower --long and --short")
    pairs, rate = generated(arguments.model, articles)
    length = np.mean(list(map(len, articles)))
    print(f"{needed} articles of {length:,.0f} characters; generate does {rate:.1f} a second")
    flags = ["--model", arguments.model] if arguments.model else []
    report_throughput(flags, pairs, arguments.clients, arguments.seconds, rate)
    report_waiting(flags, pairs[: arguments.long], pairs[arguments.long :])


if __name__ == "__main__":
    with exit_on_input_error():
        main()
