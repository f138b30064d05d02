import pytest

from nhg_core.corpus.reading import open_corpus
from nhg_core.evaluation.headline_folder import requested_sets


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["validation"], ["validation"]),
        (["duc2004"], ["test"]),
        (["validation", "duc2004"], ["validation", "test"]),
    ],
)
def test_the_test_set_stands_in_for_a_missing_duc(names, expected, toy_corpus):
    with open_corpus(toy_corpus) as corpus:
        assert [items.name for items in requested_sets(corpus, names, None)] == expected
