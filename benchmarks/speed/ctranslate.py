"""CTranslate2's side: its bare beam search, from prompted text to text."""

import hashlib
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import ctranslate2
from tokenizers import Tokenizer

from benchmarks.speed.backbone_timing import timed_headlines
from benchmarks.speed.backbone_workload import Article
from benchmarks.speed.job import Job, Result, run_job
from benchmarks.speed.workload import cache_folder
from nhg_core.models.backbone.source import DEFAULT_BACKBONE, pinned, pretrained_folder
from nhg_core.runtime import reuse_freed_memory


def generate(job: Job) -> Result:
    """Time its search with the default backbone, in articles a second."""
    options, folder = job.options, _converted_folder(job.precision)
    if not folder.exists():  # in another process, or it would count in this one's peak memory
        run_job(replace(job, task="ctranslate.convert"))
    reuse_freed_memory()
    workers = options.get("workers", 1)
    translator = ctranslate2.Translator(
        str(folder),
        device=job.device,
        compute_type=job.precision,
        inter_threads=workers,
        intra_threads=job.threads // workers,
    )
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))

    def write(articles: Sequence[Article]) -> list[str]:
        encodings = tokenizer.encode_batch([article.prompted for article in articles])
        if [len(each) for each in encodings] != [article.ids for article in articles]:
            raise RuntimeError("it would not read as many ids as NHG's network does")
        results = translator.translate_batch(
            [each.tokens for each in encodings],
            max_batch_size=options["batch"],  # it sorts them by length first
            beam_size=options["beam"],
            max_decoding_length=options["max_ids"],
        )
        return [tokenizer.decoder.decode(result.hypotheses[0]) for result in results]

    return timed_headlines(replace(job, device="cpu"), write)  # torch has no GPU to wait for


def convert(job: Job) -> Result:
    """Convert the default backbone to the job's precision, into the benchmark's cache."""
    with (
        pretrained_folder(DEFAULT_BACKBONE) as original,
        tempfile.TemporaryDirectory(dir=cache_folder()) as scratch,
    ):
        converter = ctranslate2.converters.TransformersConverter(
            str(original), copy_files=["tokenizer.json"]
        )
        folder = converter.convert(f"{scratch}/model", quantization=job.precision)
        Path(folder).rename(_converted_folder(job.precision))
    return {}


def _converted_folder(precision: str) -> Path:
    inputs = pinned(DEFAULT_BACKBONE, prefer_cached=True), ctranslate2.__version__
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()
    return cache_folder() / f"converted-{precision}-{digest[:12]}"
