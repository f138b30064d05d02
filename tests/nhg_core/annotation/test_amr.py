import pytest

from nhg_core.annotation.amr import MAX_NODES, Node, graph_tree, split_graphs
from nhg_core.errors import InputError


def test_a_graph_becomes_a_tree_with_copies_of_what_recurs():
    text = """# ::snt Ann does not want to sail (yet
    (w / want-01~e.3 :polarity - :ARG1 (s / sail-02 :ARG0 p :mod w)
       :ARG0 (p / person :name (n / name :op1 "Ann (F-16)")))"""
    assert graph_tree(text) == [
        Node("want", "", -1),
        Node("-", "polarity", 0),
        Node("sail", "ARG1", 0),
        Node("person", "ARG0", 0),
        Node("person", "ARG0", 2),
        Node("want", "mod", 2),
        Node("name", "name", 3),
        Node("ann (f-16)", "op1", 6),
    ]


def test_a_large_graph_keeps_its_shallowest_nodes():
    nodes = graph_tree(
        "(a / and " + " ".join(f":op{n} (x{n} / x :mod -)" for n in range(400)) + ")"
    )
    assert len(nodes) == MAX_NODES
    assert {node.parent for node in nodes} == {-1, 0}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "mill",
        "()",
        "(a)",
        "(a / b",
        "(a / b))",
        "(a / b) (c / d)",
        "(a / b :mod)",
        "(a / b :c " * 5000,
    ],
    ids=lambda text: text[:20],
)
def test_bad_notation_is_refused(text):
    with pytest.raises(InputError, match="not an AMR graph in PENMAN notation"):
        graph_tree(text)


def test_a_file_may_have_a_graph_a_line_or_blocks_with_comments():
    lines = ["# (", "(a / b", '  :c ")")', "(d / e)", "", "(f / g", "", "(h / i)"]
    assert list(split_graphs(lines)) == [
        (2, '(a / b :c ")")'),
        (4, "(d / e)"),
        (6, "(f / g "),
        (8, "(h / i)"),
    ]
