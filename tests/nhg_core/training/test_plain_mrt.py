import pytest
import torch

from benchmarks.speed.plain_mrt import PlainMinimumRisk
from nhg_core.training.batches import make_pair
from nhg_core.training.config import MrtConfig
from nhg_core.training.minimum_risk import MinimumRisk
from tests.toy import ARCHITECTURES, gradient, random_model

TEXTS = [("a yak bb", "yak a"), ("cccc", "cccc bb <unk> a"), ("bb bb gnu a", "gnu")]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("measure", ["recall", "f"])
def test_the_same_candidates_give_the_plain_risk_and_gradient(architecture, measure):
    model = random_model(architecture, scale=1.5)
    pairs = [make_pair(model, *texts) for texts in TEXTS]
    config = MrtConfig(
        samples=30, sharpness=0.5, reward="rouge1,rouge2,rougeL", measure=measure, beta=1.5
    )
    plain = PlainMinimumRisk(model, config)
    candidates = [plain.draw_candidates(pair) for pair in pairs]

    expected = torch.stack(list(map(plain.risk, pairs, candidates)))
    expected.sum().backward()
    expected_gradient = gradient(model)
    fast = MinimumRisk(model, config)
    texts = [{ids: " ".join(words) for ids, words in own.items()} for own in candidates]
    actual = fast.loss(pairs, fast.rewarded(pairs, texts))
    actual.sum().backward()

    assert expected_gradient.norm() > 0.01
    torch.testing.assert_close(actual, expected, atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(gradient(model), expected_gradient, atol=1e-5, rtol=1e-3)


def test_with_enough_samples_to_draw_every_headline_whole_steps_agree():
    model = random_model("small", words=("a", "bb"), scale=1.0)
    pairs = [make_pair(model, "yak", "yak"), make_pair(model, "bb", "bb")]
    config = MrtConfig(samples=3_000, candidate_budget=10**6, sharpness=0.5, max_length_ratio=1)

    plain, fast = (
        (objective(model, config).backward(pairs), gradient(model))
        for objective in (PlainMinimumRisk, MinimumRisk)
    )

    assert plain[1].norm() > 0.01
    torch.testing.assert_close(fast, plain, atol=1e-5, rtol=1e-3)
