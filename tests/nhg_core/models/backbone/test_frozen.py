"""A stage's fast passes over a partly frozen backbone, against transformers with peft."""

import copy
from contextlib import contextmanager
from unittest.mock import patch

import pytest
import torch

from nhg_core.models.backbone.frozen import FrozenLayers, fused_projections
from nhg_core.models.backbone.seq2seq import Seq2SeqBackbone
from nhg_core.models.interface import pad
from nhg_core.models.vocabulary import EOS_ID
from nhg_core.training.batches import make_pair
from nhg_core.training.config import MrtConfig
from nhg_core.training.minimum_risk import MinimumRisk
from nhg_core.training.mle import MaximumLikelihood, training_pass
from tests.toy import gradient, stories
from tests.toy_backbones import random_backbone

LIKE_NEWS = {"frozen_layers": "encoder", "lora_rank": 2}


@contextmanager
def in_training(kind, **settings):
    """A model whose LoRA has learnt something, and pairs of several lengths."""
    model = random_backbone(kind, **settings)
    with model.network.in_training(model.config):
        model.network.set_dropout(0.0)
        for name, weight in model.network.trained_weights().items():
            if "lora_B" in name:
                torch.nn.init.normal_(weight, std=0.1)
        texts = [*stories(2), ("Calder opened", "Schools")]
        yield model, [make_pair(model, *pair) for pair in texts]


def plain_mle(transformer, pairs):
    """The loss by transformers' own forward pass, in which the end mark is 1."""
    sources, targets = (
        torch.where(ids == EOS_ID, 1, ids)
        for ids in (pad([pair.source.ids for pair in pairs]), pad([pair.ids for pair in pairs]))
    )
    labels = targets.masked_fill(targets < 0, -100)
    loss = transformer(sources.clamp(min=0), sources >= 0, labels=labels).loss
    loss.backward()
    return loss.item()


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("flan", LIKE_NEWS),
        ("t5", {"frozen_layers": 1, "lora_rank": 2}),
        ("flan", {"frozen_layers": 3}),
        ("pegasus", LIKE_NEWS),
    ],
)
def test_mle_has_the_loss_and_gradient_of_transformers_own_pass(kind, settings):
    with in_training(kind, **settings) as (model, pairs):
        loss, expected = plain_mle(model.network.transformer, pairs), gradient(model)
        for precision, tolerance in (("float32", 1e-4), ("bfloat16", 0.1)):
            actual = MaximumLikelihood(model.network, precision).backward(pairs)
            assert actual.item() == pytest.approx(loss, rel=tolerance)
            assert (gradient(model) - expected).norm() < tolerance * expected.norm()


@pytest.mark.parametrize("budget", [2, 100])
def test_mrt_encodes_once_and_has_the_gradient_of_transformers_own_pass(budget):
    config = MrtConfig(samples=4, sharpness=0.5, kl_weight=0.5, candidate_budget=budget)
    with in_training("flan", **LIKE_NEWS) as (model, pairs):
        plain = copy.copy(model)
        plain.network = Seq2SeqBackbone(model.network.transformer, [0], [1])
        objectives = [
            MinimumRisk(each, config, noise=torch.Generator().manual_seed(0))
            for each in (model, plain)
        ]
        for weight in model.network.trained_weights().values():
            weight.detach().mul_(1.1)  # away from the start, to which the KL term pulls
        with patch.object(model.network, "_run_encoder", wraps=model.network._run_encoder) as run:
            results = [(each.backward(pairs), gradient(model)) for each in objectives]
            torch.testing.assert_close(*results, atol=1e-4, rtol=1e-3)
            objectives[0].backward(pairs)
        assert sum(len(call.args[0]) for call in run.call_args_list) == 2 * len(pairs)


def test_merged_lora_gives_what_pefts_layers_do():
    with in_training("flan", **LIKE_NEWS) as (model, _):
        transformer = model.network.transformer
        attention = transformer.decoder.block[0].layer[0].SelfAttention
        group, inputs = (attention.q, attention.k, attention.v), torch.randn(3, 32)
        project = fused_projections(FrozenLayers(transformer), [group], "float32", merges=True)
        torch.testing.assert_close(project(inputs, *group), [layer(inputs) for layer in group])


@pytest.mark.parametrize("frozen_precision", ["float32", "int8"])
def test_a_stage_leaves_the_exact_weights_plus_lora_which_has_pefts_names(frozen_precision):
    name = "transformer.decoder.block.0.layer.0.SelfAttention.k"
    expected = random_backbone("flan").network.state_dict()
    with in_training("flan", **LIKE_NEWS, frozen_precision=frozen_precision) as (model, pairs):
        MaximumLikelihood(model.network, "bfloat16").backward(pairs)
        weights = model.network.trained_weights()
        update = weights[f"{name}.lora_B.nhg.weight"] @ weights[f"{name}.lora_A.nhg.weight"]
    actual = model.network.state_dict()
    assert torch.equal(actual[f"{name}.weight"], expected[f"{name}.weight"] + update)
    assert all(torch.equal(actual[key], expected[key]) for key in expected if "decoder" not in key)


def test_dropout_follows_the_mode_and_spares_a_frozen_encoder():
    with in_training("flan", **LIKE_NEWS) as (model, pairs):
        model.network.set_dropout(0.5)
        headlines, passes = pad([pair.ids for pair in pairs])[:, None], []
        for is_training in (False, False, True):
            with training_pass(network := model.network.train(is_training), "float32"):
                encoding = network.encode_sources([pair.source for pair in pairs])
                passes.append((encoding[1], network.score(encoding, headlines)))
        same = [list(map(torch.equal, passes[0], other)) for other in passes[1:]]
        assert same == [[True, True], [True, False]]
