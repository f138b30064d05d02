"""Requests that meet in the queue. The model is held up, so that they are sure to."""

import asyncio
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import groupby

import pytest

from nhg_core.generation.options import GenerationOptions
from nhg_core.generation.predictor import Predictor
from nhg_core.models.folder import load_model
from nhg_core.serving import batching
from nhg_core.serving.model_provider import ModelProvider
from nhg_core.serving.schemas import HeadlineRequest
from tests.nhg_core.serving.running import (
    ARTICLE,
    ARTICLES,
    FAULTS,
    HEADLINE,
    MODEL,
    PATIENCE,
    POST,
    HeldPredictor,
    ask,
    metric,
    running,
    wait_until,
)
from tests.toy import CPU


@pytest.fixture(autouse=True)
def _timeless(monkeypatch):
    """No order depends on the clock. A first part has five short articles, and the next double."""
    monkeypatch.setattr(batching, "_STRETCH_SECONDS", 1e9)
    monkeypatch.setattr(batching, "_PART_SHARE", 0)


@contextmanager
def held(provider=None, **limits):
    """Yields the client, the predictor, and a function that leaves a request in the queue."""
    provider = provider or ModelProvider(HeldPredictor(load_model(MODEL, CPU)))
    predictor = provider.predictor
    with running(provider, **limits) as client, ThreadPoolExecutor(20) as pool:

        def enqueue(*articles, **options):
            before = metric(client, "nhg_queue_articles")
            future = pool.submit(ask, client, *articles, **options)
            wait_until(lambda: metric(client, "nhg_queue_articles") > before)
            return future

        try:
            pool.submit(ask, client, "hold")
            assert predictor.holding.wait(PATIENCE)
            yield client, predictor, enqueue
        finally:
            predictor.released.set()


def test_requests_with_equal_options_share_a_search_and_get_what_they_would_alone():
    asked = [([text], {"max_bytes": 15} if at % 2 else {}) for at, text in enumerate(ARTICLES)]
    with held() as (client, predictor, enqueue):
        futures = [enqueue(*articles, **options) for articles, options in asked]
        predictor.released.set()
        actual = [future.result().json()["headlines"] for future in futures]
        assert list(map(len, predictor.batches)) == [1, 8, 8]
        assert metric(client, "nhg_batch_articles_count") == 3
    alone = Predictor.load(MODEL)
    assert actual == [
        alone.headlines(articles, GenerationOptions(**options)) for articles, options in asked
    ]


def test_a_short_request_passes_between_the_parts_of_a_long_one():
    long = [*ARTICLES[:4], "hold", *ARTICLES[4:]]
    predictor = HeldPredictor(load_model(MODEL, CPU))
    with running(ModelProvider(predictor)) as client, ThreadPoolExecutor() as pool:
        first = pool.submit(ask, client, *long, candidates=1, attribution=True)
        assert predictor.holding.wait(PATIENCE)
        second = pool.submit(ask, client, ARTICLE)
        wait_until(lambda: metric(client, "nhg_queue_articles") == len(long) - 5 + 1)
        predictor.released.set()
        assert second.result().json()["headlines"] == [HEADLINE]
        answer = first.result().json()
    assert predictor.batches == [long[:5], [ARTICLE], long[5:15], long[15:]]
    assert answer["headlines"] == Predictor.load(MODEL).headlines(long, GenerationOptions())
    sources = ["".join(row[0]["attribution"]["source"]) for row in answer["candidates"] if row]
    assert sources == [article.replace(" ", "") for article in ARTICLES]


