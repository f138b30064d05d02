"""A candidate against the live model, as both would be served, on articles that chose nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nhg_core.annotation.record import Annotations
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.corpus.format import GATE, TRUSTED
from nhg_core.corpus.overlap import is_among
from nhg_core.corpus.reading import Corpus
from nhg_core.decoding.headlines import top_headlines
from nhg_core.decoding.lead import lead_headlines
from nhg_core.decoding.writer import HeadlineGenerator
from nhg_core.logs import log
from nhg_core.models.folder import load_model
from nhg_core.models.format import MODEL
from nhg_core.registry import gate
from nhg_core.registry.config import GateConfig
from nhg_core.registry.format import GateReport
from nhg_core.registry.gate import Contender, compare
from nhg_core.registry.start import text_settings
from nhg_core.reports.figures import backbone_note
from nhg_core.runtime import RuntimeConfig, choose_device
from nhg_core.text.config import TextConfig
from nhg_core.text.detokenise import detokenise
from nhg_core.text.normalise import split_tokens

_MOST_WITH_ONE_HEADLINE = 2


def evaluate_gate(
    candidate: Contender, live: Contender | None, corpus: Corpus, config: GateConfig
) -> GateReport:
    """Without a live model, the opponent is the lead baseline."""
    evidence = GateReport(against=live.version if live else None, gate=config.model_dump())
    opponent = f"version {live.version}" if live else "the lead baseline"
    if live and (obstacle := _obstacle(text_settings(live.model_url), corpus.text)):
        evidence.objections = [f"it cannot be compared with {opponent}, which {obstacle}"]
        return evidence

    entrants, kept = [it for it in (candidate, live) if it], corpus.manifest.counts.kept
    items, trusted = (fair_articles(corpus, name, entrants) for name in (GATE, TRUSTED))
    evidence.left_out = kept.get(GATE, 0) - len(items.sources)
    evidence.trusted_left_out = kept.get(TRUSTED, 0) - len(trusted.sources)
    if len(items.sources) < config.min_articles:
        evidence.objections.append(
            f"too few articles can judge it: {len(items.sources):,} of the {kept.get(GATE, 0):,} "
            "held out for the gate are distinct and new to both models, and gate.min_articles is "
            f"{config.min_articles}. Add articles, or raise data.validation_share"
        )
    if evidence.trusted_left_out and not trusted.sources:
        evidence.objections.append(
            f"none of the trusted articles can judge it, since {opponent} or this training has "
            "seen them all. Give --trusted articles that no model was trained on"
        )
    if evidence.objections:
        return evidence

    items, trusted = items.sample(config.max_articles), trusted.sample(config.max_articles)
    evidence.articles, evidence.trusted_articles = len(items.sources), len(trusted.sources)
    log.info(f"gate: the candidate against {opponent}, on {evidence.articles:,} articles")
    ours, ours_trusted = served_headlines(candidate.model_url, [items, trusted])
    theirs, theirs_trusted = (
        served_headlines(live.model_url, [items, trusted])
        if live
        else map(lead_headlines, [items, trusted])
    )
    evidence.comparison = compare(ours, theirs, items)
    evidence.objections += gate.objections(evidence.comparison, opponent, config)
    if trusted.sources:
        evidence.trusted = compare(ours_trusted, theirs_trusted, trusted)
        evidence.objections += gate.trusted_objections(evidence.trusted, opponent, config)
    rows = np.flatnonzero(is_among(items.hashes()[:, 1], live.corpus_keys)).tolist() if live else []
    if config.min_articles <= len(rows) < evidence.articles:
        ours, theirs = ([headlines[row] for row in rows] for headlines in (ours, theirs))
        evidence.earlier = compare(ours, theirs, items.take(rows))
        evidence.objections += gate.earlier_objections(evidence.earlier, opponent, config)
        evidence.objections += gate.stock_word_objections(ours, theirs, items.take(rows))
    origins = (MODEL.read_manifest(it.model_url)["origin"] for it in entrants)
    evidence.notes = list(dict.fromkeys(filter(None, map(backbone_note, origins))))
    return evidence


def fair_articles(corpus: Corpus, name: str, entrants: Sequence[Contender]) -> EvaluationSet:
    """A part of the corpus as plain text with its digits, without what could sway the verdict.

    That is an article that a model trained or was validated on, a second copy of one, and all but
    the first few that share a headline, such as a paywall's notice.
    """
    items, rows = corpus.evaluation_set(name), corpus.split(name)
    if items is None or rows is None:
        return EvaluationSet(name, [], [], "gigaword")
    hashes = items.hashes()
    is_fair = np.zeros(len(hashes), dtype=bool)
    is_fair[np.unique(hashes[:, 0], return_index=True)[1]] = True
    for known in (np.unique(corpus.hashes("validation")), *(it.trained_on for it in entrants)):
        is_fair &= ~is_among(hashes, known)
    sources, headlines = (
        [detokenise(split_tokens(text), corpus.text) for text in rows[column]]
        for column in ("source_written", "headline_written")
    )
    chosen, times = [], Counter[str]()
    for row in np.flatnonzero(is_fair).tolist():
        times[headline := items.references[row][0]] += 1
        if times[headline] <= _MOST_WITH_ONE_HEADLINE:
            chosen.append(row)
    return replace(items, sources=sources, references=[(it,) for it in headlines]).take(chosen)


def served_headlines(model_url: str, sets: Sequence[EvaluationSet]) -> list[list[str]]:
    """What `nhg generate` and `nhg serve` would write for each set's articles."""
    model = load_model(model_url, choose_device(RuntimeConfig(device="cpu")))
    writer, found = HeadlineGenerator(model, model.decode), []
    for items in sets:
        # Tags and trees describe the corpus's tokens, and are made again. A graph has no tokens.
        graphs = items.annotations and [Annotations(amr=it.amr) for it in items.annotations]
        found.append(top_headlines(writer.from_articles(items.sources, annotations=graphs)))
    return found


def _obstacle(live: TextConfig, corpus: TextConfig) -> str | None:
    if live.language != corpus.language:
        return f"reads the language {live.language}, not {corpus.language}"
    if corpus.sentences and (live.sentences is None or live.sentences > corpus.sentences):
        return (
            f"reads more of an article than this corpus keeps (data.sentences={corpus.sentences})"
        )
    return None
