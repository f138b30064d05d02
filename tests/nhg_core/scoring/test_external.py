import random
from statistics import fmean

import pytest
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics import BLEU, CHRF

from nhg_core.errors import InputError
from nhg_core.scoring import external as module
from nhg_core.scoring.external import SENTENCE_MEASURES, other_measures, sentence_scorer
from nhg_core.text.language import CHINESE, ENGLISH

WORDS = ["Ports", "port", "closed", "closing", "storms", "storm", "hit", "the", "agreement"]


def test_figures_equal_the_libraries_own_across_chunks(monkeypatch):
    monkeypatch.setattr(module, "_CHUNK", 7)
    rng = random.Random(0)
    hypotheses, *streams = (
        [" ".join(rng.choices(WORDS, k=rng.randint(4, 9))) for _ in range(40)] for _ in range(3)
    )
    scorer = RougeScorer(["rouge2"], use_stemmer=True)
    pairs = [pair for stream in streams for pair in zip(stream, hypotheses, strict=True)]

    ours = other_measures(hypotheses, list(zip(*streams, strict=True)), "gigaword")

    assert ours["bleu"]["score"] == BLEU(lowercase=True).corpus_score(hypotheses, streams).score
    assert ours["chrf"]["score"] == CHRF(lowercase=True).corpus_score(hypotheses, streams).score
    assert ours["rouge_score_rouge2"]["score"] == pytest.approx(
        100 * fmean(scorer.score(*pair)["rouge2"].fmeasure for pair in pairs)
    )


def test_identical_chinese_scores_100_on_every_measure_with_uneven_references():
    texts = ["银行下调贷款利率", "港口因风暴关闭"]
    measures = other_measures(texts, [[texts[0]], ["另一个标题", texts[1]]], "lcsts")
    assert [measures[name]["score"] for name in ("bleu", "chrf")] == pytest.approx([100, 100])
    assert measures["rouge_score_rouge1"]["score"] == pytest.approx(75)  # a mean over references


@pytest.mark.parametrize("name", SENTENCE_MEASURES)
@pytest.mark.parametrize(
    ("language", "reference", "near"),
    [(ENGLISH, "storm shuts port", "storm shuts road"), (CHINESE, "风暴关闭港口", "风暴关闭道路")],
)
def test_rewards_run_from_zero_to_one(name, language, reference, near):
    reward = sentence_scorer(name, language)
    assert reward("", reference) == 0
    assert 0 < reward(near, reference) < reward(reference, reference) <= 1
    assert reward(reference, reference) == pytest.approx(1)


def test_an_unknown_reward_is_named():
    with pytest.raises(InputError, match="meteor"):
        sentence_scorer("meteor", ENGLISH)
