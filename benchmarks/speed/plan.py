"""What is compared under each key of the recurrent path and of ROUGE: sizes and variants."""

from collections.abc import Callable
from dataclasses import replace

from benchmarks.speed.comparing import SpeedComparison, brief, precisions
from benchmarks.speed.job import Job

# OpenNMT-py splits its 1,000 units between the two directions.
_PAPER = ("model.encoder_size=500",)
_SMALL = ("model.vocabulary_size=8000",)
# Laid over those, these give our network about as many parameters as OpenNMT-py's has.
_EQUAL_PARAMETERS = {"paper": "model.encoder_size=1000", "small": "model.embedding_size=352"}
_SEARCH = ("decode.beam=10", "decode.min_words=10", "decode.max_words=10")
_SHORTLIST = "decode.shortlist=4000"
_ALGORITHM_1 = (
    *("mrt.candidates=samples", "mrt.samples=100", "mrt.include_reference=true"),
    *("mrt.repeat_cost=0", "mrt.unsupported_cost=0"),
)


def train_paper(base: Job) -> SpeedComparison:
    """Compare MLE training with OpenNMT-py's, at the paper's size."""
    batches, rounds = (10, 10) if base.device == "cuda" else (1, 1)
    job = replace(base, preset="paper", settings=_PAPER, batches=batches, rounds=rounds)
    return _training("MLE, GRU at 600 / 1,000 / 30,000, batch 80", job)


def train_small(base: Job) -> SpeedComparison:
    """Compare MLE training with OpenNMT-py's, at the size of preset `small`."""
    batches, rounds = (12, 12) if base.device == "cuda" else (8, 1)
    job = replace(base, preset="small", settings=_SMALL, batches=batches, rounds=rounds)
    comparison = _training("MLE, LSTM at 192 / 256 / 8,000, preset small", job)
    # Small products can lose by our thread settings, and by being shared out at all.
    if base.device == "cpu" and base.threads > 1:
        tuned = brief(comparison.peer["OpenNMT-py float32, tuned"])
        comparison.peer["OpenNMT-py float32"] = replace(tuned, options={})
        comparison.peer["OpenNMT-py float32, tuned, 1 thread"] = replace(tuned, threads=1)
    return comparison


def decode_paper(base: Job) -> SpeedComparison:
    """Compare beam search with OpenNMT-py's, at the paper's size."""
    size, batches, rounds = (256, 3, 2) if base.device == "cuda" else (32, 1, 1)
    settings = (*_PAPER, *_SEARCH, f"decode.batch_size={size}")
    job = replace(base, preset="paper", settings=settings, batches=batches, rounds=rounds)
    fast = "int8" if base.has_int8 else base.precision
    usable = list(dict.fromkeys(["float32", fast]))
    ours = {}
    for name in usable:
        exact = replace(_changed(job, f"decode.precision={name}"), task="ours.decode")
        ours[name] = exact = replace(exact, precision=name)
        ours[f"{name}, shortlist"] = _changed(exact, _SHORTLIST)
    ours |= _of_equal_parameters(ours["float32"])
    # A shortlist saves multiplies and adds kernels, and on a GPU the kernels take the time.
    key_variant = fast if base.device == "cuda" else f"{fast}, shortlist"
    peer = _opennmt(replace(job, task="opennmt.decode"), usable)
    return SpeedComparison(
        "beam 10, 10 words, at paper size", "sentences/s", ours, peer, key_variant
    )


def mrt(base: Job) -> SpeedComparison:
    """Compare our MRT with the paper's algorithms, written directly."""
    job = replace(base, task="ours.minimum_risk", settings=_ALGORITHM_1)
    if base.device == "cuda":  # all candidates of a batch at once
        job = replace(_changed(job, "mrt.candidate_budget=1616"), batches=16)
    ours = {name: replace(job, precision=name) for name in precisions(base)}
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


RECURRENT_COMPARISONS: dict[str, Callable[[Job], SpeedComparison]] = {
    plan.__name__: plan for plan in (train_paper, train_small, decode_paper, mrt, rouge)
}


def _training(title: str, job: Job) -> SpeedComparison:
    training = replace(job, task="ours.maximum_likelihood")
    ours = {name: replace(training, precision=name) for name in precisions(job)}
    ours |= _of_equal_parameters(ours["float32"])
    peer = _opennmt(replace(job, task="opennmt.maximum_likelihood"), precisions(job))
    return SpeedComparison(title, "pairs/s", ours, peer, job.precision)


def _opennmt(job: Job, usable: list[str]) -> dict[str, Job]:
    job = replace(job, precision="float32")
    if job.device == "cuda":
        variants = {"float32": job, "float16": replace(job, precision="float16")}
    else:  # a user could give it our allocator and thread settings through environment variables
        job = replace(job, options={"tuned": True})
        variants = {"float32, tuned": job}
    for name in usable[1:]:  # it has no working option for these
        patched = job.options | {"patched": True}
        variants[f"{name}, patched"] = brief(replace(job, precision=name, options=patched))
    return {f"OpenNMT-py {label}": variant for label, variant in variants.items()}


def _of_equal_parameters(job: Job) -> dict[str, Job]:
    larger = _changed(job, _EQUAL_PARAMETERS[job.preset])
    return {f"{job.precision}, equal parameters": replace(larger, options={"equal": True})}


def _changed(job: Job, setting: str) -> Job:
    return replace(job, settings=(*job.settings, setting))
