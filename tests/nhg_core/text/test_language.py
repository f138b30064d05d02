from dataclasses import replace

from nhg_core.text.config import TextConfig
from nhg_core.text.language import ENGLISH, detect_language
from nhg_core.text.tokenise import tokenise


def test_a_few_foreign_words_do_not_change_the_language():
    assert detect_language("The sign read 开放, or open, on Monday").code == "en"
    assert detect_language("新款Blue Phone今日上市").code == "zh"
    assert detect_language("").code == "en"


def test_a_language_with_spaces_is_split_at_them_without_english_rules():
    german = replace(ENGLISH, code="de", name="German", has_english_rules=False)
    config = TextConfig().model_copy(update={"language": german})
    assert tokenise("Fähre fährt wieder, sagt Köln", config) == "Fähre fährt wieder , sagt Köln"
