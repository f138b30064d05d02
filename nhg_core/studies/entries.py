"""The rows of a study with what was decoded for them, and the lead baseline among them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.decoding.headline_folder import HEADLINES, read_headlines
from nhg_core.decoding.lead import lead_headlines
from nhg_core.decoding.request import references_digest
from nhg_core.studies.design import TableSpec, RowSpec, lead_name


@dataclass(frozen=True)
class RowResult:
    row: RowSpec
    headlines: list[dict[str, list[str]]] = field(default_factory=list)  # by seed and set
    manifests: list[dict[str, Any]] = field(default_factory=list)  # by seed; the lead has none
    not_measured: str | None = None  # the reason


def row_results(
    design: TableSpec, sets: Sequence[EvaluationSet], decoded: Path
) -> Iterator[RowResult]:
    """`decoded` holds a folder of headlines under each key. A lead opens the rows of each limit."""
    references, limits = references_digest(sets), set()
    for row in design.rows:
        if row.bytes not in limits:
            limits.add(row.bytes)
            lead = RowSpec(name=lead_name(row.bytes), keys=(), bytes=row.bytes)
            yield RowResult(lead, [{items.name: lead_headlines(items) for items in sets}])
        folders = [str(decoded / key) for key in row.keys]
        manifests = list(map(HEADLINES.read_manifest, folders))
        if reason := manifests[0].get("not_measured"):
            yield RowResult(row, not_measured=reason)
        elif manifests[0]["references"] != references:
            yield RowResult(row, not_measured="its data. settings give it other test items")
        else:
            yield RowResult(row, list(map(read_headlines, folders)), manifests)
