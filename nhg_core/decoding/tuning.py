"""Choosing a model's decoding settings on validation data and DUC2003."""

from collections.abc import Iterator
from itertools import product
from statistics import fmean
from typing import Any

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.decoding.brief import Draft
from nhg_core.decoding.config import DecodeConfig, TuneConfig
from nhg_core.decoding.headlines import as_scored, firsts
from nhg_core.decoding.selection import ranked
from nhg_core.decoding.writer import Writer
from nhg_core.logs import log
from nhg_core.models.folder import Model
from nhg_core.scoring.summary import mean_rouge

Trial = dict[str, Any]  # the set, the settings tried, and the mean of ROUGE-1, 2 and L


def tune(
    model: Model, config: TuneConfig, validation: EvaluationSet, duc2003: EvaluationSet | None
) -> dict[str, Any] | None:
    """Change `model.decode`, and give an account. Of equal trials the earliest wins."""
    rounds = []
    if config.length_penalty or config.selection:
        rounds.append((_rankings, validation))
    if config.duc_min_words and duc2003:
        rounds.append((_duc_lengths, duc2003))
    if not rounds or not config.size:
        return None
    chosen: dict[str, Any] = {}
    trials: list[Trial] = []
    for attempts, items in rounds:
        tried = list(attempts(model, config, items.sample(config.size)))
        best = max(tried, key=lambda trial: trial["score"])
        model.decode = model.decode.model_copy(update=best["settings"])
        chosen |= best["settings"]
        trials += tried
        settings = ", ".join(f"{key}={value}" for key, value in best["settings"].items())
        log.info(f"tuned on {items.name}: {settings}")
    names = [items.name for _, items in rounds]
    return {"sets": names, "items": config.size, "chosen": chosen, "trials": trials}


def rankings(config: TuneConfig, decode: DecodeConfig) -> list[dict[str, Any]]:
    """These settings only rank what a search has found, so one search serves them all."""
    selections = config.selection or (decode.selection,)
    penalties = config.length_penalty or (decode.length_penalty,)
    return [{"selection": s, "length_penalty": p} for s, p in product(selections, penalties)]


def headlines_by_ranking(
    model: Model, items: EvaluationSet, all_settings: list[dict[str, Any]]
) -> list[list[str]]:
    found = _drafts(model, model.decode, items)
    return [_headlines(model, settings, found, items) for settings in all_settings]


def _rankings(model: Model, config: TuneConfig, items: EvaluationSet) -> Iterator[Trial]:
    found = _drafts(model, model.decode, items)
    for settings in rankings(config, model.decode):
        yield _trial(model, settings, found, items)


def _duc_lengths(model: Model, config: TuneConfig, items: EvaluationSet) -> Iterator[Trial]:
    for words in config.duc_min_words:
        settings = {"duc_min_words": words}
        found = _drafts(model, model.decode.model_copy(update=settings), items)
        yield _trial(model, settings, found, items)


def _drafts(model: Model, config: DecodeConfig, items: EvaluationSet) -> list[list[Draft]]:
    writer = Writer(model, config.for_protocol(items.protocol), candidates=config.beam)
    return writer.benchmark_drafts(items.written or items.sources)


def _headlines(
    model: Model, settings: dict[str, Any], found: list[list[Draft]], items: EvaluationSet
) -> list[str]:
    config = model.decode.model_copy(update=settings)
    headlines = firsts([ranked(drafts, config, model.text.language) for drafts in found])
    return as_scored(headlines, model, items)


def _trial(
    model: Model, settings: dict[str, Any], found: list[list[Draft]], items: EvaluationSet
) -> Trial:
    scores = mean_rouge(_headlines(model, settings, found, items), items.references, items.protocol)
    return {"set": items.name, "settings": settings, "score": fmean(scores.values())}
