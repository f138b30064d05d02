import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nhg_core.annotation.amr import graph_tree, split_graphs
from nhg_core.annotation.annotate import annotate
from nhg_core.annotation.approximate_amr import ParsedWord, graph_of, is_approximate
from nhg_core.annotation.record import Annotations
from nhg_core.errors import InputError
from nhg_core.text.language import ENGLISH
from tests.annotators import needs_tagger, plug_in, remove_tools

REAL, APPROXIMATE = Annotations(amr="(m / mill)"), Annotations(amr="(approximate / mill)")
RELATIONS = "nsubj dobj prep pobj conj cc neg det relcl xcomp advcl mark agent dep"


def edges(graph):
    nodes = graph_tree(graph)
    return {f"{nodes[node.parent].concept} {node.role} {node.concept}" for node in nodes[1:]}


@pytest.mark.parametrize(
    ("parse", "expected"),
    [
        (
            "Harn:nsubj:3 do:aux:3 not:neg:3 sell:ROOT:3 the:det:5 ferry:dobj:3 .:punct:3",
            "sell ARG0 harn, sell polarity -, sell ARG1 ferry",
        ),
        (
            "ferry:nsubjpass:2 be:auxpass:2 sell:ROOT:2 by:agent:2 Ay:pobj:3 in:prep:2 May:pobj:5",
            "sell ARG1 ferry, sell ARG0 ay, sell prep-in may",
        ),
        (
            "Harn:nsubj:1 plan:ROOT:1 to:aux:3 sell:xcomp:1",
            "plan ARG0 harn, plan ARG1 sell, sell ARG0 harn",
        ),
        (
            "mill:ROOT:0 ferry:conj:0 or:cc:1 dock:conj:1",
            "or op1 mill, or op2 ferry, or op3 dock",
        ),
        ("ferry:ROOT:0 that:nsubj:2 sink:relcl:0", "ferry ARG0-of sink"),
        ("rain:ROOT:0 flood:ROOT:1", "multi-sentence snt1 rain, multi-sentence snt2 flood"),
    ],
)
def test_relations_become_roles_and_function_words_go(parse, expected):
    words = (word.split(":") for word in parse.split())
    graph = graph_of([ParsedWord(lemma, relation, int(head)) for lemma, relation, head in words])
    assert edges(graph) == set(expected.split(", "))


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.data())
def test_any_parse_gives_a_graph_that_stays_marked_through_a_file(data):
    lemmas = data.draw(st.lists(st.text('a(/:"\\#~1\xa0é', max_size=3), min_size=1, max_size=8))
    relations = st.sampled_from(RELATIONS.split())
    words = [
        ParsedWord(lemma, data.draw(relations), data.draw(st.integers(0, position)))
        for position, lemma in enumerate(lemmas)
    ]
    [(_, graph)] = split_graphs([graph_of(words)])
    assert graph_tree(graph)
    assert is_approximate(graph)


def test_the_deepest_parse_can_be_written_and_read():
    words = [ParsedWord("mill", "dep", max(position - 1, 0)) for position in range(100)]
    assert len(graph_tree(graph_of(words))) == 100


def test_only_the_first_variable_marks_a_graph():
    assert not any(map(is_approximate, ["", "(a / approximate)", "(approximately / mill)"]))


@needs_tagger
def test_spacy_stands_in_for_real_graphs_even_beside_a_parser(monkeypatch, tmp_path):
    plug_in(monkeypatch, tmp_path, "raise SystemExit('it was run')")
    texts = ["the mayor opened ## schools .", "mill", ""]
    known = [REAL, APPROXIMATE, Annotations()]
    new, kept, empty = annotate(texts, known, ["amr"], ENGLISH, approximate=True)
    assert edges(new.amr) == {"open ARG0 mayor", "open ARG1 school", "school quant ##"}
    assert (kept, empty.amr) == (APPROXIMATE, "")


def test_an_approximate_graph_never_stands_in_for_a_real_one(monkeypatch, tmp_path):
    plug_in(monkeypatch, tmp_path)
    [result] = annotate(["mill"], [APPROXIMATE], ["amr"], ENGLISH)
    assert result.amr == '(a / "mill" :mod (b / "mill"))'
    remove_tools(monkeypatch)
    with pytest.raises(InputError, match="NHG_AMR_PARSER"):
        annotate(["mill"], [APPROXIMATE], ["amr"], ENGLISH)
