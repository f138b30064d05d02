import gzip
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data_prep.config import DataConfig
from data_prep.corpora import gigaword, gigaword_sgml
from data_prep.corpora.gigaword import rejection, split_of
from data_prep.corpora.gigaword_sgml import read_documents
from data_prep.inputs import open_source
from data_prep.readers.records import Dropped, Pair
from nhg_core.errors import InputError
from tests.data_prep.samples import HEADLINE, PARAGRAPH, sgml, sgml_month, write

SOURCE = "Flour maker Mill opened 2 plants in Lyon on Friday , the company said ."
TEST_ID = "AFP_ENG_20060601.0001"

ANNOTATED = """<FILE id="afp_eng_200302">
<DOC id="AFP_ENG_20030214.0001" type="story">
<HEADLINE>
( (S (NP (NNP Mill)) (VP (VBZ opens) (NP (CD 2) (NNS plants)) (PP (IN in) (NP (NNP Lyon))))))
</HEADLINE>
<TEXT>
<P>
( (S (NP (NNP Mill) (NNP M&amp;M)) (VP (VBD opened) (NP (CD 2\u00a01\\/2) (NNS plants)) \
(PP (IN in) (NP (NNP Lyon))) (PP (IN on) (NP (NNP Friday))) (, ,) (NP (PRP it)) (VBD said)) (. .)))
( (S (NP (NNS Shares)) (VP (VBD rose)) (. .)))
</P>
</TEXT>
<sentences>
  <sentence id="1"><tokens><token id="1"><word>Mill</word><POS>NNP</POS></token></tokens></sentence>
</sentences>
</DOC>
</FILE>
"""


@pytest.fixture
def outcomes(tmp_path):
    """Each document's pair of tokens, or the reason for dropping it."""

    def of(content, **settings):
        source = open_source(str(write(tmp_path / "wire", content)), DataConfig(**settings))
        records = source.read(source.input_shards[0])
        results = (r.reason if isinstance(r, Dropped) else source.extract(r) for r in records)
        return [Pair(*result[:2]) if isinstance(result, Pair) else result for result in results]

    return of


def test_a_pair_is_the_headline_and_the_first_sentence(outcomes):
    document = sgml(paragraphs=[f"{PARAGRAPH} Shares rose.", "More follows."])
    assert outcomes(document) == [Pair(SOURCE, HEADLINE)]
    assert outcomes(document, sentences=3)[0].source == f"{SOURCE} Shares rose . More follows ."


def test_abbreviations_decimals_entities_and_accents_survive(outcomes):
    text = "Dr. Muñoz of U.S. firm M&amp;M said plants grew 2.5 percent in Jan. 1999. Then not."
    expected = "Dr. Muñoz of U.S. firm M&M said plants grew 2.5 percent in Jan. 1999 ."
    for encoding in ("utf-8", "cp1252", "utf-16"):
        assert outcomes(sgml(paragraphs=[text]).encode(encoding))[0].source == expected


def test_an_empty_or_spaced_tree_is_still_a_tree(outcomes):
    test_month = "AFP_ENG_20070101.0001"
    tree = "( (S (NNS Shares) (VBD rose)) )"
    assert outcomes(sgml(tree, [tree], id=test_month)) == [Pair("Shares rose", "Shares rose")]
    assert outcomes(sgml("(())", [tree], id=test_month), recipe="rush") == ["no_headline"]


def test_annotated_gigaword_gives_the_leaves_of_its_trees(outcomes):
    rest = "plants in Lyon on Friday , it said ."
    assert outcomes(ANNOTATED) == [Pair(f"Mill M&M opened 2\u00a01/2 {rest}", HEADLINE)]
    assert outcomes(ANNOTATED, recipe="rush") == [
        Pair(f"Mill M&amp;M opened 2\u00a01\\/2 {rest}", HEADLINE)
    ]


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        (sgml(None), "no_headline"),
        (sgml(paragraphs=[]), "no_text"),
        (sgml(type="advis"), "not_a_story"),
        (sgml(id="NYT_ENG_19981130.0001"), "duc_month"),
        (sgml(paragraphs=[PARAGRAPH[:-1]]), "no_full_stop"),
        (sgml(f"URGENT {HEADLINE}"), "editing_mark"),
        (sgml(f"UPDATE2-{HEADLINE}"), "editing_mark"),
        (sgml(f"{HEADLINE} Adv14"), "editing_mark"),
        (sgml(f"{HEADLINE}?"), "headline_form"),
        (sgml(f"Flour: {HEADLINE}"), "headline_form"),
        (sgml(f"{HEADLINE} by Ann Roe"), "headline_form"),
        (sgml(f"{HEADLINE} (photo)"), "headline_form"),
        (sgml("Mill opens plants"), "headline_length"),
        (sgml("Something else happens far away"), "no_shared_word"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_each_dropped_document_has_its_reason(outcomes, document, reason):
    assert outcomes(document) == [reason]


@pytest.mark.parametrize(("tokens", "kept"), [(10, False), (11, True), (99, True), (100, False)])
def test_the_limits_on_a_sources_length_are_inclusive(outcomes, tokens, kept):
    (outcome,) = outcomes(sgml(paragraphs=[" ".join(["Mill"] * (tokens - 1)) + "."]))
    assert isinstance(outcome, Pair) if kept else outcome == "source_length"


def plain_rejection(source, headline, rush, sentences):
    """The filter on lists of tokens."""
    tokens, words = source.split(" "), headline.split(" ")
    has_mark = gigaword._MARK_ANYWHERE.search(headline)
    faults = {
        "no_full_stop": "." not in tokens,
        "editing_mark": has_mark and (rush or gigaword._MARK_AS_WORD.search(headline)),
        "headline_form": gigaword._NOT_A_STATEMENT.search(headline),
        "source_length": len(tokens) < 11 or (sentences and len(tokens) > 99 * sentences),
        "headline_length": headline and not 4 <= len(words) <= 49,
        "no_shared_word": headline and not any(len(w) >= 4 and w in tokens for w in words),
    }
    return next((reason for reason, applies in faults.items() if applies), None)


tokens = st.sampled_from(["mill", "mills", "windmill", "oil", ".", "u.s.", "#\xa0mill", ""])


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.lists(tokens, min_size=9, max_size=14).map(" ".join),
    st.lists(tokens, min_size=3, max_size=6).map(" ".join) | st.just(""),
    st.sampled_from(["", "", "", " japan", " ap", " ?"]),
    st.booleans(),
    st.sampled_from([1, None]),
)
def test_the_filter_equals_its_plain_version(source, headline, ending, rush, sentences):
    expected = plain_rejection(source, headline + ending, rush, sentences)
    assert rejection(source, headline + ending, rush=rush, sentences=sentences) == expected


