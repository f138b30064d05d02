import os

import pytest

from nhg_core import cpus
from nhg_core.cpus import available_cpus, share_cpus
from nhg_core.errors import InputError

V1 = "37 36 0:33 {root} {folder} rw shared:9 - cgroup cgroup rw,cpu,cpuacct"
V2 = "46 36 0:42 {root} {folder} rw,relatime - cgroup2 cgroup2 rw"


@pytest.fixture
def node(tmp_path, monkeypatch):
    """A function that puts this process into a cgroup, on 16 of a machine's 64 CPUs."""
    monkeypatch.setattr(cpus, "_PROC", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)))
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "environ", {})

    def enter(mount, group, root, files):
        (tmp_path / "cgroup").write_text(f"3:cpuset:/other\n{group}\n")
        (tmp_path / "mountinfo").write_text(mount.format(root=root, folder=tmp_path / "fs"))
        for name, text in files.items():
            (tmp_path / "fs" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "fs" / name).write_text(f"{text}\n")

    return enter


def v1(quota, folder=""):
    return {f"{folder}cpu.cfs_quota_us": quota, f"{folder}cpu.cfs_period_us": 100000}


@pytest.mark.parametrize(
    ("mount", "group", "root", "files", "expected"),
    [
        (V2, "0::/", "/", {"cpu.max": "400000 100000"}, 4),
        (V2, "0::/", "/", {"cpu.max": "max 100000"}, 16),
        (V2, "0::/", "/", {"cpu.max": "50000 100000"}, 1),
        (V2, "0::/", "/", {"cpu.max": "125000 50000"}, 2),
        (V2, "0::/", "/", {"cpu.max": "3200000 100000"}, 16),
        (V2, "0::/pod/a", "/", {"pod/cpu.max": "300000 100000", "pod/a/cpu.max": "max 1000"}, 3),
        (V1, "1:cpu,cpuacct:/kubepods/a", "/kubepods/a", v1(200000), 2),
        (V1, "1:cpu,cpuacct:/jobs/a", "/", v1(-1) | v1(500000, "jobs/a/"), 5),
        (V1, "1:cpu,cpuacct:/", "/", v1(-1), 16),
    ],
)
def test_the_cpus_are_the_fewest_that_affinity_and_any_quota_allow(
    node, mount, group, root, files, expected
):
    node(mount, group, root, files)
    assert available_cpus() == expected


def test_without_cgroups_the_affinity_counts(node):
    assert available_cpus() == 16


def test_a_pods_request_counts_as_a_quota(node):
    os.environ["NHG_CPUS"] = "3"
    assert available_cpus() == 3
    os.environ["NHG_CPUS"] = "500m"
    with pytest.raises(InputError, match="NHG_CPUS must be a whole number"):
        available_cpus()


def test_threads_follow_the_quota_unless_the_user_has_set_them(node):
    node(V2, "0::/", "/", {"cpu.max": "400000 100000"})
    share_cpus()
    assert os.environ["OMP_NUM_THREADS"] == "4"
    os.environ.clear()
    os.environ.update(given := {"OMP_NUM_THREADS": "9", "OMP_WAIT_POLICY": "active"})
    share_cpus()
    assert os.environ == given


def test_a_whole_machine_keeps_torchs_own_count_of_physical_cores(node, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 16)
    share_cpus()
    assert "OMP_NUM_THREADS" not in os.environ
