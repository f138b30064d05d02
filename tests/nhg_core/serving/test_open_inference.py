"""The Open Inference Protocol, with Triton's own client and as its specification spells it."""

import json
import shutil
from contextlib import closing

import numpy as np
import pytest
from tritonclient import http as triton
from tritonclient.utils import InferenceServerException

from nhg_core.serving.model_provider import RegistryModelProvider
from tests.nhg_core.serving.running import (
    ARTICLE,
    ARTICLES,
    HEADLINE,
    PATIENCE,
    STORED,
    ask,
    metric,
    running,
)

INFER = "/v2/models/nhg/infer"
TEXTS = [*ARTICLES[:3], "", "The town of Hårn sold its old ferry on Friday — “at last”."]


def triton_client(client):
    address = client.base_url.netloc.decode()
    return closing(triton.InferenceServerClient(address, network_timeout=PATIENCE))


def tensor(texts, binary=True):
    array = np.array(texts, dtype=object)
    return triton.InferInput("articles", array.shape, "BYTES").set_data_from_numpy(array, binary)


def body(**changes):
    return {"inputs": [{"name": "articles", "datatype": "BYTES", "shape": [1], **changes}]}


@pytest.mark.parametrize("binary_input", [True, False])
@pytest.mark.parametrize("binary_output", [None, True, False])
def test_tritons_client_gets_the_headlines_of_our_own_route(client, binary_input, binary_output):
    expected = ask(client, *TEXTS, max_chars=20).json()["headlines"]
    assert expected != ask(client, *TEXTS).json()["headlines"]
    outputs = (
        None if binary_output is None else [triton.InferRequestedOutput("headlines", binary_output)]
    )
    with triton_client(client) as v2:
        options = {"request_id": "7", "parameters": {"max_chars": 20}, "timeout": 10**9}
        result = v2.infer("nhg", [tensor(TEXTS, binary_input)], outputs=outputs, **options)
    if binary_output is not False:
        expected = [headline.encode() for headline in expected]
    assert result.as_numpy("headlines").tolist() == expected
    assert result.get_response()["id"] == "7"


def test_tritons_client_reads_the_metadata_and_each_error(client):
    with triton_client(client) as v2:
        assert (v2.is_server_live(), v2.is_server_ready(), v2.is_model_ready("nhg")) == (True,) * 3
        assert (v2.is_model_ready("other"), v2.is_model_ready("nhg", "1")) == (False, False)
        assert v2.get_server_metadata()["extensions"] == ["binary_tensor_data"]
        [described] = v2.get_model_metadata("nhg")["inputs"]
        assert described == {"name": "articles", "datatype": "BYTES", "shape": [-1]}
        assert v2.infer("nhg", [tensor([])]).as_numpy("headlines").tolist() == []
        with pytest.raises(InferenceServerException, match=r"404.*is named nhg"):
            v2.infer("other", [tensor([ARTICLE])])
        with pytest.raises(InferenceServerException, match=r"400.*at most 1,000 characters"):
            v2.infer("nhg", [tensor(["a" * 1_001])])
        with pytest.raises(InferenceServerException, match=r"400.*UTF-8"):
            v2.infer("nhg", [tensor([b"\xff"])])
        with pytest.raises(InferenceServerException, match=r"415.*compressed"):
            v2.infer("nhg", [tensor([ARTICLE])], request_compression_algorithm="gzip")
        with pytest.raises(InferenceServerException, match=r"404.*Not Found"):
            v2.get_model_config("nhg")


def test_plain_json_gets_the_specifications_answer(client):
    output = {"name": "headlines", "datatype": "BYTES", "shape": [1], "data": [HEADLINE]}
    for data, shape in (([ARTICLE], [1]), ([[ARTICLE]], [1, 1]), ([ARTICLE], [-1])):
        asked = body(data=data, shape=shape)
        assert client.post(INFER, json=asked).json() == {"model_name": "nhg", "outputs": [output]}
    asked = {"text_input": ARTICLE, "parameters": {"avoid": "Friday"}}
    answer = client.post("/v2/models/nhg/generate", json=asked).json()
    assert [answer["text_output"]] == ask(client, ARTICLE, avoid=["Friday"]).json()["headlines"]


