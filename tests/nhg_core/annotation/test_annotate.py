import ctypes.util
import importlib.util
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from nhg_core.annotation import constituency, link_grammar
from nhg_core.annotation.amr import PARSER_VARIABLE
from nhg_core.annotation.annotate import annotate, require_tools
from nhg_core.annotation.record import NO_ANNOTATIONS, Annotations
from nhg_core.annotation.trees import Tree, read_tree
from nhg_core.errors import InputError
from nhg_core.models.systems.hedge_trimmer import trim
from nhg_core.text.language import CHINESE, ENGLISH
from nhg_core.text.tokenise import split_tokens
from tests.annotators import needs_parser, needs_tagger, plug_in, remove_tools

NEWS = "the mayor of <unk> opened ## new schools in france on friday , officials said ."
ODD = ["( a ) 1(b) -lrb- 3\xa01/2 é 北京 !quit % \\ \x00", ".", "`` ''", "mill " * 130, "x" * 5000]


def test_no_tool_is_imported_when_nothing_is_missing():
    program = (
        "import sys; from nhg_core.annotation.annotate import annotate, Annotations as A;"
        "from nhg_core.text.language import CHINESE;"
        "known = [A('NN', 'O', '(NN mill)', '(m / mill)'), A()];"
        "assert annotate(['mill', ' '], known, A._fields, CHINESE) == known;"
        "assert not {'spacy', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@needs_tagger
def test_masked_lower_case_text_is_tagged():
    [result] = annotate([NEWS], None, ["pos", "ner"], ENGLISH)
    tags = dict(
        zip(NEWS.split(), zip(result.pos.split(), result.ner.split(), strict=True), strict=True)
    )
    assert tags["opened"] == ("VBD", "O")
    assert tags["##"] == ("CD", "CARDINAL")
    assert tags["france"] == ("NNP", "GPE")
    assert result.parse == result.amr == ""


@needs_tagger
def test_only_the_empty_fields_that_are_asked_for_are_filled():
    known = [Annotations(pos="FW FW"), NO_ANNOTATIONS, NO_ANNOTATIONS]
    assert annotate(["it rained", "", "it rained"], known, ["pos"], ENGLISH) == [
        *known[:2],
        Annotations(pos="PRP VBD"),
    ]


@needs_parser
def test_any_text_gets_a_tag_and_a_leaf_for_each_token():
    for text, result in zip(
        ODD, annotate(ODD, None, ["pos", "ner", "parse"], ENGLISH), strict=True
    ):
        tokens = split_tokens(text)
        assert len(result.pos.split()) == len(result.ner.split()) == len(tokens)
        escaped = [token.replace("(", "-LRB-").replace(")", "-RRB-") for token in tokens]
        assert re.findall(r" ([^ ()]+)\)", result.parse) == escaped[: constituency.MAX_TOKENS]


@needs_parser
def test_the_first_sentence_is_parsed_well_enough_to_trim():
    words = f"{NEWS} more follows .".split()
    [result] = annotate([" ".join(words)], None, ["parse"], ENGLISH)
    assert len(read_tree(result.parse).positions()) == len(NEWS.split())
    assert [words[at] for at in trim(result.parse, words, 30)] == [
        "mayor",
        "opened",
        "##",
        "new",
        "schools",
    ]


@needs_parser
def test_link_grammar_finds_the_phrases_that_a_sketch_lacks(monkeypatch):
    monkeypatch.setattr(constituency, "LEAST_AGREEMENT", 0.0)
    monkeypatch.setattr(
        constituency,
        "project",
        lambda words: Tree("FRAG", [Tree(word.tag, position=at) for at, word in enumerate(words)]),
    )
    [tree] = constituency.parse([["we", "sold", "the", "mill"]])
    assert tree == "(S (NP (PRP we)) (VP (VBD sold) (NP (DT the) (NN mill))))"


@needs_parser
def test_a_tree_depends_on_neither_its_neighbours_nor_its_thread():
    texts = [NEWS, "ferries to the islands ran late after storms hit the coast near the port ."]
    together = annotate(texts, None, ["parse"], ENGLISH)
    with ThreadPoolExecutor(2) as pool:
        apart = pool.map(lambda text: annotate([text], None, ["parse"], ENGLISH)[0], texts[::-1])
    assert list(apart)[::-1] == together


def test_graphs_come_from_the_command_in_the_environment(monkeypatch, tmp_path):
    plug_in(monkeypatch, tmp_path)
    known = [NO_ANNOTATIONS, Annotations(amr="(k / known)"), NO_ANNOTATIONS]
    result = annotate(["Åse sails\u2028home", "mill", ""], known, ["amr"], ENGLISH)
    assert [item.amr for item in result] == ['(a / "Åse" :mod (b / "home"))', "(k / known)", ""]


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("raise SystemExit('no model')", "failed with status 1: no model"),
        ("print('(a / b) ')", "wrote 1 graphs for 2 sentences"),
        ("print('Loading'); print('(a / b)')", "only graphs to standard output: 'Loading'"),
    ],
)
def test_a_faulty_amr_parser_is_reported(monkeypatch, tmp_path, program, message):
    plug_in(monkeypatch, tmp_path, program)
    with pytest.raises(InputError, match=message):
        annotate(["mill", "ferry"], None, ["amr"], ENGLISH)


@pytest.mark.parametrize(
    ("field", "message"),
    [("ner", "make annotators.*extra `annotate`"), ("amr", f"set {PARSER_VARIABLE}.*column `amr`")],
)
def test_a_missing_tool_is_named_with_its_remedy(monkeypatch, field, message):
    remove_tools(monkeypatch)
    with pytest.raises(InputError, match=message):
        annotate(["mill"], None, [field], ENGLISH)


def test_a_missing_model_library_or_program_is_named(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name == "spacy" or None)
    with pytest.raises(InputError, match="spacy download en_core_web_sm"):
        require_tools(["pos"], ENGLISH)
    monkeypatch.setattr(ctypes.util, "find_library", lambda name: None)
    with pytest.raises(InputError, match="install the package link-grammar"):
        link_grammar.library_path.__wrapped__()
    monkeypatch.setenv(PARSER_VARIABLE, "no-such-parser --fast")
    with pytest.raises(InputError, match="names no-such-parser"):
        require_tools(["amr"], ENGLISH)


def test_only_english_is_annotated():
    with pytest.raises(InputError, match="only for English"):
        annotate(["小 城"], None, ["pos"], CHINESE)
