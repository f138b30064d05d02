"""The same work for a CPU and a GPU: toy networks of each kind, their gradients and headlines."""

from contextlib import contextmanager

import torch

from nhg_core.generation.headline_generator import HeadlineGenerator
from nhg_core.kernels.cuda import without_tf32
from nhg_core.training.batches import make_pair
from nhg_core.training.config import MrtConfig
from nhg_core.training.minimum_risk import MinimumRisk
from nhg_core.training.mle import MaximumLikelihood
from pipelines.settings import load_settings
from tests.toy import stories
from tests.toy_systems import annotations_of, random_system

CUDA = torch.device("cuda")
STORIES = stories(3)
_WORDS = sorted({word for story in STORIES[:2] for word in " ".join(story).lower().split()})
_BACKBONES = ("t5", "flan", "bart", "pegasus", "gpt2", "gemma2")


@contextmanager
def toy(name, device):
    """A preset's network or a backbone, as a stage trains it. Each call gives the same weights."""
    if name in _BACKBONES:
        from tests.toy_backbones import random_backbone

        best = load_settings("best").model
        like_best = {"frozen_layers": 2, "lora_rank": 2} if name == "flan" else {}
        if name == "gemma2":
            like_best = {"frozen_layers": "encoder", "lora_rank": 2}
        model = random_backbone(name, prompt=best.prompt, **like_best)
        model.vocabulary._ids_per_word = 2  # a random network would spell one word on and on
    else:
        model = random_system(name, words=_WORDS)
    model.decode = model.decode.model_copy(update={"beam": 3, "max_words": 4})
    model.to(device)
    with model.network.in_training(model.config):
        model.network.set_dropout(0)
        generator = torch.Generator().manual_seed(0)
        for key, weight in model.network.trained_weights().items():
            if "lora" in key:  # peft draws these on the device
                with torch.no_grad():
                    weight.copy_(torch.randn(weight.shape, generator=generator) / 10)
        yield model


def pairs_of(model):
    return [make_pair(model, text, title, annotations_of(text)) for text, title in STORIES]


def objective_of(model, kind, precision="float32"):
    if kind == "mle":
        return MaximumLikelihood(model.network, precision, smoothing=0.1)
    config = MrtConfig(candidates=kind, samples=3, sharpness=0.5, mle_weight=0.1)
    return MinimumRisk(model, config, precision, torch.Generator().manual_seed(1))


def loss_and_gradient(model, kind, precision="float32"):
    """Of one batch, on the host. `kind` is `mle`, or MRT's `samples` or `beam`."""
    with without_tf32(model.network.device):
        loss = objective_of(model, kind, precision).backward(pairs_of(model))
    weights = model.network.trained_weights().values()
    gradient = torch.cat([weight.grad.flatten() for weight in weights if weight.grad is not None])
    model.network.zero_grad()
    return loss.item(), gradient.cpu()


def search(model, **options):
    """Each story's candidates."""
    texts = [text for text, _ in STORIES]
    generator = HeadlineGenerator(model, model.decode.model_copy(update=options), 2)
    return generator.from_tokenized(texts, None, list(map(annotations_of, texts)))
