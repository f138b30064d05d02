"""What approximate search gains in speed and costs in ROUGE, on a corpus's validation split."""

import argparse
import time

from nhg_core.corpus.reading import open_corpus
from nhg_core.errors import exit_on_input_error
from nhg_core.generation.headline_generator import benchmark_headlines
from nhg_core.models.folder import load_model
from nhg_core.runtime import RuntimeConfig, choose_device, reuse_freed_memory, search_precision
from nhg_core.scoring.corpus_scores import mean_rouge


def main() -> None:
    """Decode the split under each setting, and print a row for it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("corpus")
    parser.add_argument("--shortlist", type=int, default=4000)
    arguments = parser.parse_args()
    reuse_freed_memory()
    device = choose_device(RuntimeConfig())
    model = load_model(arguments.model, device)
    with open_corpus(arguments.corpus) as corpus:
        items = corpus.training_data()[1]
    print(f"{len(items.sources):,} articles, {len(model.vocabulary):,} words")
    print("precision  shortlist  sentences/s  ROUGE-1  change  same headline")
    exact: list[str] = []
    for precision in ("float32", "bfloat16", "int8"):
        if search_precision(precision, device) != precision:
            continue
        for shortlist in (None, arguments.shortlist):
            config = model.decode.model_copy(
                update={"precision": precision, "shortlist": shortlist}
            )
            start = time.perf_counter()
            headlines = benchmark_headlines(model, items.sources, config, items.annotations)
            rate = len(headlines) / (time.perf_counter() - start)
            exact = exact or headlines
            score, base = (
                mean_rouge(lines, items.references, items.protocol)["rouge1"]
                for lines in (headlines, exact)
            )
            same = sum(a == b for a, b in zip(headlines, exact, strict=True)) / len(headlines)
            print(
                f"{precision:<9}  {shortlist or '':>9}  {rate:>11.1f}  {score:>7.2f}  "
                f"{score - base:>+6.2f}  {same:>13.1%}",
                flush=True,
            )


if __name__ == "__main__":
    with exit_on_input_error():
        main()
