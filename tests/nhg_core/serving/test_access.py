"""What a server without a token lets in. Every request goes to loopback; only its headers vary."""

import json

import pytest

from tests.nhg_core.serving.running import ARTICLE, HEADLINE, JSON, connect, running

BODY = json.dumps({"articles": [ARTICLE]})


def post(client, **headers):
    return client.post("/v1/headlines", content=BODY, headers=JSON | headers)


@pytest.mark.parametrize(
    "host",
    [
        *("localhost", "LOCALHOST.:8000", "nhg.localhost:8000", "127.0.0.1:8000"),
        *("127.0.0.2:9999", "[::1]:9999", "[::ffff:127.0.0.1]"),
    ],
)
def test_any_name_of_loopback_is_answered_on_any_forwarded_port(client, host):
    assert post(client, Host=host).json()["headlines"] == [HEADLINE]
    assert post(client, Host=host, Origin=f"http://{host}").status_code == 200


@pytest.mark.parametrize(
    "host", ["news.example", "localhost.news.example:8000", "127.0.0.1.example", "localhost@x", ""]
)
def test_a_foreign_host_is_refused_on_every_route(client, host):
    refused = post(client, Host=host, Origin=f"http://{host}")
    assert (refused.status_code, "Host" in refused.json()["detail"]) == (403, True)
    for path in ("/", "/healthz", "/metrics", "/openapi.json"):
        assert client.get(path, headers={"Host": host}).status_code == 403


@pytest.mark.parametrize("origin", ["http://news.example:8000", "null", "http://localhost:3000"])
def test_a_foreign_origin_is_refused(client, origin):
    refused = post(client, Host="localhost:8000", Origin=origin)
    assert (refused.status_code, "Origin" in refused.json()["detail"]) == (403, True)


def test_only_json_may_be_posted(client):
    def status(kind):
        return post(client, **{"Content-Type": kind}).status_code

    forms = ("application/x-www-form-urlencoded", "multipart/form-data")
    assert set(map(status, ("text/plain", "text/plain; application/json", *forms))) == {415}
    assert client.post("/v1/headlines", content=BODY).status_code == 415
    assert status("Application/JSON; charset=utf-8") == 200


def test_a_probe_may_name_the_pods_address_or_no_host(client):
    pod = {"Host": "192.0.2.7:8000"}
    assert client.get("/healthz", headers=pod).status_code == 200
    assert post(client, **pod).status_code == 403
    with connect(client) as raw:
        raw.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
        assert b" 200 " in raw.makefile("rb").readline()


def test_the_name_that_the_server_was_started_with_is_its_own():
    with running(loopback_host="Laptop") as client:
        assert post(client, Host="laptop:8000").status_code == 200


def test_a_proxy_may_pass_any_headers_to_a_server_with_a_token():
    proxied = {
        "Host": "news.example",
        "Origin": "https://desk.example",
        "Content-Type": "text/plain",
    }
    with running(token="s3cret") as client:
        assert post(client, **proxied).status_code == 401
        assert post(client, **proxied, Authorization="Bearer s3cret").status_code == 200


def test_a_server_that_is_open_to_other_machines_answers_to_any_name_but_only_to_json():
    with running(loopback_host=None) as client:
        assert post(client, Host="nhg.news.svc:8000").status_code == 200
        assert post(client, **{"Content-Type": "text/plain"}).status_code == 415
