"""How many CPUs this process may use, and how it avoids wasting their time."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import inf
from pathlib import Path, PurePosixPath

from nhg_core.errors import InputError

CPUS_VARIABLE = "NHG_CPUS"  # for a share that no quota enforces, such as a pod's request

_PROC = Path("/proc/self")

_SPINS = "2000"  # OpenMP's own 300,000 last milliseconds, on a core that the awaited thread needs


def available_cpus() -> int:
    """The fewest whole CPUs that this process's affinity, cgroup quotas and `NHG_CPUS` allow."""
    allowed = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    share = os.environ.get(CPUS_VARIABLE) or str(allowed)
    if not share.isdecimal():
        raise InputError(f"{CPUS_VARIABLE} must be a whole number of CPUs, not {share!r}")
    return max(1, int(min([allowed, int(share), *map(_quota, _cgroup_folders())])))


def thread_variables(threads: int) -> dict[str, str]:
    """The environment for so many threads. Where the two differ, torch goes by MKL's."""
    return dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(threads))


def share_cpus() -> None:
    """Fit the thread pools of this process and its children to a limited or busy machine.

    Programs call this before they import torch; the library never does. What the user has set
    stands. The number of threads never follows the load, since it decides how sums are rounded.
    """
    if not os.environ.get("OMP_NUM_THREADS") and (cpus := available_cpus()) < (os.cpu_count() or 1):
        os.environ["OMP_NUM_THREADS"] = str(cpus)  # MKL, OpenBLAS and Arrow read it too
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", _SPINS)


def exit_quickly() -> None:
    """Spare this process the garbage collections at its exit. Programs call this.

    They walk every object of torch or Beam, only to free memory that the system is about to take.
    """
    atexit.register(gc.freeze)


@contextmanager
def loading_quickly() -> Iterator[None]:
    """Collect no garbage while a program imports torch and loads a model, which leave little."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # or the first collection would walk all of it
        gc.enable()


def _cgroup_folders() -> Iterator[Path]:
    """This process's CPU cgroups, of version 1 or 2, and their visible parents."""
    try:
        groups = [line.split(":", 2) for line in (_PROC / "cgroup").read_text().splitlines()]
        mounts = [line.split() for line in (_PROC / "mountinfo").read_text().splitlines()]
    except (OSError, ValueError):
        return
    paths = {name: PurePosixPath(path) for _, names, path in groups for name in names.split(",")}
    for _, _, _, root, folder, *_, kind, _, options in mounts:
        has_cpu = kind == "cgroup2" or (kind == "cgroup" and "cpu" in options.split(","))
        if has_cpu and (path := paths.get("" if kind == "cgroup2" else "cpu")):
            # A container's mount starts at its own cgroup, whatever the host calls that.
            own = path.relative_to(root) if path.is_relative_to(root) else PurePosixPath()
            yield from (Path(folder, group) for group in (own, *own.parents))


def _quota(cgroup: Path) -> float:
    """A cgroup's quota in CPUs. No limit is spelt `max` in version 2, and -1 in version 1."""
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            text = " ".join((cgroup / name).read_text() for name in names)
            quota, period = map(int, text.split())
            if quota > 0:
                return quota / period
    return inf
