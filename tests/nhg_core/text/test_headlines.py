import pytest

from nhg_core.text.headlines import clean_headline, recurring_site_names


@pytest.mark.parametrize(
    "published",
    [
        "Mill opens - The Quenby Times",
        "Mill opens — quenby.co.uk",
        "Mill opens : NPR",
        "Mill opens - BBC Sport",
        "Mill opens (Reuters)",
        "Mill opens | Business | Daily Tolvanian",
        "Quenby Post | Mill opens",
        "BBC News - Mill opens",
    ],
)
def test_a_publications_name_goes(published):
    assert clean_headline(published) == "Mill opens"


@pytest.mark.parametrize("published", ["澜川新校启用_澜川网", "【快讯】澜川新校启用（组图）"])
def test_chinese_labels_and_site_names_go(published):
    assert clean_headline(published) == "澜川新校启用"


@pytest.mark.parametrize(
    "headline",
    [
        "Venn - the movie",
        "Venn - The Movie",
        "Mill Opens - And That's Good News",
        "Mill Shuts - Hard Times",
        "Mill to open - Venn",
        "Mill opens (again)",
        "Quenby Post cuts staff",
        "Quenby Post: we were wrong",
        "Rovers 2 - 1 United",
        "澜川-北岭铁路网",
        "澜川（北岭）新校启用",
    ],
)
def test_a_real_part_of_a_headline_stays(headline):
    assert clean_headline(headline) == headline


def test_a_name_that_recurs_is_a_site_unless_the_articles_quote_it():
    topics = ["Mill opens today", "Ferry sinks at dawn", "Fares rise in March", "Yard is shut"]
    sample = [(f"{topic} - Tolvanian", f"{topic}.") for topic in topics]
    sample += [(f"{topic} - Venn", f"{topic}, Orla Venn said.") for topic in topics]
    sample += [(f"{topic} - report", f"{topic}.") for topic in topics]
    names = recurring_site_names(sample)
    assert names == {"Tolvanian"}
    assert clean_headline("Pier approved - Tolvanian", names) == "Pier approved"


@pytest.mark.parametrize(
    "headline",
    [
        "Quenby Council Election 2024 | Venn files nomination",
        "Quenby vs Tolvane | Harn hits ton",
        "नगर चुनाव 2024 | वेन ने पर्चा भरा",
    ],
)
def test_the_news_after_a_topic_and_a_bar_stays(headline):
    assert clean_headline(headline) == headline