def test_a_part_pauses_between_two_steps_while_a_short_request_is_answered():
    def step(encoding, state, previous, *more):
        sources.append(len(previous))
        is_searching.set()
        assert is_queued.wait(PATIENCE)
        return real_step(encoding, state, previous, *more)

    predictor, long, sources = Predictor.load(MODEL), ARTICLES[:5], []
    expected = predictor.headlines(long, GenerationOptions())
    is_searching, is_queued = threading.Event(), threading.Event()
    real_step, predictor.model.network.step = predictor.model.network.step, step
    with running(ModelProvider(predictor)) as client, ThreadPoolExecutor() as pool:
        first = pool.submit(ask, client, *long)
        assert is_searching.wait(PATIENCE)
        second = pool.submit(ask, client, ARTICLE)
        wait_until(lambda: metric(client, "nhg_queue_articles") == 1)
        is_queued.set()
        assert second.result().json()["headlines"] == [HEADLINE]
        assert first.result().json()["headlines"] == expected
    assert [size for size, _ in groupby(sources)][:3] == [5, 1, 5]


def test_long_requests_take_turns_and_share_parts_that_stop_growing():
    with held() as (_, predictor, enqueue):
        futures = [enqueue(*[text] * size) for text, size in (("a", 200), ("b", 3), ("c", 30))]
        predictor.released.set()
        assert [len(future.result().json()["headlines"]) for future in futures] == [200, 3, 30]
    parts = ["a" * 5, "b" * 3 + "c" * 7, "a" * 20, "c" * 23 + "a" * 17, "a" * 64, "a" * 64]
    assert list(map("".join, predictor.batches[1:-1])) == parts


def test_a_part_has_few_long_articles_however_fast_earlier_parts_were(monkeypatch):
    monkeypatch.setattr(batching, "_PART_CHARACTERS", 2_000)
    with held() as (client, predictor, enqueue):
        future = enqueue(*[""] * 35)
        predictor.released.set()
        assert future.result().status_code == 200
        assert ask(client, *(" " * size for size in (900, 900, 900, 3_000, 9))).status_code == 200
    assert list(map(len, predictor.batches)) == [1, 5, 10, 20, 2, 1, 1, 1]


def test_parts_of_a_slow_model_shrink_to_one_article(monkeypatch):
    monkeypatch.setattr(batching, "_STRETCH_SECONDS", 1e-9)
    with held() as (_, predictor, enqueue):
        future = enqueue(*[""] * 8)
        predictor.released.set()
        assert future.result().status_code == 200
    assert list(map(len, predictor.batches)) == [1, 5, 1, 1, 1]


def test_long_requests_get_their_share_after_a_batch_of_short_ones(monkeypatch):
    monkeypatch.setattr(batching, "_PART_SHARE", 1e9)
    with held() as (_, predictor, enqueue):
        futures = [enqueue("short"), enqueue(*[""] * 8)]
        predictor.released.set()
        assert [future.result().status_code for future in futures] == [200, 200]
    assert list(map(len, predictor.batches)) == [1, 5, 3, 1]


def test_a_long_request_ends_at_its_first_failed_part():
    with held() as (client, predictor, enqueue):
        future = enqueue("refuse", *[""] * 20)
        predictor.released.set()
        assert future.result().status_code == 422
        assert ask(client, "", "").status_code == 200
    assert list(map(len, predictor.batches)) == [1, 5, 2]


def test_a_request_keeps_its_version_through_a_promotion():
    provider = ModelProvider(HeldPredictor(load_model(MODEL, CPU)))
    with held(provider) as (_, old, enqueue):
        futures = [enqueue(*["old"] * 8)]
        provider.predictor = new = HeldPredictor(old.model)
        old.version, new.version = 1, 2
        futures.append(enqueue("new", "new"))
        old.released.set()
        assert [future.result().json()["version"] for future in futures] == [1, 2]
    assert (list(map(len, old.batches)), new.batches) == ([1, 5, 3], [["new", "new"]])


