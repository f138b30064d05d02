"""The web page and the OpenAPI page, in Chromium."""

import re

import pytest

from nhg_core.generation.predictor import Predictor
from nhg_core.serving.model_provider import ModelProvider
from nhg_core.text.config import TextConfig
from tests.browser import chromium_page
from tests.nhg_core.serving.running import ARTICLE, HEADLINE, PATIENCE, ask, running
from tests.toy import random_model

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=1000 * PATIENCE)


@pytest.fixture(scope="module")
def tab():
    with chromium_page() as page:
        page.set_default_timeout(1000 * PATIENCE)
        yield page


@pytest.fixture
def page(tab):
    """Fails the test if a script fails, the policy is broken, or another host is wanted."""
    faults = []

    def on_console(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    def on_error(error):
        faults.append(error)

    def elsewhere(route):
        faults.append(route.request.url)
        route.abort()

    tab.route(re.compile(r"^(?!http://127\.0\.0\.1:)"), elsewhere)
    tab.on("console", on_console)
    tab.on("pageerror", on_error)
    tab.set_viewport_size({"width": 1280, "height": 800})
    yield tab
    tab.unroute_all()
    tab.remove_listener("console", on_console)
    tab.remove_listener("pageerror", on_error)
    assert faults == []


def submit(page, article):
    page.get_by_label("Article").fill(article)
    page.get_by_role("button", name="Write headlines").click()


def colours(page):
    script = "spans => spans.map(it => +it.style.getPropertyValue('--weight'))"
    return page.locator("#source span").evaluate_all(script)


def test_the_keyboard_alone_gets_headlines_their_sources_and_a_shorter_length(page, client):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    [ranked] = ask(client, ARTICLE, candidates=5, attribution=True).json()["candidates"]
    page.goto(str(client.base_url))
    expect(page.get_by_label("Article")).to_be_focused()
    page.keyboard.insert_text(ARTICLE)
    press("Control+Enter")
    expect(page.locator(".headline")).to_have_text([item["headline"] for item in ranked])
    expect(page.locator("#source")).to_have_text(ARTICLE)

    press(*["Tab"] * 4, "ArrowDown")
    _, words, weights = ranked[1]["attribution"].values()
    expect(page.locator("#words button")).to_have_text(["All words", *words])
    press("Tab", "Tab")
    expect(page.locator("#caption")).to_contain_text(f"“{words[0]}” attended to")
    assert colours(page) == pytest.approx(weights[0], abs=1e-3)

    page.get_by_role("slider", name="Length").focus()
    press("Home", "ArrowRight", "ArrowRight")
    expect(page.locator("#length-text")).to_have_text("at most 21 bytes")
    [short] = ask(client, ARTICLE, max_bytes=21, candidates=5).json()["headlines"]
    assert short not in ("", HEADLINE)
    expect(page.locator(".headline").first).to_have_text(short)


def test_markup_stays_text_in_the_source_the_headlines_and_an_error(page, client):
    markup = "<script>window.ran=1</script><img src=x onerror=window.ran=1>"
    response = page.goto(str(client.base_url))
    assert "default-src 'none'; script-src 'self';" in response.headers["content-security-policy"]
    submit(page, f"={ARTICLE} {markup}")
    expect(page.locator("#source")).to_contain_text("Harn sold its old ferry")
    expect(page.get_by_label("Article")).to_have_value(f"={ARTICLE} {markup}")

    # Cleaning drops an article's tags, so these answers stand for a model that writes some.
    attribution = {"source": [markup], "headline": [markup], "weights": [[1]]}
    warnings = [{"kind": "name", "text": markup}]
    candidate = {"headline": markup, "score": 0, "warnings": warnings, "attribution": attribution}
    answer = {"candidates": [[candidate]], "warnings": [warnings]}
    sent = []

    def fulfil(route):
        sent.append(route.request.post_data_json)
        route.fulfill(json=answer)

    page.route("**/v1/headlines", fulfil)
    submit(page, ARTICLE)
    page.locator("#words").get_by_role("button", name=markup).click()
    for position in (".headline", ".warning", "#source", "#caption"):
        expect(page.locator(position)).to_contain_text(markup)
    assert page.locator("main script, main img").count() == 0
    assert set(sent[0]) == {"articles", "candidates", "attribution"}  # no case is forced
    answer = {"candidates": [[]], "warnings": [warnings]}
    submit(page, ARTICLE)
    expect(page.locator("#status")).to_have_text(f"No headline was found. {markup}")
    answer = {"detail": markup}
    submit(page, ARTICLE)
    expect(page.get_by_role("alert")).to_contain_text(markup)
    assert page.evaluate("window.ran") is None


def test_the_page_asks_for_a_token_and_shows_each_error(page):
    alert = page.get_by_role("alert")
    with running(token="s3cret", max_characters=100) as client:
        page.goto(str(client.base_url))
        expect(page.get_by_label("Access token")).to_be_hidden()
        submit(page, ARTICLE)
        expect(alert).to_contain_text("needs a bearer token")
        expect(page.get_by_label("Access token")).to_be_focused()
        page.keyboard.type("s3cret\n")
        expect(page.locator(".headline").first).to_have_text(HEADLINE)
        expect(alert).to_be_hidden()
        submit(page, ARTICLE * 2)
        expect(alert).to_contain_text("at most 100 characters")
        expect(page.locator(".headline")).to_have_count(0)
    submit(page, ARTICLE)
    expect(alert).to_contain_text("the server cannot be reached")


def test_chinese_has_no_spaces_and_a_long_word_does_not_widen_a_phone(page):
    text = TextConfig(language="zh", unit="characters", lowercase=False, mask_digits=False)
    article = f"新桥今日通车{'W' * 60}"
    page.set_viewport_size({"width": 320, "height": 640})
    with running(ModelProvider(Predictor(random_model(words=("新", "桥"), text=text)))) as client:
        page.goto(str(client.base_url))
        expect(page.locator("#model")).to_have_text("Chinese model")
        page.get_by_label("Article").fill(article)
        page.get_by_role("slider").fill("30")
        expect(page.locator("#length-text")).to_have_text("at most 30 bytes (10 characters)")
        page.get_by_role("slider").fill("105")  # no limit
        expect(page.locator("#source")).to_have_text(article)
        assert page.evaluate("document.documentElement.scrollWidth") == 320


@pytest.mark.slow
def test_the_openapi_page_needs_no_other_host_and_its_example_works(page, client):
    page.goto(f"{client.base_url}/docs")
    page.locator(".opblock-post .opblock-summary").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"headlines"')
