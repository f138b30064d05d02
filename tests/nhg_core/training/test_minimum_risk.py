from collections import Counter
from contextlib import nullcontext
from statistics import fmean

import pytest
import torch

from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.interface import pad
from nhg_core.models.vocabulary import EOS_ID
from nhg_core.training.batches import make_pair
from nhg_core.training.candidates import sampled
from nhg_core.training.config import MrtConfig
from nhg_core.training.minimum_risk import MinimumRisk, expected_risk
from tests.toy import ARCHITECTURES, every_headline, gradient, log_probs_of, random_model


def unigram_recall(words, reference):
    return (Counter(words) & Counter(reference)).total() / len(reference)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("sharpness", [1.0, 0.005])
def test_the_risk_and_its_gradient_equal_brute_force_enumeration(architecture, sharpness):
    model = random_model(architecture, words=("a", "bb"), scale=1.0)
    model.decode = model.decode.model_copy(update={"replace_unknown": False})
    pair = make_pair(model, "a yak bb", "bb a")
    # So many samples that they hold every headline: those that end, and those cut at three words.
    config = MrtConfig(
        samples=30_000, candidate_budget=10**6, sharpness=sharpness, max_length_ratio=1
    )
    risk = MinimumRisk(model, config).backward([pair])
    actual = gradient(model)

    space = every_headline(model, pair.source, [0, 1, 2])
    space += [ids[:-1] for ids in every_headline(model, pair.source, [3])]
    spelling = [*model.vocabulary.words, *pair.source.words]
    probs = [log_probs_of(model, pair.source, [ids])[0].double().exp() for ids in space]
    assert sum(probs).item() == pytest.approx(1.0, abs=1e-5)
    costs = [-unigram_recall([spelling[word] for word in ids], ["bb", "a"]) for ids in space]
    weights = [prob**sharpness for prob in probs]
    expected = sum(w * cost for w, cost in zip(weights, costs, strict=True)) / sum(weights)
    expected.backward()
    assert float(risk) == pytest.approx(expected.item(), abs=1e-5)
    assert actual.norm() > 0.01 * sharpness
    torch.testing.assert_close(actual, gradient(model), atol=1e-5 * sharpness, rtol=1e-3)


def test_padding_has_no_weight_and_one_candidate_gives_no_gradient():
    log_probs = torch.tensor([[-1.0, -3.0, 0.0], [-2.0, 0.0, 0.0]], requires_grad=True)
    is_candidate = torch.tensor([[True, True, False], [True, False, False]])
    risk = expected_risk(log_probs, torch.tensor([[-1.0, 0.0, -9.0]] * 2), is_candidate, 0.5)
    risk.sum().backward()
    assert risk.tolist() == pytest.approx([-1 / (1 + torch.e**-1), -1.0])
    assert (log_probs.grad != 0).tolist() == [[True, True, False], [False] * 3]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("budget", [4, 13, 42])
