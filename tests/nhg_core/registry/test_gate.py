import pytest

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.registry.config import GateConfig
from nhg_core.registry.format import RewardComparison
from nhg_core.registry.gate import compare, rejection_reasons

RIGHT = [f"town{row} opens its new bridge today" for row in range(50)]
WRONG = ["the weather stays mild all week"] * 50


def reasons(candidate, champion, references=RIGHT, protocol="gigaword"):
    items = EvaluationSet("validation", references, [(text,) for text in references], protocol)
    return list(rejection_reasons(compare(candidate, champion, items), "version 1", GateConfig()))


def test_a_clearly_better_and_sane_candidate_passes():
    assert reasons(RIGHT[:20] + WRONG[20:], WRONG) == []


@pytest.mark.parametrize(
    ("candidate", "champion", "named"),
    [
        (WRONG, RIGHT, "does not beat version 1"),
        (RIGHT, RIGHT, "does not beat version 1"),
        (RIGHT[:26] + WRONG[26:], WRONG[:26] + RIGHT[26:], "may be chance"),
        (["new bridge"] * 50, WRONG, "gate.min_length_ratio"),
        ([f"{text} a b c d e f g" for text in RIGHT], WRONG, "gate.max_length_ratio"),
        (["opens new bridge bridge bridge"] * 50, WRONG, "gate.max_repetition"),
        ([*RIGHT[:49], ""], WRONG, "gate.max_empty"),
        ([*RIGHT[:49], "."], WRONG, "gate.max_empty"),
    ],
)
def test_each_rule_alone_turns_a_candidate_down(candidate, champion, named):
    [reason] = reasons(candidate, champion)
    assert named in reason


def test_the_gate_counts_as_a_repeat_just_what_the_report_does():
    function_words = ["the mayor of the town opens the bridge"] * 50
    assert reasons(function_words, WRONG) == []
    [reason] = reasons(["opens new bridge opening bridges"] * 50, WRONG)
    assert "repeats 40% more of its words" in reason


def test_a_rare_repeat_passes_and_a_stutter_in_every_headline_does_not():
    stuttering = [f"{text} bridge" for text in RIGHT]
    assert reasons(stuttering[:10] + RIGHT[10:], WRONG) == []
    [reason] = reasons(stuttering, WRONG)
    assert "gate.max_repetition" in reason


def test_chinese_is_measured_in_characters_and_against_its_references():
    references = ["人人天天 爱 学习"] * 50  # they repeat characters themselves
    assert reasons(["人人天天爱学习"] * 50, ["今日有雨"] * 50, references, "lcsts") == []
    [reason] = reasons(["学学学学学学习"] * 50, ["今日有雨"] * 50, references, "lcsts")
    assert "gate.max_repetition" in reason


@pytest.mark.parametrize(
    ("gain", "p_value", "candidate", "named"),
    [
        (5.0, 0.01, RIGHT, None),
        (5.0, 0.01, [*RIGHT[:49], "town49 opens its new ferry today"], None),
        (5.0, 0.01, RIGHT[:45] + WRONG[45:], "gate.max_rouge_loss"),
        (5.0, 0.2, RIGHT, "does not beat"),
        (-5.0, 0.01, RIGHT, "does not beat"),
    ],
)
def test_a_sure_gain_in_reward_stands_in_for_one_in_rouge(gain, p_value, candidate, named):
    items = EvaluationSet("gate", RIGHT, [(text,) for text in RIGHT], "gigaword")
    reward = RewardComparison(difference=gain, interval=[0, 0], p_value=p_value)
    comparison = compare(candidate, RIGHT, items)
    given = list(rejection_reasons(comparison, "version 1", GateConfig(), reward=reward))
    assert [named in reason for reason in given] == ([True] if named else [])
