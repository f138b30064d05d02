"""Fits the support score, and measures it and the warnings.

    python benchmarks/faithfulness.py [--fit LABELLED] [--test LABELLED]... [--headlines TABLE]...

A labelled file is JSON Lines, plain or gzipped, with `article`, `summary` and `faithful`. `--fit`
prints the coefficients for `nhg_core/checks/support.py`, and their cross-validated AUC. `--test`
prints the AUC of the score as it ships. `--headlines` takes any table that `nhg check` reads, and
prints the rate of each kind of warning.
"""

import argparse
import json
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from data_prep.readers.columns import ArchiveOptions
from data_prep.readers.headline_rows import read_headline_rows
from nhg_core.checks import support
from nhg_core.checks.support import Entailment, HeadlinePair, entailment_probabilities, story_of
from nhg_core.storage.text_files import iter_lines
from nhg_core.text.language import ENGLISH

Array = NDArray[np.float64]

_FOLDS, _SHUFFLES, _RESAMPLES = 5, 20, 1000
_RIDGE = 0.1


class CachedEntailment:
    """The entailment model, with its results kept in a file so that a second fit costs nothing."""

    def __init__(self, name: str, cache: Path | None) -> None:
        self._name, self._cache = name, cache
        self._model: Entailment | None = None
        rows = map(json.loads, iter_lines(str(cache))) if cache and cache.exists() else ()
        self._known = {(premise, hypothesis): result for premise, hypothesis, result in rows}

    def __call__(self, premises: Sequence[str], hypotheses: Sequence[str]) -> list[float]:
        pairs = list(zip(premises, hypotheses, strict=True))
        if new := [pair for pair in dict.fromkeys(pairs) if pair not in self._known]:
            from nhg_core.models.entailment import EntailmentModel

            self._model = self._model or EntailmentModel.load(self._name)
            self._known.update(zip(new, self._model(*zip(*new, strict=True)), strict=True))
            if self._cache:
                with self._cache.open("a") as file:
                    file.writelines(json.dumps([*pair, self._known[pair]]) + "\n" for pair in new)
        return [self._known[pair] for pair in pairs]


def auc(scores: Array, labels: Array) -> float:
    """The chance that a faithful item scores above an unfaithful one. A tie counts half."""
    differences = scores[labels == 1, None] - scores[None, labels == 0]
    return float((np.sign(differences).mean() + 1) / 2)


def fit(features: Array, labels: Array, offsets: Array) -> Array:
    """Logistic regression by Newton's method. `features` is (items, weights), bias first."""
    ridge = np.diag([0.0] + [_RIDGE] * (features.shape[1] - 1))
    weights = np.zeros(features.shape[1])
    for _ in range(25):
        chances = 1 / (1 + np.exp(-(features @ weights + offsets)))
        gradient = features.T @ (chances - labels) + ridge @ weights
        weights -= np.linalg.solve(
            features.T * (chances * (1 - chances)) @ features + ridge, gradient
        )
    return weights


def cross_validated(features: Array, labels: Array, offsets: Array, seed: int) -> Array:
    """Each item's log-odds, by the fit to the folds that lack it."""
    folds = np.random.default_rng(seed).permutation(len(labels)) % _FOLDS
    log_odds = np.zeros(len(labels))
    for fold in range(_FOLDS):
        held = folds == fold
        weights = fit(features[~held], labels[~held], offsets[~held])
        log_odds[held] = features[held] @ weights + offsets[held]
    return log_odds


def interval(scores: Array, labels: Array) -> str:
    """The 95% bootstrap interval of an AUC."""
    samples = np.random.default_rng(0).integers(len(labels), size=(_RESAMPLES, len(labels)))
    aucs = [auc(scores[rows], labels[rows]) for rows in samples if 0 < labels[rows].mean() < 1]
    return "{:.3f} to {:.3f}".format(*np.percentile(aucs, [2.5, 97.5]))


