import pytest
from pydantic import ValidationError

from nhg_core.checks.support import check_headlines
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.text.config import TextConfig
from nhg_core.text.language import ENGLISH
from nhg_core.training.config import MrtConfig
from nhg_core.training.rewards import Reward

ARTICLE = "The town of Harn opened a new ferry on Monday. Fares will rise by 5% next year."


def rewards(headlines, reference="", article="", language="en", as_written=False, **settings):
    reward = Reward(MrtConfig(**settings), TextConfig(language=language), as_written)
    return reward(headlines, [reference] * len(headlines), [article] * len(headlines))


@pytest.mark.parametrize(
    ("reward", "measure", "expected"),
    [
        ("rouge1", "recall", 3 / 4),
        ("rouge1", "f", 6 / 7),
        ("rouge2", "recall", 1 / 3),
        ("rougeL", "recall", 2 / 4),
        ("rouge1,rouge2", "f", (6 / 7 + 2 / 5) / 2),
        ("rouge1,rouge2,rouge1", "f", (2 * 6 / 7 + 2 / 5) / 3),
        ("rouge1, 0.5 * rouge2", "f", (6 / 7 + 0.5 * 2 / 5) / 1.5),
        ("3*rouge1,-1*rouge2,0*rougeL", "f", (3 * 6 / 7 - 2 / 5) / 4),
    ],
)
def test_the_reward_is_the_weighted_mean_of_its_parts(reward, measure, expected):
    actual = rewards(
        ["ferry harn opens", ""], "harn opened new ferry", reward=reward, measure=measure
    )
    assert actual == pytest.approx([expected, 0.0], abs=1e-4)


@pytest.mark.parametrize(
    ("reward", "cause"),
    [
        ("rouge3", "'rouge3' is no part"),
        ("support*0.5", "put a weight before its part"),
        ("support:0.5", "A weight is written as in"),
        ("nan*support", "finite"),
        ("0*rouge1", "other than 0"),
        ("mine.py:score", "mine:score"),
        ("folder/mine:score", "module:function"),
    ],
)
def test_a_misspelt_reward_is_refused_with_the_cause(reward, cause):
    with pytest.raises(ValidationError, match=cause):
        MrtConfig(reward=reward)


def test_beta_weighs_recall_against_precision():
    assert rewards(["a", "a b c d"], "a b", measure="f", beta=2) == pytest.approx([5 / 9, 5 / 6])


@pytest.mark.parametrize("language", ["en", "zh"])
def test_unknown_words_earn_nothing(language):
    assert rewards(["<unk>", "y", "x"], "<unk> x", language=language) == [0.0, 0.0, 0.5]


@pytest.mark.parametrize("reward", ["bleu", "chrf", "rouge-score"])
def test_other_libraries_measures_serve_as_rewards(reward):
    reference = "harn opens new ferry"
    same, near, far = rewards([reference, "harn opens new", "zzz"], reference, reward=reward)
    assert same == pytest.approx(1.0)
    assert same > near > far == 0


@pytest.mark.parametrize(
    ("language", "candidate", "repeated", "unsupported"),
    [
        ("en", "harn opens ferry", 0, 0),
        ("en", "the ferry in the ferries", 1, 0),
        ("en", "Mayor opened a tunnel , ## bridges", 0, 2),
        ("en", "tunnel tunnel to to", 2, 2),
        ("zh", "小 城 小 城 大 桥", 1, 2),
    ],
)
def test_repeated_and_unsupported_words_are_charged(language, candidate, repeated, unsupported):
    texts = [candidate], "harn opens ferry 小", "the mayor 城", language
    [free], [charged] = rewards(*texts), rewards(*texts, repeat_cost=0.1, unsupported_cost=0.01)
    assert free - charged == pytest.approx(0.1 * repeated + 0.01 * unsupported)


def test_support_is_that_of_nhg_check_with_the_models_judge():
    headlines = ["Harn opens new ferry", "Brenn closes 9 ferries", ""]
    articles = [ARTICLE] * 3

    def judge(premises, hypotheses):
        return [0.1] * len(premises)

    for entailment in (None, judge):
        reward = Reward(MrtConfig(reward="support"), TextConfig(), True, entailment)
        checks = check_headlines(headlines, articles, ENGLISH, entailment)
        assert reward(headlines, [""] * 3, articles) == [check.support for check in checks]
        assert checks[0].support > checks[1].support > checks[2].support


def test_length_is_whole_within_the_window_and_falls_on_both_sides():
    headlines = ["x" * size for size in (10, 20, 30, 40, 60)]
    actual = rewards(headlines, reward="length", length_window="20,30")
    assert actual == pytest.approx([1 / 2, 1, 1, 1 / 2, 1 / 4])


def test_novelty_is_the_share_of_bigrams_that_the_first_sentence_lacks():
    headlines = ["Harn opens a new ferry", "Harn Opens Ferry", "Fares will rise", "Harn"]
    actual = rewards(headlines, "", ARTICLE, as_written=True, reward="novelty")
    assert actual == [0, 1 / 2, 1, 0]


def test_on_a_set_rouge_follows_the_protocol_so_that_padding_wins_no_checkpoint():
    reward = Reward(MrtConfig(measure="recall"), TextConfig())
    items = EvaluationSet("validation", ["a b c d e f"], [("a b",)], "gigaword")
    exact, padded = (reward.item_parts([text], items) for text in ("a b", "a b c d e f"))
    assert (exact, padded) == ({"rouge1": [1.0]}, {"rouge1": [0.5]})
