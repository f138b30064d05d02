"""The decoding step: a model's headlines for every set that a run reports."""

from nhg_core.corpus.reading import open_corpus
from nhg_core.decoding.headline_folder import HEADLINES, write_lines
from nhg_core.decoding.headlines import decode_set
from nhg_core.logs import log
from nhg_core.models.folder import load_model
from nhg_core.runtime import RuntimeConfig, choose_device, reuse_freed_memory


def decode_corpus(
    model_url: str,
    corpus_url: str,
    out: str,
    runtime: RuntimeConfig,
    validation_size: int | None = None,
) -> None:
    reuse_freed_memory()
    model = load_model(model_url, choose_device(runtime))
    with open_corpus(corpus_url) as corpus, HEADLINES.publishing(out) as folder:
        sets = corpus.reported_sets(validation_size)
        for items in sets:
            stage = model.origin["objective"]
            log.info(f"decode: {stage} on {items.name}, {len(items.sources):,} articles")
            write_lines(folder / f"{items.name}.txt", decode_set(model, items))
        HEADLINES.write_manifest(folder, {"sets": [items.name for items in sets]})
