"""Compares models that print headlines on a corpus's split, such as MRT's with its start.

    python -m benchmarks.mrt CORPUS NAME=MODEL... [--split test] [--size N] [--judge N] [--sheet F]

Each later model is tested against each earlier one, as that writes and at matched length. The
latter is under the length penalty that brings its mean length nearest to the later model's.
`--judge` and `--sheet` are as in `printable.py`. `--keep FOLDER` saves each model's headlines and
verdicts, and reuses those of the same name.
"""

import argparse
import json
from itertools import combinations
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.printable import entailed, write_sheet
from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.corpus.reading import open_corpus
from nhg_core.generation.headline_generator import HeadlineGenerator, top_headlines
from nhg_core.models.folder import load_model
from nhg_core.runtime import RuntimeConfig, choose_device, reuse_freed_memory
from nhg_core.scoring.bootstrap import paired_tests
from nhg_core.scoring.corpus_scores import percentage_array

PENALTIES = (0, 0.25, 0.5, 0.65, 0.8, 0.9, 1, 1.25, 1.5)


def by_penalty(model_url: str, items: EvaluationSet) -> list[list[str]]:
    """A model's headlines under its own settings, and then under each of `PENALTIES`."""
    model = load_model(model_url, choose_device(RuntimeConfig()))
    others = (model.decode.model_copy(update={"length_penalty": power}) for power in PENALTIES)
    generator = HeadlineGenerator(model, model.decode)
    return list(
        map(top_headlines, generator.under_rankings(items.sources, [model.decode, *others]))
    )


def mean_words(headlines: list[str]) -> float:
    """The mean length of some headlines."""
    return fmean(len(headline.split()) for headline in headlines)


def difference(system: list[str], baseline: list[str], items: EvaluationSet) -> str:
    """The gain in each ROUGE with its p-value, and both lengths."""
    scores = (percentage_array(own, items.references, items.protocol) for own in (system, baseline))
    tests = (
        f"{test['difference']:+.2f} (p={test['p_value']:.3f})" for test in paired_tests(*scores)
    )
    return f"{' / '.join(tests)}; {mean_words(system):.1f} and {mean_words(baseline):.1f} words"


def measured(model_url: str, items: EvaluationSet, judged: int, file: Path) -> dict[str, Any]:
    """A model's headlines and the judge's verdicts, from `file` as far as it has them."""
    result = json.loads(file.read_bytes()) if file.exists() else {"entailed": []}
    if "headlines" not in result:
        result["headlines"] = by_penalty(model_url, items)
    if (done := len(result["entailed"])) < judged:
        new = slice(done, judged)
        result["entailed"] += entailed(result["headlines"][0][new], items.sources[new])
    file.write_text(json.dumps(result))
    return result


def main() -> None:
    """Print each model's scores, and the paired tests."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpus")
    parser.add_argument("models", nargs="+", metavar="NAME=MODEL")
    parser.add_argument("--split", default="test")
    parser.add_argument("--size", type=int, default=10_000)
    parser.add_argument("--judge", type=int, default=0)
    parser.add_argument("--sheet", type=Path)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    reuse_freed_memory()
    with open_corpus(options.corpus) as corpus:
        whole = corpus.evaluation_set(options.split)
    if whole is None:
        parser.error(f"{options.corpus} has no split {options.split}")
    items, written = whole.sample(options.size).as_written(), {}
    with TemporaryDirectory() as scratch:
        (folder := options.keep or Path(scratch)).mkdir(exist_ok=True)
        for name, _, url in (model.partition("=") for model in options.models):
            file = folder / f"{name}.{options.split}.{items.size}.json"
            result = measured(url, items, min(options.judge, items.size), file)
            own, verdicts = result["headlines"][0], result["entailed"][: options.judge]
            means = percentage_array(own, items.references, items.protocol).mean(axis=0)
            print(f"{name}, {items.size} articles: ROUGE", *(f"{mean:.2f}" for mean in means))
            print(f"  {mean_words(own):.1f} words, {own.count('')} without a headline")
            print(f"  entailed: {sum(verdicts)} of {len(verdicts)}", flush=True)
            written[name] = result["headlines"]
    for (before, baselines), (after, (own, *_)) in combinations(written.items(), 2):
        matched = min(baselines, key=lambda lines: abs(mean_words(lines) - mean_words(own)))
        print(f"{after} - {before}: {difference(own, baselines[0], items)}")
        print(f"  at matched length: {difference(own, matched, items)}")
    if options.sheet:
        editors = [references[0] for references in items.references]
        systems = {name: lines[0] for name, lines in written.items()} | {"editors": editors}
        write_sheet(options.sheet, items.sources[:100], systems)


if __name__ == "__main__":
    main()
