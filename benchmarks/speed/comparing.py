"""Running a comparison's variants in turn, and the ratios that follow from their results."""

from dataclasses import replace

from benchmarks.speed.job import Job, JobError, Result, run_job
from benchmarks.speed.opennmt_environment import opennmt_python
from benchmarks.speed.plan import SpeedComparison
from nhg_core.errors import InputError
from nhg_core.logs import log


def compare(
    key: str, comparison: SpeedComparison, sides: list[str], peaks: dict[str, float], is_quick: bool
) -> Result:
    """Measure each variant of these sides. `peaks` is the multiplies a second, by precision."""
    rows = []
    for side in sides:
        for label, job in getattr(comparison, side).items():
            log.info("%s: %s, %s", key, side, label)
            row = {"side": side, "label": label, "precision": job.precision, "threads": job.threads}
            row["patched"] = bool(job.options.get("patched"))
            row |= attempt(replace(job, batches=1) if is_quick else job)
            if "multiplies" in row and peaks.get(job.precision):
                row["share_of_peak"] = row["multiplies"] * row["rate"] / peaks[job.precision]
            rows.append(row)
    described = {"title": comparison.title, "unit": comparison.unit, "rows": rows}
    return described | ratios(rows, comparison.key_variant)


def attempt(job: Job) -> Result:
    """Run a job, and return any failure as its result, so that the rest of a long run goes on."""
    try:
        return run_job(job, opennmt_python()) if job.task.startswith("opennmt.") else run_job(job)
    except (JobError, InputError) as error:
        log.warning("%s", error)
        return {"error": str(error).splitlines()[-1]}


def ratios(rows: list[Result], key_variant: str) -> Result:
    """Our key variant over the peer's fastest, and our first over its fastest in float32.

    A variant for which we patched the peer's code is none of its settings, and has its own ratio.
    """
    ours = [row for row in rows if row["side"] == "ours"]
    measured = [row for row in rows if row["side"] == "peer" and "rate" in row]
    peers = [row for row in measured if not row.get("patched")]
    in_float32 = [row["rate"] for row in peers if row["precision"] == "float32"]
    result: Result = {"key_variant": key_variant}
    for row in ours:
        if peers and "rate" in row:
            row["ratio"] = row["rate"] / max(peer["rate"] for peer in peers)
            if row["label"] == key_variant:
                result["ratio"] = row["ratio"]
                if len(measured) > len(peers):
                    result["patched_ratio"] = row["rate"] / max(peer["rate"] for peer in measured)
            if row is ours[0] and in_float32:
                result["float32_ratio"] = row["rate"] / max(in_float32)
    return result
