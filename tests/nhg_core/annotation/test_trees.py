import zlib

from hypothesis import given, settings
from hypothesis import strategies as st

from nhg_core.annotation.dependencies import DependencyNode, project
from nhg_core.annotation.record import ENTITY_TYPES, POS_TAGS
from nhg_core.annotation.trees import read_tree, write_tree


def test_the_inventories_are_as_saved_models_index_them():
    assert zlib.crc32(" ".join((*POS_TAGS, *ENTITY_TYPES)).encode()) == 2259488514


def test_a_tree_is_written_with_our_tokens_and_without_function_tags():
    tree = read_tree("(S (NP-SBJ-1 (CD 3\xa01/2)) (VP (VBD fell) (-LRB- -LRB-)))")
    written = write_tree(tree, ["#\xa0#/#", "fell", "("])
    assert written == "(S (NP (CD #\xa0#/#)) (VP (VBD fell) (-LRB- -LRB-)))"


def test_each_head_projects_its_phrase():
    tokens = ["old", "mills", "in", "Oslo", "shut", "as", "it", "rained"]
    words = [
        *(
            DependencyNode("JJ", "amod", 1),
            DependencyNode("NNS", "nsubj", 4),
            DependencyNode("IN", "prep", 1),
        ),
        *(
            DependencyNode("NNP", "pobj", 2),
            DependencyNode("VBD", "ROOT", 4),
            DependencyNode("IN", "mark", 7),
        ),
        *(DependencyNode("PRP", "nsubj", 7), DependencyNode("VBD", "advcl", 4)),
    ]
    assert write_tree(project(words), tokens) == (
        "(S (NP (NP (JJ old) (NNS mills)) (PP (IN in) (NP (NNP Oslo)))) "
        "(VP (VBD shut) (SBAR (IN as) (S (NP (PRP it)) (VP (VBD rained))))))"
    )


@settings(max_examples=60, deadline=None)
@given(st.permutations(range(8)), st.randoms(use_true_random=False))
def test_crossing_dependencies_leave_the_words_in_order(order, random):
    heads = {at: random.choice(order[: rank + 1]) for rank, at in enumerate(order)}
    tags, relations = ["NN", "VBD", "IN", ","], ["nsubj", "mark", "conj", "poss", "case", "relcl"]
    words = [
        DependencyNode(random.choice(tags), random.choice(relations), heads[at]) for at in range(8)
    ]
    assert project(words).positions() == list(range(8))
