from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.evaluation.decode_sets import matched_headlines
from tests.toy import random_model


def test_only_headlines_of_another_length_are_written_again():
    sources = ["a bb", "bb cccc a", "cccc", "a a"]
    items = EvaluationSet("test", sources, [("a",)] * 4, "gigaword", [s.upper() for s in sources])
    own, other = ["kept as is", "short", "dropped", "far too long"], ["x y z", "x y z w", "", "x"]
    matched = matched_headlines(random_model(), items, own, other)
    assert [len(line.split()) for line in matched] == [3, 4, 0, 1]
    assert matched[0] == own[0]
