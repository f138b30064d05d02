"""Scores by section of the newspaper, for a corpus that has sections."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from nhg_core.corpus.evaluation_set import LazyEvaluationSet
from nhg_core.evaluation.records import ByMetric, ResultRecord
from nhg_core.evaluation.systems import System
from nhg_core.scoring.corpus_scores import percentage_array

_MOST_SECTIONS = 20
_FEWEST_ITEMS = 10  # or a tenth of a smaller set


class SectionScores(ResultRecord):
    """Every system's mean ROUGE percentages on one section's items."""

    section: str | None  # None pools the small sections, and the items that have none
    items: int
    systems: dict[str, ByMetric[float]]


def score_sections(items: LazyEvaluationSet, systems: Mapping[str, System]) -> list[SectionScores]:
    """The largest sections first, and the pooled rest last. Empty for a set without sections."""
    sections = [items.sections[row] for row in items.rows] if items.sections else []
    if not any(sections):
        return []
    ranked = sorted(Counter(filter(None, sections)).items(), key=lambda pair: (-pair[1], pair[0]))
    fewest = min(_FEWEST_ITEMS, items.size // 10)
    names = [name for name, count in ranked[:_MOST_SECTIONS] if count >= fewest]
    positions = {name: position for position, name in enumerate(names)}
    groups = np.array([positions.get(section, len(names)) for section in sections])
    references = items.references
    scores = {
        name: percentage_array(system.headlines[items.name], references, items.protocol)
        for name, system in systems.items()
    }  # each (items, METRICS)
    return [
        SectionScores(
            section=section,
            items=int(is_member.sum()),
            systems={
                name: ByMetric[float].of(rows[is_member].mean(axis=0).tolist())
                for name, rows in scores.items()
            },
        )
        for position, section in enumerate([*names, None])
        if (is_member := groups == position).any()
    ]
