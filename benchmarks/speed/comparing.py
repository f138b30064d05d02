"""Running a comparison's variants in turn, and the ratios that follow from their results."""

from dataclasses import replace
from typing import NamedTuple

from benchmarks.speed.environments import python_for
from benchmarks.speed.job import Job, JobError, Result, run_job
from nhg_core.errors import InputError
from nhg_core.logs import log

_BRIEF_ONE_IN = 3
_MOST_SIZE_GAP = 0.03  # between two networks' parameters, for them to count as equal


class SpeedComparison(NamedTuple):
    """Both sides' variants, by label. If one of ours is exact and in float32, it is the first."""

    title: str
    unit: str
    ours: dict[str, Job]
    peer: dict[str, Job]
    key_variant: str  # the one of ours that gives the key's ratio


def brief(job: Job) -> Job:
    """The same job with a third of the timed passes, for a slow row that no target rests on."""
    return replace(job, repeats=max(1, job.repeats // _BRIEF_ONE_IN))


def precisions(base: Job) -> list[str]:
    """float32, and then the precision that training chooses, if that is another."""
    return list(dict.fromkeys(["float32", base.precision]))


def compare(
    key: str, comparison: SpeedComparison, sides: list[str], peaks: dict[str, float], is_quick: bool
) -> Result:
    """Measure each variant of these sides. `peaks` is the multiplies a second, by precision."""
    rows = []
    for side in sides:
        for label, job in getattr(comparison, side).items():
            log.info("%s: %s, %s", key, side, label)
            row = {"side": side, "label": label, "precision": job.precision, "threads": job.threads}
            row |= {name: bool(job.options.get(name)) for name in ("patched", "equal")}
            row |= attempt(replace(job, batches=1, rounds=1) if is_quick else job)
            if "multiplies" in row and peaks.get(job.precision):
                row["share_of_peak"] = row["multiplies"] * row["rate"] / peaks[job.precision]
            rows.append(row)
    described: Result = {"title": comparison.title, "unit": comparison.unit, "rows": rows}
    return described | ratios(rows, comparison.key_variant) | equal_ratio(rows)


def attempt(job: Job) -> Result:
    """Run a job, and return any failure as its result, so that the rest of a long run goes on."""
    try:
        return run_job(job, python_for(job.task))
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
            if row is ours[0] and row["precision"] == "float32" and in_float32:
                result["float32_ratio"] = row["rate"] / max(in_float32)
    return result


def equal_ratio(rows: list[Result]) -> Result:
    """Our network of the peer's size over the peer's fastest variant in the same precision."""
    measured = [row for row in rows if "rate" in row]
    found = [
        ours["rate"] / peer["rate"]
        for ours in measured
        for peer in measured
        if ours.get("equal")
        and (peer["side"], peer["precision"]) == ("peer", ours["precision"])
        and abs(ours["parameters"] / peer["parameters"] - 1) <= _MOST_SIZE_GAP
    ]
    return {"equal_ratio": min(found)} if found else {}
