"""Measure NHG beside CTranslate2, transformers, OpenNMT-py and others. See docs/speed.md."""

import argparse
import json
import os
import sys
import tempfile
import time
from dataclasses import replace

from benchmarks.speed.backbone_plan import BACKBONE_COMPARISONS
from benchmarks.speed.comparing import attempt, compare
from benchmarks.speed.job import Job, JobError, Result, run_job
from benchmarks.speed.limits import LIMITS
from benchmarks.speed.plan import RECURRENT_COMPARISONS
from benchmarks.speed.report import comparison_text, limit_text, setting_text, texts_text
from nhg_core.logs import log, show_progress

COMPARISONS = BACKBONE_COMPARISONS | RECURRENT_COMPARISONS

_ONLY_IF_NAMED = ("streaming", "quality_backbone")  # minutes each, and they need no idle machine
_ON_A_BACKBONE = (*BACKBONE_COMPARISONS, "quality_backbone")
_WARM_START = ("mle.max_steps=600", "mle.validation_size=100")


def parse_arguments() -> argparse.Namespace:
    """The command line's options."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("--data", metavar="SRC", help="a corpus folder or articles; by default, the news corpus")
    add("--only", action="append", choices=[*COMPARISONS, *LIMITS], help="may be repeated")
    add("--side", choices=["ours", "peer"], help="run one side, which gives no ratios")
    add("--json", action="store_true", help="end with one line of JSON")
    add("--device", choices=["auto", "cpu", "cuda"], default="auto")
    add("--threads", type=positive, default=_cores(), help="by default, one for each core")
    add("--repeats", type=positive, default=3, help="timed passes, after one to warm up")
    add("--quick", action="store_true", help="one batch a pass: for trying, not for quoting")
    return parser.parse_args()


def positive(text: str) -> int:
    """Read a whole number above zero."""
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def run(arguments: argparse.Namespace, scratch: str) -> Result:
    """Take the measurements that were asked for, print each, and return them all."""
    # This process never imports torch: a child's peak memory starts from its parent's size.
    base = Job("", arguments.threads, arguments.repeats, workload=scratch)
    source = arguments.data
    source = source if not source or "://" in source else os.path.abspath(source)
    log.info("preparing the data")
    data = run_job(replace(base, task="workload.prepare", options={"data": source}))
    machine = run_job(replace(base, task="machine.describe", options={"device": arguments.device}))
    print(setting_text(machine, data), flush=True)
    base = replace(base, device=machine["device"], precision=machine["precision"])
    base = replace(base, has_int8="int8" in machine["peak_multiplies"])
    keys = arguments.only or [key for key in (*COMPARISONS, *LIMITS) if key not in _ONLY_IF_NAMED]
    if any(key in _ON_A_BACKBONE for key in keys):
        texts = attempt(replace(base, task="backbone_workload.prepare", options={"data": source}))
        if "error" not in texts:  # or those keys fail, and the others still run
            print(texts_text(texts), flush=True)
            data |= texts
    recurrent = replace(base, workload=data.pop("folder"))
    recurrent = replace(recurrent, options={"fingerprint": data["fingerprint"]})

    sides = [arguments.side] if arguments.side else ["ours", "peer"]
    comparisons, limits = {}, {}
    for key in keys:
        job, start = base if key in _ON_A_BACKBONE else recurrent, time.monotonic()
        if key in COMPARISONS:
            plan = COMPARISONS[key](_with_warm_start(job) if key == "mrt" else job)
            comparisons[key] = compare(
                key, plan, sides, machine["peak_multiplies"], arguments.quick
            )
            print(f"\n{comparison_text(key, comparisons[key])}", flush=True)
        elif "ours" in sides:
            log.info("%s", key)
            limits[key] = LIMITS[key](job, arguments.quick)
            print(f"\n{limit_text(key, limits[key])}", flush=True)
        log.info("%s took %.0f s", key, time.monotonic() - start)
    ratios = {
        f"{name}s": {key: result[name] for key, result in comparisons.items() if name in result}
        for name in ("ratio", "float32_ratio", "equal_ratio")
    }
    return ratios | {"machine": machine, "data": data, "comparisons": comparisons, "limits": limits}


def _with_warm_start(base: Job) -> Job:
    log.info("mrt: training the model to start from, unless it is cached")
    model = attempt(replace(base, task="ours.trained_model", settings=_WARM_START))
    return replace(base, options={"model": model.get("folder", "")})  # without it, the rows fail


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def main() -> None:
    """Run the benchmark, and exit with 1 if a measurement failed."""
    arguments = parse_arguments()
    show_progress()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            results = run(arguments, scratch)
    except JobError as error:
        sys.exit(str(error))
    if arguments.json:
        print(json.dumps(results))
    sys.exit(_has_failed(results))


def _has_failed(results: Result) -> bool:
    """Whether a measurement failed. One working variant of the peer is enough: we patch some."""
    for comparison in results["comparisons"].values():
        failed: dict[str, list[bool]] = {"ours": [], "peer": []}
        for row in comparison["rows"]:
            failed[row["side"]].append("error" in row)
        if any(failed["ours"]) or (failed["peer"] and all(failed["peer"])):
            return True
    return any("error" in result for result in results["limits"].values())


if __name__ == "__main__":
    main()
