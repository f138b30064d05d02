"""The rules by which a candidate's headlines are held against an opponent's."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nhg_core.annotation.record import Annotations
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.corpus.format import GATE, TRUSTED
from nhg_core.corpus.overlap import NO_HASHES, Hashes, is_among
from nhg_core.corpus.reading import Corpus
from nhg_core.evaluation.headline_folder import lead_headlines
from nhg_core.generation.headline_generator import HeadlineGenerator, top_headlines
from nhg_core.logs import log
from nhg_core.models.folder import load_model
from nhg_core.models.format import MODEL, backbone_note
from nhg_core.registry import gate
from nhg_core.registry.config import GateConfig
from nhg_core.registry.format import GateComparison, GateMetrics, GateReport
from nhg_core.registry.warm_start import text_settings
from nhg_core.runtime import RuntimeConfig, choose_device
from nhg_core.scoring.bootstrap import paired_tests
from nhg_core.scoring.corpus_scores import item_percentages
from nhg_core.scoring.protocols import Protocol, find_protocol, signature
from nhg_core.scoring.rouge import METRICS
from nhg_core.text.config import TextConfig
from nhg_core.text.detokenise import detokenise
from nhg_core.text.tokenise import split_tokens

_MOST_STOCK_SHARE = 0.4  # of headlines, beyond both the opponent's and the references'


class Contender(NamedTuple):
    model_url: str
    trained_on: Hashes
    version: int | None = None
    corpus_keys: Hashes = NO_HASHES  # of the rows of the corpus that it came from


def compare(
    candidate: Sequence[str], opponent: Sequence[str], items: EvaluationSet
) -> GateComparison:
    ours, theirs = (
        np.array(item_percentages(headlines, items.references, items.protocol))  # (items, 3)
        for headlines in (candidate, opponent)
    )
    [test] = paired_tests(ours.mean(axis=1, keepdims=True), theirs.mean(axis=1, keepdims=True))
    return GateComparison(
        candidate=_behaviour(candidate, ours, items),
        opponent=_behaviour(opponent, theirs, items),
        signature=signature(find_protocol(items.protocol), items.references, items.name),
        **test,
    )


def objections(comparison: GateComparison, opponent: str, config: GateConfig) -> Iterator[str]:
    """Each reason for which the candidate must not go live."""
    if comparison.difference <= 0:
        yield f"it does not beat {opponent}"
    elif comparison.p_value > config.significance:
        yield (
            f"its gain over {opponent} may be chance (p={comparison.p_value:.3f}, "
            f"over gate.significance={config.significance})"
        )
    found = comparison.candidate
    length = f"its headlines are {found.length_ratio:.2f} times as long as the references"
    if found.length_ratio < config.min_length_ratio:
        yield f"{length} (under gate.min_length_ratio={config.min_length_ratio})"
    if found.length_ratio > config.max_length_ratio:
        yield f"{length} (over gate.max_length_ratio={config.max_length_ratio})"
    if found.repetition > config.max_repetition:
        yield (
            f"it repeats {found.repetition:.0%} more of its words than the references do "
            f"(over gate.max_repetition={config.max_repetition})"
        )
    if found.empty > config.max_empty:
        limit = f"gate.max_empty={config.max_empty}"
        yield f"{found.empty:.1%} of its headlines are empty (over {limit})"


def trusted_objections(
    comparison: GateComparison, opponent: str, config: GateConfig
) -> Iterator[str]:
    if -comparison.difference > config.max_trusted_loss:
        yield (
            f"it is {-comparison.difference:.2f} worse than {opponent} on the trusted articles "
            f"(over gate.max_trusted_loss={config.max_trusted_loss})"
        )


def earlier_objections(
    comparison: GateComparison, opponent: str, config: GateConfig
) -> Iterator[str]:
    """New rows that share a fault reward a model that learnt it. The earlier rows do not."""
    if comparison.difference < 0 and comparison.p_value <= config.significance:
        yield (
            f"it is {-comparison.difference:.2f} worse than {opponent} on the articles from "
            f"before that version (p={comparison.p_value:.3f}): look at the newer ones"
        )


def stock_word_objections(
    candidate: Sequence[str], opponent: Sequence[str], items: EvaluationSet
) -> Iterator[str]:
    """On sound articles, a word that is suddenly everywhere was learnt from spoilt ones."""
    tokens = find_protocol(items.protocol).tokens
    references = [group[0] for group in items.references]
    ours, *others = (
        Counter(word for text in texts for word in set(tokens(text)))
        for texts in (candidate, opponent, references)
    )
    usual = others[0] | others[1]
    for word, excess in (ours - usual).most_common(1):
        if excess > _MOST_STOCK_SHARE * len(candidate):
            yield (
                f'it writes "{word}" in {ours[word] / len(candidate):.0%} of its headlines for '
                f"articles where at most {usual[word] / len(candidate):.0%} had that word: "
                "look for a stock phrase in the newer articles"
            )


def _behaviour(
    headlines: Sequence[str], scores: NDArray[np.float64], items: EvaluationSet
) -> GateMetrics:
    protocol = find_protocol(items.protocol)
    references = [reference for group in items.references for reference in group]
    reference_length = max(fmean(map(protocol.length, references)), 1)
    return GateMetrics(
        **dict(zip(METRICS, scores.mean(axis=0).tolist(), strict=True)),
        length_ratio=fmean(map(protocol.length, headlines)) / reference_length,
        repetition=_repeated(headlines, protocol) - _repeated(references, protocol),
        # A lone full stop, to which MRT can collapse, is as good as nothing.
        empty=fmean(not any(map(str.isalnum, text.replace("#", "0"))) for text in headlines),
    )


def _repeated(headlines: Sequence[str], protocol: Protocol) -> float:
    """The share of words, or of Chinese characters, that came earlier in their headline."""
    units = [
        protocol.tokens(h) if not protocol.language.has_spaces else h.split() for h in headlines
    ]
    total = sum(map(len, units))
    return (total - sum(len(set(words)) for words in units)) / max(total, 1)


# MERGED registry/contest:
# A candidate against the live model, as both would be served, on articles that chose nothing.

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
