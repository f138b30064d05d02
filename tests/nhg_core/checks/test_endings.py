"""A headline that stops early is told from one that ends on a small word."""

import pytest

from nhg_core.checks.endings import is_unfinished
from nhg_core.text.language import CHINESE, ENGLISH, get_language

UNFINISHED = """Mayor resigns after|Storm closes the|Council Votes To|Hospital apologises for
Tolvane shipyard is|Mayor says he will|Report says that|Dockers strike over|Firm opens a
Court hears from Quenby's|Mayor hails 'a new day|Mayor: "We won|Port shuts (again|Port shuts,
Port shuts...|Firm pays $|Council names new|Talks with Sen.|STORM CLOSES THE"""
WHOLE = """Mayor is sworn in|The strike is over|Talks drag on|Dockers end sit-in|Yes, we can
What the strike is for|Who is it for?|Council turns to Plan A|Quenby writes to WHO|Venn meets May
Drug slows Alzheimer's|Mayor hails 'a new day'|The '90s are back|Workers' pay rises|Quenby
Firm sells a 12" disc|Port shuts, police say|Mayor visits the U.S.|Little to be proud of"""


@pytest.mark.parametrize("headline", UNFINISHED.replace("\n", "|").split("|"))
def test_a_headline_that_promises_more_is_unfinished(headline):
    assert is_unfinished(headline, ENGLISH)


@pytest.mark.parametrize("headline", ["", *WHOLE.replace("\n", "|").split("|")])
def test_a_whole_headline_may_end_on_a_small_word(headline):
    assert not is_unfinished(headline, ENGLISH)


def test_each_language_has_its_own_dangling_words_and_marks():
    german = get_language("de")
    assert is_unfinished("Rat stimmt für die", german)
    assert not is_unfinished("Rat nimmt „Plan“ an", german)
    assert not is_unfinished("Old trees die", ENGLISH)
    assert is_unfinished("澜川市发布《新桥", CHINESE)
    assert not is_unfinished("澜川市发布《新桥》", CHINESE)
