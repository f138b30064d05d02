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
