"""What is compared under each key of the pretrained path: the sizes, and both sides' variants."""

from collections.abc import Callable
from dataclasses import replace

from benchmarks.speed.comparing import SpeedComparison, brief, precisions
from benchmarks.speed.job import Job

# The default model's beam, and about as many ids as its longest headline has.
_PEER_SEARCH = {"beam": 5, "max_ids": 32}
_CLIENTS = 16
_LORA = ("model.entailment=null", "model.frozen_layers=encoder", "model.lora_rank=16")
_ROUGE_ALONE = ("mrt.reward=[rouge1, rouge2, rougeL]", "mrt.kl_weight=0", "mrt.mle_weight=0")


def generate_backbone(base: Job) -> SpeedComparison:
    """Compare generation with CTranslate2's and transformers' bare searches."""
    is_gpu = base.device == "cuda"
    size = 128 if is_gpu else 8
    job = replace(base, batches=2 if is_gpu else 4, options={"articles": size})
    ours = _our_searches(_with(job, batch=size) if is_gpu else job)
    ours = {"float32": brief(replace(ours[fast_precision(base)], precision="float32"))} | ours

    job = _with(job, batch=size, **_PEER_SEARCH)
    fast = _ctranslate(job if is_gpu else _with(job, batch=4 * size))
    label = f"CTranslate2 {fast.precision}"
    peer = {label: fast}
    if not is_gpu and base.threads > 1:  # small batches share the work out more evenly
        for batch in (size, 2 * size):
            fast = _with(fast, workers=base.threads, batch=batch)
            peer[f"{label}, {base.threads} workers, batches of {batch}"] = fast
    peer = {"CTranslate2 float32": brief(replace(fast, precision="float32"))} | peer
    title = "flan-t5-base, beam 5, raw articles to printable headlines"
    return SpeedComparison(
        title, "articles/s", ours, peer | _transformers(job), fast_precision(base)
    )


def latency_backbone(base: Job) -> SpeedComparison:
    """Compare the same for one article at a time."""
    job = replace(base, batches=24 if base.device == "cuda" else 8, options={"articles": 1})
    ours = _our_searches(job)
    job = _with(job, batch=1, **_PEER_SEARCH)
    fast = _ctranslate(job)
    peer = {f"CTranslate2 {fast.precision}": fast} | _transformers(job)
    title = "flan-t5-base, beam 5, one article at a time"
    return SpeedComparison(title, "articles/s", ours, peer, fast_precision(base))


def train_backbone(base: Job) -> SpeedComparison:
    """Compare MLE of LoRA adapters with that of transformers and peft."""
    job = _lora(base, "google/flan-t5-base")
    ours, peer = {}, {}
    for name in precisions(base):
        own = replace(job if name == base.precision else brief(job), precision=name)
        ours[name] = replace(own, task="our_backbone.maximum_likelihood")
        peer[f"peft {name}"] = replace(own, task="plain_backbone.maximum_likelihood")
    if base.precision != "float32":
        label = f"peft {base.precision}"
        peer[f"{label}, float32 weights"] = brief(_with(peer[label], autocast=True))
    title = "MLE, flan-t5-base, LoRA of rank 16 on the decoder"
    return SpeedComparison(title, "pairs/s", ours, peer, base.precision)


def mrt_backbone(base: Job) -> SpeedComparison:
    """Compare MRT of LoRA adapters with a plain version on transformers and peft."""
    job = _lora(base, "google/flan-t5-small")
    job = replace(job, batches=2 if base.device == "cuda" else 1)
    job = replace(job, settings=(*job.settings, *_ROUGE_ALONE))
    ours, peer = {}, {}
    for name in precisions(base):
        own = replace(job, precision=name)
        same = (*own.settings, f"decode.precision={name}")
        ours[name] = replace(own, task="our_backbone.minimum_risk", settings=same)
        peer[f"plain {name}"] = replace(own, task="plain_backbone.minimum_risk")
    label = f"plain {base.precision}"
    peer[f"{label}, encoder run once, patched"] = brief(_with(peer[label], patched=True))
    key_variant = base.precision
    if base.has_int8:
        key_variant = f"{base.precision}, sampling as preset news does"
        ours[key_variant] = replace(job, task="our_backbone.minimum_risk")
    title = "MRT, flan-t5-small, LoRA, 8 samples, ROUGE as the reward"
    return SpeedComparison(title, "sources/s", ours, peer, key_variant)


def serve(base: Job) -> SpeedComparison:
    """Compare the server with generating and checking the same articles in one call."""
    options = {"articles": _CLIENTS, "clients": _CLIENTS, "checked": True}
    job = replace(base, batches=16 if base.device == "cuda" else 3, precision="", options=options)
    job = brief(job)
    ours = {"serve": replace(job, task="server.serve")}
    peer = {"NHG generate and check": replace(job, task="our_backbone.generate")}
    title = f"the default model with its warnings, {_CLIENTS} clients"
    return SpeedComparison(title, "articles/s", ours, peer, "serve")


BACKBONE_COMPARISONS: dict[str, Callable[[Job], SpeedComparison]] = {
    plan.__name__: plan
    for plan in (generate_backbone, latency_backbone, train_backbone, mrt_backbone, serve)
}


def fast_precision(base: Job) -> str:
    """The precision of the key's search: int8, or else the one that training chooses."""
    return "int8" if base.has_int8 else base.precision


def _our_searches(job: Job) -> dict[str, Job]:
    job = replace(job, task="our_backbone.generate", precision=fast_precision(job))
    checked = brief(_with(job, checked=True))
    return {job.precision: job, f"{job.precision}, entailment and warnings": checked}


def _ctranslate(job: Job) -> Job:
    # It has int8 on any CPU, and no 16-bit type there. T5 overflows in float16.
    precision = job.precision if job.device == "cuda" else "int8"
    return replace(job, task="ctranslate.generate", precision=precision)


def _transformers(job: Job) -> dict[str, Job]:
    return {f"transformers {job.precision}": brief(replace(job, task="plain_backbone.generate"))}


def _lora(base: Job, backbone: str) -> Job:
    """A job of preset `news` on a smaller backbone, in larger batches on a GPU."""
    settings = (*_LORA, f"model.backbone={backbone}", "mrt.max_steps=1")  # the preset skips MRT
    if base.device == "cuda":
        larger = (*settings, "mle.batch_size=32", "mrt.batch_size=32")
        return replace(base, preset="news", settings=larger, batches=12, options={})
    return replace(base, preset="news", settings=settings, batches=2, options={})


def _with(job: Job, **options: object) -> Job:
    return replace(job, options=job.options | options)
