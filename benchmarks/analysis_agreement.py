"""How well the report's rules agree with 100 model-labelled validation examples.

    python benchmarks/analysis_agreement.py RUN [RUN...]

Each RUN is a run folder on Gigaword or LCSTS. The corpora are licensed, so the labels hold no text:
an example is known by its id, and the headline that was judged by its digest.
"""

import argparse
import csv
from collections import Counter
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

from nhg_core.checks.content_words import ContentWords, known_names
from nhg_core.errors import InputError, exit_on_input_error
from nhg_core.evaluation.analysis import RunAnalysis, digest
from nhg_core.evaluation.categories import CATEGORIES, estimate_category
from nhg_core.evaluation.errors import ERRORS, ErrorDetector
from nhg_core.reports.terminal import table_text

LABELS = Path(__file__).with_name("analysis_labels.csv")


class Labelling(NamedTuple):
    """An example's label beside what the rules say."""

    category: tuple[str, str]
    errors: tuple[set[str], set[str]] | None  # None where the run has another headline


def compare(run: RunAnalysis, labels: Sequence[dict[str, str]]) -> list[Labelling]:
    """Apply the rules afresh to the labelled examples, so a change shows without a new run."""
    examples = {example.id: example for example in run.examples("validation")}
    names = known_names(example.article for example in examples.values())
    language = run.text.language
    pairs = []
    for label in labels:
        if example := examples.get(label["id"]):
            article = ContentWords(example.article, language)
            references = [ContentWords(text, language) for text in example.references]
            headline = example.systems["mrt"].headline
            errors = (
                set(label["errors"].split()),
                {*ErrorDetector(article, references, names).errors(headline)},
            )
            category = label["category"], estimate_category(article, references)
            pairs.append(
                Labelling(category, errors if digest(headline) == label["headline"] else None)
            )
    if not pairs:
        raise InputError(f"{run.url} has none of the labelled examples in its validation set")
    return pairs


def agreement(pairs: Sequence[tuple[Hashable, Hashable]]) -> list[str]:
    """The share that agree, that of always giving the commonest label, and Cohen's kappa."""
    labelled, ruled = (Counter(column) for column in zip(*pairs, strict=True))
    same = sum(label == rule for label, rule in pairs) / len(pairs)
    chance = sum(labelled[key] * ruled[key] for key in labelled) / len(pairs) ** 2
    kappa = f"{(same - chance) / (1 - chance):z.2f}" if chance < 1 else "-"
    return [f"{same:.0%}", f"{max(labelled.values()) / len(pairs):.0%}", kappa]


def class_row(name: str, pairs: Sequence[tuple[bool, bool]]) -> list[str]:
    """A table row of counts, precision, recall and agreement for one category or error."""
    labelled, ruled = map(sum, zip(*pairs, strict=True))
    both = sum(map(all, pairs))
    shares = [f"{both / count:.0%}" if count else "-" for count in (ruled, labelled)]
    return [name, str(labelled), str(ruled), str(both), *shares, *agreement(pairs)]


def report(title: str, pairs: Sequence[Labelling]) -> str:
    """The table of agreement for one run."""
    categories = [pair.category for pair in pairs]
    errors = [pair.errors for pair in pairs if pair.errors]
    rows = [["", "labels", "rules", "both", "precision", "recall", "agree", "majority", "kappa"]]
    rows.append(["Category", *[""] * 5, *agreement(categories)])
    for key, kind in CATEGORIES.items():
        rows.append(class_row(f"  {kind.label}", [(a == key, b == key) for a, b in categories]))
    for key, kind in ERRORS.items() if errors else ():
        rows.append(class_row(kind.label, [(key in a, key in b) for a, b in errors]))
    lines = [f"{title}: {len(pairs)} model-labelled examples", table_text(rows)]
    if differing := len(pairs) - len(errors):
        lines.append(
            f"{differing} headlines differ from those labelled: their errors are left out."
        )
    return "\n".join(lines)


def main() -> None:
    """Print a table for each run, and one for all together."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("runs", nargs="+", metavar="RUN")
    urls = parser.parse_args().runs
    with LABELS.open(encoding="utf-8", newline="") as file:
        labels = list(csv.DictReader(file))
    with exit_on_input_error():
        by_run = {url: compare(RunAnalysis(url), labels) for url in urls}
    if len(by_run) > 1:
        by_run["Together"] = [pair for pairs in by_run.values() for pair in pairs]
    print("\n\n".join(report(title, pairs) for title, pairs in by_run.items()))


if __name__ == "__main__":
    main()
