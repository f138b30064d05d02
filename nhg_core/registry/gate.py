"""The rules by which a candidate's headlines are held against an opponent's."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.corpus.overlap import NO_HASHES, Hashes
from nhg_core.registry.config import GateConfig
from nhg_core.registry.format import GateMetrics, GateComparison
from nhg_core.scoring.bootstrap import paired_tests
from nhg_core.scoring.protocols import Protocol, find_protocol
from nhg_core.scoring.rouge import METRICS
from nhg_core.scoring.signature import signature
from nhg_core.scoring.summary import item_percentages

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
    units = [protocol.tokens(h) if protocol.language == "zh" else h.split() for h in headlines]
    total = sum(map(len, units))
    return (total - sum(len(set(words)) for words in units)) / max(total, 1)
