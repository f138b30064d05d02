"""What the models before the gate would serve, with every headline checked by one judge."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import TYPE_CHECKING, Any, NamedTuple

from nhg_core.annotation.record import Annotations
from nhg_core.checks.support import Check
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.evaluation.faithfulness import WORDS, SetChecks
from nhg_core.models.format import ENTAILMENT, MODEL
from nhg_core.registry.warm_start import model_settings, text_settings
from nhg_core.storage.inventory import FILES

if TYPE_CHECKING:
    from nhg_core.models.folder import Model

_CHUNK_SIZE = 32  # so few that an entailment model still remembers what it has just judged


class ServedHeadlines(NamedTuple):
    """One model's headlines for the gate's articles, with checks, and for the trusted ones."""

    checked: SetChecks
    trusted: list[str]
    preferences: Sequence[float] = ()  # see `feedback.preferences`; only if they were asked for


def is_checking(model_url: str) -> bool:
    """Whether a model checks its candidates as it writes, which takes it seconds an article."""
    settings = model_settings(model_url)
    return bool(settings.get("as_written") or settings.get("entailment"))


def served_headlines(
    model_urls: Sequence[str],
    items: EvaluationSet,
    trusted: EvaluationSet,
    with_preferences: bool = False,
) -> list[ServedHeadlines]:
    """What `nhg generate` and `nhg serve` would write with each model. One is loaded at a time.

    The judge is the entailment model of the last that has one, which is the live model's where it
    can be. Without any, words alone decide. It reads as much of an article as either model does.
    """
    # These import torch, which a run on unchanged data never needs.
    from nhg_core.generation.headline_generator import check_set
    from nhg_core.models.folder import load_model
    from nhg_core.runtime import RuntimeConfig, choose_device
    from nhg_core.training.feedback import preferences

    device = choose_device(RuntimeConfig(device="cpu"))
    files = {url: _entailment_files(url) for url in model_urls}
    order = sorted(files, key=lambda url: (not files[url], -model_urls.index(url)))
    score = model_settings(order[0]).get("entailment") or WORDS
    text = max(map(text_settings, order), key=lambda own: own.sentences or inf)
    judge, served = None, {}
    for url in order:
        model = load_model(url, device)
        if files[url] == files[order[0]]:  # its own copy has judged its headlines already
            judge = model.entailment
        headlines: list[str] = []
        checks: list[Check] = []
        size = _CHUNK_SIZE if judge else items.size
        for start in range(0, items.size, size):
            chunk = items.select(slice(start, start + size))
            lines = _write(model, chunk)
            headlines += lines
            checks += check_set(replace(model, entailment=judge, text=text), chunk, lines)
        others = _write(model, trusted) if trusted.size else []
        chances = preferences(model, items) if with_preferences else ()
        served[url] = ServedHeadlines(SetChecks(score, headlines, checks), others, chances)
        del model
    return [served[url] for url in model_urls]


def _write(model: "Model", items: EvaluationSet) -> list[str]:
    from nhg_core.generation.headline_generator import HeadlineGenerator, decode_set, top_headlines

    if model.config.as_written:
        return decode_set(model, items)
    # Tags and trees describe the corpus's tokens, and are made again. A graph has no tokens.
    graphs = items.annotations and [Annotations(amr=own.amr) for own in items.annotations]
    generator = HeadlineGenerator(model, model.decode)
    return top_headlines(generator.from_articles(items.sources, annotations=graphs))


def _entailment_files(model_url: str) -> dict[str, Any]:
    """The checksums of a model's entailment model, or none if it has none."""
    files = MODEL.read_manifest(model_url).get(FILES) or {}
    return {name: record for name, record in files.items() if name.startswith(f"{ENTAILMENT}/")}
