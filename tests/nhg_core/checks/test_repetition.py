import pytest

from nhg_core.checks.repetition import count_repeats, repetition_rate
from nhg_core.text.language import CHINESE, ENGLISH, get_language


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


@pytest.mark.parametrize(
    ("code", "text", "repeats"),
    [
        ("de", "der bau der brücke in der stadt in der kritik", 0),
        ("de", "bund will bundes häuser bauen und baut", 0),
        ("de", "rat lobt den rat", 1),
        ("de", "der der brücke", 1),
        ("hi", "पुल के काम के लिए मंज़ूरी", 0),
        ("hi", "क्वेनबी में पुल क्वेनबी", 1),
        ("vi", "cầu mới và chợ mới", 0),
        ("vi", "cầu mới và cầu mới", 1),
        ("th", "สภาอนุมัติสะพานใหม่และถนนใหม่", 0),
    ],
)
def test_other_languages_are_not_judged_by_english_words(code, text, repeats):
    assert count_repeats(text.split(), get_language(code)) == repeats
