import math
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nhg_core.evaluation.analysis import LengthHistogram
from nhg_core.models.origin import ValidationPoint
from nhg_core.reports.curves import Curve, learning_curve, length_chart
from tests.toy_runs import chained, manifest_only_model, page_of, results_of, storms

START = {"step": 0, "loss": None, "score": 1.5, "mean_words": 9.0, "minutes": 0.0}
HISTORIES = {
    "mle": [START, {"step": 50, "loss": 4.2, "score": 20.0, "mean_words": 7.5, "minutes": 1.0}],
    "mrt": [START],
}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.links = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)
        self.links += [value for name, value in attributes if name == "href"]

    def handle_data(self, data):
        self.text += " ".join(data.split()) + " "


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    (sets, headlines), folder = storms(), tmp_path_factory.mktemp("models")
    models = {
        name: manifest_only_model(folder / name, objective=name, history=history)
        for name, history in HISTORIES.items()
    }
    return results_of(sets, chained(headlines, models))


@pytest.fixture(scope="module")
def page(results):
    return Page(page_of(results, "<img src=x> & co"))


def test_the_page_loads_nothing_and_keeps_markup_in_the_data_as_text(page):
    assert not {"link", "img"} & set(page.tags)
    assert page.tags.count("script") == 1
    assert "src" not in page.attributes
    assert {link[0] for link in page.links} == {"#"}
    for text in ("<script>alert(1)</script>", "<img src=x> & co"):
        assert text in page.text


def test_the_page_gives_scores_tests_signatures_and_labelled_measures(page, results):
    signature = results.metrics.systems["mrt"]["duc2004"].signature
    for text in ("keeps the MLE model", "66.67 to 66.67", "-33.33", signature, "sacreBLEU chrF"):
        assert text in page.text


def test_a_stage_with_one_checkpoint_has_every_curve_but_its_loss(page):
    assert page.tags.count("svg") == 5 + 2 * 3  # and two charts for each set
    assert page.text.count("None was recorded") == page.text.count("Training risk") == 1


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.floats(-100, 100), min_size=1, max_size=6))
def test_points_stay_in_the_frame_and_where_the_axis_labels_say(values):
    curve = learning_curve(
        [ValidationPoint(step=7 * i, loss=v) for i, v in enumerate(values)], "loss"
    )
    low, high = (float(tick.label) for tick in (curve.y_ticks[0], curve.y_ticks[-1]))
    assert 2 <= len(curve.y_ticks) <= 7
    for point, value in zip(curve.points, values, strict=True):
        assert Curve.left <= point.x <= Curve.right
        assert Curve.top <= point.y <= Curve.bottom
        height = (Curve.bottom - point.y) / (Curve.bottom - Curve.top)
        assert height == pytest.approx((value - low) / (high - low), abs=0.001)


def test_a_loss_that_is_not_finite_is_left_out():
    history = [ValidationPoint(step=1, loss=math.nan), ValidationPoint(step=2, loss=-0.3)]
    assert [point.step for point in learning_curve(history, "loss").points] == [2]


def test_one_very_long_headline_does_not_squeeze_the_length_chart():
    chart = length_chart({"mle": LengthHistogram(mean=4, counts=[0, 0, 100, 99, *[0] * 300, 1])})
    assert chart.x_ticks[-1].label == "4"
    heights = [y for _, y in chart.lines["mle"]]
    assert heights[2] < heights[3] < heights[4] == heights[0] == Curve.bottom
