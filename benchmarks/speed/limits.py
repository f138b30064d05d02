"""Promises that have a bound and no peer: memory, time to start, and the cost of int8."""

from collections.abc import Callable
from dataclasses import replace

from benchmarks.speed.backbone_plan import fast_precision
from benchmarks.speed.comparing import attempt
from benchmarks.speed.job import Job, Result


def mrt_memory(base: Job, is_quick: bool) -> Result:
    """Measure the peak memory of one MRT update at the paper's size."""
    result = attempt(replace(base, task="ours.minimum_risk_memory", preset="paper"))
    if "error" in result:
        return result
    gigabytes = result["peak_gpu_mb" if base.device == "cuda" else "peak_mb"] / 1000
    pair = f"{result['source_words']} and {result['headline_words']} words"
    text = f"{gigabytes:.2f} GB (limit 6) for preset paper, 100 samples, a pair of {pair}"
    return result | {"text": f"{text}, in {base.precision}"}


def start_up(base: Job, is_quick: bool) -> Result:
    """Measure how long `nhg --help` and `nhg score` take."""
    result = attempt(replace(base, task="commands.start_up"))
    if "error" in result:
        return result
    labels = {"help": "nhg --help", "score": "nhg score on 2,000 lines"}
    times = (f"{label} {result[name]['seconds']:.2f} s" for name, label in labels.items())
    return result | {"text": f"{', '.join(times)} (limit 1 each)"}


def streaming(base: Job, is_quick: bool) -> Result:
    """Measure the peak memory of `nhg generate` on a short and a long input."""
    model = attempt(replace(base, task="ours.trained_model", preset="tiny"))
    if "error" in model:
        return model
    options = {"model": model["folder"], "lines": [1_000, 5_000] if is_quick else [10_000, 100_000]}
    result = attempt(replace(base, task="commands.streaming", options=options))
    if "error" in result:
        return result
    peaks = (f"{mb:,.0f} MB for {int(lines):,} lines" for lines, mb in result["peak_mb"].items())
    return result | {"text": f"nhg generate with preset tiny peaks at {', '.join(peaks)}"}


def quality_backbone(base: Job, is_quick: bool) -> Result:
    """Measure the ROUGE-1 that the precision of `generate_backbone` loses against float32."""
    job = replace(base, task="our_backbone.precision_cost", precision=fast_precision(base))
    result = attempt(replace(job, options={"articles": 4 if is_quick else 1_000}))
    if "error" in result:
        return result
    low, high = result["interval"]
    return result | {
        "text": f"{job.precision} changes ROUGE-1 by {result['difference']:+.2f} (limit -0.2; "
        f"95% interval {low:+.2f} to {high:+.2f}) from float32's {result['float32_rouge1']:.2f}, "
        f"and leaves {result['unchanged']:,} of {result['articles']:,} headlines as they are"
    }


LIMITS: dict[str, Callable[[Job, bool], Result]] = {
    check.__name__: check for check in (mrt_memory, start_up, streaming, quality_backbone)
}
