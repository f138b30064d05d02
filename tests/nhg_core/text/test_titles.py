"""Invented stories, pasted with and without their titles."""

import textwrap

import pytest

from nhg_core.checks.support import story_of
from nhg_core.generation.stories import cleaned_story
from nhg_core.text.cleaning import clean_article, clean_body
from nhg_core.text.config import TextConfig

LEAD = "Quenby council approved a new bridge over the Tolva on Monday, after nine years of talks."
PARAGRAPHS = [LEAD, "Work starts in the spring, and the old ferry will be sold to a firm in Harn."]
STORY = "\n\n".join(PARAGRAPHS)
TITLES = [
    "Council approves a bridge over the Tolva",
    "Council Approves a Bridge Over the Tolva",
    "COUNCIL APPROVES TOLVA BRIDGE",
    "Will Quenby get its bridge?",
    "Is This the End of the Ferry?",
    "Mayor calls the new bridge 'a marvel'",
    "'We will build it': Quenby backs a bridge",
    "Quenby's new bridge is the longest in the U.S.",
    "Quenby Waited Nine Years. Now It Has a Bridge.",
    "Opinion: Why Quenby needs a bridge",
]


@pytest.mark.parametrize("title", TITLES)
@pytest.mark.parametrize("gap", ["\n", "\r\n", "\n\n", "\nBy Orla Venn\n", "\n\nMarch 3, 2025\n\n"])
def test_the_story_below_a_title_is_read_as_it_would_be_alone(title, gap):
    wrapped = "\n\n".join(textwrap.fill(paragraph, 64) for paragraph in PARAGRAPHS)
    for story in (LEAD, STORY, "\n".join(PARAGRAPHS), wrapped):
        assert clean_body(title + gap + story) == clean_body(story)


@pytest.mark.parametrize(
    ("above", "story"),
    [
        ("Local news\nA bridge at last\nNine years of talks end in a vote\n", STORY),
        ("<h2>Will Quenby get its bridge?</h2>", f"<p>{LEAD}</p>"),
        ("Gemeinderat bewilligt Brücke\n", "Der Gemeinderat hat am Montag eine Brücke bewilligt."),
        ("澜川新大桥获批\n", "澜川市政府周一批准修建一座新大桥。工程将于春季开工。"),
    ],
)
def test_other_headings_and_languages(above, story):
    assert clean_body(above + story) == clean_body(story)


@pytest.mark.parametrize(
    "first",
    [
        "Quenby has a bridge.\n",
        "The bridge will be the longest that was ever built in the U.S.\n",
        '"We will build the new bridge!"\n',
        "Who would have thought so?\n\n",
        "Who pays for the bridge?\nThat is what Quenby wants to know.\n",
        "The mayor had this to say of the bridge, the ferry and the new board:\n",
        "A long quarrel over the ferry came to an end when the\n",
    ],
)
def test_a_first_sentence_on_its_own_line_stays(first):
    assert clean_body(first + STORY).startswith(first.partition("\n")[0])


@pytest.mark.parametrize(
    "text",
    [
        "The new bridge over the Tolva was opened on Monday by Mayor Orla\nVenn of Quenby.",
        "Harn Steel and Tolva Marine\nCorp said they will build the bridge together, and\n"
        "expect to finish it in two years. The ferry will be sold.",
        "Der Gemeinderat von Quenby hat am Montag den Bau der neuen\n"
        "Brücke über die Tolva bewilligt. Der Verkauf der Fähre an die\nGemeinde Harn folgt.",
        "Quenby 3 Harn 1\nTolvane 2 Eskby 2\nArlow 0 Brenn 4",
    ],
)
def test_the_first_line_of_wrapped_text_or_of_a_table_stays(text):
    assert clean_body(text) == " ".join(text.split())


@pytest.mark.parametrize("version", [1, 2])
def test_every_model_and_the_check_read_the_story_but_a_corpus_is_cleaned_as_before(version):
    pasted = f"{TITLES[1]} After Nine Years\n{LEAD}"
    assert cleaned_story(pasted, TextConfig(version=version)) == story_of(pasted) == LEAD
    assert clean_article(pasted, headline="Another title").text.startswith(TITLES[1])
