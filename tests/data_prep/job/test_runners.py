"""Every runner gives the same corpus. Workers are separate processes, without a saved session."""

import gzip
import json
import os
import shutil
import subprocess
import time

import pytest

from data_prep.config import DataConfig
from data_prep.corpora.base import Policy, RawCorpus
from data_prep.job.extraction import BATCH_CHARACTERS, BATCH_RECORDS
from data_prep.job.plan import JobPlan
from data_prep.job.runner import run_job
from data_prep.prepare import prepare_corpus
from data_prep.readers.records import Article, Pair
from data_prep.scratch import Scratch
from nhg_core.corpus.format import CORPUS, SPLITS, read_corpus_manifest
from nhg_core.errors import InputError
from nhg_core.storage.folders import file_system, local_copy
from nhg_core.text.config import TextConfig
from tests.data_prep import servers
from tests.data_prep.samples import (
    command,
    names,
    rows,
    run,
    sgml,
    sgml_month,
    story,
    write,
    write_csv,
    write_duc_lines,
)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Gigaword with more than one batch in a file, every kind of split, and dropped records."""
    folder = tmp_path_factory.mktemp("inputs")
    large = sgml_month(BATCH_RECORDS + 50) + sgml("URGENT") + sgml(paragraphs=[])
    write(folder / "raw/afp_eng_200302.gz", gzip.compress(large.encode()))
    write(folder / "raw/afp_eng_200308", sgml_month(20, "AFP_ENG_200308"))
    write(folder / "raw/apw_eng_199810", sgml_month(5, "APW_ENG_199810"))
    write(folder / "raw/nyt_eng_200302", sgml(id="NYT_ENG_20030201.0001"))
    write_duc_lines(folder / "duc", ["flour maker mill opened 2 plants in lyon on friday ."])
    source, duc = str(folder / "raw"), str(folder / "duc")
    prepare_corpus(source, str(folder / "local"), DataConfig(), duc=duc, holdout=True)
    return folder


def flags_for(inputs):
    return ["--duc", str(inputs / "duc"), "--holdout"]


def assert_same_corpus(first, second):
    assert read_corpus_manifest(str(first)).counts == read_corpus_manifest(str(second)).counts
    for split in SPLITS:
        assert rows(first, split), split
        assert rows(first, split) == rows(second, split)


def assert_runner_matches_local(inputs, output, *flags):
    result = run("gigaword", inputs / "raw", output, *flags_for(inputs), *flags)
    assert result.returncode == 0, result.stderr
    assert_same_corpus(output, inputs / "local")


def processes_that_extract_one_file(folder, flags):
    class OneFile(RawCorpus):  # local, so that it is pickled by value
        def read(self, shard):
            return (Article(str(n), "", " " * BATCH_CHARACTERS) for n in range(16))

        def extract(self, article):
            time.sleep(0.2)
            return Pair("process", str(os.getpid()))

    source = OneFile(("only",), TextConfig(), Policy(None))
    run_job(
        JobPlan(source, None, False, 0.1, 0.1, Scratch(f"{folder}/scratch"), str(folder)), flags
    )
    return {int(row["headline_written"]) for row in rows(folder)} - {os.getpid()}


@pytest.mark.slow
def test_local_processes_share_one_file(tmp_path):
    assert len(processes_that_extract_one_file(tmp_path, ["--direct_num_workers=2"])) == 2


@pytest.mark.slow
def test_local_processes_match_quietly_and_listen_on_loopback_only(inputs, tmp_path):
    flags = ["--direct_running_mode=multi_processing", "--direct_num_workers=2"]
    arguments = command("gigaword", inputs / "raw", tmp_path / "out", *flags_for(inputs), *flags)
    addresses = set()
    with (tmp_path / "log").open("w") as log, subprocess.Popen(arguments, stderr=log) as job:
        while job.poll() is None:
            addresses |= servers.listening_addresses(job.pid)
            time.sleep(0.2)
    lines = (tmp_path / "log").read_text().splitlines()
    assert job.returncode == 0, lines
    assert_same_corpus(tmp_path / "out", inputs / "local")
    assert [line for line in lines if not line.startswith("nhg: ")] == []
    assert addresses
    assert all(map(servers.is_loopback, addresses))


@pytest.mark.slow
def test_dask_matches_shares_one_file_between_workers_and_reports_mistakes(inputs, tmp_path):
    with servers.dask_cluster(tmp_path) as address:
        flags = ("--runner=DaskRunner", f"--dask_client_address={address}")
        assert_runner_matches_local(inputs, tmp_path / "out", *flags)

        archive = write_csv(tmp_path / "news.csv", map(story, names(60) * 2))
        prepare_corpus(str(archive), str(tmp_path / "here"), DataConfig(), holdout=True)
        config = DataConfig(beam_options=flags)
        prepare_corpus(str(archive), str(tmp_path / "there"), config, holdout=True)
        assert_same_corpus(tmp_path / "here", tmp_path / "there")
        assert len(processes_that_extract_one_file(tmp_path / "spread", flags)) == 2

        cut = write(tmp_path / "afp_eng_200302", sgml_month(3)[:-20])
        with pytest.raises(InputError, match="afp_eng_200302 ends inside a document"):
            prepare_corpus(str(cut), str(tmp_path / "cut"), config)


@pytest.mark.slow
def test_portable_runner_matches(inputs, tmp_path):
    with servers.job_service(tmp_path) as endpoint:
        assert_runner_matches_local(
            inputs,
            tmp_path / "out",
            "--runner=PortableRunner",
            f"--job_endpoint={endpoint}",
            "--environment_type=LOOPBACK",
        )


@pytest.mark.slow
def test_dask_reads_and_writes_s3_and_a_killed_job_spares_the_corpus(inputs, s3_bucket, tmp_path):
    fs, _ = file_system(s3_bucket)
    for name in ("raw", "duc"):
        fs.put(f"{inputs}/{name}/", f"{s3_bucket}/{name}/", recursive=True)
    source, output = f"{s3_bucket}/raw", f"{s3_bucket}/corpus"
    with CORPUS.publishing(output) as folder:  # an earlier corpus, which must go entirely
        write(folder / "train/part-00099.parquet", "stale")
        CORPUS.write_manifest(folder, {})

    with servers.dask_cluster(tmp_path) as address:
        flags = ["--runner=DaskRunner", f"--dask_client_address={address}"]
        result = run("gigaword", source, output, "--duc", f"{s3_bucket}/duc", "--holdout", *flags)
    assert result.returncode == 0, result.stderr
    fs.invalidate_cache()
    assert not [name for name in fs.find(output) if "/.partial" in name]

    with subprocess.Popen(command("gigaword", f"{source}/afp*", output)) as job:
        while not [name for name in fs.find(output) if "/scratch/" in name]:
            assert job.poll() is None
            time.sleep(0.02)
            fs.invalidate_cache()
        job.kill()
    with local_copy(output) as copy:
        assert_same_corpus(copy, inputs / "local")
        assert json.loads((copy / "duc/duc2004.jsonl").read_text())["references"]
    assert prepare_corpus(f"{source}/nyt*", output, DataConfig()).counts.read == 1

    for source, target, message in [
        (f"{s3_bucket}/missing", output, "does not exist"),
        (f"{s3_bucket}/raw/nyt*", "s3://no-such-bucket/corpus", "no-such-bucket"),
    ]:
        result = run("gigaword", source, target)
        assert result.returncode == 1
        assert message in result.stderr
        assert "Traceback" not in result.stderr


def test_a_killed_job_leaves_the_earlier_corpus_and_nothing_that_looks_finished(inputs, tmp_path):
    output = shutil.copytree(inputs / "local", tmp_path / "corpus")
    with subprocess.Popen(command("gigaword", inputs / "raw", output)) as job:
        while not list(tmp_path.glob(".*/scratch/articles/*")):
            assert job.poll() is None
            time.sleep(0.01)
        job.kill()
    assert_same_corpus(output, inputs / "local")
    assert list(tmp_path.rglob("manifest.json")) == [output / "manifest.json"]

    prepare_corpus(str(inputs / "raw/nyt_eng_200302"), str(output), DataConfig())
    assert list(tmp_path.iterdir()) == [output]
    assert len(rows(output)) == 1
