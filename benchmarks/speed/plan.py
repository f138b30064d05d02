"""What is compared under each key: the sizes, our variants, and the peer's."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from benchmarks.speed.job import Job

# OpenNMT-py splits its 1,000 units between the two directions.
_PAPER = ("model.encoder_size=500",)
_SMALL = ("model.vocabulary_size=8000",)
_SEARCH = ("decode.beam=10", "decode.min_words=10", "decode.max_words=10", "decode.batch_size=32")
_SHORTLIST = ("decode.shortlist=4000",)
_ALGORITHM_1 = (
    *("mrt.candidates=samples", "mrt.samples=100", "mrt.include_reference=true"),
    *("mrt.repeat_cost=0", "mrt.unsupported_cost=0"),
)


class Decoding(NamedTuple):
    """One of our ways to decode."""

    precision: str  # of its products: float32, bfloat16 or int8
    settings: tuple[str, ...] = ()


# Our ways to decode, each printed as a row. One that the machine cannot run is left out.
DECODINGS = {
    "float32": Decoding("float32"),
    "float32, shortlist": Decoding("float32", _SHORTLIST),
    "bfloat16, shortlist": Decoding("bfloat16", _SHORTLIST),
    "int8": Decoding("int8"),
    "int8, shortlist": Decoding("int8", _SHORTLIST),
}
# The first of these that the machine can run gives the ratio of `decode_paper`.
KEY_DECODINGS = ("int8, shortlist", "bfloat16, shortlist", "float32, shortlist")


class SpeedComparison(NamedTuple):
    """Both sides' variants, by label. Each side's first is float32, with nothing approximated."""

    title: str
    unit: str
    ours: dict[str, Job]
    peer: dict[str, Job]
    key_variant: str  # the one of ours that gives the key's ratio


def train_paper(base: Job) -> SpeedComparison:
    """Compare MLE training with OpenNMT-py's, at the paper's size."""
    job = replace(base, preset="paper", settings=_PAPER, batches=3)
    comparison = _training("MLE, GRU at 600 / 1,000 / 30,000, batch 80", job)
    as_it_is = replace(comparison.ours[base.precision], settings=())
    comparison.ours[f"{base.precision}, preset paper as it is"] = as_it_is
    return comparison


def train_small(base: Job) -> SpeedComparison:
    """Compare MLE training with OpenNMT-py's, at the size of preset `small`."""
    job = replace(base, preset="small", settings=_SMALL, batches=12, repeats=2 * base.repeats)
    comparison = _training("MLE, LSTM at 192 / 256 / 8,000, preset small", job)
    if base.device == "cpu" and base.threads > 1:  # small products can lose by being shared out
        label = "OpenNMT-py float32, tuned"
        comparison.peer[f"{label}, 1 thread"] = replace(comparison.peer[label], threads=1)
    return comparison


def decode_paper(base: Job) -> SpeedComparison:
    """Compare beam search with OpenNMT-py's, at the paper's size."""
    job = replace(base, task="ours.decode", preset="paper", settings=_PAPER + _SEARCH, batches=2)
    usable = _precisions(base) + ["int8"] * base.has_int8
    ours = {
        label: replace(
            job, precision=name, settings=(*job.settings, f"decode.precision={name}", *more)
        )
        for label, (name, more) in DECODINGS.items()
        if name in usable
    }
    key_variant = next(label for label in KEY_DECODINGS if label in ours)
    peer = _opennmt(replace(job, task="opennmt.decode"), usable)
    return SpeedComparison(
        "beam 10, 10 words, at paper size", "sentences/s", ours, peer, key_variant
    )


def mrt(base: Job) -> SpeedComparison:
    """Compare our MRT with the paper's algorithms, written directly."""
    job = replace(base, task="ours.minimum_risk", settings=_ALGORITHM_1, batches=2)
    ours = {name: replace(job, precision=name) for name in _precisions(base)}
    plain = {
        f"plain {name}": replace(variant, options=job.options | {"plain": True})
        for name, variant in ours.items()
    }
    return SpeedComparison(
        "100 samples, trained preset small", "sources/s", ours, plain, base.precision
    )


def rouge(base: Job) -> SpeedComparison:
    """Compare our ROUGE with the Perl script."""
    job = replace(base, device="cpu", precision="", threads=1)
    ours = {"cold caches": replace(job, task="rouge.ours")}
    perl = {"Perl, -r 2": replace(job, task="rouge.perl")}
    return SpeedComparison(
        "stemmed ROUGE-1, 2 and L from text", "pairs/s", ours, perl, "cold caches"
    )


COMPARISONS: dict[str, Callable[[Job], SpeedComparison]] = {
    plan.__name__: plan for plan in (train_paper, train_small, decode_paper, mrt, rouge)
}


def _training(title: str, job: Job) -> SpeedComparison:
    precisions = _precisions(job)
    ours = {
        name: replace(job, task="ours.maximum_likelihood", precision=name) for name in precisions
    }
    peer = _opennmt(replace(job, task="opennmt.maximum_likelihood"), precisions)
    return SpeedComparison(title, "pairs/s", ours, peer, job.precision)


def _opennmt(job: Job, precisions: list[str]) -> dict[str, Job]:
    variants = {"float32": replace(job, precision="float32")}
    if job.device == "cuda":
        variants["float16"] = replace(job, precision="float16")
    else:  # a user could give it our allocator and thread settings through environment variables
        variants["float32, tuned"] = job = replace(variants["float32"], options={"tuned": True})
    for name in precisions[1:]:  # it has no working option for these
        patched = job.options | {"patched": True}
        variants[f"{name}, patched"] = replace(job, precision=name, options=patched)
    return {f"OpenNMT-py {label}": variant for label, variant in variants.items()}


def _precisions(base: Job) -> list[str]:
    return list(dict.fromkeys(["float32", base.precision]))
