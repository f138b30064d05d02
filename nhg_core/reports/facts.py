"""The labelled lines at the top of a report, from the corpus's manifest and each stage's origin."""

import json
from collections.abc import Mapping
from typing import Any

from nhg_core import __version__
from nhg_core.corpus.counts import listed
from nhg_core.corpus.format import CorpusManifest
from nhg_core.reports.figures import is_trained


def run_facts(
    data_name: str, corpus: CorpusManifest, origins: Mapping[str, Any], best: str
) -> dict[str, str]:
    facts = {
        "Data": data_name,
        "Pairs": listed(corpus.counts.kept),
        "Dropped": listed(corpus.counts.dropped),
    }
    if corpus.duc_trained_on:
        facts["Left out as trained on"] = listed(corpus.duc_trained_on)
    if not is_trained(origins[best]):
        return facts | {"Network": "none", "NHG": __version__}
    facts["Network"] = f"{origins[best]['parameters']:,} parameters, seed {origins[best]['seed']}"
    if backbone := origins[best].get("backbone"):
        facts["Backbone"] = backbone["name"]
    for name, origin in origins.items():
        facts[name.upper()] = (
            f"{origin['steps']:,} steps on {origin['device']} in {origin['precision']}, "
            f"stopped by {origin['stopped_by']}; step {origin['best_step']:,} was best on "
            f"{' and '.join(origin['validated_on'])}"
        )
        if tuning := origin.get("tuning"):
            facts[f"{name.upper()} decoding"] = _tuning_text(tuning)
    if len(origins) > 1:
        facts["Kept"] = f"{best.upper()}, the better on validation"
    return facts | {"NHG": __version__}


def _tuning_text(tuning: Mapping[str, Any]) -> str:
    chosen = ", ".join(
        f"{key}={value if isinstance(value, str) else json.dumps(value)}"
        for key, value in tuning["chosen"].items()
    )
    data = f"{tuning['items']:,} items of {' and '.join(tuning['sets'])}"
    return f"{chosen or 'the settings as given'}, tuned on {data}"
