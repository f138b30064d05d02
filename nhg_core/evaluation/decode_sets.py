"""The decoding steps: a model's headlines for the sets that a run or a study reports.

`decode_corpus` searches freely. `decode_matched` holds a model to the lengths of another's
headlines, article by article.
"""

from collections.abc import Iterator, Sequence

from nhg_core.corpus.evaluation_set import EvaluationSet, LazyEvaluationSet, evenly_spaced_rows
from nhg_core.corpus.format import DUC_SETS
from nhg_core.corpus.reading import open_corpus
from nhg_core.evaluation.chunk_store import CHECKED_CHUNK_SIZE, CHUNK_SIZE, ChunkStore
from nhg_core.evaluation.faithfulness import WORDS
from nhg_core.evaluation.headline_folder import (
    CHECKS_SUFFIX,
    HEADLINES,
    DecodeRequest,
    check_line,
    open_headlines,
    references_digest,
    requested_sets,
    write_lines,
)
from nhg_core.generation.batch_search import ConvertedWeights
from nhg_core.generation.headline_generator import check_set, decode_set
from nhg_core.logs import log
from nhg_core.models.decode_config import DecodeConfig
from nhg_core.models.folder import Model, load_model
from nhg_core.models.format import MODEL
from nhg_core.progress import Progress
from nhg_core.provenance import code_fingerprint
from nhg_core.runtime import RuntimeConfig, choose_device, reuse_freed_memory, search_precision
from nhg_core.storage.digests import digest, file_digests
from nhg_core.storage.folders import local_copy
from nhg_core.storage.inventory import FILES
from nhg_core.text.tokenise import split_tokens, tokenise_benchmark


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
            checks: list[str] = []
            write_lines(folder / f"{items.name}.txt", _headlines(model, items, store, checks))
            if checks:
                write_lines(folder / f"{items.name}{CHECKS_SUFFIX}", checks)
        is_printed = model.config.as_written and corpus.has_texts
        fields = {
            "sets": [items.name for items in sets],
            "printed": [items.name for items in sets if is_printed and items.name not in DUC_SETS],
            "checked_by": _checked_by(model),
            "key": request.key,
            "references": references_digest(chunk for items in sets for chunk in items.chunks()),
            "model": model.config.model_dump(mode="json"),
            "decode": model.decode.model_dump(mode="json"),
            "origin": model.origin.stored(),
        }
        HEADLINES.write_manifest(folder, fields)
    if store:
        store.clear()


def decode_matched(
    model_url: str,
    corpus_url: str,
    own_url: str,
    other_url: str,
    out: str,
    size: int,
    runtime: RuntimeConfig,
) -> None:
    """Write headlines for `sample(size)` of each reported set, or for no set if `size` is 0.

    `own_url` holds what the model wrote freely, and `other_url` the headlines to match. A set with
    printed headlines is left out: those are whole sentences, and never held to a count of words.
    """
    with HEADLINES.publishing(out) as folder:
        by_set = (
            _matched_by_set(model_url, corpus_url, own_url, other_url, size, runtime)
            if size
            else {}
        )
        for name, lines in by_set.items():
            write_lines(folder / f"{name}.txt", lines)
        HEADLINES.write_manifest(folder, {"sets": list(by_set)})


def matched_headlines(
    model: Model, items: EvaluationSet, own: Sequence[str], other: Sequence[str]
) -> list[str]:
    """The model's `own` headline where it is as long as the `other`, and else a new one that is."""

    def length(line: str) -> int:
        return len(split_tokens(tokenise_benchmark(line, model.text)))

    wanted = list(map(length, other))
    headlines = [line if words else "" for line, words in zip(own, wanted, strict=True)]
    rows = [row for row, line in enumerate(headlines) if length(line) != wanted[row]]
    log.info(f"decode: at matched length on {items.name}, {len(rows):,} of {len(own):,} articles")
    if rows:
        rewritten = decode_set(model, items.take(rows), [wanted[row] for row in rows])
        for row, line in zip(rows, rewritten, strict=True):
            headlines[row] = line
    return headlines


def _checked_by(model: Model) -> str | None:
    """The score by which decoding checks the model's headlines. None leaves that to evaluation."""
    if model.config.entailment:
        return model.config.entailment
    return WORDS if model.config.as_written else None


def _headlines(
    model: Model, items: LazyEvaluationSet, store: ChunkStore | None, checks: list[str]
) -> Iterator[str]:
    """Yield a set's headlines, and add to `checks` the line of each that is checked."""
    task = f"decode: {model.origin.objective} on {items.name}"
    sample = f", an even sample of {items.total:,}" if items.size < items.total else ""
    log.info(f"{task}, {items.size:,} articles{sample}")
    done, is_checked = 0, bool(_checked_by(model))
    size = CHECKED_CHUNK_SIZE if is_checked else CHUNK_SIZE
    converted: ConvertedWeights = {}
    progress = Progress(f"{task},", items.size, "done")
    for chunk in items.chunks(size):
        lines = store.read(chunk) if store else None
        is_reused = lines is not None
        if lines is None:
            lines = decode_set(model, chunk, converted=converted)
            if is_checked:  # now, while the entailment model remembers its verdicts
                lines = [*lines, *map(check_line, check_set(model, chunk, lines))]
            if store:
                store.write(chunk, lines)
        done += chunk.size
        if is_reused:
            progress.skip(chunk.size)
            log.info(f"{task}, {done:,} of {items.size:,} found from an earlier attempt")
        else:
            progress.advance(chunk.size)
        checks += lines[chunk.size :]
        yield from lines[: chunk.size]


def _decoder_digest(model_url: str, model: Model) -> str:
    """A digest of all that decides an article's headline."""
    # The manifest lists each file's checksum, which loading has verified, unless it is an old one.
    files = MODEL.read_manifest(model_url)
    if FILES not in files:
        with local_copy(model_url) as folder:
            files = file_digests(folder)
    device = model.network.device
    hardware = [device.type, search_precision(model.decode.precision, device)]
    return digest([files, model.decode.model_dump(mode="json"), hardware, code_fingerprint()])


def _matched_by_set(
    model_url: str, corpus_url: str, own_url: str, other_url: str, size: int, runtime: RuntimeConfig
) -> dict[str, list[str]]:
    by_set: dict[str, list[str]] = {}
    with (
        open_corpus(corpus_url) as corpus,
        open_headlines(own_url) as own,
        open_headlines(other_url) as other,
    ):
        printed = {*own.printed, *other.printed}
        sets = [one for one in corpus.reported_sets(*own.set_sizes()) if one.name not in printed]
        if not sets:
            return {}
        reuse_freed_memory()
        model = load_model(model_url, choose_device(runtime))
        for items in sets:
            rows = evenly_spaced_rows(items.size, size)
            both = (own[items.name], other[items.name])
            ours, theirs = ([lines[row] for row in rows] for lines in both)
            lines = by_set[items.name] = []
            for chunk in items.sample(size).chunks(CHUNK_SIZE):
                part = slice(len(lines), len(lines) + chunk.size)
                lines += matched_headlines(model, chunk, ours[part], theirs[part])
    return by_set
