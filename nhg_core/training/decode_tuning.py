"""Choosing a model's decoding settings on validation data and DUC2003."""

from collections.abc import Iterator
from itertools import product
from statistics import fmean
from typing import Any

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.decoding.constraints import Hypothesis
from nhg_core.decoding.mert import NBestPool, Weights
from nhg_core.decoding.reranking import rerank
from nhg_core.generation.headline_generator import (
    HeadlineGenerator,
    as_scored,
    prints,
    references_for,
    top_headlines,
)
from nhg_core.logs import log
from nhg_core.models.decode_config import DecodeConfig, TuneConfig
from nhg_core.models.folder import Model
from nhg_core.scoring.corpus_scores import mean_rouge, percentage_array

Trial = dict[str, Any]  # the set, the settings tried, and the mean of ROUGE-1, 2 and L

# One beam's hypotheses are too alike to show what large weights would find, so the second search
# starts from large ones.
_STARTS: tuple[Weights, ...] = ((0.0, 0.0, 0.0, 0.0), (2.0, 1.0, 1.0, -2.0))


def tune(
    model: Model, config: TuneConfig, validation: EvaluationSet, duc2003: EvaluationSet | None
) -> dict[str, Any] | None:
    """Set `model.decode` to the best settings tried, and return the record for `origin.tuning`.

    Of equal trials the earliest wins. The record is None if there was nothing to try.
    """
    rounds = []
    if config.extractive_rounds and model.decode.extractive is None:
        rounds.append((_extractive_trials, validation))
        if duc2003 and model.decode.duc_extractive is None:
            rounds.append((_extractive_trials, duc2003))
    if config.length_penalty or config.selection:
        rounds.append((_ranking_trials, validation))
    if config.duc_min_words and duc2003:
        rounds.append((_duc_trials, duc2003))
    if not rounds or not config.size:
        return None
    chosen: dict[str, Any] = {}
    trials: list[Trial] = []
    counts: dict[str, int] = {}
    for make_trials, whole_set in rounds:
        items = whole_set.sample(config.size)
        counts[items.name] = len(items.sources)
        tried = list(make_trials(model, config, items))
        best = max(tried, key=lambda trial: trial["score"])
        model.decode = model.decode.model_copy(update=best["settings"])
        chosen |= best["settings"]
        trials += tried
        settings = ", ".join(f"{key}={value}" for key, value in best["settings"].items())
        log.info(f"tuned on {counts[items.name]:,} items of {items.name}: {settings}")
    used = {"sets": list(counts), "items": sum(counts.values()), "items_by_set": counts}
    return used | {"chosen": chosen, "trials": trials}


def rankings(config: TuneConfig, decode: DecodeConfig) -> list[dict[str, Any]]:
    """Each pair of selection rule and length penalty to try. One search serves them all."""
    selections = config.selection or (decode.selection,)
    penalties = config.length_penalty or (decode.length_penalty,)
    return [{"selection": s, "length_penalty": p} for s, p in product(selections, penalties)]


def headlines_by_ranking(
    model: Model, decode: DecodeConfig, items: EvaluationSet, all_settings: list[dict[str, Any]]
) -> list[list[str]]:
    """Search once under `decode`, and return the headlines under each of `all_settings`."""
    configs = [decode.model_copy(update=settings) for settings in all_settings]
    if prints(model, items):
        generator = HeadlineGenerator(model, decode)
        return list(map(top_headlines, generator.under_rankings(items.texts or [], configs)))
    beams, language = _whole_beams(model, decode, items), model.text.language
    return [
        as_scored(top_headlines([rerank(beam, config, language) for beam in beams]), model, items)
        for config in configs
    ]


def _whole_beams(
    model: Model, decode: DecodeConfig, items: EvaluationSet
) -> list[list[Hypothesis]]:
    generator = HeadlineGenerator(
        model, decode.for_protocol(items.protocol), candidates=decode.beam
    )
    return generator.search_tokenized(items.written or items.sources, None, items.annotations)


def _ranking_trials(model: Model, config: TuneConfig, items: EvaluationSet) -> Iterator[Trial]:
    all_settings = rankings(config, model.decode)
    by_ranking = headlines_by_ranking(model, model.decode, items, all_settings)
    for settings, headlines in zip(all_settings, by_ranking, strict=True):
        yield _trial(model, settings, headlines, items)


def _duc_trials(model: Model, config: TuneConfig, items: EvaluationSet) -> Iterator[Trial]:
    for words in config.duc_min_words:
        settings = {"duc_min_words": words}
        decode = model.decode.model_copy(update=settings)
        [headlines] = headlines_by_ranking(model, decode, items, [{}])
        yield _trial(model, settings, headlines, items)


def _extractive_trials(model: Model, config: TuneConfig, items: EvaluationSet) -> Iterator[Trial]:
    """Search, fit the protocol's weights to all hypotheses seen so far, and search again."""
    key = "duc_extractive" if items.protocol == "duc" else "extractive"
    pool, planned = NBestPool(model.decode.length_penalty, len(items.sources)), list(_STARTS)
    for weights in planned:
        decode = model.decode.model_copy(update={key: weights})
        beams = _whole_beams(model, decode, items)
        best = top_headlines([rerank(beam, decode, model.text.language) for beam in beams])
        yield _trial(model, {key: weights}, as_scored(best, model, items), items)
        by_row = [(row, hypothesis) for row, beam in enumerate(beams) for hypothesis in beam]
        if by_row:
            texts = as_scored([hypothesis.text for _, hypothesis in by_row], model, items)
            references = [items.references[row] for row, _ in by_row]
            scores = percentage_array(texts, references, items.protocol).mean(axis=1)
            width = None if model.network.copies else len(model.vocabulary)
            pool.add(by_row, scores.tolist(), weights, width)
        if weights == planned[-1] and len(planned) < len(_STARTS) + config.extractive_rounds:
            fitted = pool.best_weights(weights)
            planned += [] if fitted in planned else [fitted]


def _trial(
    model: Model, settings: dict[str, Any], headlines: list[str], items: EvaluationSet
) -> Trial:
    scores = mean_rouge(headlines, references_for(model, items), items.protocol)
    return {"set": items.name, "settings": settings, "score": fmean(scores.values())}
