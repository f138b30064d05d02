"""A run's metrics.json: each system's scores, the paired tests, and the choice of a model."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from pydantic import Field, field_serializer

from nhg_core.checks.repetition import repeat_share
from nhg_core.corpus.evaluation_set import EvaluationSet, ReportedSet, evenly_spaced_rows
from nhg_core.errors import InputError
from nhg_core.evaluation.faithfulness import SupportSummary
from nhg_core.evaluation.format import METRICS_FILE
from nhg_core.evaluation.records import (
    ByMetric,
    BySystem,
    Difference,
    Interval,
    ResultRecord,
    RewardScores,
    SupportComparison,
    sample_of,
)
from nhg_core.evaluation.sections import SectionScores
from nhg_core.evaluation.systems import LEAD, System, SystemPair, default_label, tested_pairs
from nhg_core.models.origin import BackboneOrigin, PairCounts
from nhg_core.scoring.bootstrap import paired_tests
from nhg_core.scoring.corpus_scores import SystemScores, percentage_array
from nhg_core.scoring.external import other_measures
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.storage.text_files import open_binary


class RougeSummary(ByMetric[float]):
    """Mean ROUGE percentages with their intervals, as `SystemScores.summary` gives them."""

    mean_words: float
    signature: str
    protocol: str
    items: int
    intervals: ByMetric[Interval]
    sample_of: int | None = None  # the size of the whole set, where the items are a sample


class OtherMeasure(ResultRecord):
    """A score from rouge-score or sacreBLEU."""

    label: str
    score: float
    signature: str


class SetScores(RougeSummary):
    """All scores of one system on one set."""

    repeat_share: float  # the percentage of headlines that repeat a content word
    other_measures: dict[str, OtherMeasure] = Field(default={})  # none at matched length
    note: str | None = None  # a caveat that goes wherever the scores are shown
    support: SupportSummary | None = None  # none at matched length


class PairedComparison(ByMetric[Difference], SystemPair):
    """A system's gain over its baseline on one set."""


class MatchedComparison(BySystem):
    """A system against its baseline at equal lengths, so that length explains no gain."""

    systems: dict[str, SetScores]  # the baseline, then the system
    paired_test: PairedComparison
    equal_share: float  # the percentage of items on which the search met the length


class ShownExample(ResultRecord):
    """An article with every system's headline, as they are printed, for the terminal."""

    set: str
    line: int  # from 1, as in the headline files
    source: str
    reference: str
    headlines: dict[str, str]  # by system


class Verdict(ResultRecord):
    """The kept model, or else the best system, against each other one in mean ROUGE."""

    set: str
    system: str
    against: dict[str, Difference]  # by system, the lead baseline first


class RowCounts(ResultRecord):
    """What became of the rows that `nhg evaluate` read."""

    read: int
    scored: int
    left_out: dict[str, int]  # by reason
    trained_on: dict[str, int]  # by model; several may know the same row


class RunMetrics(ResultRecord):
    """The content of a run's metrics.json."""

    systems: dict[str, dict[str, SetScores]]  # by system, then by set
    paired_tests: dict[str, list[PairedComparison]]  # by set
    matched_length: dict[str, MatchedComparison]  # by set
    examples: list[ShownExample]
    model: str | None  # the name of the system whose model is kept
    backbone: BackboneOrigin | None  # of that model
    trained: bool  # whether any system has a model with weights
    labels: dict[str, str] = Field(default={})  # by system, where `default_label` gives another
    sections: dict[str, list[SectionScores]] = Field(default={})  # by set, where it has such
    reference_support: dict[str, SupportSummary] = Field(default={})  # by set
    # By system, where a run has an untrained backbone: on validation, against that backbone.
    support_tests: dict[str, SupportComparison] = Field(default={})
    less_faithful: list[str] = Field(default=[])  # the systems that those tests barred from `model`
    training_pairs: PairCounts | None = None  # where training chose among the corpus's pairs
    reward: RewardScores | None = None  # where a system was trained by MRT
    verdict: Verdict | None = None  # none in a run of NHG 0.1
    sources: dict[str, str] = Field(default={})  # by system, where `nhg evaluate` was given them
    rows: RowCounts | None = None  # of `nhg evaluate`

    @field_serializer("backbone")
    def _as_in_the_manifest(self, backbone: BackboneOrigin | None) -> dict[str, Any] | None:
        return backbone.stored() if backbone else None

    @property
    def follows_rules(self) -> bool:
        """Whether there are models, and all of them are rule-based."""
        return self.model is not None and not self.trained

    @property
    def is_chosen_by_reward(self) -> bool:
        """Whether MRT's reward chose `model`, and not mean ROUGE."""
        return bool(self.reward and self.reward.decides and self.reward.on_validation())

    def label(self, name: str) -> str:
        """What reports call a system."""
        return self.labels.get(name, default_label(name))

    def on_set(self, set_name: str) -> dict[str, SetScores]:
        """Every system's scores on one set."""
        return {name: by_set[set_name] for name, by_set in self.systems.items()}


