import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nhg_core.models.systems.hedge_trimmer import trim
from nhg_core.models.systems.topiary import topiary

ROOMY = 500


def leaves(parse):
    return re.findall(r"(?<= )[^ ()]+", parse)


def trimmed(parse, max_bytes=ROOMY):
    words = leaves(parse)
    return " ".join(words[at] for at in trim(parse, words, max_bytes))


def stages(parse):
    """Each result as the limit falls to just under the one before."""
    results = [trimmed(parse)]
    while " " in results[-1]:
        results.append(trimmed(parse, len(results[-1]) - 1))
    return results


def test_the_lowest_leftmost_clause_is_taken():
    parse = "(S (`` ``) (S (NP ferries) (VP sail)) , (NP police) (VP said) .)"
    assert trimmed(parse) == "ferries sail"


def test_a_clause_needs_a_subject_and_must_not_start_later():
    assert trimmed("(S (S (VP sailing)) (NP ferries) (VP sank))") == "sailing ferries sank"
    parse = "(S (NP ferries) (VP wait (SBAR until (S (NP storms) (VP end)))))"
    assert trimmed(parse) == "ferries wait until storms end"


def test_articles_go_but_other_determiners_and_the_letter_a_stay():
    parse = "(S (NP (DT The) mill) (VP adds (NP (DT no) vitamin (NN A)) (PP to (NP (DT an) oil))))"
    assert trimmed(parse) == "mill adds no vitamin A to oil"


@pytest.mark.parametrize(
    ("phrase", "left"),
    [
        ("(NP Friday)", ""),
        ("(PP on (NP friday night))", ""),
        ("(NP late last week)", ""),
        ("(PP on (NP jan. ## , ####))", ""),
        ("(PP in (NP may))", ""),
        ("(PP after (NP (NP friday 's) vote))", " after vote"),
        ("(PP after (NP a march))", " after march"),
    ],
)
def test_a_time_goes_with_its_preposition(phrase, left):
    assert trimmed(f"(S (NP mill) (VP may (VP open {phrase})))") == f"mill may open{left}"


def test_xp_over_xp_starts_deepest_and_rightmost_and_stops_when_the_rest_fits():
    parse = "(S (NP (NP Lee) , (NP miller) ,) (VP (VP buys (NP (NP oats) and rye)) and (VP bakes)))"
    assert stages(parse)[:4] == [
        "Lee miller buys oats and rye and bakes",
        "Lee miller buys oats and bakes",
        "Lee miller buys oats",
        "Lee buys oats",
    ]


def test_a_possessor_is_not_taken_for_the_head():
    parse = "(S (NP (NP Peru (POS 's)) mayor) (VP quits (PP in (NP anger))))"
    assert stages(parse)[1] == "Peru 's mayor quits"


def test_adjuncts_before_the_subject_go_after_xp_over_xp_and_before_trailing_pps():
    parse = "(S (PP despite (NP rain)) , (NP (NP Lee) (NP miller)) (VP sails (PP to (NP Oslo))))"
    assert stages(parse)[1:4] == [
        "despite rain Lee sails to Oslo",
        "Lee sails to Oslo",
        "Lee sails",
    ]


def test_pps_go_from_the_deepest_rightmost_and_come_back_if_an_sbar_must_go():
    parse = (
        "(S (NP Lee) (VP sails (PP to (NP Oslo)) "
        "(SBAR because (S (NP storms) (VP rage (PP off (NP coast (PP of (NP Peru)))))))))"
    )
    assert stages(parse)[1:6] == [
        "Lee sails to Oslo because storms rage off coast",
        "Lee sails to Oslo because storms rage",
        "Lee sails because storms rage",
        "Lee sails to Oslo",
        "Lee sails",
    ]


def test_modifiers_are_the_last_to_go_before_the_cut_and_a_negation_stays():
    parse = "(S (NP (JJ old) (NN flour) (NN mill)) (VP does (RB not) (RB often) (VP open)))"
    assert stages(parse)[1:5] == [
        "old flour mill does not open",
        "flour mill does not open",
        "mill does not open",
        "mill does not",
    ]


def test_the_limit_counts_bytes():
    assert trimmed("(S (NP Åsa) (VP går (PP på (NP is))))", 13) == "Åsa går"


def test_words_past_the_tree_are_left_out():
    assert trim("(S (NP (NN mill)) (VP (VBZ opens)))", ["mill", "opens", "it", "rains"], 75) == [
        0,
        1,
    ]


@pytest.mark.parametrize("parse", ["", "(S (NP", "mill)", "(S a b c d e f g h)", "(" * 9999])
def test_without_a_usable_tree_the_opening_is_kept(parse):
    assert trim(parse, ["the", "mill", "opens", "friday", "in", "Oslo"], 13) == [1, 2, 4]


def test_one_word_is_found_even_if_the_rules_leave_none_that_fits():
    assert trim("", ["``", "extraordinarily", "big"], 3) == [2]
    assert trim("", ["the", "."], 75) == [0]
    assert trim("", ["mill"], 3) == []


_WORDS = st.sampled_from(
    ["the", "mill", "opens", "friday", ",", "on", "Åse", "<unk>", "##", "x" * 30]
)
_TOKENS = st.builds("({} {})".format, st.sampled_from(["DT", "NN", "JJ", "RB", "POS"]), _WORDS)
_LABELS = st.sampled_from(["S", "NP", "VP", "PP", "SBAR"])
_TREES = st.recursive(
    _TOKENS,
    lambda trees: st.builds("({} {})".format, _LABELS, st.lists(trees, max_size=4).map(" ".join)),
    max_leaves=20,
)


@settings(max_examples=150, deadline=None)
@given(_TREES, st.lists(_WORDS, max_size=3), st.integers(0, 80))
def test_any_tree_gives_distinct_words_that_fit(parse, later_words, max_bytes):
    words = leaves(parse) + later_words
    kept = trim(parse, words, max_bytes)
    assert kept == sorted(kept)
    for positions in (kept, topiary(parse, words, [float(len(word)) for word in words], max_bytes)):
        assert len(set(positions)) == len(positions)
        assert len(" ".join(words[at] for at in positions).encode()) <= max_bytes
        assert bool(positions) == any(len(word.encode()) <= max_bytes for word in words)
