"""The report in Chromium."""

import csv
import html
import io

import pytest

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.evaluation.analysis import RunAnalysis
from nhg_core.evaluation.review_sheet import sheet_bytes
from nhg_core.text.config import TextConfig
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
def watched():
    events = []
    with chromium_page(width=360, height=800) as page:
        for name in ("console", "pageerror", "dialog"):
            page.on(name, lambda event: events.append(event))
        page.on(
            "request",
            lambda request: request.url.endswith("/report.html") or events.append(request),
        )
        yield page, events


@pytest.fixture
def page(watched):
    """A test fails if the page logs, throws, opens a dialog or asks for anything but itself."""
    page, events = watched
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
    assert example.text_content().count(MARKUP) == 2
    assert "storm <unk>" in example.text_content()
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
def test_a_narrow_page_does_not_scroll_sideways(page, language, request):
    page.goto((request.getfixturevalue(language) / "report.html").as_uri())
    page.locator("details").evaluate_all("all => all.forEach(it => it.open = true)")
    too_wide = "all => all.filter(it => it.scrollWidth > it.clientWidth).length"
    assert page.locator("html, .entries, .analysis .scroll").evaluate_all(too_wide) == 0


def test_search_works_in_a_frame_like_that_of_the_kubeflow_ui(page, english):
    report = html.escape((english / "report.html").read_text(encoding="utf-8"))
    page.goto("about:blank")
    page.set_content(f'<iframe sandbox="allow-scripts" height="600" srcdoc="{report}"></iframe>')
    frame = page.frame_locator("iframe")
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
