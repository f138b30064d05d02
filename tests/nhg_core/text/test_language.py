"""Language codes as people type them, and the guess at a language."""

import random
import string

import pytest
from pydantic import ValidationError

from nhg_core.text.config import TextConfig
from nhg_core.text.language import CHINESE, ENGLISH, get_language
from nhg_core.text.language_id import could_be, detect_language

STORIES = {
    "en": "Quenby council approved a new bridge over the river on Monday.",
    "de": "Der Stadtrat von Quenby hat am Montag eine neue Brücke bewilligt.",
    "fr": "Le conseil municipal de Quenby a approuvé lundi un nouveau pont.",
    "nl": "De gemeenteraad van Quenby keurde maandag een nieuwe brug goed.",
    "vi": "Hội đồng thành phố đã phê duyệt một cây cầu mới vào thứ Hai.",
    "ru": "<p>Городской совет в понедельник одобрил новый мост для Tolvane.</p>",
    "hi": "नगर परिषद ने सोमवार को नए पुल को मंज़ूरी दी।",
    "am": "የኩዌንቢ ከተማ ምክር ቤት አዲስ ድልድይ አጸደቀ።",
    "ar": "وافق مجلس المدينة يوم الاثنين على بناء جسر جديد.",
    "ko": "시의회는 월요일 새 다리 건설을 승인했다.",
    "zh": "新款Blue Phone今日上市",
    "ja": "市議会は月曜日、新橋建設計画を承認した。",
    "th": "สภาเมืองอนุมัติสะพานใหม่เมื่อวันจันทร์",
    "bo": "གྲོང་ཁྱེར་དུ་ཟམ་པ་གསར་པ་བརྒྱབ།",
}


@pytest.mark.parametrize("typed", ["de", "DE", "de-CH", "de_DE.UTF-8", "deu", "ger", " de "])
def test_a_code_is_stored_in_one_spelling(typed):
    assert TextConfig(language=typed).model_dump()["language"] == "de"


def test_english_and_chinese_keep_their_own_rules_under_any_code():
    assert {get_language(code) for code in ("en-GB", "eng")} == {ENGLISH}
    assert {get_language(code) for code in ("zh-Hant", "cmn", "yue")} == {CHINESE}
    assert get_language(False).code == "no"  # as YAML reads it


@pytest.mark.parametrize("typed", ["xx", "german", "", "1", "zxx", None])
def test_an_unknown_code_is_refused(typed):
    with pytest.raises(ValidationError, match="ISO 639"):
        TextConfig(language=typed)


@pytest.mark.parametrize("code", STORIES)
def test_one_sentence_tells_its_language(code):
    assert detect_language([STORIES[code]]).code == code


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Quenby Tolvane Orla Venn",
        "josé muñoz meets françois hollande",
        "dax #,###.## -lrb- <unk> -rrb- UNK",
        "w1 w2 w3 w44 w5 w6 .",
        "bako rimu tesa lopi naku seti vora",
        "lorem ipsum dolor sit amet consectetur adipiscing elit",
        "The sign read 开放, or open, on Monday",
    ],
)
def test_doubtful_text_is_english(text):
    assert detect_language([text] * 20) == ENGLISH


def test_long_lines_of_random_letters_are_no_language():
    draw = random.Random(1)
    words = ["".join(draw.choices(string.ascii_lowercase, k=6)) for _ in range(2800)]
    assert detect_language(" ".join(words[start::40]) for start in range(40)) == ENGLISH


def test_the_majority_decides_in_any_order_and_a_near_tie_allows_either():
    texts = [STORIES["de"]] * 11 + [STORIES["fr"]] * 9 + [STORIES["en"], STORIES["ru"]]
    assert detect_language(texts).code == detect_language(texts[::-1]).code == "de"
    allowed = [code for code in ("de", "fr", "en", "ru") if could_be(get_language(code), texts)]
    assert allowed == ["de", "fr"]


def test_a_vocabulary_of_either_version_suits_english_but_not_german():
    assert TextConfig().reads_like(TextConfig(version=2))
    assert TextConfig().reads_like(TextConfig(language="de"))  # both have the Treebank's tokens
    german = TextConfig(language="de", version=2)
    others = [TextConfig(), TextConfig(language="de"), TextConfig(language="fr", version=2)]
    assert not any(german.reads_like(other) or other.reads_like(german) for other in others)
    assert not TextConfig().reads_like(TextConfig(sentences=2))