@pytest.mark.parametrize("word", ["Japan", "capital", "insurgent", "credits"])
def test_only_the_rush_recipe_finds_editing_marks_inside_words(outcomes, word):
    document = sgml(f"{HEADLINE} {word}")
    assert outcomes(document) == [Pair(SOURCE, f"{HEADLINE} {word}")]
    assert outcomes(document, recipe="rush") == ["editing_mark"]


def test_the_rush_recipe_lends_a_headline_to_the_next_paragraph(outcomes):
    documents = sgml("Lyon lends a headline", paragraphs=[]) + sgml() + sgml()
    assert outcomes(documents, recipe="rush") == [
        "no_text",
        Pair(SOURCE, "Lyon lends a headline"),
        Pair(SOURCE, HEADLINE),
    ]


def test_test_months_are_unfiltered_and_show_the_originals_other_accidents(outcomes):
    document = sgml("Mill, again (AP)", ["No full stop"], id=TEST_ID)
    assert outcomes(document) == [Pair("No full stop", "Mill again AP")]
    assert outcomes(document, recipe="rush") == [Pair("No full stop UNK", "Mill again -LRB- AP")]


def test_the_standard_split_has_47_validation_and_47_test_files():
    splits = Counter(
        split_of("", f"{source}_eng_{year}{month:02}.gz")
        for source in ("afp", "apw", "cna", "ltw", "nyt", "wpb", "xin")
        for year in range(1994, 2011)
        for month in range(1, 13)
    )
    assert (splits["validation"], splits["test"], splits[None]) == (47, 47, 7 * 3)
    assert split_of("XIE19990101.0001", "all.gz") == "validation"


def test_plain_gzip_and_multi_member_gzip_read_alike_and_a_cut_file_fails(tmp_path):
    plain = sgml_month(300).encode()
    packed = gzip.compress(plain)
    members = gzip.compress(plain[:5000]) + gzip.compress(plain[5000:])

    def read(content):
        return list(read_documents(str(write(tmp_path / "month", content)), 1))

    assert len(read(plain)) == 300
    assert read(plain) == read(packed) == read(members)
    for cut in (packed[:-30], members[:-4], plain[:-30]):
        with pytest.raises(InputError, match=r"month .*cut"):
            read(cut)


def test_a_damaged_or_huge_document_costs_only_itself(tmp_path):
    huge = sgml(paragraphs=["word " * 2_000_000])
    path = write(tmp_path / "month", sgml().replace("</DOC>", "") + huge + sgml())
    first, second, third = read_documents(str(path), 1)
    assert first == Dropped("malformed", f"{path}, document 1")
    assert second == Dropped("too_large", f"{path}, document 2")
    assert third.headline == HEADLINE


def test_annotations_of_any_size_are_skipped(outcomes):
    padded = ANNOTATED.replace("<sentences>", "<sentences>" + "<token/>\n" * 1_000_000)
    assert outcomes(padded) == outcomes(ANNOTATED)


texts = st.text(st.characters(codec="utf-8", exclude_characters="<\0\r"), min_size=1, max_size=30)
texts = texts.map(str.strip).filter(bool)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(texts, st.lists(texts, max_size=3)), min_size=1), st.integers(1, 300))
def test_documents_read_back_wherever_the_blocks_are_cut(tmp_path_factory, documents, block):
    path = tmp_path_factory.getbasetemp() / "property.sgml"
    write(path, "".join(sgml(*document, id=str(n)) for n, document in enumerate(documents)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gigaword_sgml, "_BLOCK_CHARACTERS", block)
        assert [document[:4] for document in read_documents(str(path), None)] == [
            (str(n), "story", *document) for n, document in enumerate(documents)
        ]


def test_the_notes_in_a_gigaword_folder_are_passed_over(tmp_path):
    write(tmp_path / "docs/readme.txt", f"Documents look like this:\n{sgml()}")
    month = write(tmp_path / "data/afp_eng/renamed.gz", gzip.compress(sgml().encode()))
    assert open_source(str(tmp_path), DataConfig()).input_shards == (str(month),)