def test_the_three_protocols_share_a_search_and_a_queue():
    tensor = {"name": "articles", "datatype": "BYTES", "shape": [1], "data": [ARTICLE]}
    bodies = {
        "/v1/headlines": {"articles": [ARTICLE]},
        "/v2/models/nhg/infer": {"inputs": [tensor]},
        "/v1/completions": {"model": "nhg", "prompt": ARTICLE},
    }
    with held(max_queue=3) as (client, predictor, _), ThreadPoolExecutor() as pool:
        futures = [pool.submit(client.post, path, json=body) for path, body in bodies.items()]
        wait_until(lambda: metric(client, "nhg_queue_articles") == 3)
        refused = [client.post(path, json=body) for path, body in bodies.items()]
        predictor.released.set()
        assert all(HEADLINE in future.result().text for future in futures)
    assert predictor.batches[1:] == [[ARTICLE] * 3]
    assert {(each.status_code, "Retry-After" in each.headers) for each in refused} == {(429, True)}
    ours, v2, openai = (each.json() for each in refused)
    assert ours["detail"] == v2["error"] == openai["error"]["message"]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_request_that_fails_takes_no_other_with_it(fault):
    with held() as (_, predictor, enqueue):
        futures = [enqueue(article) for article in (ARTICLE, fault, "refuse", ARTICLE)]
        futures.append(enqueue(ARTICLE, min_words=9, max_bytes=5))
        predictor.released.set()
        first, _, refused, last, _ = responses = [future.result() for future in futures]
    assert len(predictor.batches[1]) == 4
    assert [response.status_code for response in responses] == [200, 500, 422, 200, 422]
    assert first.json()["headlines"] == last.json()["headlines"] == [HEADLINE]
    assert refused.json() == {"detail": "this model needs a parser"}


def test_a_full_queue_says_when_to_come_back_and_an_empty_one_takes_any_request():
    with held(max_queue=3) as (client, predictor, enqueue):
        accepted = [enqueue(ARTICLE, ARTICLE), enqueue(ARTICLE)]
        refused = ask(client, ARTICLE)
        assert refused.status_code == 429
        assert int(refused.headers["Retry-After"]) >= 1
        assert client.get("/healthz").status_code == 200
        predictor.released.set()
        assert [item.result().status_code for item in accepted] == [200, 200]
        assert ask(client, *[ARTICLE] * 4).status_code == 200


@pytest.mark.parametrize("size", [1, 9])
def test_a_client_that_leaves_gives_up_its_place(size):
    body = json.dumps({"articles": ["left"] * size})
    request = f"{POST}Content-Length: {len(body)}\r\n\r\n{body}"
    with held() as (client, predictor, _):
        with socket.create_connection((client.base_url.host, client.base_url.port)) as raw:
            raw.sendall(request.encode())
            wait_until(lambda: metric(client, "nhg_queue_articles") == size)
        wait_until(lambda: metric(client, "nhg_queue_articles") == 0)
        predictor.released.set()
        assert ask(client, ARTICLE).status_code == 200
        assert metric(client, "nhg_requests_total", status="499") == 1
    assert predictor.batches == [["hold"], [ARTICLE]]


def test_a_wait_gathers_returning_clients_and_never_holds_up_a_lone_one(monkeypatch):
    monkeypatch.setattr(batching, "_RETURN_SHARE", 1e12)
    monkeypatch.setattr(batching, "_LONGEST_RETURN", 2 * PATIENCE)
    monkeypatch.setattr(batching, "answer_all", lambda _, requests: [[]] * len(requests))
    sizes = []

    async def clients(count):
        async def client(delay):
            for _ in range(3):
                await batcher.submit(None, HeadlineRequest(articles=[""]))
                await asyncio.sleep(delay)

        batcher = batching.Batcher(99, sizes.append)
        async with asyncio.timeout(PATIENCE):
            done = asyncio.gather(*(client(number / 200) for number in range(count)))
            worker = asyncio.create_task(batcher.run())
            await done
        worker.cancel()

    asyncio.run(clients(1))
    asyncio.run(clients(4))
    assert sizes == [1, 1, 1, 4, 4, 4]
