"""OpenAI's routes, with OpenAI's own client, which here also validates each response."""

import openai
import pytest

from tests.nhg_core.serving.running import ARTICLE, ARTICLES, HEADLINE, ask, metric, running

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # OpenAI says so of completions

MESSAGES = [{"role": "user", "content": ARTICLE}]


def openai_client(client, prefix="/v1", key="unused", is_strict=True):
    return openai.OpenAI(
        base_url=f"{client.base_url}{prefix}",
        api_key=key,
        max_retries=0,
        http_client=openai.DefaultHttpxClient(trust_env=False),
        _strict_response_validation=is_strict,
    )


@pytest.fixture
def api(client):
    with openai_client(client) as api:
        yield api


def chat(api, messages=MESSAGES, model="nhg", **options):
    return api.chat.completions.create(model=model, messages=messages, **options)


def candidates(client, *articles, count):
    rows = ask(client, *articles, candidates=count).json()["candidates"]
    return [candidate["headline"] for row in rows for candidate in row]


@pytest.mark.parametrize("prefix", ["/v1", "/openai/v1"])
def test_chat_and_completions_give_the_headlines_of_our_own_route(client, prefix):
    expected = ask(client, ARTICLE).json()
    with openai_client(client, prefix) as api:
        assert [model.id for model in api.models.list()] == [api.models.retrieve("nhg").id]
        reply = chat(api, temperature=0.2, user="desk", seed=1)
        completion = api.completions.create(model="nhg", prompt=ARTICLE)
    [choice] = reply.choices
    assert choice.message.content == completion.choices[0].text == HEADLINE
    assert (choice.finish_reason, [choice.support]) == ("stop", expected["support"])
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (14, 5)


def test_the_article_is_the_text_of_the_users_last_message(api, client):
    parts = [{"type": "text", "text": text} for text in (ARTICLE, "More is to come.")]
    messages = [
        {"role": "system", "content": "You write headlines."},
        {"role": "user", "content": ARTICLES[0]},
        {"role": "assistant", "content": None},
        {"role": "user", "content": parts},
    ]
    assert chat(api, messages).choices[0].message.content == HEADLINE
    reply = chat(api, extra_body={"max_chars": 20, "case": "title"})
    expected = ask(client, ARTICLE, max_chars=20, case="title").json()["headlines"]
    assert [reply.choices[0].message.content] == expected != [HEADLINE]


def test_each_prompt_gets_n_choices_though_it_has_no_headline(api, client):
    reply = api.completions.create(model="nhg", prompt=[ARTICLES[0], "", ARTICLE], n=3)
    expected = candidates(client, ARTICLES[0], ARTICLE, count=3)
    assert [choice.text for choice in reply.choices] == [*expected[:3], "", "", "", *expected[3:]]
    assert [choice.index for choice in reply.choices] == list(range(9))
    [none] = chat(api, [{"role": "user", "content": " "}]).choices
    assert (none.message.content, "no story" in none.message.refusal) == ("", True)


def test_a_limit_on_tokens_cuts_the_headline_and_says_so(api):
    ends = [chat(api, max_completion_tokens=limit).choices[0] for limit in (2, 5)]
    assert [(end.message.content, end.finish_reason) for end in ends] == [
        ("Harn sells", "length"),
        (HEADLINE, "stop"),
    ]


def test_a_stream_adds_up_to_the_whole_answer(api, client):
    expected, options = candidates(client, ARTICLE, count=2), {"model": "nhg", "n": 2}
    usage = {"include_usage": True}
    with api.chat.completions.stream(messages=MESSAGES, stream_options=usage, **options) as stream:
        reply = stream.get_final_completion()
    assert [choice.message.content for choice in reply.choices] == expected
    assert reply.usage == chat(api, n=2).usage
    texts = ["", ""]
    # The client's model of these chunks wants a finish_reason in each, which OpenAI omits too.
    with openai_client(client, is_strict=False) as lenient:
        for chunk in lenient.completions.create(prompt=ARTICLE, stream=True, **options):
            texts[chunk.choices[0].index] += chunk.choices[0].text
    assert texts == expected
    raw = client.post("/v1/completions", json={"prompt": ARTICLE, "stream": True, **options})
    assert raw.text.endswith("}\n\ndata: [DONE]\n\n")


IMAGE = [{"type": "image_url", "image_url": {"url": "data:,"}}]
REFUSED = {
    "another model": ({"model": "gpt"}, 404, "is named nhg"),
    "no user": ({"messages": [{"role": "system", "content": "a"}]}, 400, "the role user"),
    "an image": ({"messages": [{"role": "user", "content": IMAGE}]}, 400, "only text"),
    "many choices": ({"n": 11}, 400, "n must be at most 10"),
    "long article": ({"messages": [{"role": "user", "content": "a" * 1_001}]}, 400, "1,000"),
    "large body": ({"user": "a" * 50_000}, 413, "50,000 bytes"),
    "no room": ({"extra_body": {"min_words": 9, "max_bytes": 5}, "stream": True}, 400, "fit"),
}


@pytest.mark.parametrize(("options", "status", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_bad_request_raises_the_clients_own_error_with_its_cause(api, options, status, cause):
    with pytest.raises(openai.APIStatusError) as raised:
        chat(api, **options)
    assert (raised.value.status_code, raised.value.type) == (status, "invalid_request_error")
    assert cause in raised.value.body["message"]


def test_the_api_key_is_the_token_and_requests_are_counted():
    with running(token="s3cret", max_articles=2) as client:
        with openai_client(client, key="wrong") as api:
            for call in (api.models.list, lambda: chat(api)):
                with pytest.raises(openai.AuthenticationError, match="the token is wrong"):
                    call()
        with openai_client(client, key="s3cret") as api:
            assert chat(api).choices[0].message.content == HEADLINE
            with pytest.raises(openai.BadRequestError, match="at most 2 items"):
                api.completions.create(model="nhg", prompt=ARTICLES[:3])
        client.headers = {"Authorization": "Bearer s3cret"}
        counts = [metric(client, "nhg_requests_total", status=s) for s in ("200", "400", "401")]
        assert counts == [1, 1, 1]
