"""The web page and the OpenAPI page, in Chromium. The page's tests run on two screens."""

import re

import pytest

from nhg_core.generation.predictor import Predictor
from nhg_core.models.folder import load_model
from nhg_core.serving.model_provider import ModelProvider
from nhg_core.text.config import TextConfig
from tests.browser import chromium_page
from tests.nhg_core.serving.proxy import PREFIX, proxy_to
from tests.nhg_core.serving.running import ARTICLE, HEADLINE, MODEL, PATIENCE, ask, running
from tests.toy import CPU, random_model, without_attention

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=1000 * PATIENCE)

OTHER = "Nearby Calder opened its new school on Monday, officials said."
SCREENS = {
    "desktop": {"width": 1280, "height": 800},
    "phone": {"width": 375, "height": 667, "is_mobile": True, "has_touch": True},
}
PHONE = pytest.param("phone", marks=pytest.mark.slow)
on_desktop = pytest.mark.parametrize("tab", ["desktop"], indirect=True)
on_phone = pytest.mark.parametrize("tab", [PHONE], indirect=True)


@pytest.fixture(scope="module", params=["desktop", PHONE])
def tab(request):
    permissions = ["clipboard-read", "clipboard-write"]
    with chromium_page(**SCREENS[request.param], permissions=permissions) as page:
        page.set_default_timeout(1000 * PATIENCE)
        page.clock.install()  # it runs as usual, and a test can put it forward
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
    yield tab
    tab.unroute_all()
    tab.remove_listener("console", on_console)
    tab.remove_listener("pageerror", on_error)
    assert faults == []


@pytest.fixture
def desk(page, client):
    """The page of the module's server."""
    page.goto(str(client.base_url))
    return page


def submit(page, article=None):
    if article is not None:
        page.get_by_label("Article").fill(article)
    page.get_by_role("button", name="Write headlines").click()


def hold_requests(page):
    """Requests for headlines now stop on their way. Gives a function that awaits the next."""
    routes = []
    page.route("**/v1/headlines", lambda route: routes.append(route))

    def next_route():
        while not routes:
            page.wait_for_timeout(20)
        return routes.pop(0)

    return next_route


def expect_state(page, phase, headlines=(), status="", error="", can_retry=False):
    """Check all that the page shows of its state."""
    expect(page.locator("main")).to_have_attribute("data-phase", phase)
    expect(page.locator(".headline")).to_have_text(list(headlines))
    shown = page.evaluate("""() => ({
      status: document.querySelector("[role=status]").innerText,
      error: document.querySelector("[role=alert]").innerText,
      visible: ["retry", "read"].filter((id) => document.getElementById(id).checkVisibility()),
      copyable: document.querySelectorAll("#headlines button:enabled").length,
      fits: document.documentElement.scrollWidth <= document.documentElement.clientWidth,
    })""")
    assert re.fullmatch(status, shown.pop("status"))
    assert shown == {
        "error": error,
        "visible": ["retry"] * can_retry + ["read"] * bool(headlines),
        "copyable": len(headlines) if phase == "answered" else 0,
        "fits": True,
    }


def ranked(client, article, **options):
    [candidates] = ask(client, article, candidates=5, **options).json()["candidates"]
    return [candidate["headline"] for candidate in candidates]


def colours(page):
    script = "spans => spans.map(it => +it.style.getPropertyValue('--weight'))"
    return page.locator("#source span").evaluate_all(script)


