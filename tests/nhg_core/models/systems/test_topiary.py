import pytest

from nhg_core.models.systems.topiary import topiary

PARSE = "(S (NP mill) (VP opens (PP in (NP oslo)) (PP after (NP floods))) .)"
SENTENCE = "mill opens in oslo after floods ."


def headline(rest, max_bytes, **idf):
    words = f"{SENTENCE} {rest}".split()
    positions = topiary(PARSE, words, [idf.get(word, 1.0) for word in words], max_bytes)
    return " ".join(words[at] for at in positions)


def test_the_sentence_is_trimmed_to_leave_room_for_the_best_topic():
    assert headline("", 31) == "mill opens in oslo after floods"
    assert headline("barley", 31, barley=9) == "barley mill opens in oslo"


def test_a_word_that_trimming_removes_can_come_back_as_a_topic():
    assert headline("", 25, floods=9) == "floods mill opens in oslo"


def test_further_topics_use_up_the_room_best_first_and_only_once():
    actual = headline("rye oats rye", 75, rye=3, oats=5, mill=9)
    assert actual == "rye oats mill opens in oslo after floods"
    assert headline("rye oats", 75, rye=3, oats=5).startswith("oats rye mill")


@pytest.mark.parametrize("word", ["<unk>", "UNK", "##", "1990", "-lrb-", "'s", "said", "friday"])
def test_what_names_nothing_is_no_topic_however_rare(word):
    assert headline(word, 75, **{word: 99}) == "mill opens in oslo after floods"
