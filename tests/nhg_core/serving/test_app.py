"""The routes, over real HTTP."""

import json
import subprocess
import sys

import pytest

from nhg_core.errors import InputError
from nhg_core.serving.http import TOKEN_VARIABLE, read_token
from tests.nhg_core.serving.proxy import proxy_to
from tests.nhg_core.serving.running import (
    ARTICLE,
    HEADLINE,
    JSON,
    POST,
    ask,
    connect,
    metric,
    running,
    wait_until,
)


def test_each_article_gets_a_headline_with_its_check_or_the_reason_for_none(client):
    answer = ask(client, ARTICLE, "", " \n").json()
    assert answer["headlines"] == [HEADLINE, "", ""]
    assert answer["support"][0] > 0.5
    assert answer["support"][1:] == [0, 0]
    kinds = [[warning["kind"] for warning in warnings] for warnings in answer["warnings"]]
    assert kinds == [[], ["no_story"], ["no_story"]]
    assert ask(client).json() == {"headlines": [], "support": [], "warnings": []}
    assert ask(client, "", attribution=True).json()["candidates"] == [[]]
    assert client.get("/healthz").json() == {"status": "ok", "language": "en"}


def test_a_monitor_may_ask_for_the_head_alone(client):
    assert [client.head(path).status_code for path in ("/healthz", "/")] == [200, 200]


def test_options_steer_length_words_and_case(client):
    def headline(**options):
        return ask(client, ARTICLE, **options).json()["headlines"][0]

    assert 0 < len(headline(max_bytes=15)) <= 15 < len(HEADLINE)
    assert len(headline(min_words=7).split()) > len(HEADLINE.split())
    assert 0 < len(headline(max_chars=20)) <= 20
    assert "Friday" not in headline(avoid=["Friday"]) != ""
    assert "town" in headline(include=["town"]).lower()
    assert headline(case="title") == "Harn Sells Ferry on Friday"
    assert headline(max_bytes=None, case=None, attribution=None) == HEADLINE


def test_each_candidate_has_its_own_attribution(client):
    other = "Nearby Calder opened its new school on Monday."
    answer = ask(client, other, "", ARTICLE, candidates=3, attribution=True).json()
    assert list(map(len, answer["candidates"])) == [3, 0, 3]
    assert answer["candidates"][2][0]["headline"] == answer["headlines"][2] == HEADLINE
    for article, candidates in zip((other, ARTICLE), answer["candidates"][::2], strict=True):
        assert candidates == sorted(candidates, key=lambda item: -item["score"])
        for candidate in candidates:
            source, headline, weights = candidate["attribution"].values()
            assert "".join(source) == article.replace(" ", "")
            assert " ".join(headline).lower() == candidate["headline"].lower()
            assert [len(row) for row in weights] == [len(source)] * len(headline)
    [[plain]] = ask(client, ARTICLE, candidates=1).json()["candidates"]
    assert list(plain) == ["headline", "score", "log_prob", "support", "warnings"]


def test_the_sentences_that_were_read_are_listed_on_request(client):
    answer = ask(client, f"<p>{ARTICLE}</p><p>It sank in May.</p>", "", sentences=True).json()
    assert answer["sentences"] == [[ARTICLE], []]


