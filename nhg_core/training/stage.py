"""The assembly of one stage: its starting model, batches and objective, for a `Trainer` to run."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from math import ceil, inf
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset, concatenate_datasets

from nhg_core import __version__
from nhg_core.corpus.evaluation_set import EvaluationSet, evenly_spaced_rows
from nhg_core.corpus.overlap import WRITTEN_COLUMNS, to_bytes
from nhg_core.corpus.reading import Corpus
from nhg_core.cpus import available_cpus
from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.models.embeddings import CorpusStatistic
from nhg_core.models.folder import Model, load_model
from nhg_core.models.origin import Origin, PairCounts
from nhg_core.models.pretrained import UNTRAINED, note_of
from nhg_core.models.vocabulary import Source, WordVocabulary
from nhg_core.runtime import choose_precision
from nhg_core.text.detokenise import detokenise
from nhg_core.text.general_casing import usual_spellings
from nhg_core.text.tokenise import split_tokens
from nhg_core.training.batches import TrainingPair, batches, make_pair, prefetched, with_unlabelled
from nhg_core.training.checkpoint_format import Checkpoint
from nhg_core.training.checkpoints import Checkpoints
from nhg_core.training.config import StageConfig, TrainingConfig
from nhg_core.training.decode_tuning import tune
from nhg_core.training.distributed.group import DistributedContext
from nhg_core.training.feedback import (
    choice_rows,
    preferences_first,
    warn_of_held_out_feedback,
    without_weightless,
)
from nhg_core.training.graph_kind import record_graph_kind
from nhg_core.training.memory import check_network_fits, report_training_oom
from nhg_core.training.metrics_logger import MetricsLogger
from nhg_core.training.minimum_risk import MinimumRisk
from nhg_core.training.mle import MaximumLikelihood, Objective
from nhg_core.training.rewards import Reward
from nhg_core.training.supported_pairs import supported_rows
from nhg_core.training.trainer import RngState, Trainer, validate_only
from nhg_core.training.untrained import pretrained_start
from nhg_core.training.validation import Goal, stopping_sets, unseen_sets, validate

_BFLOAT16_SPEED = 2
_PAIRS_FOR_CASE = 20_000
_PAIRS_TO_COUNT = 200_000


@dataclass(frozen=True)
class TrainingStage:
    """One stage, MLE or MRT, as one process runs it: fresh or from a checkpoint."""

    name: str  # of the objective
    config: TrainingConfig
    device: torch.device
    context: DistributedContext

    @property
    def settings(self) -> StageConfig:
        """The `mle.` or the `mrt.` keys."""
        return self.config.stage(self.name)

    @property
    def hardware(self) -> dict[str, Any]:
        """What changes the rounding and the dropout masks, though it is no part of the recipe."""
        return {
            "device": self.device.type,
            "precision": choose_precision(self.config.runtime, self.device),
            "processes": self.context.world_size,
        }

    def run(
        self, corpus: Corpus, init: str | None, checkpoints: Checkpoints, logs: Path | None
    ) -> Model:
        """Train, tune if the settings ask for it, and return the model with its origin."""
        settings, context = self.settings, self.context
        resumed = self._latest_checkpoint(checkpoints)
        unseen = context.run_on_main(lambda: unseen_sets(corpus, init))
        for name, count in unseen.left_out.items():
            log.warning(
                f"{self.name}: the starting model has learnt from {count:,} of the "
                f"{unseen.sizes[name]:,} items of {name}, so no score may count those"
            )
        rows, _ = corpus.training_data(validation_size=1)
        sets = stopping_sets(unseen.validation, unseen.duc2003, settings)
        model = self._starting_model(corpus, init, resumed)
        record_graph_kind(model, rows, init)
        model.trained_on = to_bytes(unseen.trained_on)
        parent, pairs = model.origin, None
        is_mrt = self.name == "mrt"
        warn_of_held_out_feedback(corpus.manifest, rows, self.name)
        rows = without_weightless(rows, self.name)
        choices = choice_rows(rows) if is_mrt and self.config.mrt.preference_weight else set()
        goal = self._goal(model, len(choices), unseen.validation) if is_mrt else None
        if model.config.as_written:
            rows, pairs = self._supported(rows, model, choices)
            if is_mrt and parent.pairs:  # MRT goes on in the length and case that MLE has taught
                style = parent.pairs.model_dump(include={"usual_length", "small_words"})
                pairs = pairs.model_copy(update=style)
            # Validation prints as the finished model will: in its own case, at its usual length.
            model.origin = parent.model_copy(update={"pairs": pairs, "best_step": 1})
        parameters = sum(weight.numel() for weight in model.network.parameters())
        self._announce(len(rows), len(model.vocabulary), parameters, logs)
        total_steps = self.total_steps(len(rows)) if parameters else 0
        steps_per_epoch = ceil(len(rows) / settings.batch_size)
        if choices:
            rows = preferences_first(rows, total_steps * settings.batch_size, self.config.seed)
        curves = resumed.curves if resumed else b""
        logger = MetricsLogger(self.name, total_steps, logs, curves, settings.max_minutes)
        has_own_goal = bool(goal and goal.is_own)
        to_tune = self.config.tune.for_model(has_own_goal)
        validate_model = partial(validate, model, sets, to_tune, context, goal)

        in_training = model.network.in_training(model.config)
        with closing(logger), report_training_oom(self.name), in_training:
            repeats = total_steps > steps_per_epoch
            trainer = self._trainer(model, logger, resumed, repeats) if parameters else None
            del resumed  # several times the size of the network
            if trainer is None:
                result = validate_only(validate_model, logger, context)
            else:
                start = partial(self._start_saving, model, trainer, logger, checkpoints)
                finish = partial(context.run_on_main, checkpoints.finish_saving)
                order = self._batches(corpus, rows, model, trainer.step)
                try:
                    # A run judges an untrained as-written backbone itself, on more articles.
                    is_warm_start = bool(init or (model.config.backbone and not pairs))
                    result = trainer.fit(order, validate_model, start, finish, is_warm_start)
                finally:
                    order.close()
                    checkpoints.finish_saving()  # a later step's fault must not cost this one
        epochs = (settings.max_epochs or inf) * steps_per_epoch
        if result.stopped_by == "max_epochs" and result.steps < epochs:
            result = result._replace(stopped_by="steps_per_cpu")
        tuning = None
        if context.is_main:
            tuning = tune(model, to_tune, unseen.validation, unseen.duc2003)
        model.origin = Origin(
            objective=self.name,
            corpus=corpus.manifest.fingerprint,
            seed=self.config.seed,
            code_version=__version__,
            **self.hardware,
            parameters=parameters,
            settings=settings.model_dump(mode="json"),
            validated_on=[items.name for items in sets],
            left_out=unseen.left_out,
            **{"pairs": pairs} if pairs else {},
            **{"has_own_goal": True} if has_own_goal else {},
            **result._asdict(),
            step_limit=self._step_limit(),
            threads=torch.get_num_threads() if self.device.type == "cpu" else None,
            history=logger.history,
            backbone=model.origin.backbone,
            approximate_graphs=model.origin.approximate_graphs,
            tuning=tuning,
            parent=parent if init else None,
        )
        return model

    def _goal(self, model: Model, choices: int, validation: EvaluationSet) -> Goal:
        """What MRT trains for, where so many training pairs have a rejected headline."""
        config = self.config.mrt
        reward = Reward(config, model.text, model.config.as_written, model.entailment)
        if not choices:
            return Goal(reward, is_own=config.has_own_goal)
        log.info(f"mrt: {choices:,} pairs have a rejected headline")
        if rows := validation.choice_rows:
            return Goal(reward, validation.take(rows).sample(config.validation_size), is_own=True)
        log.warning(
            "mrt: no validation pair has a rejected headline, so the choice of a checkpoint "
            "cannot count them: add more, or raise data.validation_share"
        )
        return Goal(reward, is_own=True)

    def _supported(
        self, rows: Dataset, model: Model, exempt: set[int]
    ) -> tuple[Dataset, PairCounts]:
        settings = self.settings
        enough = self.total_steps(len(rows)) * settings.batch_size
        options = settings.min_overlap, enough, self.config.seed, exempt
        kept, pairs = self.context.run_on_main(lambda: supported_rows(rows, model, *options))
        if pairs.left_out:
            reasons = ", ".join(f"{name} {count:,}" for name, count in pairs.left_out.items())
            log.info(
                f"{self.name}: leaving out {len(rows) - pairs.used:,} of {len(rows):,} pairs: "
                f"{reasons}"
            )
        return rows.select(kept, keep_in_memory=True), pairs

    def total_steps(self, pairs: int) -> int:
        """The fewest steps that `max_steps`, `max_epochs` and `steps_per_cpu` allow."""
        settings, limit = self.settings, self._step_limit()
        if not settings.max_epochs:
            return limit
        return min(limit, settings.max_epochs * ceil(pairs / settings.batch_size))

    def _step_limit(self) -> int:
        """The `max_steps` that would do on any machine what `steps_per_cpu` does on this one."""
        settings = self.settings
        limits = [settings.max_steps]
        if settings.steps_per_cpu and self.device.type == "cpu":
            speed = _BFLOAT16_SPEED if self.hardware["precision"] == "bfloat16" else 1
            limits.append(settings.steps_per_cpu * speed * self.context.run_on_main(available_cpus))
        return min(limits)

    def _start_saving(
        self, model: Model, trainer: Trainer, logger: MetricsLogger, checkpoints: Checkpoints
    ) -> None:
        vocabulary = model.vocabulary
        words = vocabulary.words[2:] if isinstance(vocabulary, WordVocabulary) else None
        state = {"hardware": self.hardware, **trainer.state_dict(), "vocabulary": words}
        self.context.run_on_main(
            lambda: checkpoints.start_saving(trainer.step, Checkpoint(state, logger.curves()))
        )

    def _batches(
        self, corpus: Corpus, rows: Dataset, model: Model, start: int
    ) -> Generator[list[TrainingPair], None, None]:
        # The stages draw different orders, so that MRT does not start on what MLE saw first.
        seed = self.config.seed + (self.name == "mrt")
        order = batches(rows, model, self.settings.batch_size, seed, start)
        if self.name == "mle" and (size := self.config.mle.unlabelled):
            if not model.network.learns_unlabelled:
                raise InputError("mle.unlabelled needs a system that learns so, such as asc-fsc")
            articles = corpus.unlabelled()
            if articles is not None:
                log.info(f"mle: and {len(articles):,} articles without headlines")
                # The labelled articles serve too, so that a handful of bare ones is not overused.
                shared = [name for name in rows.column_names if name in articles.column_names]
                rows = concatenate_datasets(
                    [part.select_columns(shared) for part in (articles, rows)]
                )
            order = with_unlabelled(order, rows, model, size, seed, start)
        return prefetched(order) if self.device.type == "cuda" else order

    def _latest_checkpoint(self, checkpoints: Checkpoints) -> Checkpoint | None:
        latest = checkpoints.take_over() if self.context.is_main else None
        name = self.context.run_on_main(lambda: checkpoints.newest)
        return checkpoints.read(name) if name and not self.context.is_main else latest

    def _starting_model(
        self, corpus: Corpus, init: str | None, resumed: Checkpoint | None
    ) -> Model:
        model = self._starting_weights(corpus, init, resumed)
        if corpus.text.language.has_general_rules and corpus.text.language.has_case:
            model.spellings = _spellings(corpus)
        return model

    def _starting_weights(
        self, corpus: Corpus, init: str | None, resumed: Checkpoint | None
    ) -> Model:
        torch.manual_seed(self.config.seed)
        if init:
            return _warm_start(init, corpus, self.config, self.device)
        if self.config.model.backbone:
            return pretrained_start(corpus, self.config, self.device)
        if resumed:
            words = resumed.state["vocabulary"]
        else:  # the end mark and <unk> take two ids
            size = self.config.model.vocabulary_size - 2
            words = self.context.run_on_main(lambda: corpus.frequent_words(size))
        return _cold_start(words, corpus, self.config, self.device)

    def _trainer(
        self, model: Model, logger: MetricsLogger, resumed: Checkpoint | None, repeats_pairs: bool
    ) -> Trainer:
        rng = RngState(self.config.seed, self.device, self.context)
        precision = self.hardware["precision"]
        objective: Objective = MaximumLikelihood(
            model.network, precision, self.config.mle.label_smoothing
        )
        if self.name == "mrt":
            cache_group = self.context if repeats_pairs else None
            objective = MinimumRisk(model, self.config.mrt, precision, rng.noise, cache_group)
        trainer = Trainer(model.network, objective, self.settings, logger, rng, self.context)
        if resumed:
            trainer.load_state_dict(resumed.state)
            log.info(f"{self.name}: resuming after step {trainer.step:,}")
            for key, was in resumed.state["hardware"].items():
                if was != (now := self.hardware[key]):
                    note = "so the weights will differ a little from an unbroken run's"
                    log.warning(f"{self.name}: {key} was {was} and is now {now}, {note}")
        return trainer

    def _announce(self, pairs: int, words: int, parameters: int, logs: Path | None) -> None:
        name, size, batch = self.name, self.context.world_size, self.settings.batch_size
        log.info(
            f"{name}: {pairs:,} pairs, {words:,} words, {parameters:,} parameters, "
            f"on {self.device.type} in {self.hardware['precision']}"
            + (f", in {size} processes" if size > 1 else "")
        )
        if batch < size:
            log.warning(
                f"{name}.batch_size is {batch}, and all processes share one batch, "
                f"so only {batch} of {size} will train: raise it to use them all"
            )
        log.info("%s: TensorBoard logs are in %s until this stage ends", name, logs)


def _cold_start(
    words: list[str], corpus: Corpus, config: TrainingConfig, device: torch.device
) -> Model:
    """A new network with random weights."""
    vocabulary = WordVocabulary(words)
    check_network_fits(config.model, vocabulary, device)
    model = Model.build(config.model, vocabulary, corpus.text, config.decode)
    for part in model.network.modules():
        if isinstance(part, CorpusStatistic):
            part.count(_counted_sources(model, corpus))
    return model.to(device)


def _spellings(corpus: Corpus) -> dict[str, str]:
    """The usual case of the corpus's words, for those of a headline that its article lacks."""
    rows, _ = corpus.training_data(validation_size=1)
    sample = rows.select_columns(WRITTEN_COLUMNS)[evenly_spaced_rows(len(rows), _PAIRS_FOR_CASE)]
    texts = [detokenise(split_tokens(text), corpus.text) for text in chain(*sample.values())]
    return usual_spellings(texts, corpus.text.language)


