"""Putting together the parts of one stage, fresh or from a checkpoint, and running it."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import torch
from datasets import Dataset, concatenate_datasets

from nhg_core import __version__
from nhg_core.corpus.evaluation_set import spread
from nhg_core.corpus.overlap import to_bytes
from nhg_core.corpus.reading import Corpus
from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.models.backbone.caveats import NOTE_KEY
from nhg_core.models.backbone.source import split_revision
from nhg_core.models.embeddings import CorpusStatistic
from nhg_core.models.folder import Model, load_model
from nhg_core.models.origin import BackboneOrigin, Origin
from nhg_core.models.vocabulary import Source, WordVocabulary
from nhg_core.runtime import choose_precision
from nhg_core.training.batches import TrainingPair, batches, make_pair, prefetched, with_unlabelled
from nhg_core.training.checkpoint_format import Checkpoint
from nhg_core.training.checkpoints import Checkpoints
from nhg_core.training.config import StageConfig, TrainingConfig
from nhg_core.training.decode_tuning import tune
from nhg_core.training.distributed.group import DistributedContext
from nhg_core.training.memory import check_network_fits, report_training_oom
from nhg_core.training.metrics_logger import MetricsLogger
from nhg_core.training.minimum_risk import MinimumRisk
from nhg_core.training.mle import MaximumLikelihood, Objective
from nhg_core.training.trainer import RngState, Trainer, validate_only
from nhg_core.training.validation import stopping_sets, unseen_sets, validate

# MERGED training/starting_model:
# The model that a stage begins with: a new one, or one that was trained before.

if TYPE_CHECKING:
    from nhg_core.models.backbone.network import Backbone
    from nhg_core.models.backbone.tokenizer import SubwordVocabulary

_PAIRS_TO_CHECK = 100
_PAIRS_TO_COUNT = 200_000
_MOST_UNREADABLE = 0.1


def cold_start(
    words: list[str], corpus: Corpus, config: TrainingConfig, device: torch.device
) -> Model:
    vocabulary = WordVocabulary(words)
    check_network_fits(config.model, vocabulary, device)
    model = Model.build(config.model, vocabulary, corpus.text, config.decode)
    for part in model.network.modules():
        if isinstance(part, CorpusStatistic):
            part.count(_counted_sources(model, corpus))
    return model.to(device)


def _counted_sources(model: Model, corpus: Corpus) -> Iterator[Source]:
    rows, _ = corpus.training_data(validation_size=1)
    rows = rows.select_columns(["source_written", "headline_written"])
    for block in rows.select(spread(len(rows), _PAIRS_TO_COUNT)).iter(1_000):
        yield from (make_pair(model, *texts).source for texts in zip(*block.values(), strict=True))


def pretrained_start(
    name: str, corpus: Corpus, config: TrainingConfig, device: torch.device
) -> Model:
    model = Model.pretrained(name, config.model, corpus.text, config.decode)
    rows, _ = corpus.training_data(validation_size=1)
    texts = list(map(model.tokens, rows[spread(len(rows), _PAIRS_TO_CHECK)]["source_written"]))
    share = cast("SubwordVocabulary", model.vocabulary).unreadable_share(texts)
    if share > _MOST_UNREADABLE:
        raise InputError(
            f"the backbone {name} cannot read this corpus: its tokenizer lacks {share:.0%} of the "
            "characters. Choose one that was pretrained on the corpus's language"
        )
    # Having learnt from lower case alone, it would take a cased article for another task.
    if all(word == word.lower() for words in texts for word in words):
        model.config = model.config.model_copy(update={"lowercase": True})
    repository, commit = split_revision(name)
    model.config = model.config.model_copy(update={"backbone": repository})
    record = {"name": repository, "note": _note(model)} | ({"commit": commit} if commit else {})
    model.origin = Origin(backbone=BackboneOrigin.model_validate(record))
    return model.to(device)


def warm_start(url: str, corpus: Corpus, config: TrainingConfig, device: torch.device) -> Model:
    model = load_model(url, device)
    theirs = model.text.model_dump()
    for key, value in corpus.text.model_dump().items():
        if theirs[key] != value:
            raise InputError(
                f"the model {url} reads text with {key}={theirs[key]}, "
                f"but the corpus {corpus.url} has {key}={value}"
            )
    model.decode = config.decode
    if record := model.origin.backbone:
        record.note = record.note or _note(model)
    return model


def _note(model: Model) -> str | None:
    return getattr(cast("Backbone", model.network).transformer.config, NOTE_KEY, None)


@dataclass(frozen=True)
class Stage:
    name: str  # of the objective
    config: TrainingConfig
    device: torch.device
    team: DistributedContext

    @property
    def settings(self) -> StageConfig:
        return self.config.mrt if self.name == "mrt" else self.config.mle

    @property
    def hardware(self) -> dict[str, Any]:
        """What changes the rounding and the dropout masks, though it is no part of the recipe."""
        return {
            "device": self.device.type,
            "precision": choose_precision(self.config.runtime, self.device),
            "processes": self.team.world_size,
        }

    def run(self, corpus: Corpus, init: str | None, saved: Checkpoints, logs: Path | None) -> Model:
        """The trained model, with its origin."""
        settings, team = self.settings, self.team
        earlier = self._earlier(saved)
        trained_on, validation, duc2003, left_out = team.run_on_main(
            lambda: unseen_sets(corpus, init, self.name)
        )
        rows, _ = corpus.training_data(validation_size=1)
        sets = stopping_sets(validation, duc2003, settings)
        model = self._model(corpus, init, earlier)
        model.trained_on = to_bytes(trained_on)
        parameters = sum(weight.numel() for weight in model.network.parameters())
        self._announce(len(rows), len(model.vocabulary), parameters, logs)
        total_steps = settings.max_steps if parameters else 0
        if settings.max_epochs:
            epoch = ceil(len(rows) / settings.batch_size)
            total_steps = min(total_steps, settings.max_epochs * epoch)
        monitor = MetricsLogger(self.name, total_steps, logs, earlier.curves if earlier else b"")

        judge = partial(validate, model, sets, self.config.tune, team)

        in_training = model.network.in_training(model.config)
        with closing(monitor), report_training_oom(self.name), in_training:
            loop = self._loop(model, monitor, earlier) if parameters else None
            del earlier  # several times the size of the network
            if loop is None:
                outcome = validate_only(judge, monitor, team)
            else:
                start = partial(self._start_saving, model, loop, monitor, saved)
                finish = partial(team.run_on_main, saved.finish_saving)
                order = self._batches(corpus, rows, model, loop.step)
                try:
                    is_warm_start = bool(init or model.config.backbone)
                    outcome = loop.fit(order, judge, start, finish, is_warm_start)
                finally:
                    order.close()
                    saved.finish_saving()  # a fault in a later step must not cost this checkpoint
        model.origin = Origin.model_validate(
            {
                "objective": self.name,
                "corpus": corpus.manifest.fingerprint,
                "seed": self.config.seed,
                "code_version": __version__,
                **self.hardware,
                "parameters": parameters,
                "settings": settings.model_dump(mode="json"),
                "validated_on": [items.name for items in sets],
                "left_out": left_out,
                **outcome._asdict(),
                "history": monitor.history,
                "backbone": model.origin.backbone,
                "tuning": tune(model, self.config.tune, validation, duc2003)
                if team.is_main
                else None,
                "parent": model.origin if init else None,
            }
        )
        return model

    def _start_saving(
        self, model: Model, loop: Trainer, monitor: MetricsLogger, saved: Checkpoints
    ) -> None:
        known = model.vocabulary
        words = known.words[2:] if isinstance(known, WordVocabulary) else None
        state = {"hardware": self.hardware, **loop.state_dict(), "vocabulary": words}
        self.team.run_on_main(
            lambda: saved.start_saving(loop.step, Checkpoint(state, monitor.curves()))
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
                rows = concatenate_datasets([it.select_columns(shared) for it in (articles, rows)])
            order = with_unlabelled(order, rows, model, size, seed, start)
        return prefetched(order) if self.device.type == "cuda" else order

    def _earlier(self, saved: Checkpoints) -> Checkpoint | None:
        found = saved.take_over() if self.team.is_main else None
        name = self.team.run_on_main(lambda: saved.newest)
        return saved.read(name) if name and not self.team.is_main else found

    def _model(self, corpus: Corpus, init: str | None, earlier: Checkpoint | None) -> Model:
        torch.manual_seed(self.config.seed)
        if init:
            return warm_start(init, corpus, self.config, self.device)
        if name := self.config.model.backbone:
            return pretrained_start(name, corpus, self.config, self.device)
        if earlier:
            words = earlier.state["vocabulary"]
        else:  # the end mark and <unk> take two places
            size = self.config.model.vocabulary_size - 2
            words = self.team.run_on_main(lambda: corpus.frequent_words(size))
        return cold_start(words, corpus, self.config, self.device)

    def _loop(self, model: Model, monitor: MetricsLogger, earlier: Checkpoint | None) -> Trainer:
        randomness = RngState(self.config.seed, self.device, self.team)
        precision = self.hardware["precision"]
        objective: Objective = MaximumLikelihood(
            model.network, precision, self.config.mle.label_smoothing
        )
        if self.name == "mrt":
            objective = MinimumRisk(model, self.config.mrt, precision, randomness.noise)
        loop = Trainer(model.network, objective, self.settings, monitor, randomness, self.team)
        if earlier:
            loop.load_state_dict(earlier.state)
            log.info(f"{self.name}: resuming after step {loop.step:,}")
            for key, was in earlier.state["hardware"].items():
                if was != (now := self.hardware[key]):
                    note = "so the weights will differ a little from an unbroken run's"
                    log.warning(f"{self.name}: {key} was {was} and is now {now}, {note}")
        return loop

    def _announce(self, pairs: int, words: int, parameters: int, logs: Path | None) -> None:
        name, size, batch = self.name, self.team.world_size, self.settings.batch_size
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
