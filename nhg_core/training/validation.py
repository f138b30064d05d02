"""The score that early stopping follows."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.decoding.config import TuneConfig
from nhg_core.decoding.headlines import decode_set
from nhg_core.decoding.tuning import headlines_by_ranking, rankings
from nhg_core.models.folder import Model
from nhg_core.scoring.summary import mean_rouge
from nhg_core.text.normalise import split_tokens
from nhg_core.training.config import StageConfig
from nhg_core.training.stop_signals import StopSignals
from nhg_core.training.team import Team


class Validation(NamedTuple):
    score: float  # the mean of ROUGE-1, 2 and L over the sets, in percent
    mean_words: float
    rouge: dict[str, dict[str, float]]  # by set and metric


def stopping_sets(
    validation: EvaluationSet, duc2003: EvaluationSet | None, config: StageConfig
) -> list[EvaluationSet]:
    sets = [validation]
    if duc2003 and config.stop_on != "validation":
        sets = [validation, duc2003] if config.stop_on == "both" else [duc2003]
    return [items.sample(config.validation_size) for items in sets]


def validate(
    model: Model, sets: Sequence[EvaluationSet], tune: TuneConfig, team: Team, signals: StopSignals
) -> Validation | None:
    """Each process decodes its share. None if a signal stopped any of them."""

    def decode(items: EvaluationSet) -> list[list[str]]:
        if tune.at_checkpoints:
            return headlines_by_ranking(model, model.decode, items, rankings(tune, model.decode))
        return [decode_set(model, items)]

    shares = [items.select(team.share) for items in sets]
    gathered = team.gather(signals.unless_stopped(lambda: list(map(decode, shares))))
    decoded = [found for found in gathered if found is not None]  # by process, set and ranking
    if len(decoded) < team.size:
        return None
    results = (
        _scored(model, sets, [[by_set[ranking] for by_set in found] for found in decoded])
        for ranking in range(len(decoded[0][0]))
    )
    return max(results, key=lambda result: result.score)


def _scored(
    model: Model, sets: Sequence[EvaluationSet], decoded: list[list[list[str]]]
) -> Validation:
    """`decoded` holds headlines by process and set."""
    rouge, lengths = {}, []
    for place, items in enumerate(sets):
        headlines = [""] * len(items.sources)
        for rank, found in enumerate(decoded):
            headlines[Team(rank, len(decoded)).share] = found[place]
        rouge[items.name] = mean_rouge(headlines, items.references, items.protocol)
        chinese = model.text.language == "zh"
        lengths += [len(text if chinese else split_tokens(text)) for text in headlines]
    score = fmean(value for scores in rouge.values() for value in scores.values())
    return Validation(score, fmean(lengths), rouge)