def test_headlines_come_into_view_with_their_lengths_and_warnings_and_can_be_copied(desk, client):
    [candidates] = ask(client, ARTICLE, candidates=5).json()["candidates"]
    headlines = [candidate["headline"] for candidate in candidates]
    expect_state(desk, "empty", status="Give an article.*")
    submit(desk, ARTICLE)
    expect_state(desk, "answered", headlines)
    expect(desk.locator(".headline").first).to_be_in_viewport(ratio=1)
    expect(desk.locator(".candidate small")).to_have_text(
        [f"{len(headline)} characters" for headline in headlines]
    )

    def copied(rank):
        desk.locator(".candidate button").nth(rank).click()
        expect(desk.locator(".candidate button").nth(rank)).to_have_text("Copied")
        return desk.evaluate("navigator.clipboard.readText()")

    assert copied(1) == headlines[1]
    desk.evaluate("navigator.clipboard.writeText = undefined")  # as over plain HTTP
    assert copied(2) == headlines[2]

    desk.get_by_label("Words to include").fill("Calder")  # which the article lacks
    submit(desk)
    [[warning, *_]] = ask(client, ARTICLE, include=["Calder"], candidates=5).json()["warnings"]
    expect(desk.locator(".candidate").first).to_contain_text(warning["text"])


def test_an_edit_marks_the_headlines_as_stale_until_it_is_undone_or_answered(desk, client):
    headlines = ranked(client, ARTICLE)
    submit(desk, ARTICLE)
    for field in ("Article", "Words to avoid", "Length limit"):
        expect_state(desk, "answered", headlines)
        desk.get_by_label(field).press("9")
        expect_state(desk, "stale", headlines, status="Out of date.*")
        desk.get_by_label(field).press("Backspace")
    submit(desk, OTHER)
    expect_state(desk, "answered", ranked(client, OTHER))
    desk.get_by_label("Article").clear()
    expect_state(desk, "empty", status="Give an article.*")


def test_only_the_latest_requests_answer_is_shown(desk, client):
    def answer(route):
        route.fulfill(json=client.post("/v1/headlines", json=route.request.post_data_json).json())

    # An answer that has already arrived cannot be aborted, so here none can.
    desk.evaluate("AbortController.prototype.abort = () => {}")
    next_route, routes = hold_requests(desk), []
    for article in (ARTICLE, ARTICLE, OTHER):
        submit(desk, article)
        routes.append(next_route())
    answer(routes[0])
    expect_state(desk, "pending", status=".*riting.*")
    answer(routes[2])
    expect_state(desk, "answered", headlines := ranked(client, OTHER))
    with desk.expect_event("requestfinished", lambda request: request == routes[1].request):
        answer(routes[1])
    expect_state(desk, "answered", headlines)

    submit(desk, ARTICLE)
    route = next_route()
    desk.get_by_label("Article").press("9")
    with desk.expect_event("requestfinished", lambda request: request == route.request):
        answer(route)
    expect_state(desk, "empty", status="Give an article.*")


def test_any_length_and_the_words_to_include_and_avoid_reach_the_model(desk, client):
    length, slider = desk.get_by_label("Length limit"), desk.get_by_role("slider")
    desk.get_by_label("Article").fill(ARTICLE)
    for characters in (40, 80):
        with desk.expect_request("**/v1/headlines") as sent:
            slider.fill(str(characters))
        assert sent.value.post_data_json["max_chars"] == int(length.input_value()) == characters
    length.fill("22")
    expect(slider).to_have_value("22")
    desk.get_by_label("Words to include").fill(" town, ")
    desk.get_by_label("Words to avoid").fill("Friday,1,000 boats")
    options = {"max_chars": 22, "include": ["town"], "avoid": ["Friday", "1,000 boats"]}
    with desk.expect_request("**/v1/headlines") as sent:
        submit(desk)
    assert sent.value.post_data_json.items() >= options.items()
    expect_state(desk, "answered", ranked(client, ARTICLE, **options))
    slider.press("End")
    expect(length).to_have_value("")


