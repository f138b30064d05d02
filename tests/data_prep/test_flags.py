import pytest

from data_prep.flags import check_beam_flags
from data_prep.job import beam_setup
from nhg_core.errors import InputError

OWN = ["--preset", "--dry-run", "--headline-column"]


@pytest.mark.parametrize(
    "flags",
    [
        "--direct_num_workers 2 --direct_running_mode=multi_processing",
        "--runner=DataflowRunner --no_use_public_ips --experiments a --experiments b",
        "--runner=FlinkRunner --checkpointing_interval=10 --parallelism 4",
        "--runner=DaskRunner --dask_client_address=tcp://127.0.0.1:8786",
    ],
)
def test_beams_own_options_pass(flags):
    check_beam_flags(flags.split(), OWN)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--perset tiny", r"^--perset is an option neither .* did you mean --preset\?"),
        ("--dry_run=true", r"did you mean --dry-run\?"),
        ("--direct-num-workers=2", r"did you mean --direct_num_workers\?"),
        ("--runner=FlinkRunner --dryrun", r"did you mean --dry-run\?"),
        ("--use_public_ips --zzz=secret", "^--zzz is an option neither .*: see --help"),
        ("-x 1", "^-x is an option neither"),
        ("--streaming b.csv", "unexpected argument b.csv"),
        ("--direct_num_workers=two", "invalid int value: 'two'"),
    ],
)
def test_what_beam_would_ignore_is_refused(flags, message):
    with pytest.raises(InputError, match=message):
        check_beam_flags(flags.split(), OWN)


def test_all_workers_means_the_containers_cpus(monkeypatch):
    monkeypatch.setattr(beam_setup, "available_cpus", lambda: 5)
    pipeline, _ = beam_setup.make_pipeline(["--direct_num_workers=0"])
    assert pipeline.options.get_all_options()["direct_num_workers"] == 5
