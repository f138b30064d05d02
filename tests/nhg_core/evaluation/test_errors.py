import pytest

from nhg_core.checks.content_words import ContentWords, known_names
from nhg_core.evaluation.errors import ErrorDetector
from nhg_core.text.language import CHINESE, ENGLISH

ARTICLE = "Chinese police arrested 12 smugglers near the old harbour of Brenn after a long chase ."
REFERENCE = "police arrest smugglers"
NAMES = known_names([ARTICLE, "The mayor of Calder met the Chase family after a chase ."])
BRIDGE = "青 川 市 政 府 宣 布 ， 新 建 的 大 桥 将 于 5 月 正 式 通 车 。"


def errors(headline, *references, article=ARTICLE, language=ENGLISH):
    texts = [ContentWords(text, language) for text in references or [REFERENCE]]
    return ErrorDetector(ContentWords(article, language), texts, NAMES).errors(headline)


@pytest.mark.parametrize(
    ("headline", "expected"),
    [
        ("police arrest smugglers", {}),
        ("china police arrest ## smugglers <unk>", {}),
        ("police arrest twelve smugglers", {}),
        ("police seize smugglers", {}),
        ("police near harbour", {"missing": "arrest smugglers"}),
        ("", {"missing": "police arrest smugglers"}),
        ("police arrest smugglers smuggler", {"repeated": ""}),
        ("police arrest smugglers in", {"extra": "in"}),
        ("police arrest smugglers in <unk>", {}),
        ("police arrest smugglers at violin recital", {"extra": "violin recital"}),
        ("smugglers arrest police", {"order": ""}),
        ("police arrest 13 smugglers", {"number": "13"}),
        ("police arrest ### smugglers", {"number": "###"}),
        ("french police arrest smugglers in calder", {"name": "french calder"}),
    ],
)
def test_each_english_error_is_found_alone(headline, expected):
    assert errors(headline) == expected


@pytest.mark.parametrize(
    ("words", "figures", "other", "language"),
    [
        ("thirty", "30", "13", ENGLISH),
        ("forty-five", "45", "40", ENGLISH),
        ("twenty-one", "21", "22", ENGLISH),
        ("十二", "12", "20", CHINESE),
        ("二十一", "21", "20", CHINESE),
    ],
)
def test_a_number_under_100_is_the_same_in_words_and_in_figures(words, figures, other, language):
    def is_wrong(headline, article):
        return "number" in errors(headline, article=article, language=language)

    assert not is_wrong(figures, words)
    assert not is_wrong(words, figures)
    assert is_wrong(other, words)
    assert language == CHINESE or not is_wrong("##", words)


def test_a_sound_headline_with_a_low_score_is_an_evaluation_error():
    reference = "contraband gang caught by police"
    assert errors("police arrest smugglers", reference) == {"evaluation": ""}
    assert "evaluation" not in errors("police arrest smugglers in", reference)
    assert errors("police arrest smugglers", "a bad night") == {}  # nothing says that it is sound


def test_an_order_that_the_reference_has_is_no_error():
    assert errors("smugglers arrested by police", "smugglers arrested by police") == {}


def test_salient_words_are_those_of_half_the_references():
    references = ["Police chase.", "Police at Brenn harbour.", "Long chase.", "Old smugglers."]
    assert errors("smugglers", *references)["missing"] == "Police chase"


def test_a_word_that_is_as_often_in_lower_case_is_no_name():
    assert {"brenn", "calder"} <= NAMES
    assert not {"chase", "the", "mayor"} & NAMES


@pytest.mark.parametrize(
    ("headline", "expected"),
    [
        ("青川大桥五月通车", {}),
        ("青川大桥UNK通车", {}),
        ("市政府宣布", {"missing": "青川大桥通车"}),
        ("青川大桥大桥通车", {"repeated": ""}),
        ("青川大桥通车股票", {"extra": "股票"}),
        ("通车大桥青川", {"order": ""}),
        ("青川大桥8月通车", {"number": "8"}),
        ("北京青川大桥通车", {"name": "北京"}),
        ("林小舟：青川大桥通车", {"name": "林小舟"}),
    ],
)
def test_each_chinese_error_is_found(headline, expected):
    assert errors(headline, "青 川 大 桥 通 车", article=BRIDGE, language=CHINESE) == expected
