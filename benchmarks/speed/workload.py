"""The text that both sides work on: a folder with a corpus, and its pairs as plain JSON."""

import json
import tempfile
from collections import Counter
from itertools import count, islice
from pathlib import Path
from typing import TYPE_CHECKING

from benchmarks.speed.job import Job, Result
from nhg_core.errors import InputError
from nhg_core.models.config import ModelConfig
from nhg_core.storage import paths
from nhg_core.text.tokenise import UNK, normalise, split_tokens

if TYPE_CHECKING:
    from data_prep.config import DataConfig

TextPair = tuple[str, str]  # source and headline, as normalised tokens

_MOST_PAIRS = 50_000


def cache_folder() -> Path:
    """The folder where the benchmark keeps what is slow to make."""
    folder = paths.cache_folder() / "bench"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def prepared_corpus(job: Job, name: str, config: "DataConfig") -> Path:
    """A folder whose `corpus` is made of `options["data"]`, or once of the default corpus."""
    from data_prep.corpora.news_articles import fetch_default_data
    from nhg_core.corpus.format import CORPUS

    data = job.options["data"]
    folder = Path(job.workload, name) if data else cache_folder() / f"{name}-{CORPUS.version}"
    if not (folder / "corpus").exists():
        from data_prep.prepare import prepare_corpus

        prepare_corpus(data or fetch_default_data(), str(folder / "corpus"), config, holdout=True)
    return folder


def prepare(job: Job) -> Result:
    """Fill a folder with a corpus of first sentences, and with its pairs."""
    # Imported here, or Beam would add to the memory of every process that reads the pairs.
    from data_prep.config import DataConfig
    from nhg_core.corpus.reading import open_corpus

    config = DataConfig(min_count=1)  # so that a trained model has its full vocabulary
    folder = prepared_corpus(job, "news", config)
    with open_corpus(str(folder / "corpus")) as corpus:
        if not corpus.text.language.has_english_rules:
            raise InputError("the benchmark measures stemmed ROUGE: give English text as --data")
        rows, _ = corpus.training_data()
        table = rows.select_columns(["source_written", "headline_written"])[:_MOST_PAIRS]

    def tokens(written: str) -> str:
        # OpenNMT-py also splits at a no-break space, and so would read more words.
        words = normalise(written, corpus.text).split()
        return " ".join(words[: ModelConfig().max_source_words])

    # It also drops a source that a batch already has.
    sources, headlines = (map(tokens, table[f"{side}_written"]) for side in ("source", "headline"))
    pairs = list(dict(zip(sources, headlines, strict=True)).items())
    with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as file:
        json.dump(pairs, file)
    Path(file.name).replace(folder / "pairs.json")
    source_words, headline_words = (sum(len(p[side].split()) for p in pairs) for side in (0, 1))
    return {
        "folder": str(folder),
        "fingerprint": corpus.manifest.fingerprint,
        "pairs": len(pairs),
        "source_words": source_words / len(pairs),
        "headline_words": headline_words / len(pairs),
    }


def read_pairs(job: Job) -> list[TextPair]:
    """The pairs that `prepare` stored."""
    return [tuple(pair) for pair in json.loads(Path(job.workload, "pairs.json").read_bytes())]


def sample_batches(pairs: list[TextPair], batches: int, size: int) -> list[TextPair]:
    """Batches from evenly spaced positions in the order of source length.

    Each side sorts these pairs itself, and finds batches with as little padding as in a long run.
    """
    if len(pairs) < batches * size:
        raise InputError(f"the benchmark needs {batches * size:,} pairs, and has {len(pairs):,}")
    ordered = sorted(pairs, key=lambda pair: len(split_tokens(pair[0])))
    middles = ((2 * batch + 1) * len(pairs) // (2 * batches) for batch in range(batches))
    return [pair for middle in middles for pair in ordered[middle - size // 2 :][:size]]


def vocabulary_words(pairs: list[TextPair], size: int) -> list[str]:
    """Exactly `size` words, commonest first. Invented ones make up what a small corpus lacks."""
    counts = Counter(word for pair in pairs for text in pair for word in split_tokens(text))
    del counts[UNK]
    words = [word for word, _ in counts.most_common(size)]
    invented = (word for number in count() if (word := f"word{number}") not in counts)
    return [*words, *islice(invented, size - len(words))]