REFUSED = {
    "nothing": (b"", 400, "EOF while parsing"),
    "cut short": (b'{"articles": ["a"', 400, "line 1 column 17"),
    "not UTF-8": (b'{"articles": ["\xff"]}', 400, "not UTF-8"),
    "UTF-16": ('{"articles": []}'.encode("utf-16"), 400, "not UTF-8"),
    "lone surrogate": (rb'{"articles": ["\ud800"]}', 400, "hex escape"),
    "lone surrogate in a key": (rb'{"\udc00": 1}', 400, "surrogate"),
    "deep nesting": (b'{"articles":' + b"[" * 20_000 + b"]" * 20_000 + b"}", 400, "recursion"),
    "endless number": (b'{"articles": [], "max_bytes": ' + b"9" * 9_000 + b"}", 400, "range"),
    "NaN": (
        b'{"articles": [], "length_penalty": NaN}',
        422,
        "length_penalty must be a finite number",
    ),
    "infinity": (b'{"articles": [], "max_bytes": Infinity}', 422, "max_bytes must be a whole"),
    "a list": (["a"], 422, "the body must be an object"),
    "no articles": ({}, 422, "articles is missing"),
    "one string": ({"articles": "a"}, 422, "articles must be a list"),
    "null": ({"articles": ["a", None]}, 422, "articles[1] must be a string"),
    "quoted number": ({"articles": [], "max_bytes": "60"}, 422, "max_bytes must be a whole"),
    "zero": ({"articles": [], "max_chars": 0}, 422, "max_chars must be at least 1"),
    "no such case": ({"articles": [], "case": "a"}, 422, "case must be 'sentence' or 'title'"),
    "unknown key": ({"articles": [], "max_byte" + "s" * 999: 9}, 422, "max_bytess"),
    "long article": ({"articles": ["a" * 1_001]}, 422, "at most 1,000 characters"),
    "many articles": ({"articles": [""] * 33}, 422, "at most 32 items"),
    "many maps": ({"articles": [""] * 32, "candidates": 9, "attribution": True}, 422, "256"),
    "many words": ({"articles": [], "avoid": ["a"] * 51}, 422, "at most 50 items"),
    "long word": ({"articles": [], "include": ["a" * 101]}, 422, "at most 100 characters"),
    "no word": ({"articles": [], "include": ["?"]}, 422, "include cannot be '?'"),
    "both": ({"articles": [], "include": ["a"], "avoid": ["a"]}, 422, "while 'a' is avoided"),
    "no room": ({"articles": ["a"], "min_words": 9, "max_bytes": 5}, 422, "cannot fit"),
    "large body": (b" " * 5_000_000, 413, "50,000 bytes"),
}


