import pytest

from nhg_core.api import load
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.evaluation.as_written import written_articles, written_headline, written_references
from nhg_core.evaluation.systems import System
from nhg_core.text.language import ENGLISH
from tests.toy_runs import results_of

ARTICLE = "In 2019 Harn Ferries (HF) lost $4.5 million, cut 30 jobs and sold 12 boats, a 10% fall."


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [
        ("harn ferries -lrb- hf -rrb- lost $ #.# million", "Harn Ferries (HF) lost $4.5 million"),
        ("hf sells ## boats , cuts ## jobs in ####", "HF sells 12 boats, cuts 30 jobs in 2019"),
        ("harn 's ## % fall", "Harn's 10% fall"),
        ("harn loses ### <unk>", "Harn loses [number] <unk>"),
        ("harn drops ## staff", "Harn drops [30 or 12 or 10] staff"),
        ("", ""),
    ],
)
def test_a_scored_headline_gets_the_digits_and_case_of_its_article(tokens, expected):
    assert written_headline(tokens, ARTICLE, ENGLISH) == expected


def test_a_corpus_without_texts_is_shown_with_its_tokens_joined():
    written = ["Harn -LRB- 12 ferries -RRB- is `` sold '' ."]
    items = EvaluationSet("test", ["x"], [("harn 's ## ferries",)], "gigaword", written)
    assert written_articles(items) == ['Harn (12 ferries) is "sold".']
    assert written_references(items) == [("harn's 12 ferries",)]


def test_a_runs_samples_are_what_generate_prints(toy_model):
    article, title = "Nearby Harn sold its 2019 ferry on Friday, officials said.", "Harn's Ferry"
    source = "nearby harn sold its #### ferry on friday , officials said ."
    texts = {"texts": [article], "reference_texts": [title]}
    items = EvaluationSet("test", [source], [("harn 's ferry",)], "gigaword", **texts)
    system = System("MLE", {"test": ["what was scored ####"]}, toy_model)
    [example] = results_of([items], {"mle": system}).metrics.examples
    assert (example.source, example.reference) == (article, title)
    assert example.headlines == {"lead": article, "mle": load(toy_model).headline(article)}