class MatchedSample(NamedTuple):
    """An even sample of a set, with equally long headlines from a baseline and a system."""

    items: EvaluationSet
    lines: list[int]  # from 1, as in the headline files
    headlines: dict[str, list[str]]  # the baseline's, then the system's


def read_metrics(run_url: str) -> RunMetrics:
    """The metrics of a run folder."""
    url = f"{run_url.rstrip('/')}/{METRICS_FILE}"
    with open_binary(url) as file:
        try:
            return RunMetrics.model_validate_json(file.read())
        except ValueError:
            raise InputError(f"{url} is damaged: repeat the `nhg run`") from None


def score_set(
    items: ReportedSet, systems: Mapping[str, System], notes: Mapping[str, str | None], sample: int
) -> tuple[dict[str, SetScores], list[PairedComparison]]:
    """Score every system on one set, and test every two against each other.

    `notes` are caveats by system. ROUGE-1.5.5 counts every item, and the other measures, which
    are far slower, an even sample of at most `sample`.
    """
    rouge, scores, references = {}, {}, items.references
    for name, system in systems.items():
        lines = system.headlines[items.name]
        rouge[name] = SystemScores(lines, references, items.protocol, split=items.name)
        scores[name] = SetScores(
            **rouge[name].summary(),
            sample_of=sample_of(items.size, items.total),
            repeat_share=repeat_share(lines, items.language),
            other_measures=_other_measures(lines, references, items.protocol, sample),
            note=notes.get(name),
        )
    return scores, [_compare(rouge, pair.system, pair.baseline) for pair in tested_pairs(systems)]


def verdict_on(items: ReportedSet, systems: Mapping[str, System], kept: str | None) -> Verdict:
    """Test one system's mean of ROUGE-1, 2 and L against that of each other.

    It is the `kept` one, or else the best but for the lead baseline.
    """
    references, means = items.references, {}
    for name, system in systems.items():
        scores = percentage_array(system.headlines[items.name], references, items.protocol)
        means[name] = scores.mean(axis=1, keepdims=True)  # (items, 1)
    chosen = kept or max((name for name in means if name != LEAD), key=lambda n: means[n].mean())
    own = means.pop(chosen)
    against = {name: Difference(**paired_tests(own, other)[0]) for name, other in means.items()}
    return Verdict(set=items.name, system=chosen, against=against)


def choose_model(scores: Mapping[str, Mapping[str, ByMetric[float]]]) -> str | None:
    """The name with the highest mean of ROUGE-1, 2 and L. `scores` is by name, then by set.

    Only validation counts, so that no test set chooses a model. A tie goes to the earliest.
    """
    if len(scores) == 1:
        return next(iter(scores))
    means = {
        name: fmean(by_set["validation"].by_metric.values())
        for name, by_set in scores.items()
        if "validation" in by_set
    }
    return max(means, key=means.__getitem__, default=None)


def matched_sample(
    items: ReportedSet, pair: SystemPair, matched: Sequence[str], headlines: Sequence[str]
) -> MatchedSample:
    """Line up the baseline's `matched` headlines with the system's `headlines` for all items."""
    rows = evenly_spaced_rows(items.size, len(matched))
    both = {pair.baseline: list(matched), pair.system: [headlines[row] for row in rows]}
    return MatchedSample(items.take(rows), [row + 1 for row in rows], both)


def compare_matched(sample: MatchedSample, notes: Mapping[str, str | None]) -> MatchedComparison:
    """Score both sides of a length-matched sample, and test their difference."""
    items, rouge, scores = sample.items, {}, {}
    for name, lines in sample.headlines.items():
        rouge[name] = SystemScores(lines, items.references, items.protocol, split=items.name)
        scores[name] = SetScores(
            **rouge[name].summary(),
            repeat_share=repeat_share(lines, items.language),
            note=notes.get(name),
        )
    baseline, system = sample.headlines
    length = PROTOCOLS[items.protocol].length
    pairs = zip(*sample.headlines.values(), strict=True)
    return MatchedComparison(
        systems=scores,
        paired_test=_compare(rouge, system, baseline),
        equal_share=100 * fmean(length(first) == length(second) for first, second in pairs),
    )


def _compare(rouge: Mapping[str, SystemScores], system: str, baseline: str) -> PairedComparison:
    tests = rouge[system].against(rouge[baseline])
    return PairedComparison.of(tests.values(), system=system, baseline=baseline)


def _other_measures(
    headlines: Sequence[str], references: Sequence[Sequence[str]], protocol: str, size: int
) -> dict[str, OtherMeasure]:
    """A sample's figures say so in their signatures, which go wherever the figures are quoted."""
    rows = evenly_spaced_rows(len(headlines), size)
    sample = [headlines[row] for row in rows], [references[row] for row in rows]
    measures = {
        key: OtherMeasure(**score) for key, score in other_measures(*sample, protocol).items()
    }
    if len(rows) < len(headlines):
        for measure in measures.values():
            measure.signature += f"|sample:{len(rows)}-of-{len(headlines)}"
    return measures