@pytest.mark.parametrize(("body", "status", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_bad_request_is_refused_with_its_cause(client, body, status, cause):
    content = body if isinstance(body, bytes) else json.dumps(body)
    response = client.post("/v1/headlines", content=content, headers=JSON)
    assert response.status_code == status
    assert cause in response.json()["detail"]
    assert len(response.content) < 300


def test_a_chunked_body_is_held_to_the_limit_to_the_byte(client):
    def status(size):
        chunks = iter([b"\xef\xbb\xbf", b'{"articles": []}', *[b" " * 1_000] * 49, b" " * size])
        return client.post("/v1/headlines", content=chunks, headers=JSON).status_code

    assert [status(981), status(982)] == [200, 413]


def test_a_body_that_never_ends_is_given_up():
    with running(body_seconds=0.05) as client:
        with connect(client) as raw:
            raw.sendall(f"{POST}Content-Length: 9\r\n\r\n{{".encode())
            assert raw.makefile("rb").read().startswith(b"HTTP/1.1 408")
        assert metric(client, "nhg_requests_total", status="408") == 1


UNFINISHED = {
    "nothing": "",
    "headers": POST,
    "the headers of a second request": f"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n{POST}",
    "a refused body": f"{POST}Content-Length: 99999999\r\n\r\n",
    "an unread body": "GET /healthz HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999\r\n\r\n",
}


@pytest.mark.parametrize("sent", UNFINISHED.values(), ids=UNFINISHED)
def test_an_unfinished_request_is_closed_though_bytes_keep_trickling_in(sent):
    def is_closed():
        try:
            raw.send(b"x" if sent else b"")
            return not raw.recv(4096)
        except BlockingIOError:
            return False
        except ConnectionError:
            return True

    with running(header_seconds=0.1) as client, connect(client) as raw:
        raw.sendall(sent.encode())
        raw.setblocking(False)
        wait_until(is_closed)


def test_the_time_out_for_headers_spares_a_request_that_is_being_answered():
    body = json.dumps({"articles": [ARTICLE]})
    with running(header_seconds=0.5) as client, connect(client) as raw:
        raw.sendall(f"{POST}Content-Length: {len(body)}\r\n\r\n".encode())
        with connect(client) as later:
            assert later.recv(1) == b""
        raw.sendall(body.encode())
        assert HEADLINE.encode() in raw.makefile("rb").read()


def test_the_openapi_description_states_this_servers_limits(client):
    route = client.get("/openapi.json").json()["paths"]["/v1/headlines"]["post"]
    schema = route["requestBody"]["content"]["application/json"]["schema"]
    articles = schema["properties"]["articles"]
    assert (articles["maxItems"], articles["items"]["maxLength"]) == (32, 1_000)
    assert set(map(int, route["responses"])) == {200, 400, 403, 408, 413, 415, 422, 429, 503}


def test_a_token_guards_headlines_and_metrics_but_not_health_or_the_page():
    with running(token="s3cret") as client:
        for offered in (b"", b"Bearer", b"Bearer s3cre", b"Bearer s3cr\xe9t", b"Basic s3cret"):
            client.headers = {"Authorization": offered}
            response = client.post("/v1/headlines", content=b"not JSON")
            assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
        statuses = [client.get(path).status_code for path in ("/metrics", "/healthz", "/")]
        assert statuses == [401, 200, 200]
        client.headers = {"Authorization": "Bearer s3cret"}
        assert ask(client, ARTICLE).json()["headlines"] == [HEADLINE]
        assert metric(client, "nhg_requests_total", status="401") == 5
        assert metric(client, "nhg_request_seconds_count") == 1


def test_the_token_comes_from_a_file_before_the_environment_and_is_never_empty(
    tmp_path, monkeypatch
):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    assert read_token(None) is None
    monkeypatch.setenv(TOKEN_VARIABLE, "one")
    (file := tmp_path / "token").write_bytes(b"\xef\xbb\xbftwo\r\n")
    assert (read_token(None), read_token(str(file))) == ("one", "two")
    monkeypatch.setenv(TOKEN_VARIABLE, "")
    with pytest.raises(InputError, match=f"{TOKEN_VARIABLE} must hold one token"):
        read_token(None)


@pytest.mark.slow
@pytest.mark.parametrize("token", [None, "s3cret"])
def test_schemathesis_finds_no_fault(token, tmp_path):
    with running(token=token, max_articles=8, max_characters=300) as client:
        command = [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{client.base_url}/openapi.json"),
            *("--max-examples", "150", "--seed", "1", "--request-timeout", "120"),
            *("--checks", "all", "--suppress-health-check", "all"),
            # No schema can say that min_words must fit into max_bytes.
            *("--exclude-checks", "positive_data_acceptance"),
            *(("--header", f"Authorization: Bearer {token}") if token else ()),
        ]
        result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
        assert result.returncode == 0, result.stdout + result.stderr
        client.headers = {"Authorization": f"Bearer {token}"}
        counts = {
            item: metric(client, "nhg_requests_total", status=item) for item in ("200", "422")
        }
        assert min(counts.values()) > 30
        assert metric(client, "nhg_requests_total", status="500") is None


def test_a_slash_after_a_route_leads_to_it_also_under_a_proxys_prefix(client):
    asked = {"json": {"articles": [ARTICLE]}, "follow_redirects": True}
    assert client.post("/v1/headlines/", **asked).json()["headlines"] == [HEADLINE]
    with proxy_to(client) as url:
        for path in ("docs", "healthz", "v1/models", "v2"):
            response = client.get(f"{url}/{path}/", follow_redirects=True)
            assert (response.status_code, response.url) == (200, f"{url}/{path}")
    assert client.get("/none/", follow_redirects=True).status_code == 404
