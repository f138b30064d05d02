"""The promotion rule: when a run's model replaces the live one.

The candidate meets the champion, which is the live model or else the lead baseline. Both write as
they would be served, for articles that neither has seen. The candidate goes live only if:

1. enough such articles exist, and the champion can read them (`evaluate_gate`);
2. its mean ROUGE, or else a reward of its own, is significantly higher, its headlines are of a sane
   length and are neither repetitive nor empty, and it is no worse on trusted or earlier articles
   (`rejection_reasons`);
3. it is no less faithful than the live model (`support_reasons`);
4. it has learnt no stock word (`stock_word_reasons`);
5. it neither equals nor started from a version that was rolled back (`rollback_reasons`).
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nhg_core.checks.repetition import repetition_rate
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.corpus.format import GATE, STORY_COLUMN, STORY_SENTENCES, TRUSTED
from nhg_core.corpus.overlap import NO_HASHES, Hashes, article_hashes, is_among
from nhg_core.corpus.reading import Corpus
from nhg_core.evaluation.faithfulness import compare_support
from nhg_core.evaluation.headline_folder import lead_headlines
from nhg_core.evaluation.records import SupportComparison
from nhg_core.logs import log
from nhg_core.models.format import read_words
from nhg_core.models.origin import read_origin
from nhg_core.registry.config import GateConfig
from nhg_core.registry.format import (
    GateComparison,
    GateMetrics,
    GateReport,
    History,
    RewardComparison,
    Version,
)
from nhg_core.registry.served import ServedHeadlines, is_checking, served_headlines
from nhg_core.registry.warm_start import text_settings
from nhg_core.scoring.bootstrap import paired_tests
from nhg_core.scoring.corpus_scores import item_percentages
from nhg_core.scoring.protocols import find_protocol, signature
from nhg_core.scoring.rouge import METRICS
from nhg_core.text.detokenise import detokenise
from nhg_core.text.language_id import could_be, detect_language
from nhg_core.text.sentences import opening
from nhg_core.text.tokenise import split_tokens
from nhg_core.training.config import MrtConfig
from nhg_core.training.rewards import PREFERENCE, Reward

_MOST_STOCK_SHARE = 0.4  # of headlines, beyond both the champion's and the references'
_MOST_WITH_ONE_HEADLINE = 2
_WORDS_FOR_LANGUAGE = 80


def rejection_reasons(
    comparison: GateComparison,
    champion: str,
    config: GateConfig,
    trusted: GateComparison | None = None,
    earlier: GateComparison | None = None,
    reward: RewardComparison | None = None,
) -> Iterator[str]:
    """The promotion rule: each reason in the scores for which the candidate must not go live.

    `champion` is what the messages call it. `trusted` compares the two on the articles of
    --trusted, and `earlier` on those of the gate's articles that the champion's corpus had too.
    """
    wins_by_reward = reward and reward.difference > 0 and reward.p_value <= config.significance
    allowed_loss = config.max_rouge_loss if wins_by_reward else 0
    if wins_by_reward:
        if -comparison.difference > allowed_loss:
            yield (
                f"its reward is higher, but its mean ROUGE is {-comparison.difference:.2f} below "
                f"that of {champion} (over gate.max_rouge_loss={allowed_loss})"
            )
    elif comparison.difference <= 0:
        yield f"it does not beat {champion}"
    elif comparison.p_value > config.significance:
        yield (
            f"its gain over {champion} may be chance (p={comparison.p_value:.3f}, "
            f"over gate.significance={config.significance})"
        )
    candidate = comparison.candidate
    length = f"its headlines are {candidate.length_ratio:.2f} times as long as the references"
    if candidate.length_ratio < config.min_length_ratio:
        yield f"{length} (under gate.min_length_ratio={config.min_length_ratio})"
    if candidate.length_ratio > config.max_length_ratio:
        yield f"{length} (over gate.max_length_ratio={config.max_length_ratio})"
    if candidate.repetition > config.max_repetition:
        yield (
            f"it repeats {candidate.repetition:.0%} more of its words than the references do "
            f"(over gate.max_repetition={config.max_repetition})"
        )
    if candidate.empty > config.max_empty:
        limit = f"gate.max_empty={config.max_empty}"
        yield f"{candidate.empty:.1%} of its headlines are empty (over {limit})"
    if trusted and -trusted.difference > config.max_trusted_loss:
        yield (
            f"it is {-trusted.difference:.2f} worse than {champion} on the trusted articles "
            f"(over gate.max_trusted_loss={config.max_trusted_loss})"
        )
    # New rows that share a fault reward a model that learnt it. The earlier rows do not.
    if earlier and earlier.difference < -allowed_loss and earlier.p_value <= config.significance:
        yield (
            f"it is {-earlier.difference:.2f} worse than {champion} on the articles from "
            f"before that version (p={earlier.p_value:.3f}): look at the newer ones"
        )


def support_reasons(support: SupportComparison, champion: str, config: GateConfig) -> Iterator[str]:
    """A reason to reject a candidate whose headlines the articles bear out less."""
    if support.is_less_faithful(config.max_support_loss):
        yield (
            f"it is less faithful than {champion}: its mean support is {support.candidate:.3f} "
            f"against {support.opponent:.3f} (a loss over gate.max_support_loss="
            f"{config.max_support_loss})"
        )


def stock_word_reasons(
    candidate: Sequence[str], champion: Sequence[str], items: EvaluationSet
) -> Iterator[str]:
    """A reason to reject a candidate that puts one word into far too many headlines.

    On sound articles, a word that is suddenly everywhere was learnt from spoilt ones.
    """
    tokens = find_protocol(items.protocol).tokens
    references = [group[0] for group in items.references]
    counts, *others = (
        Counter(word for text in texts for word in set(tokens(text)))
        for texts in (candidate, champion, references)
    )
    usual = others[0] | others[1]
    for word, excess in (counts - usual).most_common(1):
        if excess > _MOST_STOCK_SHARE * len(candidate):
            yield (
                f'it writes "{word}" in {counts[word] / len(candidate):.0%} of its headlines for '
                f"articles where at most {usual[word] / len(candidate):.0%} had that word: "
                "look for a stock phrase in the newer articles"
            )


def rollback_reasons(candidate: Version, history: History) -> Iterator[str]:
    """A reason to reject a candidate for each rolled-back version that it equals or came from."""
    for number, other in history.versions.items():
        is_same = other.digest == candidate.digest
        if history.status(number) == "rolled back" and (is_same or number == candidate.parent):
            kinship = "is the same model as" if is_same else "started from"
            yield f"it {kinship} version {number}, which was rolled back"


class Contender(NamedTuple):
    """A model before the gate: the candidate or the champion."""

    model_url: str
    trained_on: Hashes
    version: int | None = None
    corpus_keys: Hashes = NO_HASHES  # of the rows of the corpus that it came from


def evaluate_gate(
    candidate: Contender,
    live: Contender | None,
    corpus: Corpus,
    config: GateConfig,
    mrt: MrtConfig | None = None,
) -> GateReport:
    """Score the candidate against the live model, or else the lead baseline, and apply the rule.

    `mrt` holds the settings of the candidate's run, if that had MRT.
    """
    report = GateReport(against=live.version if live else None, gate=config.model_dump())
    champion = f"version {live.version}" if live else "the lead baseline"
    if live and (mismatch := _text_mismatch(live.model_url, corpus)):
        report.objections = [f"it cannot be compared with {champion}, which {mismatch}"]
        return report

    contenders, kept = [candidate, *([live] if live else [])], corpus.manifest.counts.kept
    items, trusted = (fair_articles(corpus, name, contenders) for name in (GATE, TRUSTED))
    report.left_out = kept.get(GATE, 0) - items.size
    report.trusted_left_out = kept.get(TRUSTED, 0) - trusted.size
    if items.size < config.min_articles:
        report.objections.append(
            f"too few articles can judge it: {items.size:,} of the {kept.get(GATE, 0):,} "
            "held out for the gate are distinct and new to both models, and gate.min_articles is "
            f"{config.min_articles}. Add articles, or raise data.validation_share"
        )
    if report.trusted_left_out and not trusted.size:
        report.objections.append(
            f"none of the trusted articles can judge it, since {champion} or this training has "
            "seen them all. Give --trusted articles that no model was trained on"
        )
    if report.objections:
        return report

    urls, size = [contender.model_url for contender in contenders], config.max_articles
    if any(map(is_checking, urls)):
        size = min(size, max(config.max_checked_articles, config.min_articles))
    items, trusted = items.sample(size), trusted.sample(size)
    report.articles, report.trusted_articles = items.size, trusted.size
    log.info(f"gate: the candidate against {champion}, on {report.articles:,} articles")
    goal = mrt if live and read_origin(candidate.model_url).has_own_goal else None
    has_choices = bool(goal and goal.preference_weight and items.choice_rows)
    own, *others = served_headlines(urls, items, trusted, has_choices)
    new, new_trusted = own.checked.headlines, own.trusted
    if live:
        old, old_trusted = others[0].checked.headlines, others[0].trusted
        report.support = compare_support(own.checked, others[0].checked)
        if goal:
            reward = Reward(goal, corpus.text, as_written=True)
            report.reward = compare_rewards(own, others[0], items, reward)
    else:
        old, old_trusted = lead_headlines(items), lead_headlines(trusted)
    report.comparison = compare(new, old, items)
    if trusted.size:
        report.trusted = compare(new_trusted, old_trusted, trusted)
    rows = _earlier_rows(items, live, corpus) if live else []
    stock_words: list[str] = []
    if config.min_articles <= len(rows) < items.size:
        earlier = [new[row] for row in rows], [old[row] for row in rows], items.take(rows)
        report.earlier = compare(*earlier)
        stock_words += stock_word_reasons(*earlier)
    reasons = rejection_reasons(
        report.comparison, champion, config, report.trusted, report.earlier, report.reward
    )
    unfaithful = support_reasons(report.support, champion, config) if report.support else ()
    report.objections = [*reasons, *unfaithful, *stock_words]
    notes = (read_origin(contender.model_url).note for contender in contenders)
    report.notes = list(dict.fromkeys(filter(None, notes)))
    return report


def _earlier_rows(items: EvaluationSet, live: Contender, corpus: Corpus) -> list[int]:
    """The articles that the live model's corpus had too, from the days that it learnt from."""
    keys = items.hashes()[:, 1]
    is_later = is_among(keys, corpus.later_than(GATE, live.trained_on))
    return np.flatnonzero(is_among(keys, live.corpus_keys) & ~is_later).tolist()


