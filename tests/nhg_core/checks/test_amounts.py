"""An amount is compared by its value and its unit."""

import pytest

from nhg_core.checks.amounts import Amounts


@pytest.mark.parametrize(
    ("headline", "article"),
    [
        ("Five hurt", "It hurt 5 people."),
        ("25 hurt", "Twenty-five were hurt."),
        ("A $7M deal", "It cost $7 million."),
        ("7m hit", "It hit seven million homes."),
        ("A 7m wall", "The wall is 7 metres high."),
        ("A €2bn deal", "It cost 2 billion euros."),
        ("A US$7m deal", "It cost $7,000,000."),
        ("A$7 million deal", "It cost A$7 million."),
        ("₹450 crore deal", "It cost Rs 450 crore."),
        ("₩3 billion order", "It is worth 3 billion won."),
        ("60,000 flee", "In all 59,648 fled."),
        ("A $1.9 trillion plan", "The plan costs $1.88 trillion."),
        ("Prices up 5%", "Prices rose by 5 to 7 per cent."),
        ("A $5m deal", "It cost $5-7 million."),
        ("12 held", "Police held a dozen men."),
        ("500,000 flee", "Half a million fled."),
        ("A 3rd term", "She won a third term."),
        ("Down to −12°C", "It was minus 12°C."),
        ("One for the road, a first", "Nothing here is counted."),
        ("COVID-19 hits G20", "The virus hit the summit."),
    ],
)
def test_another_spelling_of_the_same_amount_passes(headline, article):
    assert Amounts(article).lacking(headline) == []


@pytest.mark.parametrize(
    ("headline", "article", "lacking"),
    [
        ("Six hurt", "It hurt 5 people.", "Six"),
        ("Firm pays ¥30", "It paid ¥30 billion.", "¥30"),
        ("Firm pays 30 billion euros", "It paid ¥30 billion.", "30 billion euros"),
        ("Firm pays $7bn", "It paid $7 million.", "$7bn"),
        ("Firm pays £7m", "It paid $7 million.", "£7m"),
        ("Firm pays US$7m", "It paid A$7 million.", "US$7m"),
        ("Fares up 30%", "Fares rose for 30 days.", "30%"),
        ("100 dead", "It killed 149.", "100"),
        ("The 2020 vote", "The vote is in 2021.", "2020"),
        ("20 dead", "It killed 21.", "20"),
        ("It hits 12°C", "It fell to −12°C.", "12°"),
    ],
)
def test_a_changed_value_scale_or_unit_is_named(headline, article, lacking):
    assert Amounts(article).lacking(headline) == [lacking]
