"""The report in Chromium, on a desktop and on a phone."""

import csv
import html
import io
import random

import pytest

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.evaluation.analysis import RunAnalysis
from nhg_core.evaluation.review_sheet import sheet_bytes
from nhg_core.text.config import TextConfig
from nhg_core.text.tokenise import normalise, tokenise
from tests.browser import chromium_page
from tests.toy_runs import manifest_only_model, write_toy_run

MARKUP = """</dd></script><script>document.title='run'</script><img src=x onerror="alert(1)">"""
SOURCES = [
    f"storm shuts port {MARKUP}",
    '=1+1 ferry sinks "off" Brenn',
    f"{'x' * 200} mayor resigns",
]
REFERENCES = [("storm shuts port",), ("-ferry lost off brenn",), ("mayor resigns",)]
HEADLINES = {
    "mle": {"test": ["storm <unk>", "ferry ferry", "mayor resigns"]},
    "mrt": {"test": [f"storm shuts port {MARKUP}", "ferry sinks off brenn", "mayor"]},
}
# An article, its reference, and the headlines of MLE and MRT.
NEWS = [
    (
        "Mayor Lund’s plan (a 45% cut) was “dead on arrival” in Brenn on Friday.",
        "Lund’s 45% cut is dead",
        "Lund Lund plan",
        "Lund's 45% cut is dead",
    ),
    (
        "The Café Orlé ferry sank on arrival, with 12 dead among its 30 crew.",
        "Ferry sinks with 12 dead",
        "ferry sinks with 12 dead",
        "crew crew",
    ),
    ("A storm shut the port of Harn.", "Storm shuts Harn port", "rain", "storm storm shuts port"),
    ("Calder opened its new school.", "Calder opens school", "school school", "Calder opens"),
    ("Eskby sold its old library.", "Eskby sells library", "town", "library library"),
]
CONTROLS = {
    "set": ["", "test", "validation"],
    "system": ["", "mle", "mrt"],
    "category": ["", "", "subset", "paraphrase"],
    "error": ["", "", "repeated", "missing"],
    "order": ["", "score-rising", "score-falling", "support-rising"],
}
VIEWPORTS = [
    pytest.param((360, 740), id="phone"),
    pytest.param((1280, 800), id="desktop", marks=pytest.mark.slow),
]
QUERIES = {"": {1, 2, 3, 4, 5}, "dead": {1, 2}, '"on arrival"': {1, 2}, "library": {5}}


def write(folder, sources, references, headlines, protocol, text):
    sets = [EvaluationSet(name, sources, references, protocol) for name in ("test", "validation")]
    both = {key: {**by_set, "validation": by_set["test"]} for key, by_set in headlines.items()}
    models = dict.fromkeys(headlines, manifest_only_model(folder / "model"))
    return write_toy_run(folder / "run", sets, both, text, models)


@pytest.fixture(scope="module")
def english(tmp_path_factory):
    folder = tmp_path_factory.mktemp("english")
    return write(folder, SOURCES, REFERENCES, HEADLINES, "gigaword", TextConfig())


@pytest.fixture(scope="module")
def chinese(tmp_path_factory):
    sources = [
        " ".join("青川市政府宣布，新建的大桥将于五月通车。" * 6),
        " ".join("港口因大风关闭。"),
    ]
    headlines = {key: {"test": ["大桥通车", "大风"]} for key in HEADLINES}
    references, text = [("青 川 大 桥 通 车",), ("港 口 关 闭",)], TextConfig(language="zh")
    return write(tmp_path_factory.mktemp("chinese"), sources, references, headlines, "lcsts", text)


@pytest.fixture(scope="module")
def newsroom(tmp_path_factory):
    """A run of two models of tokens on a corpus that has its texts. MRT is kept."""
    folder, text = tmp_path_factory.mktemp("newsroom"), TextConfig()
    articles, titles, *systems = zip(*NEWS, strict=True)

    def tokens(lines):
        return [normalise(tokenise(line, text), text) for line in lines]

    references = [(line,) for line in tokens(titles)]
    texts = {"texts": list(articles), "reference_texts": list(titles)}
    written = [tokenise(article, text) for article in articles]
    sets = [
        EvaluationSet(name, tokens(articles), references, "gigaword", written, **texts)
        for name in ("validation", "test")
    ]
    headlines = {
        name: {"validation": tokens(lines), "test": tokens(lines)}
        for name, lines in zip(("mle", "mrt"), systems, strict=True)
    }
    models = dict.fromkeys(headlines, manifest_only_model(folder / "model"))
    return write_toy_run(folder / "run", sets, headlines, text, models)


@pytest.fixture(scope="module", params=VIEWPORTS)
def watched(request):
    events = []
    with chromium_page(*request.param) as page:
        for name in ("console", "pageerror", "dialog"):
            page.on(name, lambda event: events.append(event))
        page.on(
            "request",
            lambda request: request.url.endswith(".html") or events.append(request),
        )
        yield page, events


