import re
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nhg_core.text.language import CHINESE, ENGLISH
from nhg_core.text.postprocess import PostProcessor
from nhg_core.text.word_lists import without_accents

ARTICLE = (
    "Police in New York said a new law lets eBay and McDonald's open shops in Łódź in May. "
    "Okafor told us that anti-U.S. feeling may grow, and blamed al-Qaeda.\n\n"
    "The Supreme Court heard Lech Wałęsa, the Harbour Pilots Guild and the Board of Trade. "
    "Protesters met AT&T staff and President Ilse O'Hara."
)
CHINESE_ARTICLE = "苹果公司今天发布iPhone 6 Plus和iOS 10 11，NBA球星到场。"


@pytest.mark.parametrize("style", [str.lower, str.upper, str.title, str])
@pytest.mark.parametrize(
    "printed",
    [
        "New York passes new law",
        "eBay and McDonald's may open in May",
        "Anti-U.S. mood helps al-Qaeda, Okafor says",
        "US police tell us of protesters",
        "AT&T loses in court",
        "Supreme Court hears HPG and Board of Trade",
        "UN, NATO and Germans meet in Hong Kong on Friday",
        "U.K.'s GDP won't save President O'Hara",
    ],
)
def test_words_take_their_true_case_whatever_the_model_wrote(printed, style):
    assert PostProcessor(ARTICLE, ENGLISH).process(style(printed)) == printed


def test_capitals_copied_from_the_start_of_a_sentence_go():
    processed = PostProcessor(ARTICLE, ENGLISH).process("crowd blames The Police and Protesters")
    assert processed == "Crowd blames the police and protesters"


def test_a_cased_headline_keeps_names_that_the_article_lacks():
    assert PostProcessor(ARTICLE, ENGLISH).process("Shops open in Tromso") == "Shops open in Tromso"


@pytest.mark.parametrize("style", [str.lower, str.upper])
def test_an_article_in_one_case_is_no_evidence(style):
    processor = PostProcessor(style("Shops open in France, say lawyers."), ENGLISH)
    assert processor.process("lawyers open shops in france") == "Lawyers open shops in France"


def test_us_stays_a_pronoun_where_the_united_states_is_not_mentioned():
    assert PostProcessor("Rain fell.", ENGLISH).process("rain surprises us") == "Rain surprises us"


def test_title_case_spares_small_words_and_words_with_a_shape():
    headline = "ebay's long-term plan for al-qaeda: a law to vote on"
    processed = PostProcessor(ARTICLE, ENGLISH).process(headline, "title")
    assert processed == "eBay's Long-Term Plan for al-Qaeda: A Law to Vote On"


@pytest.mark.parametrize(
    ("max_bytes", "printed"),
    [(None, "Wałęsa in Łódź"), (16, "Wałęsa in Lodz"), (14, "Walesa in Lodz")],
)
def test_accents_return_as_far_as_they_fit(max_bytes, printed):
    assert PostProcessor(ARTICLE, ENGLISH).process("walesa in lodz", max_bytes=max_bytes) == printed


def test_folding_keeps_case_digits_and_other_scripts():
    assert without_accents("Łódź Straße Tromsø e\u0301") == "Lodz Strasse Tromso e"
    assert without_accents("Йемен 한국 が ά m² ６，") == "Йемен 한국 が ά m² ６，"


@pytest.mark.parametrize(
    ("headline", "printed"),
    [
        ('"rates rise (again', "Rates rise again"),
        ("rates () rise \"\" again '' now", "Rates rise again now"),
        ("'s rates , prices rise ;", "Rates, prices rise"),
        (", rates,, prices rise.", "Rates, prices rise"),
        ("will rates rise??", "Will rates rise?"),
        ("rates rise in u.s.", "Rates rise in U.S."),
        ("'rates' hit workers' pay", "'Rates' hit workers' pay"),
        ('rates "rise" (again).', 'Rates "rise" (again)'),
        ("rock 'n' roll in the '90s", "Rock 'n' roll in the '90s"),
        ("-3% on $5", "-3% on $5"),
        ("rates 1(2 or 3 ,4", "Rates 1 2 or 3 ,4"),
        (" \n", ""),
    ],
)
def test_stray_punctuation_goes(headline, printed):
    assert PostProcessor("", ENGLISH).process(headline) == printed


@pytest.mark.parametrize(
    ("headline", "printed"),
    [
        ("苹果 发布iphone6plus。", "苹果发布iPhone 6 Plus"),
        ("nba球星,到场(图)!", "NBA球星，到场（图）！"),
        ("“苹果发布《新品》", "苹果发布《新品》"),
        ("发布ios1011", "发布ios1011"),
    ],
)
def test_chinese_takes_the_article_s_latin_words_and_wide_marks(headline, printed):
    assert PostProcessor(CHINESE_ARTICLE, CHINESE).process(headline, "title") == printed


_PIECES = [
    *"  \n.,,;:!?'\"()[]“”‘’《》，。-$%&12６²苹果ßİŉé\u0301",
    *["lodz", "walesa", "u.s", "iphone6plus", "ios1011", "The", "may", "of", "a", " "],
]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, without_accents(without_accents(text).upper()).casefold()))


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    headline=st.lists(st.sampled_from(_PIECES), max_size=14).map("".join),
    language=st.sampled_from([ENGLISH, CHINESE]),
    case=st.sampled_from(["sentence", "title"]),
    room=st.integers(0, 3),
)
def test_the_limit_the_words_and_the_numbers_hold(headline, language, case, room):
    limit = len(headline.encode()) + room
    processed = PostProcessor(ARTICLE + CHINESE_ARTICLE, language).process(headline, case, limit)
    number = re.compile(r"\d+(?:[.,]\d+)*")
    assert len(processed.encode()) <= limit
    assert number.findall(processed) == number.findall(headline)
    assert _letters(processed) == _letters(headline)
    assert processed == " ".join(processed.split())


@pytest.mark.parametrize("language", [ENGLISH, CHINESE])
@pytest.mark.parametrize("piece", ["(", " ,", ",", "'", "a.", "- ", "1,", "(苹", "!"])
def test_long_repetitive_input_takes_little_time(piece, language):
    text = f"a {piece * 20_000}1 b"
    start = time.process_time()
    PostProcessor(text, language).process(text)
    assert time.process_time() - start < 5