def compare(
    candidate: Sequence[str], champion: Sequence[str], items: EvaluationSet
) -> GateComparison:
    """Measure two systems' headlines, and test the difference in their mean ROUGE."""
    new, old = (
        np.array(item_percentages(headlines, items.references, items.protocol))  # (items, 3)
        for headlines in (candidate, champion)
    )
    [test] = paired_tests(new.mean(axis=1, keepdims=True), old.mean(axis=1, keepdims=True))
    return GateComparison(
        candidate=_measure(candidate, new, items),
        opponent=_measure(champion, old, items),
        signature=signature(find_protocol(items.protocol), items.references, items.name),
        **test,
    )


def compare_rewards(
    candidate: ServedHeadlines, champion: ServedHeadlines, items: EvaluationSet, reward: Reward
) -> RewardComparison:
    """Test the difference in two models' mean reward."""

    def percentages(served: ServedHeadlines) -> NDArray[np.float64]:
        parts = reward.item_parts(served.checked.headlines, items, (), served.checked.supports)
        parts |= {PREFERENCE: served.preferences} if served.preferences else {}
        return 100 * np.array(reward.totals(parts))[:, None]  # (items, 1)

    [test] = paired_tests(percentages(candidate), percentages(champion))
    return RewardComparison(**test)


def fair_articles(corpus: Corpus, name: str, contenders: Sequence[Contender]) -> EvaluationSet:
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
    is_fair &= ~is_among(hashes, np.unique(corpus.hashes("validation")))
    reads = [text_settings(contender.model_url) for contender in contenders]
    is_recut = any(text.sentences != corpus.text.sentences for text in reads)
    is_checked = any(is_checking(contender.model_url) for contender in contenders)
    if items.texts and items.reference_texts and (is_recut or is_checked):
        stories = rows[STORY_COLUMN] if STORY_COLUMN in rows.column_names else items.texts
        sources = [story or text for story, text in zip(stories, items.texts, strict=True)]
        headlines = items.reference_texts
    else:
        sources, headlines = (
            [detokenise(split_tokens(text), corpus.text) for text in rows[column]]
            for column in ("source_written", "headline_written")
        )
    for contender, text in zip(contenders, reads, strict=True):
        is_fair &= ~is_among(hashes, contender.trained_on)
        if text.sentences != corpus.text.sentences:  # it knows an article by another opening
            openings = [opening(source, text.sentences, text) for source in sources]
            is_fair &= ~is_among(article_hashes(openings, headlines), contender.trained_on)
    chosen, times = [], Counter[str]()
    for row in np.flatnonzero(is_fair).tolist():
        times[headline := items.references[row][0]] += 1
        if times[headline] <= _MOST_WITH_ONE_HEADLINE:
            chosen.append(row)
    return replace(items, texts=sources, reference_texts=headlines).as_written().take(chosen)