REFUSED = {
    "no input": ({"inputs": []}, "inputs cannot be empty"),
    "another name": (body(name="text", data=["a"]), "inputs[0].name must be 'articles'"),
    "numbers": (body(datatype="FP32", data=[1.0]), "inputs[0].datatype must be 'BYTES'"),
    "a number": (body(data=[1]), "articles[0] must be a string"),
    "no data": (body(), "needs either data or binary_data_size"),
    "another shape": (body(data=["a", "b"]), "has 2 strings, unlike its shape"),
    "a negative shape": (body(data=["a"], shape=[-1, -1]), "unlike its shape"),
    "many articles": (body(data=[""] * 33, shape=[33]), "at most 32 items"),
    "a misspelling": (body(data=[""]) | {"parameters": {"max_char": 9}}, "max_char is not a known"),
    "no room": (body(data=["a"]) | {"parameters": {"min_words": 9, "max_bytes": 5}}, "cannot fit"),
    "another output": (body(data=[""]) | {"outputs": [{"name": "x"}]}, "must be 'headlines'"),
}


@pytest.mark.parametrize(("asked", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_bad_request_is_refused_with_its_cause(client, asked, cause):
    response = client.post(INFER, json=asked)
    assert (response.status_code, list(response.json())) == (400, ["error"])
    assert cause in response.json()["error"]


@pytest.mark.parametrize(
    ("data", "size", "length", "cause"),
    [
        (b"\x09\0\0\0abc", 7, None, "in the middle of a string"),
        (b"\0\0", 2, None, "in the middle of a string"),
        (b"\x01\0\0\0a", 9, None, "the 5 bytes that follow"),
        (b"", 0, "9999", "within the body"),
        (b"", 0, "many", "within the body"),
    ],
)
def test_a_damaged_binary_tensor_is_refused(client, data, size, length, cause):
    head = json.dumps(body(parameters={"binary_data_size": size})).encode()
    headers = {"Inference-Header-Content-Length": length or str(len(head))}
    response = client.post(INFER, content=head + data, headers=headers)
    assert (response.status_code, cause in response.json()["error"]) == (400, True)


def test_a_browser_must_post_json_and_a_foreign_host_gets_this_protocols_error(client):
    content, own = json.dumps(body(data=[""])), {"Origin": str(client.base_url)}
    assert client.post(INFER, content=content, headers=own).status_code == 415
    assert "Host" in client.get("/v2", headers={"Host": "news.example"}).json()["error"]
    for probe in ("live", "ready"):
        assert client.get(f"/v2/health/{probe}", headers={"Host": "192.0.2.7"}).json()[probe]


def test_the_token_guards_all_but_the_probes_and_only_the_live_version_answers(tmp_path):
    url = str(shutil.copytree(STORED / "registry-1", tmp_path / "registry"))
    headers = {"Authorization": "Bearer s3cret"}
    provider = RegistryModelProvider(url, PATIENCE, PATIENCE)
    with running(provider, token="s3cret") as client, triton_client(client) as v2:
        assert (v2.is_server_live(), v2.is_server_ready(), v2.is_model_ready("nhg")) == (True,) * 3
        assert {client.get(path).status_code for path in ("/v2", "/v2/models/nhg")} == {401}
        with pytest.raises(InferenceServerException, match=r"401.*needs a bearer token"):
            v2.infer("nhg", [tensor([ARTICLE])])
        assert v2.get_model_metadata("nhg", headers=headers)["versions"] == ["1"]
        result = v2.infer("nhg", [tensor([ARTICLE])], "1", headers={**headers})  # it adds its own
        assert result.get_response()["model_version"] == "1"
        with pytest.raises(InferenceServerException, match=r"404.*not being served"):
            v2.infer("nhg", [tensor([ARTICLE])], "2", headers={**headers})
        client.headers = headers
        counts = [metric(client, "nhg_requests_total", status=s) for s in ("200", "401", "404")]
        assert counts == [1, 1, 1]
