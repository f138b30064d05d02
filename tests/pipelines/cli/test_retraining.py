"""Weeks of `nhg run` on one archive and one registry, both on a real S3 server."""

import csv
import io
import json
import re

import pytest

from nhg_core.storage.folders import file_system
from tests.registries import checked_live_url
from tests.toy import stories

FROM_MRT = {"train-mrt", "tune-mrt", "decode-mrt", "decode-matched", "evaluate"}
ALL_STEPS = {"prepare", "train-mle", "tune-mle", "decode-mle", *FROM_MRT}
SETTINGS = [
    "retrain.from_live=true",
    "data.validation_share=0.25",
    "mle.max_steps=40",  # too few to learn the task in one week
    "mrt.max_steps=2",
    "runtime.precision=float32",
]


def archive(url, pairs):
    text = io.StringIO()
    rows = [
        (f"{title} on {item.split()[-5]}", item.replace(" ,", ",").replace(" .", "."))
        for item, title in pairs
    ]
    csv.writer(text).writerows([("title", "text"), *rows])
    fs, path = file_system(url)
    fs.pipe_file(path, text.getvalue().encode())


@pytest.mark.slow
def test_new_data_retrains_old_data_costs_nothing_and_no_worse_model_goes_live(
    nhg, s3_bucket, tmp_path
):
    registry, pairs, outs = f"{s3_bucket}/registry", stories(1200), iter(range(99))

    def week(*changes):
        out = tmp_path / str(next(outs))
        settings = [part for item in (*SETTINGS, *changes) for part in ("--set", item)]
        paths = ["--data", f"{s3_bucket}/news", "--registry", registry, "--out", out]
        result = nhg("run", *paths, "--preset", "tiny", *settings)
        assert result.returncode == 0, result.stderr
        reused = set(re.findall(r"nhg: (\S+): unchanged", result.stderr))
        assert ("mle step" in result.stderr) == ("train-mle" not in reused)
        decision = json.loads((out / "promotion.json").read_text())
        return ALL_STEPS - reused, decision, result.stdout

    archive(f"{s3_bucket}/news/1.csv", pairs[:500])
    ran, first, said = week()
    assert (ran, first["live"], first["evidence"]["against"]) == (ALL_STEPS, 1, None)
    assert "Promoted: version 1 is live" in said

    ran, decision, _ = week()
    assert (ran, decision["version"], decision["is_new"]) == (set(), 1, False)

    archive(f"{s3_bucket}/news/2.csv", pairs[500:])
    ran, second, _ = week()
    assert (ran, second["live"], second["evidence"]["against"]) == (ALL_STEPS, 2, 1)

    # A ruinous rate: MRT keeps the model that it started from, which is nothing new.
    ran, decision, _ = week("mrt.learning_rate=10")
    assert ran | {"decode-matched"} == FROM_MRT  # which MRT's same headlines would not repeat
    assert (decision["live"], decision["status"] == "live") == (2, not decision["is_new"])

    _, ruined, said = week("retrain.from_live=false", "mle.max_steps=2")
    assert (ruined["status"], ruined["live"]) == ("turned down", 2)
    assert "Turned down" in said
    assert "It does not beat version 2" in said

    assert nhg("models", "rollback", "--registry", registry).stdout == "Version 1 is live again.\n"
    ran, decision, _ = week()
    assert (ran, decision["version"], decision["status"]) == (set(), 2, "rolled back")
    assert checked_live_url(registry) == first["model"]
    listed = json.loads(nhg("models", "list", "--registry", registry, "--json").stdout)
    assert [version["parent"] for version in listed["versions"][:2]] == [None, 1]
    assert len(listed["versions"]) == ruined["version"]


@pytest.mark.slow
def test_a_broken_week_stops_the_run_and_accepting_it_leaves_the_gate_shut(nhg, tmp_path):
    (news := tmp_path / "news").mkdir()
    pairs, registry = stories(1000), tmp_path / "registry"
    archive(str(news / "1.csv"), pairs[:600])
    archive(str(tmp_path / "trusted.csv"), pairs[900:])
    command = ["run", "--preset", "tiny", "--data", news, "--out", tmp_path / "run"]
    command += ["--registry", registry, "--trusted", tmp_path / "trusted.csv"]
    command += ["--set", "retrain.from_live=true", "--set", "mrt.max_steps=0"]
    first = nhg(*command)
    assert "Promoted: version 1" in first.stdout, first.stderr
    assert "700  read" in first.stdout
    assert "trusted articles" in first.stdout
    assert "mrt" not in first.stderr + first.stdout
    live = checked_live_url(str(registry))

    (news / "1.csv").rename(news / "renamed.csv")
    assert "Nothing new: this training gave version 1" in nhg(*command).stdout

    rows = [("Subscribe to read this story", text) for text, _ in pairs[600:900]]
    with (news / "2.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("title", "text"), *rows])
    stopped = nhg(*command)
    assert (stopped.returncode, stopped.stdout, "mle step" in stopped.stderr) == (1, "", False)
    assert "Subscribe to read this story" in stopped.stderr.splitlines()[-1]

    accepted = nhg(*command, "--accept-data", "--set", "data.test_share=0.2")
    assert accepted.returncode == 0, accepted.stderr
    assert "dropped: trained_on" in accepted.stdout
    assert checked_live_url(str(registry)) == live