def read_labelled(url: str) -> tuple[list[HeadlinePair], Array]:
    """Each summary beside its article, and 1 for each that is faithful."""
    rows = [json.loads(line) for line in iter_lines(url) if line.strip()]
    pairs = [HeadlinePair(row["summary"], story_of(row["article"]), ENGLISH) for row in rows]
    return pairs, np.array([float(row["faithful"]) for row in rows])


def report_fit(url: str, judges: dict[str, Entailment | None]) -> None:
    """Print the coefficients that fit a file, and their cross-validated AUC."""
    pairs, labels = read_labelled(url)
    for judge, entailment in judges.items():
        names = list(support.WITH_ENTAILMENT if entailment else support.BY_WORDS)
        verdicts = entailment_probabilities(pairs, entailment)
        rows = list(map(HeadlinePair.features, pairs, verdicts))
        offsets = -np.array(list(map(HeadlinePair.penalty, pairs, verdicts)))
        features = np.array([[row[name] for name in names] for row in rows])
        runs = [cross_validated(features, labels, offsets, seed) for seed in range(_SHUFFLES)]
        mean = np.mean([auc(run, labels) for run in runs])
        weights = dict(zip(names, fit(features, labels, offsets).round(2).tolist(), strict=True))
        print(f"{url}, {judge}: cross-validated AUC {mean:.3f} ({interval(runs[0], labels)})")
        print(f"  {json.dumps(weights)}")


def report_test(url: str, judges: dict[str, Entailment | None]) -> None:
    """Print the AUC of the score as it ships, and how many items of each label get a warning."""
    pairs, labels = read_labelled(url)
    for judge, entailment in judges.items():
        verdicts = entailment_probabilities(pairs, entailment)
        checks = list(map(HeadlinePair.check, pairs, verdicts))
        scores = np.array([check.support for check in checks])
        warned = np.array([bool(check.warnings) for check in checks])
        print(
            f"{url}, {judge}: AUC {auc(scores, labels):.3f} ({interval(scores, labels)}); "
            f"warnings on {warned[labels == 0].mean():.0%} of the unfaithful "
            f"and {warned[labels == 1].mean():.0%} of the faithful"
        )


def report_warnings(url: str, judges: dict[str, Entailment | None], most_judged: int) -> None:
    """Print the share of a table's headlines that get each kind of warning."""
    rows = list(read_headline_rows(url, ArchiveOptions()))
    for judge, entailment in judges.items():
        part = list(islice(rows, most_judged if entailment else None))
        headlines, stories = [row.headline for row in part], [story_of(row.body) for row in part]
        checks = support.check_headlines(headlines, stories, ENGLISH, entailment)
        kinds = Counter(kind for check in checks for kind in {each.kind for each in check.warnings})
        kinds["any"] = sum(bool(check.warnings) for check in checks)
        rates = ", ".join(f"{kind} {count / len(part):.1%}" for kind, count in kinds.most_common())
        print(f"{url}, {judge}, {len(part)} headlines: {rates}")


def main() -> None:
    """Run the benchmark on the files that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--fit", metavar="LABELLED")
    parser.add_argument("--test", metavar="LABELLED", action="append", default=[])
    parser.add_argument("--headlines", metavar="TABLE", action="append", default=[])
    parser.add_argument("--judged", type=int, default=100, help="headlines that the model reads")
    parser.add_argument("--entailment", metavar="NAME", default=support.DEFAULT_ENTAILMENT)
    parser.add_argument("--no-entailment", action="store_true", help="measure words alone")
    parser.add_argument("--cache", type=Path, help="a file that keeps one model's results")
    arguments = parser.parse_args()
    if not (arguments.fit or arguments.test or arguments.headlines):
        parser.error("give --fit, --test or --headlines")
    judges: dict[str, Entailment | None] = {"words alone": None}
    if not arguments.no_entailment:
        judges["with entailment"] = CachedEntailment(arguments.entailment, arguments.cache)
    if arguments.fit:
        report_fit(arguments.fit, judges)
    for url in arguments.test:
        report_test(url, judges)
    for url in arguments.headlines:
        report_warnings(url, judges, arguments.judged)


if __name__ == "__main__":
    main()
