"""JSON documents whose articles stand in several places."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.data_prep.readers.archives import CASES, STORY, TITLE, bodies, pairs, records
from tests.data_prep.samples import write

A, B, C = ({"title": TITLE, "text": f"{STORY} {n}", "tags": ["a", "b"]} for n in "ABC")
FEED = {"title": "Quenby Post", "description": "All the news from the harbour town, every day."}
DOCUMENTS = {
    "a lone object first": [{"lead": A, "more": [B, C]}],
    "a lone object last": [{"count": 3, "more": [A, B], "extra": C}],
    "mostly lone objects": [{"a": A, "b": B, "more": [C]}],
    "keyed by id": [{"old": {"1": A, "2": B}, "new": [C]}],
    "keyed by column": [{"old": {"title": [TITLE], "text": [A["text"]]}, "new": [B, C]}],
    "an object after an array": [[A, B], C],
    "an array after an object": [A, [B, C]],
    "arrays in an array": [[[A, B], [], [C]]],
    "pages in an array": [
        [{"status": "ok", "articles": [A, B]}, {"articles": [C]}, {"articles": []}]
    ],
    "a page a line": [{"response": {"results": [A, B]}}, {"response": {"results": [C]}}],
    "a feed's own title": [FEED | {"items": [A, B, C]}],
    "a note on the feed": [{"feed": FEED, "items": [A, B, C], "paging": {"next": None}}],
    "sections with titles": [{"a": FEED | {"items": [A, B]}, "b": FEED | {"items": [C]}}],
    "an array of sections": [[FEED | {"articles": each} for each in ([A, B], [], [C])]],
    "a section a line": [FEED | {"items": [A, B]}, FEED | {"items": [C]}],
}


def test_every_array_of_a_wrapper_is_read():
    file = CASES / "files/by-year.json"
    expected = [row["body"] for rows in json.loads(file.read_text()).values() for row in rows]
    assert len(expected) == 40
    assert [body for _, body in pairs(file)] == bodies(file) == expected


def test_a_wrapper_keeps_its_splits(tmp_path):
    file = write(tmp_path / "a.json", json.dumps({"train": [A, A], "dev": B, "test": [C]}))
    assert [a.split for a in records(file)] == ["train", "train", "validation", "test"]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("values", DOCUMENTS.values(), ids=DOCUMENTS)
def test_no_article_is_lost_and_none_is_invented(tmp_path, values, indent):
    file = write(tmp_path / "a.json", "\n".join(json.dumps(v, indent=indent) for v in values))
    assert [body for _, body in pairs(file)] == bodies(file) == [a["text"] for a in (A, B, C)]


ARTICLES = st.sampled_from([A, B, C])
WRAPPERS = st.recursive(
    ARTICLES | st.lists(ARTICLES, max_size=2),
    lambda inner: st.dictionaries(st.sampled_from("wxyz"), inner | st.integers(), min_size=1),
    max_leaves=6,
)


def texts_in(value):
    if value in (A, B, C):
        return [value["text"]]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return [text for each in inner for text in texts_in(each)]


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(WRAPPERS, st.booleans())
def test_any_wrapper_with_an_array_gives_all_its_articles(tmp_path_factory, inner, is_first):
    document = {"a": inner, "b": [A]} if is_first else {"b": [A], "a": inner}
    file = write(tmp_path_factory.mktemp("a") / "a.json", json.dumps(document))
    assert [body for _, body in pairs(file)] == bodies(file) == texts_in(document)


def test_a_story_is_not_replaced_by_the_stories_that_it_links_to(tmp_path):
    links = {"stories": [{"title": "Rovers win", "text": "Rovers won the cup."}]}
    file = write(tmp_path / "a.json", json.dumps([A | links, B | links]))
    assert pairs(file) == [(TITLE, A["text"]), (TITLE, B["text"])]
