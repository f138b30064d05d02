"""The decoding step: a model's headlines for the sets that a run or a study reports."""

from collections.abc import Iterator

from nhg_core.corpus.reading import open_corpus
from nhg_core.corpus.stored_set import StoredSet
from nhg_core.decoding.chunk_store import CHUNK_SIZE, ChunkStore
from nhg_core.decoding.config import DecodeConfig
from nhg_core.decoding.headline_folder import HEADLINES, write_lines
from nhg_core.decoding.headlines import decode_set
from nhg_core.decoding.request import DecodeRequest, references_digest, requested_sets
from nhg_core.logs import log
from nhg_core.models.folder import Model, load_model
from nhg_core.provenance import code_fingerprint
from nhg_core.runtime import RuntimeConfig, choose_device, reuse_freed_memory, search_precision
from nhg_core.storage.digests import digest, file_digests
from nhg_core.storage.folders import local_copy


def decode_corpus(
    model_url: str,
    corpus_url: str,
    out: str,
    runtime: RuntimeConfig,
    validation_size: int | None = None,
    request: DecodeRequest | None = None,
    test_size: int | None = None,
    checkpoints: str | None = None,
) -> None:
    """Write the headlines folder. Until it is whole, finished chunks wait under `checkpoints`.

    The manifest also describes the model, so that a study's table needs no weights.
    """
    request = request or DecodeRequest()
    reuse_freed_memory()
    model = load_model(model_url, choose_device(runtime))
    model.decode = DecodeConfig(**model.decode.model_dump() | request.changes)
    with open_corpus(corpus_url) as corpus, HEADLINES.publishing(out) as folder:
        sets = requested_sets(corpus, request.sets, validation_size, test_size)
        store = None
        if checkpoints:
            task = [corpus.manifest.fingerprint, [(items.name, items.size) for items in sets]]
            name = digest([*task, _decoder_digest(model_url, model)])
            store = ChunkStore(f"{checkpoints.rstrip('/')}/decode-{name}")
        for items in sets:
            write_lines(folder / f"{items.name}.txt", _headlines(model, items, store))
        fields = {
            "sets": [items.name for items in sets],
            "key": request.key,
            "references": references_digest(chunk for it in sets for chunk in it.chunks()),
            "model": model.config.model_dump(mode="json"),
            "decode": model.decode.model_dump(mode="json"),
            "origin": model.origin,
        }
        HEADLINES.write_manifest(folder, fields)
    if store:
        store.clear()


def _headlines(model: Model, items: StoredSet, store: ChunkStore | None) -> Iterator[str]:
    task = f"decode: {model.origin['objective']} on {items.name}"
    sample = f", an even sample of {items.total:,}" if items.size < items.total else ""
    log.info(f"{task}, {items.size:,} articles{sample}")
    done = 0
    for chunk in items.chunks(CHUNK_SIZE):
        lines = store.read(chunk) if store else None
        is_reused = lines is not None
        if lines is None:
            lines = decode_set(model, chunk)
            if store:
                store.write(chunk, lines)
        done += chunk.size
        if is_reused or items.size > CHUNK_SIZE:
            how = "found from an earlier attempt" if is_reused else "done"
            log.info(f"{task}, {done:,} of {items.size:,} {how}")
        yield from lines


def _decoder_digest(model_url: str, model: Model) -> str:
    """Of all that decides an article's headline."""
    with local_copy(model_url) as folder:
        files = file_digests(folder)
    device = model.network.device
    hardware = [device.type, search_precision(model.decode.precision, device)]
    return digest([files, model.decode.model_dump(mode="json"), hardware, code_fingerprint()])
