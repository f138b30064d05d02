"""The evaluation of any named systems: scores, the choice of a model, and the error analysis."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from nhg_core.corpus.evaluation_set import EvaluationSet, LazyEvaluationSet, evenly_spaced_rows
from nhg_core.evaluation.analysis import AnalysedExample, SetAnalysis, analyse, summarise
from nhg_core.evaluation.config import ANALYSIS_SIZE, MAX_SUPPORT_LOSS
from nhg_core.evaluation.faithfulness import (
    SetChecks,
    compare_support,
    summarise_support,
    word_checks,
)
from nhg_core.evaluation.headline_folder import lead_headlines
from nhg_core.evaluation.metrics import (
    MatchedSample,
    RunMetrics,
    choose_model,
    compare_matched,
    matched_sample,
    score_set,
    verdict_on,
)
from nhg_core.evaluation.records import RewardScores, SupportComparison
from nhg_core.evaluation.reward_scores import score_rewards
from nhg_core.evaluation.sections import score_sections
from nhg_core.evaluation.shown_examples import shown_examples
from nhg_core.evaluation.systems import (
    LEAD,
    REFERENCE,
    UNTRAINED,
    System,
    SystemPair,
    check_systems,
    default_label,
    headlines_at,
    main_pair,
    stored_checks,
)
from nhg_core.evaluation.word_maps import WordMap, word_maps
from nhg_core.logs import log
from nhg_core.models.origin import Origin, read_origin
from nhg_core.text.config import TextConfig
from nhg_core.training.config import MrtConfig

_SHOWN_EXAMPLES = 4
_MAPPED_EXAMPLES = 6


@dataclass(frozen=True)
class RunResults:
    """All that evaluation has found. `nhg_core.reports.run_folder.write_run` stores it."""

    systems: dict[str, System]  # the lead baseline, then those that were given
    origins: dict[str, Origin]  # of the systems that have a model
    pair: SystemPair | None  # see `main_pair`
    metrics: RunMetrics
    matched: list[MatchedSample]
    examples: dict[str, list[AnalysedExample]]  # by set
    analyses: dict[str, SetAnalysis]  # by set
    shown_set: str  # the name of the set that stands for all, where there is room for only one
    maps: dict[int, dict[str, WordMap]]  # by line of that set, then by system


def evaluate_systems(
    sets: Sequence[LazyEvaluationSet],
    systems: Mapping[str, System],
    matched: Mapping[str, Sequence[str]] | None = None,
    analysis_size: int = ANALYSIS_SIZE,
    max_support_loss: float = MAX_SUPPORT_LOSS,
    mrt: tuple[MrtConfig, TextConfig] | None = None,
) -> RunResults:
    """Score the systems and the lead baseline on every item, and analyse a sample of each set.

    The sample is even, and has at most `analysis_size` items. `matched` holds, by set, what the
    baseline of the `main_pair` wrote for an even sample when held to its system's lengths.
    A model that loses more than `max_support_loss` to a system named UNTRAINED is never kept.
    `mrt` holds the settings of a reward that was trained for, and of the text that it reads.
    The results read headlines lazily, so keep the corpus and headline folders open for them.
    """
    check_systems(systems, [items.name for items in sets])
    origins = {
        name: read_origin(system.model_url) for name, system in systems.items() if system.model_url
    }
    pair, samples = main_pair(systems), []
    for items in sets:
        if matched and (lines := matched.get(items.name)):
            if pair is None:
                raise ValueError("matched headlines need a system whose baseline is not the lead")
            headlines = systems[pair.system].headlines[items.name]
            samples.append(matched_sample(items, pair, lines, headlines))
    shown = next((items for items in sets if items.name == "test"), sets[0])
    with_lead = {LEAD: System(default_label(LEAD), _LeadHeadlines(sets)), **systems}
    log.info("evaluate: scoring %s", ", ".join(with_lead))
    is_trained = any(origin.is_trained for origin in origins.values())
    reward = score_rewards(sets, systems, origins, *mrt) if mrt and is_trained else None
    limits = analysis_size, max_support_loss
    metrics = _metrics(sets, shown, with_lead, origins, samples, reward, *limits)

    # A run's rule-based stages write the same, so the maps of one are enough.
    mapped = [name for name in origins if metrics.trained or name == metrics.model]
    maps = _sample_maps(shown, {name: systems[name] for name in mapped})
    examples, analyses, reference_support = {}, {}, {}
    for items in sets:
        rows = evenly_spaced_rows(items.size, analysis_size)
        sample, by_system = items.take(rows), headlines_at(systems, items.name, rows)
        checks = _sample_checks(sample, rows, systems)
        for name, system in with_lead.items():
            checked = system.checks.get(items.name) or checks[name]
            metrics.systems[name][items.name].support = summarise_support(checked)
        reference_support[items.name] = summarise_support(checks[REFERENCE])
        analysed = analyse(sample, by_system, rows, {name: checks[name] for name in systems})
        examples[items.name] = analysed
        analyses[items.name] = summarise(analysed, items.protocol, items.total, pair)
        analyses[items.name].is_as_written = sample.is_as_written
    metrics.reference_support = reference_support
    return RunResults(
        with_lead, origins, pair, metrics, samples, examples, analyses, shown.name, maps
    )


def _metrics(
    sets: Sequence[LazyEvaluationSet],
    shown: LazyEvaluationSet,
    systems: Mapping[str, System],
    origins: Mapping[str, Origin],
    matched: Sequence[MatchedSample],
    reward: RewardScores | None,
    analysis_size: int,
    max_support_loss: float,
) -> RunMetrics:
    notes = {name: system.note for name, system in systems.items()}
    notes |= {name: origin.note for name, origin in origins.items()}
    by_set, tests = {}, {}
    for items in sets:
        by_set[items.name], tests[items.name] = score_set(items, systems, notes, analysis_size)
    scores = {name: {key: by_set[key][name] for key in by_set} for name in systems}
    support_tests = _support_tests(sets, {name: systems[name] for name in origins})
    barred = [
        name for name, test in support_tests.items() if test.is_less_faithful(max_support_loss)
    ]
    allowed = [name for name in origins if name not in barred]
    kept = choose_model({name: scores[name] for name in allowed})
    if reward and reward.decides and (rewards := reward.on_validation()):
        kept = max(allowed, key=rewards.__getitem__)
    return RunMetrics(
        systems=scores,
        paired_tests=tests,
        matched_length={sample.items.name: compare_matched(sample, notes) for sample in matched},
        examples=shown_examples(shown, _middle_rows(shown.size, _SHOWN_EXAMPLES), systems),
        model=kept,
        backbone=origins[kept].backbone if kept else None,
        trained=any(origin.is_trained for origin in origins.values()),
        labels={
            name: system.label
            for name, system in systems.items()
            if system.label != default_label(name)
        },
        sections={items.name: rows for items in sets if (rows := score_sections(items, systems))},
        support_tests=support_tests,
        less_faithful=barred,
        training_pairs=next(filter(None, (origin.pairs for origin in origins.values())), None),
        reward=reward,
        verdict=verdict_on(shown, systems, kept),
        sources={name: system.source for name, system in systems.items() if system.source},
    )


def _sample_checks(
    sample: EvaluationSet, rows: Sequence[int], systems: Mapping[str, System]
) -> dict[str, SetChecks]:
    """The checks of the systems, the lead and the references, for the `rows` of a set."""
    stored = {
        name: own.take(rows)
        for name, system in systems.items()
        if (own := system.checks.get(sample.name))
    }
    others = {name: system for name, system in systems.items() if name not in stored}
    references = sample.reference_texts or [texts[0] for texts in sample.references]
    unchecked = {LEAD: lead_headlines(sample), REFERENCE: references}
    return stored | word_checks(sample, unchecked | headlines_at(others, sample.name, rows))


def _support_tests(
    sets: Sequence[LazyEvaluationSet], models: Mapping[str, System]
) -> dict[str, SupportComparison]:
    """Each trained model against the untrained backbone, on validation, if a run has both."""
    items = next((items for items in sets if items.name == "validation"), None)
    if items is None or UNTRAINED not in models:
        return {}
    if not (checks := stored_checks(models, items.name)):
        checks = word_checks(items.load(), headlines_at(models, items.name, range(items.size)))
    untrained = checks.pop(UNTRAINED)
    return {name: compare_support(own, untrained) for name, own in checks.items()}


def _sample_maps(
    items: LazyEvaluationSet, systems: Mapping[str, System]
) -> dict[int, dict[str, WordMap]]:
    rows = _middle_rows(items.size, _MAPPED_EXAMPLES)
    sample, headlines = items.take(rows), headlines_at(systems, items.name, rows)
    maps: dict[int, dict[str, WordMap]] = {}
    for name, system in systems.items():
        assert system.model_url
        own_maps = word_maps(system.model_url, sample, headlines[name])
        for row, word_map in zip(rows, own_maps, strict=True):
            maps.setdefault(row + 1, {})[name] = word_map
    return maps


def _middle_rows(size: int, count: int) -> list[int]:
    """The middle of each of `count` equal stretches. Position alone flatters no system."""
    count = min(count, size)
    return [(2 * stretch + 1) * size // (2 * count) for stretch in range(count)]


class _LeadHeadlines(Mapping[str, list[str]]):
    """The lead baseline's headlines by set. Each use reads the set, so that none stay in memory."""

    def __init__(self, sets: Sequence[LazyEvaluationSet]) -> None:
        self._sets = {items.name: items for items in sets}

    def __getitem__(self, name: str) -> list[str]:
        return [line for chunk in self._sets[name].chunks() for line in lead_headlines(chunk)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._sets)

    def __len__(self) -> int:
        return len(self._sets)
