"""Validation during training: the sets that it may use, and the score for early stopping."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from statistics import fmean
from typing import NamedTuple

import numpy as np

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.corpus.overlap import NO_HASHES, Hashes
from nhg_core.corpus.reading import Corpus
from nhg_core.errors import InputError
from nhg_core.generation.headline_generator import decode_set, references_for
from nhg_core.models.decode_config import TuneConfig
from nhg_core.models.folder import Model
from nhg_core.models.format import read_trained_on
from nhg_core.scoring.corpus_scores import mean_rouge
from nhg_core.text.tokenise import split_tokens
from nhg_core.training.config import StageConfig
from nhg_core.training.decode_tuning import headlines_by_ranking, rankings
from nhg_core.training.distributed.group import DistributedContext
from nhg_core.training.feedback import preferences
from nhg_core.training.rewards import PREFERENCE, Reward, means
from nhg_core.training.stop_signals import StopSignals


class Validation(NamedTuple):
    """The result of one validation."""

    score: float  # the mean of ROUGE-1, 2 and L over the sets, or else the reward; in percent
    mean_words: float
    rouge: dict[str, dict[str, float]]  # by set and metric
    reward_parts: dict[str, float] | None = None  # the mean of each over the sets


class Goal(NamedTuple):
    """What MRT trains for, and so what its validations are scored by."""

    reward: Reward
    choices: EvaluationSet | None = None  # validation items that have a rejected headline
    is_own: bool = False  # whether it asks for more than ROUGE can show


class UnseenSets(NamedTuple):
    """The items that may steer a stage, since its starting model has not learnt from them."""

    trained_on: Hashes  # all that the stage's model will have learnt from
    validation: EvaluationSet
    duc2003: EvaluationSet | None
    left_out: dict[str, int]  # by set: the items that an ancestor had learnt from
    sizes: dict[str, int]  # by set: all its items


def unseen_sets(corpus: Corpus, init: str | None) -> UnseenSets:
    """The corpus's validation set and DUC2003, without what the model `init` has learnt from."""
    own = corpus.training_hashes()
    inherited = np.setdiff1d(read_trained_on(init), own, assume_unique=True) if init else NO_HASHES
    _, validation = corpus.training_data()
    duc2003 = corpus.evaluation_set("duc2003")
    unseen, left_out, sizes = {}, {}, {}
    test = corpus.evaluation_set("test") if inherited.size else None
    for items in filter(None, (validation, duc2003, test)):
        unseen[items.name], sizes[items.name] = items.without(inherited), len(items.sources)
        if count := len(items.sources) - len(unseen[items.name].sources):
            left_out[items.name] = count
    if not unseen["validation"].sources:
        raise InputError(
            f"the model {init} has learnt from every validation pair of {corpus.url}: "
            "prepare the corpus with --validation articles that are new to it"
        )
    duc2003 = unseen["duc2003"] if duc2003 and unseen["duc2003"].sources else None
    return UnseenSets(np.union1d(own, inherited), unseen["validation"], duc2003, left_out, sizes)


def stopping_sets(
    validation: EvaluationSet, duc2003: EvaluationSet | None, config: StageConfig
) -> list[EvaluationSet]:
    """The samples that each validation decodes, as `stop_on` and `validation_size` say."""
    sets = [validation]
    if duc2003 and config.stop_on != "validation":
        sets = [validation, duc2003] if config.stop_on == "both" else [duc2003]
    return [items.sample(config.validation_size) for items in sets]


def validate(
    model: Model,
    sets: Sequence[EvaluationSet],
    tune: TuneConfig,
    context: DistributedContext,
    goal: Goal | None,
    signals: StopSignals,
) -> Validation | None:
    """Decode and score `sets`, a shard in each process. None if a signal stopped any of them."""

    def decode(items: EvaluationSet) -> list[list[str]]:
        if tune.at_checkpoints:
            return headlines_by_ranking(model, model.decode, items, rankings(tune, model.decode))
        return [decode_set(model, items)]

    model.network.release_copies()  # a search converts the weights for itself
    shards = [items.select(context.shard) for items in sets]
    gathered = context.gather(signals.unless_stopped(lambda: list(map(decode, shards))))
    decoded = [shard for shard in gathered if shard is not None]  # by process, set and ranking
    if len(decoded) < context.world_size:
        return None
    known = {}
    if goal and goal.choices:
        chances = context.gather(preferences(model, goal.choices.select(context.shard)))
        known[PREFERENCE] = fmean(chain.from_iterable(chances))
    by_ranking = (
        [[headlines[ranking] for headlines in by_set] for by_set in decoded]
        for ranking in range(len(decoded[0][0]))
    )
    results = map(partial(_scored, model, sets, goal, known), by_ranking)
    # A user's reward need not give every process the same number, and all must stop together.
    return context.run_on_main(lambda: max(results, key=lambda result: result.score))


def _scored(
    model: Model,
    sets: Sequence[EvaluationSet],
    goal: Goal | None,
    known_parts: dict[str, float],
    decoded: list[list[list[str]]],
) -> Validation:
    """`decoded` holds headlines by process and set."""
    rouge, lengths, by_set = {}, [], []
    for index, items in enumerate(sets):
        headlines = [""] * len(items.sources)
        for rank, own in enumerate(decoded):
            headlines[DistributedContext(rank, len(decoded)).shard] = own[index]
        rouge[items.name] = mean_rouge(headlines, references_for(model, items), items.protocol)
        has_spaces = model.text.language.has_spaces
        lengths += [len(split_tokens(text) if has_spaces else text) for text in headlines]
        if goal:
            by_set.append(means(goal.reward.item_parts(headlines, items)))
    if goal is None:
        score = fmean(value for scores in rouge.values() for value in scores.values())
        return Validation(score, fmean(lengths), rouge)
    parts = {name: fmean(own[name] for own in by_set) for name in by_set[0]} | known_parts
    return Validation(100 * goal.reward.total(parts), fmean(lengths), rouge, parts)