def test_a_slow_server_gives_a_pending_state_then_a_time_out_and_a_longer_retry(desk, client):
    next_route = hold_requests(desk)
    submit(desk, ARTICLE)
    next_route()
    expect(desk.get_by_role("status")).to_be_in_viewport()
    desk.clock.fast_forward(6_000)
    expect_state(desk, "pending", status="Still writing.*")
    desk.clock.fast_forward(25_000)
    late = "The server did not answer within 30 seconds."
    expect_state(desk, "failed", error=late, can_retry=True)
    expect(desk.get_by_role("button", name="Retry")).to_be_in_viewport()
    desk.get_by_role("button", name="Retry").click()
    route = next_route()
    desk.clock.fast_forward(31_000)
    route.fulfill(status=502, body="<h1>Bad Gateway</h1>")
    expect_state(desk, "failed", error="The server answered with status 502.", can_retry=True)
    desk.get_by_role("button", name="Retry").click()
    next_route().continue_()
    expect_state(desk, "answered", ranked(client, ARTICLE))


def test_a_value_out_of_range_gets_a_plain_sentence(desk):
    length = "The length must be a whole number from 1 to 1,000,000, or left empty."
    for field, value, sentence in [
        ("Length limit", "0", length),
        ("Length limit", "40.5", length),
        ("Words to include", "a,b,c,d,e,f", "“Words to include” can have at most 5 items."),
        ("Words to avoid", "?", "“Words to avoid” cannot be '?': give a word."),
        ("Article", "a" * 1_001, "The article can have at most 1,000 characters."),
    ]:
        desk.get_by_label("Article").fill(ARTICLE)
        desk.get_by_label(field).fill(value)
        submit(desk)
        expect_state(desk, "failed", error=sentence)
        expect(desk.get_by_role("alert")).to_be_in_viewport()
        desk.get_by_label(field).clear()
    expect_state(desk, "empty", status="Give an article.*")


def test_a_story_pasted_under_its_old_title_is_read_and_the_page_shows_which_sentences(
    desk, client
):
    pasted = (
        f"Calder paints its famous museum after a long debate\n{ARTICLE} It had sailed since 1950."
    )
    desk.evaluate("text => navigator.clipboard.writeText(text)", pasted)
    desk.get_by_label("Article").press("Control+V")
    expect_state(desk, "answered", ranked(client, ARTICLE))
    expect(desk.locator("#sentences li")).to_have_text([ARTICLE])


@on_desktop
def test_the_keyboard_alone_gets_headlines_and_their_sources(desk, client):
    def press(*keys):
        for key in keys:
            desk.keyboard.press(key)

    [candidates] = ask(client, ARTICLE, candidates=5, attribution=True).json()["candidates"]
    expect(desk.get_by_label("Article")).to_be_focused()
    desk.keyboard.insert_text(ARTICLE)
    press("Control+Enter")
    expect(desk.locator("#source")).to_have_text(ARTICLE)
    press(*["Tab"] * 7, "ArrowDown")
    _, words, weights = candidates[1]["attribution"].values()
    expect(desk.locator("#words button")).to_have_text(["All words", *words])
    press(*["Tab"] * 6)  # past four Copy buttons
    expect(desk.locator("#caption")).to_contain_text(f"“{words[0]}” attended to")
    assert colours(desk) == pytest.approx(weights[0], abs=1e-3)


@on_desktop
def test_a_model_without_attention_weights_still_gets_its_headlines_shown(page):
    predictor = Predictor.load(MODEL)
    predictor.attention_maps = Predictor(without_attention(load_model(MODEL, CPU))).attention_maps
    with running(ModelProvider(predictor)) as client:
        page.goto(str(client.base_url))
        submit(page, ARTICLE)
        expect_state(page, "answered", headlines := ranked(client, ARTICLE))
    assert headlines
    expect(page.locator("#attribution")).to_be_hidden()