@pytest.fixture
def page(watched):
    """A test fails if the page logs, throws, opens a dialog or asks for anything but itself."""
    page, events = watched
    page.goto("about:blank")  # to open the same address again would keep its filters
    events.clear()
    yield page
    assert events == []


def lines(scope):
    visible = scope.locator("[data-set=test] .example:visible").all()
    return sorted(int(example.get_attribute("data-line")) for example in visible)


def test_markup_in_an_article_or_a_headline_stays_text(page, english):
    page.goto((english / "report.html").as_uri())
    assert page.title() == "Headline generation report"
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    example = page.locator("[data-set=test] [data-line='1']")
    assert example.text_content().lower().count(MARKUP[:22]) == 2
    assert "Storm <unk>" in example.text_content()
    assert MARKUP in page.locator(".read").first.text_content()


def test_search_and_filters_narrow_the_list_together(page, english):
    page.goto((english / "report.html").as_uri())
    page.fill("#query", "BRENN ferry")
    assert (lines(page), page.inner_text("#matches")) == ([2], "2 of 6 listed examples")
    page.fill("#query", "")
    page.select_option("#category", "subset")
    assert lines(page) == [1, 3]
    page.select_option("#error", "repeated")
    assert page.is_disabled("#download")
    page.select_option("#category", "")
    page.select_option("#set", "test")
    assert (lines(page), page.inner_text("#matches")) == ([2], "1 of 6 listed examples")


def state(page):
    """The controls, each listed example with the systems that it shows, and the count."""
    return page.evaluate(
        """() => {
          const all = (selector, parent = document) => [...parent.querySelectorAll(selector)];
          const values = all("#filters :is(input, select)").map((it) => [it.id, it.value]);
          const listed = all(".example").filter((it) => !it.closest("[hidden]")).map((it) => [
            it.closest(".listing").dataset.set,
            Number(it.dataset.line),
            all("[data-system]:not([hidden])", it).map((part) => part.dataset.system),
          ]);
          return [Object.fromEntries(values), listed, all("#matches")[0].textContent];
        }"""
    )


def check_state(page, run, wanted):
    """Hold the controls to `wanted`, and the list to what the run's analysis gives for them."""
    controls, listed, count = state(page)
    assert controls == wanted
    systems = [wanted["system"]] if wanted["system"] else ["mle", "mrt"]
    measure, _, direction = wanted["order"].partition("-")
    for name in ("validation", "test"):
        expected = {
            example.line: example.systems[systems[-1]]
            for example in RunAnalysis(str(run)).examples(name)
            if wanted["set"] in ("", name)
            and wanted["category"] in ("", example.category)
            and example.line in QUERIES[wanted["query"]]
            and any(wanted["error"] in ("", *example.systems[own].errors) for own in systems)
        }
        shown = [line for own, line, _ in listed if own == name]
        assert sorted(shown) == list(expected)
        if measure:
            headlines = map(expected.get, shown)
            values = [sum(own.rouge) if measure == "score" else own.support for own in headlines]
            assert values == sorted(values, reverse=direction == "falling")
    assert all(own == systems for *_, own in listed)
    assert count == f"{len(listed)} of 10 listed examples"


def test_the_list_follows_the_controls_through_any_changes_and_history(page, newsroom, tmp_path):
    (elsewhere := tmp_path / "elsewhere.html").write_text("<title>Elsewhere</title>")
    page.goto((newsroom / "report.html").as_uri())
    chance, wanted = random.Random(1), dict.fromkeys(["query", *CONTROLS], "")

    def change():
        key = chance.choice(list(wanted))
        wanted[key] = chance.choice(CONTROLS.get(key) or list(QUERIES))
        (page.fill if key == "query" else page.select_option)(f"#{key}", wanted[key])
        check_state(page, newsroom, wanted)

    for turn in range(6):
        for _ in range(3):
            change()
        before = dict(wanted)
        if turn % 3 == 0:
            page.locator("nav a").nth(1 + turn).click()
            change()
            page.go_back()
        elif turn % 3 == 1:
            page.goto(elsewhere.as_uri())
            page.go_back()
        else:
            page.reload()
        wanted |= before
        check_state(page, newsroom, wanted)


def test_the_kept_models_worst_examples_of_one_error_come_first(page, newsroom):
    page.goto((newsroom / "report.html").as_uri())
    assert "keeps the MRT model" in page.inner_text("#verdict")
    for key, value in {"system": "mrt", "error": "repeated", "order": "score-rising"}.items():
        page.select_option(f"#{key}", value)
    test_set = page.locator("[data-set=test]")
    assert test_set.locator("summary:visible").inner_text() == "MRT (kept): lowest score first 3"
    headlines = test_set.locator("[data-system] .text:visible").all_inner_texts()
    assert headlines == ["Crew crew", "Library library", "Storm storm shuts port"]


