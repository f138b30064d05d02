import pytest

from nhg_core.checks.repetition import repetition_rate
from nhg_core.text.language import CHINESE, ENGLISH


@pytest.mark.parametrize(
    ("headlines", "language", "expected"),
    [
        (["the mayor of the town"], ENGLISH, 0),
        (["Banks sue bank", "the the end", "ferry sinks"], ENGLISH, 2 / 8),
        (["大 桥 比 大 楼 高"], CHINESE, 0),
        (["大桥 通车 大桥"], CHINESE, 1 / 6),
        ([""], ENGLISH, 0),
    ],
)
def test_the_rate_is_repeats_over_words_or_characters(headlines, language, expected):
    assert repetition_rate(headlines, language) == pytest.approx(expected)