@on_desktop
def test_markup_stays_text_in_the_source_the_headlines_and_an_error(page, client):
    markup = "<script>window.ran=1</script><img src=x onerror=window.ran=1>"
    response = page.goto(str(client.base_url))
    assert (
        "default-src 'none'; script-src 'self' 'sha256-"
        in response.headers["content-security-policy"]
    )
    submit(page, f"={ARTICLE} {markup}")
    expect(page.locator("#source")).to_contain_text("Harn sold its old ferry")
    expect(page.get_by_label("Article")).to_have_value(f"={ARTICLE} {markup}")

    # Cleaning drops an article's tags, so these answers stand for a model that writes some.
    attribution = {"source": [markup], "headline": [markup], "weights": [[1]]}
    warnings = [{"kind": "name", "text": markup}]
    candidate = {"headline": markup, "score": 0, "warnings": warnings, "attribution": attribution}
    answer = {"candidates": [[candidate]], "warnings": [warnings], "sentences": [[markup]]}
    sent = []

    def fulfil(route):
        sent.append(route.request.post_data_json)
        route.fulfill(json=answer)

    page.route("**/v1/headlines", fulfil)
    submit(page, ARTICLE)
    page.locator("#words").get_by_role("button", name=markup).click()
    for position in (".headline", ".warning", "#sentences", "#source", "#caption"):
        expect(page.locator(position)).to_contain_text(markup)
    assert page.locator("main script, main img").count() == 0
    assert set(sent[0]) == {
        "articles",
        "candidates",
        "attribution",
        "sentences",
    }  # no case is forced
    answer = {"candidates": [[]], "warnings": [warnings]}
    submit(page, ARTICLE)
    expect(page.locator("#status")).to_have_text(f"No headline was found. {markup}")
    answer = {"detail": markup}
    submit(page, ARTICLE)
    expect(page.get_by_role("alert")).to_contain_text(markup)
    assert page.evaluate("window.ran") is None


@on_desktop
def test_the_page_asks_for_a_token_and_shows_each_error(page):
    alert = page.get_by_role("alert")
    with running(token="s3cret") as client:
        page.goto(str(client.base_url))
        expect(page.get_by_label("Access token")).to_be_hidden()
        submit(page, ARTICLE)
        expect(alert).to_contain_text("needs a bearer token")
        expect(page.get_by_label("Access token")).to_be_focused()
        page.keyboard.type("s3cret\n")
        expect(page.locator(".headline").first).to_have_text(HEADLINE)
        expect(alert).to_be_hidden()
    submit(page, ARTICLE)
    expect_state(page, "failed", error="The server cannot be reached.", can_retry=True)


@on_phone
def test_chinese_has_no_spaces_and_a_long_word_does_not_widen_a_phone(page):
    text = TextConfig(language="zh", unit="characters", lowercase=False, mask_digits=False)
    article = f"新桥今日通车{'W' * 60}"
    with running(ModelProvider(Predictor(random_model(words=("新", "桥"), text=text)))) as client:
        page.goto(str(client.base_url))
        expect(page.locator("#model")).to_have_text("Chinese model")
        submit(page, article)
        expect(page.locator("#source")).to_have_text(article)
        assert page.evaluate("document.documentElement.scrollWidth") == SCREENS["phone"]["width"]


@on_desktop
@pytest.mark.parametrize("strips_prefix", [True, False])
def test_the_page_works_under_a_proxys_prefix(page, strips_prefix):
    with (
        running(path_prefix="" if strips_prefix else PREFIX) as client,
        proxy_to(client, strips_prefix) as url,
    ):
        page.goto(url, wait_until="commit")
        expect(page.locator("#model")).to_have_text("English model")
        assert page.url == f"{url}/"
        submit(page, ARTICLE)
        expect(page.locator(".headline").first).to_have_text(HEADLINE)


@pytest.fixture
def proxied(client):
    with proxy_to(client) as url:
        yield url


@pytest.mark.slow
@on_desktop
def test_the_openapi_page_works_under_a_prefix_and_needs_no_other_host(page, proxied):
    page.goto(f"{proxied}/")
    page.get_by_role("link", name="API").click()
    page.locator(".opblock-post .opblock-summary").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"headlines"')
