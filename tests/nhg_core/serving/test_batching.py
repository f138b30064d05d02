"""Requests that meet in the queue. The model is held up, so that they are sure to."""

import asyncio
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from nhg_core.generation.options import GenerationOptions
from nhg_core.generation.predictor import Predictor
from nhg_core.models.folder import load_model
from nhg_core.serving import batching
from nhg_core.serving.model_provider import ModelProvider
from nhg_core.serving.schemas import HeadlineRequest, HeadlineResponse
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


@contextmanager
def held(**limits):
    """Yields the client, the predictor, and a function that leaves a request in the queue."""
    predictor = HeldPredictor(load_model(MODEL, CPU))
    with running(ModelProvider(predictor), **limits) as client, ThreadPoolExecutor(20) as pool:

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
    asked = [(ARTICLES[at : at + 2], {"max_bytes": 15} if at % 4 else {}) for at in range(0, 16, 2)]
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


def test_a_batch_stops_growing_and_the_oldest_request_goes_first():
    with held() as (_, predictor, enqueue):
        futures = [enqueue(*[""] * size) for size in (40, 100, 30, 24)]
        predictor.released.set()
        assert [len(future.result().json()["headlines"]) for future in futures] == [40, 100, 30, 24]
    assert list(map(len, predictor.batches)) == [1, 64, 100, 30]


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


def test_a_client_that_leaves_gives_up_its_place():
    body = json.dumps({"articles": ["left"]})
    request = f"{POST}Content-Length: {len(body)}\r\n\r\n{body}"
    with held() as (client, predictor, _):
        with socket.create_connection((client.base_url.host, client.base_url.port)) as raw:
            raw.sendall(request.encode())
            wait_until(lambda: metric(client, "nhg_queue_articles") == 1)
        wait_until(lambda: metric(client, "nhg_queue_articles") == 0)
        predictor.released.set()
        assert ask(client, ARTICLE).status_code == 200
        assert metric(client, "nhg_requests_total", status="499") == 1
    assert predictor.batches == [["hold"], [ARTICLE]]


def test_the_pause_gathers_returning_clients_and_never_holds_up_a_lone_one(monkeypatch):
    monkeypatch.setattr(batching, "_PAUSE_SHARE", 1e12)
    monkeypatch.setattr(batching, "_LONGEST_PAUSE", 2 * PATIENCE)
    sizes = []

    def answer(requests):
        sizes.append(len(requests))
        return [HeadlineResponse(headlines=[""], support=[0], warnings=[[]])] * len(requests)

    async def clients(count):
        async def client(delay):
            for _ in range(3):
                await batcher.submit(HeadlineRequest(articles=[""]))
                await asyncio.sleep(delay)

        batcher = batching.Batcher(answer, 99)
        async with asyncio.timeout(PATIENCE):
            done = asyncio.gather(*(client(number / 200) for number in range(count)))
            worker = asyncio.create_task(batcher.run())
            await done
        worker.cancel()

    asyncio.run(clients(1))
    asyncio.run(clients(4))
    assert sizes == [1, 1, 1, 4, 4, 4]
