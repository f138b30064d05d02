"""Our side of the pretrained path: generating through `Predictor`, and training with LoRA."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import torch

from benchmarks.speed.backbone_timing import timed_headlines, timed_updates
from benchmarks.speed.backbone_workload import Article, Pair, corpus_url
from benchmarks.speed.job import Job, Result
from nhg_core.corpus.reading import open_corpus
from nhg_core.generation.options import GenerationOptions
from nhg_core.generation.predictor import Predictor, best_headline
from nhg_core.models.folder import Model
from nhg_core.runtime import RuntimeConfig, choose_device, reuse_freed_memory
from nhg_core.scoring.bootstrap import paired_tests
from nhg_core.scoring.corpus_scores import percentage_array
from nhg_core.training.batches import make_pair
from nhg_core.training.minimum_risk import MinimumRisk
from nhg_core.training.mle import MaximumLikelihood, Objective
from nhg_core.training.optimiser import OptimizerStep
from nhg_core.training.untrained import pretrained_start
from pipelines.settings import Settings, load_settings


def generate(job: Job) -> Result:
    """Time the default model from raw articles to printable headlines, checked if asked for."""
    is_checked = bool(job.options.get("checked"))
    predictor = _predictor(job, entailment=is_checked)
    options = GenerationOptions(precision=job.precision or None, entailment=is_checked)

    def write(articles: Sequence[Article]) -> list[str]:
        raw = [article.raw for article in articles]
        ranked = predictor.generate(raw, options)
        if is_checked:
            predictor.check(raw, ranked, options)
        return list(map(best_headline, ranked))

    return timed_headlines(job, write)


def precision_cost(job: Job) -> Result:
    """Score the default model on validation articles, in the job's precision and in float32."""
    with open_corpus(corpus_url(job)) as corpus:
        items = corpus.training_data(job.options["articles"])[1].as_written()
    headlines = [
        # A model for each, since a search may keep only the weights that it has converted.
        _predictor(job, entailment=False).headlines(
            items.sources, GenerationOptions(precision=precision, entailment=False)
        )
        for precision in (job.precision, "float32")
    ]
    scores = [percentage_array(lines, items.references, items.protocol) for lines in headlines]
    rouge1 = paired_tests(*scores)[0]
    return dict(rouge1) | {
        "float32_rouge1": float(scores[1][:, 0].mean()),
        "articles": items.size,
        "unchanged": sum(ours == exact for ours, exact in zip(*headlines, strict=True)),
    }


def maximum_likelihood(job: Job) -> Result:
    """Time MLE updates, in pairs a second."""
    return _training(job, "mle", lambda model, _: MaximumLikelihood(model.network, job.precision))


def minimum_risk(job: Job) -> Result:
    """Time MRT updates, in sources a second."""
    return _training(job, "mrt", lambda model, own: MinimumRisk(model, own.mrt, job.precision))


def _predictor(job: Job, entailment: bool) -> Predictor:
    reuse_freed_memory()
    runtime = RuntimeConfig.model_validate({"device": job.device})
    predictor = Predictor.load(runtime=runtime, entailment=entailment)
    if not (size := job.options.get("batch")):
        return predictor
    decode = predictor.model.decode.model_copy(update={"batch_size": size})
    return Predictor(replace(predictor.model, decode=decode))


def _training(job: Job, name: str, objective_for: Callable[[Model, Settings], Objective]) -> Result:
    """Set a model up as the stage `name` does, and time the steps of its training loop."""
    reuse_freed_memory()
    settings = load_settings(job.preset, None, [*job.settings, f"runtime.device={job.device}"])
    stage = settings.stage(name)
    torch.manual_seed(settings.seed)
    with open_corpus(corpus_url(job)) as corpus:
        model = pretrained_start(corpus, settings, choose_device(settings.runtime))
    with model.network.in_training(model.config):
        objective = objective_for(model, settings)
        model.network.set_dropout(stage.dropout)
        weights = list(model.network.trained_weights().values())
        optimizer_step = OptimizerStep(weights, stage)

        def update(batch: list[Pair]) -> torch.Tensor:
            objective.backward([make_pair(model, pair.source, pair.headline) for pair in batch])
            return optimizer_step.update()

        trained = {"trained": sum(weight.numel() for weight in weights)}
        return timed_updates(job, stage.batch_size, update) | trained