def _counted_sources(model: Model, corpus: Corpus) -> Iterator[Source]:
    rows, _ = corpus.training_data(validation_size=1)
    rows = rows.select_columns(["source_written", "headline_written"])
    for block in rows.select(evenly_spaced_rows(len(rows), _PAIRS_TO_COUNT)).iter(1_000):
        yield from (make_pair(model, *texts).source for texts in zip(*block.values(), strict=True))


def _warm_start(url: str, corpus: Corpus, config: TrainingConfig, device: torch.device) -> Model:
    """An earlier model's weights. Its decoding settings, tuned or not, give way to `config`'s."""
    model = load_model(url, device)
    theirs = model.text.model_dump()
    for key, value in corpus.text.model_dump().items():
        if theirs[key] != value and not model.text.reads_like(corpus.text):
            raise InputError(
                f"the model {url} reads text with {key}={theirs[key]}, "
                f"but the corpus {corpus.url} has {key}={value}"
            )
    model.text, model.decode = corpus.text, config.decode
    if model.origin.objective == UNTRAINED and config.model.as_written:
        model = model.changed(prompt=config.model.prompt)  # its own prompt names no length
    if not corpus.has_texts:
        model = model.for_tokens()
    if record := model.origin.backbone:
        record.note = record.note or note_of(model)
    return model
