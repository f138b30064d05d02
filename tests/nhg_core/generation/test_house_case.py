"""Taking an archive's title case off its headlines, and putting it back."""

import pytest

from nhg_core.generation.house_case import in_title_case, small_words_of, without_title_case

STORY = "Mayor Orla Venn met the FBI in Harn on Friday, and sold the town’s iPhones to eBay."
PLAIN = [
    "Venn meets with the FBI in Harn: ‘Nothing to hide’",
    "Harn sells town’s iPhones to eBay for a dollar",
    "Mayor won't talk about the sale, and leaves",
]
HOUSES = {
    "every word": [
        "Venn Meets With The FBI In Harn: ‘Nothing To Hide’",
        "Harn Sells Town’s iPhones To eBay For A Dollar",
        "Mayor Won't Talk About The Sale, And Leaves",
    ],
    "long words": [
        "Venn Meets With the FBI in Harn: ‘Nothing to Hide’",
        "Harn Sells Town’s iPhones to eBay for a Dollar",
        "Mayor Won't Talk About the Sale, and Leaves",
    ],
    "no preposition": [
        "Venn Meets with the FBI in Harn: ‘Nothing to Hide’",
        "Harn Sells Town’s iPhones to eBay for a Dollar",
        "Mayor Won't Talk about the Sale, and Leaves",
    ],
}


@pytest.mark.parametrize("house", HOUSES)
def test_a_house_gets_its_own_title_case_back(house):
    titled = HOUSES[house]
    assert [without_title_case(headline, STORY) for headline in titled] == PLAIN
    assert [in_title_case(headline, small_words_of(titled)) for headline in PLAIN] == titled


@pytest.mark.parametrize("recase", [str, str.upper, str.lower])
def test_any_other_case_is_learnt_as_it_is(recase):
    headlines = list(map(recase, PLAIN))
    assert [without_title_case(headline, STORY) for headline in headlines] == headlines
    assert small_words_of(headlines) is None


def test_a_mixed_archive_follows_its_majority():
    assert small_words_of([*PLAIN, *HOUSES["every word"][:2]]) is None
    assert small_words_of([*PLAIN[:2], *HOUSES["every word"]]) == []


@pytest.mark.parametrize(
    ("titled", "plain"),
    [
        ("Mayor Quits. The Council Stays", "Mayor quits. The council stays"),
        ("Vitamin A Cuts Risk in Harn", "Vitamin A cuts risk in Harn"),
        ("Harn Builds 20 km of Road for $5 bn", "Harn builds 20 km of road for $5 bn"),
        ("Mayor Meets Orla von der Venn Again", "Mayor meets Orla von der Venn again"),
        ("Harn Sells Its Van", "Harn sells its van"),
    ],
)
def test_what_is_no_matter_of_style_survives_both_ways(titled, plain):
    story = "The mayor of Harn said that vitamin A helps, and met Orla von der Venn."
    assert without_title_case(titled, story) == plain
    assert in_title_case(plain, ["for", "in", "of", "the"]) == titled
