"""The systems of `nhg evaluate`: what each model would serve, and one judge for all headlines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from nhg_core.checks.support import Check, Entailment, check_headlines
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.evaluation.faithfulness import SetChecks
from nhg_core.evaluation.systems import LEAD, System
from nhg_core.logs import log
from nhg_core.progress import Progress
from nhg_core.runtime import RuntimeConfig, reuse_freed_memory

_CHECKED_AT_ONCE = 64


@dataclass(frozen=True)
class Entrant:
    """A system to compare: its headlines, or else the model that is to write them."""

    source: str  # where it comes from, in words
    headlines: Sequence[str] | None = None  # one for each item
    model_url: str | None = None  # with neither, it is the default pretrained model
    note: str | None = None  # a caveat for its scores


def compared_systems(
    entrants: Mapping[str, Entrant],
    items: EvaluationSet,
    articles: Sequence[str],
    runtime: RuntimeConfig,
    entailment: bool = True,
) -> dict[str, System]:
    """Let each model write for the `articles` of a set, and check every system's headlines.

    One model is loaded at a time. The judge is the first entailment model that any of them has.
    Without one, or without `entailment`, evaluation checks by words alone.
    """
    systems: dict[str, System] = {}
    judges: dict[str, Entailment] = {}  # at most one, by its name
    for name, entrant in entrants.items():
        if entrant.headlines is None:
            entrant, own = _generated(name, entrant, items, articles, runtime, entailment)
            judges = judges or own
        assert entrant.headlines is not None
        # Of two systems, the report lists the best and worst changes from the first to the second.
        baseline = next(iter(systems), LEAD) if len(entrants) == 2 else LEAD
        headlines = {items.name: entrant.headlines}
        systems[name] = System(name, headlines, None, baseline, {}, entrant.source, entrant.note)
    for score, judge in judges.items():
        for name, system in systems.items():
            lines = system.headlines[items.name]
            checks = SetChecks(score, lines, _checks(name, lines, items, judge))
            systems[name] = replace(system, checks={items.name: checks})
    return systems


def _generated(
    name: str,
    entrant: Entrant,
    items: EvaluationSet,
    articles: Sequence[str],
    runtime: RuntimeConfig,
    entailment: bool,
) -> tuple[Entrant, dict[str, Entailment]]:
    """The entrant with what `nhg generate` would write, and any entailment model by its name."""
    # These import torch, which files of headlines never need.
    from nhg_core.generation.options import GenerationOptions
    from nhg_core.generation.predictor import ARTICLES_AT_ONCE, Predictor

    reuse_freed_memory()
    tokenized = not items.is_as_written
    options = GenerationOptions(tokenized=tokenized, entailment=entailment and not tokenized)
    log.info(f"evaluate: {name} writes headlines for {len(articles):,} articles")
    predictor = Predictor.load(entrant.model_url, None, runtime, options.entailment)
    model, headlines = predictor.model, list[str]()
    if model.text.language != items.language:
        log.warning(f"{name} reads {model.text.language}, and the articles are in {items.language}")
    is_slow = model.config.backbone and model.network.device.type == "cpu"
    size = 16 if is_slow else ARTICLES_AT_ONCE
    progress = Progress(f"evaluate: {name}, written", len(articles), "headlines")
    for start in range(0, len(articles), size):
        headlines += predictor.headlines(articles[start : start + size], options)
        progress.advance(len(headlines) - start)
    note = " ".join(filter(None, [model.origin.note, entrant.note])) or None
    judge: dict[str, Entailment] = {}
    if model.entailment:
        judge[model.config.entailment or ""] = model.entailment
    return replace(entrant, headlines=headlines, note=note), judge


def _checks(
    name: str, headlines: Sequence[str], items: EvaluationSet, judge: Entailment
) -> list[Check]:
    checks: list[Check] = []
    progress = Progress(f"evaluate: {name}, checked", items.size, "headlines")
    for start in range(0, items.size, _CHECKED_AT_ONCE):
        part = slice(start, start + _CHECKED_AT_ONCE)
        checks += check_headlines(headlines[part], items.sources[part], items.language, judge)
        progress.advance(len(checks) - start)
    return checks
