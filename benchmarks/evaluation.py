"""Time and peak memory of the evaluation step on a synthetic test set as large as Gigaword's.

    python -m benchmarks.evaluation [--pairs N] [--validation-pairs N]

It scores the lead, MLE and MRT, with a small untrained network for the attention maps. It needs
Linux, and about 500 MB in the temporary folder. The last line is JSON.
"""

import argparse
import json
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

LIMIT_GB, LIMIT_MINUTES = 1, 5
SOURCE_WORDS, HEADLINE_WORDS = 31, 8  # on average
STAGE_WORDS = {"mle": 8, "mrt": 25}  # a recall reward makes MRT write at length
ROWS_PER_FILE = 100_000


def write_inputs(folder: Path, sizes: dict[str, int]) -> None:
    """A corpus, a model, and each stage's headlines, which open as the article does."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    from benchmarks.training_memory import TextGenerator
    from nhg_core.corpus.evaluation_set import evenly_spaced_rows
    from nhg_core.corpus.format import CORPUS
    from nhg_core.evaluation.headline_folder import HEADLINES, write_lines
    from nhg_core.text.config import TextConfig

    generator = TextGenerator()

    def headlines(sources: list[str], words: int) -> list[str]:
        copied = (" ".join(source.split()[: words // 2]) for source in sources)
        others = generator.texts(len(sources), words - words // 2).to_pylist()
        return [f"{start} {end}" for start, end in zip(copied, others, strict=True)]

    sources = {
        name: generator.texts(size, SOURCE_WORDS).to_pylist() for name, size in sizes.items()
    }
    with CORPUS.publishing(str(folder / "corpus")) as corpus:
        for name, texts in sources.items():
            (corpus / name).mkdir()
            for start in range(0, len(texts), ROWS_PER_FILE):
                part = texts[start : start + ROWS_PER_FILE]
                sides = {"source": part, "headline": headlines(part, HEADLINE_WORDS)}
                written = {f"{side}_written": lines for side, lines in sides.items()}
                table = pa.table(
                    {"id": [str(start + n) for n in range(len(part))]} | sides | written
                )
                pq.write_table(table, corpus / name / f"{start:09}.parquet")
        counts = {"read": sum(sizes.values()), "kept": sizes, "dropped": {}}
        fields = {"text": TextConfig().model_dump(), "settings": {}, "counts": counts}
        CORPUS.write_manifest(corpus, {"fingerprint": "synthetic", **fields})
    matched = {
        name: [texts[row] for row in evenly_spaced_rows(len(texts), 2_000)]
        for name, texts in sources.items()
    }
    for stage, words in (STAGE_WORDS | {"matched": STAGE_WORDS["mrt"]}).items():
        with HEADLINES.publishing(str(folder / stage)) as decoded:
            for name, texts in (matched if stage == "matched" else sources).items():
                write_lines(decoded / f"{name}.txt", headlines(texts, words))
            HEADLINES.write_manifest(decoded, {"sets": list(sizes)})
    write_model(folder / "model", sorted(set(" ".join(sources["test"][:100]).split())))


def write_model(out: Path, words: list[str]) -> None:
    """Write a small untrained model with this vocabulary."""
    from nhg_core.models.config import ModelConfig
    from nhg_core.models.decode_config import DecodeConfig
    from nhg_core.models.folder import Model, save_model
    from nhg_core.models.format import MODEL
    from nhg_core.models.origin import Origin
    from nhg_core.models.vocabulary import WordVocabulary
    from nhg_core.text.config import TextConfig

    config = ModelConfig(embedding_size=64, hidden_size=64)
    model = Model.build(config, WordVocabulary(words), TextConfig(), DecodeConfig())
    parameters = sum(weight.numel() for weight in model.network.parameters())
    model.origin = Origin(
        parameters=parameters,
        seed=0,
        steps=0,
        best_step=0,
        device="cpu",
        precision="float32",
        stopped_by="max_steps",
        validated_on=["validation"],
        history=[],
    )
    with MODEL.publishing(str(out)) as folder:
        save_model(model, folder)


def run_step(folder: Path) -> dict[str, float]:
    """The component's body, with its imports, as a pod runs it."""
    started = time.perf_counter()
    from kfp import dsl

    from components.evaluate import evaluate

    def artifact(name: str) -> dsl.Artifact:
        return dsl.Artifact(uri=str(folder / name))

    evaluate.python_func(
        data="synthetic",
        corpus=artifact("corpus"),
        **{f"{stage}_model": artifact("model") for stage in STAGE_WORDS},
        **{f"{stage}_headlines": artifact(stage) for stage in (*STAGE_WORDS, "matched")},
        run=artifact("run"),
        metrics=dsl.Metrics(uri=str(folder / "metrics")),
        report=artifact("report"),
    )
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return {
        "seconds": time.perf_counter() - started,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_gb": usage.ru_maxrss * 1024 / 1e9,
    }


def main() -> None:
    """Measure the step, and fail if it is over a limit."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=380_000)
    parser.add_argument("--validation-pairs", type=int, default=2_000)
    options = parser.parse_args()
    sizes = {"validation": options.validation_pairs, "test": options.pairs}
    # A child starts with its parent's peak memory, so this process stays small.
    spawn = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory(prefix="nhg-") as scratch,
        ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool,
    ):
        pool.submit(write_inputs, Path(scratch), sizes).result()
        figures = pool.submit(run_step, Path(scratch)).result()
    print(json.dumps(sizes | {key: round(value, 2) for key, value in figures.items()}))
    if figures["peak_gb"] > LIMIT_GB or figures["seconds"] > 60 * LIMIT_MINUTES:
        raise SystemExit(f"over the limit of {LIMIT_GB} GB or {LIMIT_MINUTES} minutes")


if __name__ == "__main__":
    main()