def test_the_search_finds_text_however_its_marks_are_typed(page, newsroom):
    page.goto((newsroom / "report.html").as_uri())
    for query, expected in {
        "mayor lund's": [1],
        "LUND’S PLAN": [1],
        '"dead on arrival"': [1],
        "“dead on  arrival”": [1],
        "'dead on arrival'": [1],
        "'lund's plan'": [1],
        '"was dead on': [1],
        "dead on arrival": [1, 2],
        '"arrival dead"': [],
        "cafe orle": [2],
        "(a 45%": [1],
    }.items():
        page.fill("#query", query)
        assert (query, lines(page)) == (query, expected)


def test_examples_and_maps_read_as_they_were_written(page, newsroom):
    page.goto((newsroom / "report.html").as_uri())
    first, second = (page.locator(f"[data-set=test] [data-line='{n}'] .text") for n in (1, 2))
    assert first.all_text_contents() == list(NEWS[0])
    assert second.all_text_contents()[2] == "Ferry sinks with 12 dead"
    text = "".join(page.locator(".listing, .map").all_text_contents())
    assert not any(mark in text.lower() for mark in ("#", "-lrb-", "``"))


def test_the_verdict_comes_first_and_the_contents_lead_to_every_section(page, newsroom):
    page.goto((newsroom / "report.html").as_uri())
    verdict = page.locator("#verdict").bounding_box()
    assert verdict["y"] + verdict["height"] < page.viewport_size["height"]
    links, headings = page.locator("nav a").all()[1:], page.locator("h2").all()
    assert [link.inner_text() for link in links] == [title.inner_text() for title in headings]
    links[-3].click()
    assert 0 <= headings[-3].bounding_box()["y"] < 40
    assert page.locator("nav a:visible, #examples + .up:visible").last.bounding_box()["y"] > 0


def test_chinese_is_searched_without_the_spaces_of_its_tokens(page, chinese):
    page.goto((chinese / "report.html").as_uri())
    page.fill("#query", "因大风")
    assert lines(page) == [2]
    assert page.locator(".read").first.inner_text().startswith("青川市政府")


def test_the_page_saves_the_same_sheet_as_the_command(page, english):
    page.goto((english / "report.html").as_uri())
    page.select_option("#set", "test")
    with page.expect_download() as download:
        page.click("#download")
    exported = sheet_bytes(list(RunAnalysis(str(english)).examples("test")))
    saved = download.value.path().read_bytes()
    assert sorted(saved.splitlines()) == sorted(exported.splitlines())
    cells = [cell for row in csv.reader(io.StringIO(saved.decode())) for cell in row]
    assert f"'{SOURCES[1]}" in cells


def test_pointing_at_a_headline_word_shades_its_own_sources(page, english):
    page.goto((english / "report.html").as_uri())
    figure = page.locator(".map", has_text="MRT").first

    def shaded():
        colours = "all => all.map(it => getComputedStyle(it).backgroundColor)"
        return [
            not colour.endswith("/ 0)")
            for colour in figure.locator(".read span").evaluate_all(colours)
        ]

    assert shaded()[:3] == [True, True, True]
    figure.locator("[data-weights]").nth(1).hover()
    assert shaded()[:3] == [False, True, False]


@pytest.mark.parametrize("language", ["english", "chinese"])
def test_the_page_does_not_scroll_sideways(page, language, request):
    page.goto((request.getfixturevalue(language) / "report.html").as_uri())
    page.locator("details").evaluate_all("all => all.forEach(it => it.open = true)")
    too_wide = "all => all.filter(it => it.scrollWidth > it.clientWidth).length"
    assert page.locator("html, .entries, .analysis .scroll").evaluate_all(too_wide) == 0


def test_search_and_contents_work_in_a_frame_like_that_of_the_kubeflow_ui(page, english):
    report = html.escape((english / "report.html").read_text(encoding="utf-8"))
    page.goto("about:blank")
    page.set_content(f'<iframe sandbox="allow-scripts" height="600" srcdoc="{report}"></iframe>')
    frame = page.frame_locator("iframe")
    frame.locator("nav a", has_text="Examples").click()
    assert 0 <= frame.locator("#examples").bounding_box()["y"] < 60
    frame.locator("#query").fill("mayor")
    assert lines(frame) == [3]
    assert frame.locator("#download").is_hidden()


def test_without_scripts_the_examples_open_and_no_dead_control_shows(page, english):
    page = page.context.browser.new_page(java_script_enabled=False)
    page.goto((english / "report.html").as_uri())
    assert page.is_hidden("#filters")
    assert 3 not in lines(page)
    page.locator("[data-set=test] summary", has_text="Worst changes").click()
    assert 3 in lines(page)
