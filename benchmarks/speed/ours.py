"""Our side of training and decoding. All that the benchmark knows of nhg_core.training is here."""

import hashlib
import tempfile
from collections.abc import Callable
from itertools import islice
from math import ceil

import torch
from datasets import Dataset
from torch import nn

from benchmarks.speed.job import Job, Result, peak_memory, timed
from benchmarks.speed.multiplies import decoding_multiplies, training_multiplies
from benchmarks.speed.plain_mrt import PlainMinimumRisk
from benchmarks.speed.workload import (
    TextPair,
    cache_folder,
    read_pairs,
    sample_batches,
    vocabulary_words,
)
from nhg_core.generation.headline_generator import benchmark_headlines
from nhg_core.models.folder import Model, load_model, save_model
from nhg_core.models.format import MODEL
from nhg_core.models.vocabulary import WordVocabulary
from nhg_core.runtime import RuntimeConfig, choose_device, reuse_freed_memory
from nhg_core.text.config import TextConfig
from nhg_core.training.batches import batches
from nhg_core.training.config import StageConfig
from nhg_core.training.minimum_risk import MinimumRisk
from nhg_core.training.mle import MaximumLikelihood, Objective
from nhg_core.training.optimiser import OptimizerStep
from nhg_core.training.train import train
from pipelines.settings import Settings, load_settings


def maximum_likelihood(job: Job) -> Result:
    """Time MLE updates, in pairs a second."""
    settings = _settings(job)
    model = _untrained(job, settings)
    pairs = sample_batches(read_pairs(job), job.batches, settings.mle.batch_size)
    epoch = _epochs(model, MaximumLikelihood(model.network, job.precision), settings.mle, pairs)
    work = {"multiplies": training_multiplies(model.config, pairs)}
    return timed(job, epoch, len(pairs)) | _size(model) | work


def minimum_risk(job: Job) -> Result:
    """Time MRT updates, ours or the plain ones, in sources a second."""
    settings = _settings(job)
    model = load_model(job.options["model"], _device(job))
    kind = PlainMinimumRisk if job.options.get("plain") else MinimumRisk
    pairs = sample_batches(read_pairs(job), job.batches, settings.mrt.batch_size)
    epoch = _epochs(model, kind(model, settings.mrt, job.precision), settings.mrt, pairs)
    return timed(job, epoch, len(pairs)) | _size(model)


def minimum_risk_memory(job: Job) -> Result:
    """Measure MRT's worst case: the largest pair, with an untrained model's long samples."""
    settings = _settings(job)
    model = _untrained(job, settings)
    pair = max(read_pairs(job), key=lambda pair: len(pair[0].split()) * len(pair[1].split()))
    best_checkpoint = [weight.detach().clone() for weight in model.network.parameters()]
    epoch = _epochs(model, MinimumRisk(model, settings.mrt, job.precision), settings.mrt, [pair])
    for _ in range(2):  # the optimiser's state exists only after the first
        epoch()
    del best_checkpoint
    words = {"source_words": len(pair[0].split()), "headline_words": len(pair[1].split())}
    return peak_memory(job) | _size(model) | words


def decode(job: Job) -> Result:
    """Time beam search at a fixed headline length, in sources a second."""
    settings = _settings(job)
    config = settings.decode
    reuse_freed_memory()
    with tempfile.TemporaryDirectory() as scratch:
        with MODEL.publishing(f"{scratch}/model") as folder:
            save_model(_untrained(job, settings), folder)
        model = load_model(f"{scratch}/model", _device(job))
    sources = [
        source for source, _ in sample_batches(read_pairs(job), job.batches, config.batch_size)
    ]

    def one_pass() -> None:
        lengths = {len(line.split()) for line in benchmark_headlines(model, sources, config)}
        if lengths != {config.max_words}:
            raise RuntimeError(f"the headlines have {lengths} words, not {config.max_words}")

    work = {"multiplies": decoding_multiplies(model.config, config, sources)}
    return timed(job, one_pass, len(sources)) | _size(model) | work


def trained_model(job: Job) -> Result:
    """The folder of a model trained by MLE, which is kept for the same corpus and settings."""
    settings = _settings(job)
    inputs = (job.options["fingerprint"], MODEL.version, settings.model, settings.mle)
    folder = cache_folder() / f"model-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]}"
    if not folder.exists():
        train(f"{job.workload}/corpus", str(folder), settings, "mle")
    return {"folder": str(folder)}


def _epochs(
    model: Model, objective: Objective | PlainMinimumRisk, stage: StageConfig, pairs: list[TextPair]
) -> Callable[[], None]:
    """Each call makes the training loop's steps for one epoch: read, differentiate, update."""
    reuse_freed_memory()
    for module in model.network.modules():
        if isinstance(module, nn.Dropout):
            module.p = stage.dropout
    sources, headlines = map(list, zip(*pairs, strict=True))
    rows = Dataset.from_dict({"source_written": sources, "headline_written": headlines})
    # Without the loop's prefetching, which would read the timed batches during the warm-up.
    order, optimizer_step = (
        batches(rows, model, stage.batch_size, seed=1),
        OptimizerStep(list(model.network.parameters()), stage),
    )

    def epoch() -> None:
        applied = []
        for batch in islice(order, ceil(len(pairs) / stage.batch_size)):
            objective.backward(batch)
            applied.append(optimizer_step.update())
        if not all(applied):  # only now, since reading it waits for a GPU
            raise RuntimeError("an update was skipped, so this would time less than a step")

    return epoch


def _settings(job: Job) -> Settings:
    settings = load_settings(job.preset, None, [*job.settings, f"runtime.device={job.device}"])
    torch.manual_seed(settings.seed)
    return settings


def _device(job: Job) -> torch.device:
    return choose_device(RuntimeConfig.model_validate({"device": job.device}))


def _untrained(job: Job, settings: Settings) -> Model:
    words = vocabulary_words(
        read_pairs(job), settings.model.vocabulary_size - len(WordVocabulary([]))
    )
    model = Model.build(settings.model, WordVocabulary(words), TextConfig(), settings.decode)
    model.network.to(_device(job))
    return model


def _size(model: Model) -> Result:
    parameters = sum(weight.numel() for weight in model.network.parameters())
    return {"parameters": parameters, "vocabulary": len(model.vocabulary)}