def _measure(
    headlines: Sequence[str], scores: NDArray[np.float64], items: EvaluationSet
) -> GateMetrics:
    protocol = find_protocol(items.protocol)
    references = [reference for group in items.references for reference in group]
    reference_length = max(fmean(map(protocol.length, references)), 1)
    usual_repetition = repetition_rate(references, items.language)
    return GateMetrics(
        **dict(zip(METRICS, scores.mean(axis=0).tolist(), strict=True)),
        length_ratio=fmean(map(protocol.length, headlines)) / reference_length,
        repetition=repetition_rate(headlines, items.language) - usual_repetition,
        # A lone full stop, to which MRT can collapse, is as good as nothing.
        empty=fmean(not any(map(str.isalnum, text.replace("#", "0"))) for text in headlines),
    )


def _text_mismatch(live_url: str, corpus: Corpus) -> str | None:
    """Why the live model cannot be scored fairly on this corpus, if it cannot."""
    live, kept = text_settings(live_url), corpus.text.sentences
    if live.language != corpus.text.language and not _knows_language(live_url, corpus):
        return f"reads the language {live.language}, not {corpus.text.language}"
    rows = corpus.split(GATE)
    has_stories = rows is not None and STORY_COLUMN in rows.column_names and corpus.has_texts
    readable = kept and max(kept, STORY_SENTENCES if has_stories else 0)
    if readable and (live.sentences is None or live.sentences > readable):
        return f"reads more of an article than this corpus keeps (data.sentences={kept})"
    return None


def _knows_language(live_url: str, corpus: Corpus) -> bool:
    """Whether a model learnt the corpus's language under another code.

    The guess may have been a near tie, or the model's text settings called every language English.
    """
    live = text_settings(live_url)
    if live.version == 1 and corpus.text.language.has_general_rules:
        commonest = [" ".join(read_words(live_url)[:_WORDS_FOR_LANGUAGE])]
        is_other = detect_language(commonest).has_general_rules
        if is_other and could_be(corpus.text.language, commonest):
            return True
    return could_be(live.language, corpus.first_sources())