def test_the_candidate_budget_bounds_each_pass_and_keeps_the_gradient(architecture, budget):
    model = random_model(architecture, scale=1.0)
    texts = [("a yak bb", "yak a"), ("cccc", "cccc bb a"), ("bb bb gnu a", "gnu")] * 2
    pairs = [make_pair(model, *pair) for pair in texts]
    sizes = []
    step, score = model.network.step, model.network.score

    def counted_step(encoding, state, previous):
        sizes.append(previous.numel())
        return step(encoding, state, previous)

    def counted_score(encoding, headlines):
        sizes.append(headlines.shape[:2].numel())
        return score(encoding, headlines)

    model.network.step, model.network.score = counted_step, counted_score

    def run(candidate_budget):
        sizes.clear()
        torch.manual_seed(1)
        config = MrtConfig(samples=20, sharpness=0.5, candidate_budget=candidate_budget)
        return MinimumRisk(model, config).backward(pairs), gradient(model), max(sizes)

    *whole, unbounded = run(1_000)
    *split, largest = run(budget)
    assert largest <= budget < unbounded
    torch.testing.assert_close(split, whole, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("include_reference", [True, False])
def test_candidates_are_distinct_and_hold_the_reference_if_asked(include_reference):
    model = random_model("paper")
    with torch.no_grad():
        model.network.output.words.bias[EOS_ID] = 100.0
    pair = make_pair(model, "a bb", "bb yak")
    objective = MinimumRisk(model, MrtConfig(include_reference=include_reference))
    drawn = sampled(model, [pair], torch.rand(1, 100, 4), MrtConfig(), nullcontext)
    [candidates] = objective.rewarded([pair], drawn)
    assert candidates.ids == [tuple(pair.ids)] * include_reference + [(EOS_ID,)]
    assert candidates.rewards == [1.0] * include_reference + [0.0]


@pytest.mark.parametrize("architecture", ["small", "t5", "bart"])
def test_the_mle_mix_adds_the_references_likelihood_to_the_gradient(architecture):
    model = random_model(architecture, scale=1.0)
    pairs = [make_pair(model, "a yak bb", "yak a"), make_pair(model, "cccc", "cccc bb a")]

    def gradient_at(weight):
        config = MrtConfig(samples=5, sharpness=0.5, include_reference=False, mle_weight=weight)
        model.network.set_dropout(0.0)
        MinimumRisk(model, config, noise=torch.Generator().manual_seed(1)).backward(pairs)
        return gradient(model)

    added = gradient_at(0.4) - gradient_at(0.0)
    for pair in pairs:
        (-log_probs_of(model, pair.source, [pair.ids])[0] / len(pair.ids) / 2).backward()
    torch.testing.assert_close(added, 0.4 * 0.5 * gradient(model), atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_wide_beam_gives_the_risk_over_every_headline(architecture):
    model = random_model(architecture, words=("a", "bb"), scale=1.0)
    model.decode = DecodeConfig(max_words=2, replace_unknown=False)
    pair = make_pair(model, "a yak bb", "bb a")
    config = MrtConfig(candidates="beam", samples=50, sharpness=0.5, include_reference=False)
    risk = MinimumRisk(model, config).backward([pair])
    space = every_headline(model, pair.source, [1, 2])
    spelling = [*model.vocabulary.words, *pair.source.words]
    recalls = [unigram_recall([spelling[word] for word in ids], ["bb", "a"]) for ids in space]
    weights = (0.5 * log_probs_of(model, pair.source, space)).softmax(dim=0)
    assert float(risk) == pytest.approx(-(weights @ torch.tensor(recalls)).item(), abs=1e-5)


def every_short_headline(architecture, **settings):
    """A beam that holds every headline of one or two words, and those with their recalls."""
    model = random_model(architecture, words=("a", "bb"), scale=1.0)
    model.decode = DecodeConfig(max_words=2, replace_unknown=False)
    pair = make_pair(model, "a yak bb", "bb a bb")
    config = MrtConfig(candidates="beam", samples=50, include_reference=False, **settings)
    space = every_headline(model, pair.source, [1, 2])
    spelling = [*model.vocabulary.words, *pair.source.words]
    recalls = [unigram_recall([spelling[word] for word in ids], pair.words) for ids in space]
    return model, pair, MinimumRisk(model, config), space, torch.tensor(recalls)


@pytest.mark.parametrize("architecture", ["paper", "small"])
def test_scores_are_normalised_by_length_and_costs_scaled_within_a_source(architecture):
    settings = {"length_penalty": 1, "scale_costs": True, "sharpness": 3}
    model, pair, objective, space, recalls = every_short_headline(architecture, **settings)
    risk, actual = objective.backward([pair]), gradient(model)
    per_id = log_probs_of(model, pair.source, space) / torch.tensor(list(map(len, space)))
    expected = (3 * per_id).softmax(dim=0) @ (1 - recalls / recalls.max())
    expected.backward()
    assert recalls.max() < 1
    assert float(risk) == pytest.approx(expected.item(), abs=1e-4)
    torch.testing.assert_close(actual, gradient(model), atol=1e-5, rtol=1e-3)
    logged = {key: float(value) for key, value in objective.statistics().items()}
    assert logged["mean_reward"] == pytest.approx(recalls.mean().item(), abs=1e-4)
    assert logged["best_reward"] == pytest.approx(recalls.max().item(), abs=1e-4)
    assert logged["chosen_reward"] == pytest.approx(recalls[per_id.argmax()].item(), abs=1e-4)
    assert logged["words"] == pytest.approx(fmean(len(ids) - 1 for ids in space))


def test_the_kl_anchor_pulls_towards_the_start_and_leaves_the_weights_as_they_are():
    settings = {"sharpness": 2, "length_penalty": 1}
    model, pair, anchored, space, _ = every_short_headline("small", kl_weight=0.3, **settings)
    free = MinimumRisk(model, anchored._config.model_copy(update={"kl_weight": 0}))
    network = model.network

    def by_id():
        return network.score(network.encode_sources([pair.source]), pad(space)[None])

    assert anchored.backward([pair]) == free.backward([pair])
    at_start = by_id().detach()
    with torch.no_grad():
        for weight in network.parameters():
            weight *= 1.3
    network.zero_grad()
    free.backward([pair])
    without = gradient(model)
    anchored.backward([pair])
    added = gradient(model) - without
    (2 * 0.3 * (by_id() - at_start).square().sum() / 2 / sum(map(len, space))).backward()
    assert added.norm() > 0.01
    torch.testing.assert_close(added, gradient(model), atol=1e-5, rtol=1e-3)
