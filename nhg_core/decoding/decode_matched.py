"""The step that holds one model to the lengths of another's headlines, article by article."""

from collections.abc import Sequence

from nhg_core.corpus.evaluation_set import EvaluationSet, spread
from nhg_core.corpus.reading import open_corpus
from nhg_core.decoding.chunk_store import CHUNK_SIZE
from nhg_core.decoding.headline_folder import HEADLINES, open_headlines, write_lines
from nhg_core.decoding.headlines import decode_set
from nhg_core.logs import log
from nhg_core.models.folder import Model, load_model
from nhg_core.runtime import RuntimeConfig, choose_device, reuse_freed_memory
from nhg_core.text.normalise import split_tokens
from nhg_core.text.tokenise import tokenise_benchmark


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

    `own_url` holds what the model wrote freely, and `other_url` the headlines to match.
    """
    with HEADLINES.publishing(out) as folder:
        found = _by_set(model_url, corpus_url, own_url, other_url, size, runtime) if size else {}
        for name, lines in found.items():
            write_lines(folder / f"{name}.txt", lines)
        HEADLINES.write_manifest(folder, {"sets": list(found)})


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
        found = decode_set(model, items.take(rows), [wanted[row] for row in rows])
        for row, line in zip(rows, found, strict=True):
            headlines[row] = line
    return headlines


def _by_set(
    model_url: str, corpus_url: str, own_url: str, other_url: str, size: int, runtime: RuntimeConfig
) -> dict[str, list[str]]:
    reuse_freed_memory()
    model = load_model(model_url, choose_device(runtime))
    found: dict[str, list[str]] = {}
    with (
        open_corpus(corpus_url) as corpus,
        open_headlines(own_url) as own,
        open_headlines(other_url) as other,
    ):
        for items in corpus.reported_sets(*own.set_sizes()):
            rows = spread(items.size, size)
            both = (own[items.name], other[items.name])
            ours, theirs = ([lines[row] for row in rows] for lines in both)
            lines = found[items.name] = []
            for chunk in items.sample(size).chunks(CHUNK_SIZE):
                part = slice(len(lines), len(lines) + chunk.size)
                lines += matched_headlines(model, chunk, ours[part], theirs[part])
    return found
