"""Which names, phrases and quotations an article has, for the search and for a warning."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nhg_core.checks.names import Names
from nhg_core.checks.phrases import Quotations, has_phrase
from nhg_core.text.dictionary import without_shouting

ARTICLE = (
    "Senator Orla Venn of Łódź told the United Nations that Russian funds for the derby were "
    '"badly misspent" in January, and that the Harbour Safety Board had resigned.'
)


@pytest.mark.parametrize(
    ("headline", "for_search", "for_warning"),
    [
        ("Sen. Venn tells U.N. of Lodz funds in Jan.", [], []),
        ("HSB quits, says Venn's aide", [], []),
        ("Venn Slams Waste Of Funds", [], []),
        ("Police say funds weren't spent well", [], []),
        ("Venn meets Tamsin Okoro", ["Tamsin Okoro"], ["Tamsin Okoro"]),
        ("Venn Slams Bush Over Funds", ["Bush"], ["Bush"]),
        ("Venn Takes Funds To Wall Street", ["Wall Street"], ["Wall Street"]),
        ("Venn Blames Giants And Pope", ["Giants", "Pope"], []),
        ("Venn to buy old Queen bus", ["Queen"], []),
        ("Venn speaks on Friday", ["Friday"], ["Friday"]),
        ("venn meets okoro", ["okoro"], ["okoro"]),
        ("Venn blames Russia for waste", ["Russia"], []),
        ("Arsenal blame funds", ["Arsenal"], []),
        ("Venn wants funds for Derby", ["Derby"], []),
        ("Venn sagt nichts", ["sagt nichts"], []),
    ],
)
def test_the_names_that_an_article_lacks(headline, for_search, for_warning):
    assert Names(ARTICLE, strict=True).lacking(headline) == for_search
    assert Names(ARTICLE).lacking(headline) == for_warning


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from([*ARTICLE.split(), "says", "Police"]), min_size=1, max_size=6))
def test_the_search_can_reach_each_allowed_headline_letter_by_letter(words):
    names, headline = Names(ARTICLE, strict=True), " ".join(["Venn", "wants", *words])
    if not names.lacking(headline):
        starts = (headline[:end] for end in range(1, len(headline)))
        assert [start for start in starts if names.lacking(start, may_grow=True)] == []


@pytest.mark.parametrize(
    ("headline", "for_search", "for_warning"),
    [
        ("Funds ‘Badly Misspent’, says Venn", [], []),
        ("Venn's aides' funds in the '90s", [], []),
        ("Venn: funds 'stolen'", ["stolen"], ["stolen"]),
        ('Board "had resigned"', ["had resigned"], []),
        ('Funds "misspent badly"', ["misspent badly"], ["misspent badly"]),
    ],
)
def test_the_quotations_that_an_article_lacks(headline, for_search, for_warning):
    assert Quotations(ARTICLE, strict=True).lacking(headline) == for_search
    assert Quotations(ARTICLE).lacking(headline) == for_warning


@pytest.mark.parametrize(
    ("text", "phrase", "has"),
    [
        ("U.S. bans Łódź's ferry", "us", True),
        ("U.S. bans Łódź's ferry", "LODZ", True),
        ("U.S. bans Łódź's ferry", "ban", False),
        ("A year-long strike", "year long", True),
        ("A year-long strike", "year strike", False),
        ("小城新开图书馆", "图书", True),
    ],
)
def test_a_phrase_is_matched_by_whole_words_in_any_case(text, phrase, has):
    assert has_phrase(text, phrase) == has


@pytest.mark.parametrize(
    "text",
    [
        "Sen. Orla Venn told NATO on Monday that the U.S. would pay. Officials in New York agreed.",
        "President Bush met John Smith on Friday.",
        "A storm closed Tolvane's shipyard, the BBC said.",
    ],
)
def test_a_story_in_capitals_gets_its_usual_case_back(text):
    assert without_shouting(text.upper()) == text
    assert without_shouting(text) == text
