"""`nhg models`, on a copy of the stored registry."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nhg_core.errors import InputError
from pipelines.settings import load_settings
from tests.pipelines.one_process import nhg_in_process


@pytest.fixture
def registry(tmp_path):
    return shutil.copytree(Path(__file__).parents[2] / "stored" / "registry-1", tmp_path / "r")


def test_a_person_overrules_the_gate_and_goes_back(nhg, registry):
    assert nhg("models", "promote", 2, "--registry", registry).stdout == "Version 2 is live.\n"
    listed = json.loads(nhg("models", "list", "--registry", registry, "--json").stdout)
    assert listed["live"] == 2
    assert listed["versions"][1]["events"][0]["evidence"]["objections"]
    assert nhg("models", "rollback", "--registry", registry).stdout == "Version 1 is live again.\n"
    _, first, second = nhg("models", "list", "--registry", registry).stdout.splitlines()
    assert first.split()[:2] == ["1", "live"]
    assert "rolled back" in second
    assert Path(first.split("  ")[-1], "weights.safetensors").is_file()


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["promote", "7", "--registry", "r"], "no version 7"),
        (["rollback", "--registry", "r"], "no version to go back to"),
        (["show", "7", "--registry", "r"], "no version 7"),
        (["list", "--registry", "missing"], "missing does not exist"),
    ],
)
def test_a_mistake_gives_one_line(nhg, registry, arguments, named):
    result = nhg("models", *arguments, cwd=registry.parent)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert named in result.stderr
    assert list(registry.parent.iterdir()) == [registry]


def test_it_needs_no_torch(registry):
    script = """
import sys
sys.modules["torch"] = None
from pipelines.cli.models import models
for command in (["promote", "2"], ["rollback"], ["show"], ["prune"], ["list"]):
    models([*command, "--registry", sys.argv[1]], standalone_mode=False)
"""
    assert "rolled back" in subprocess.check_output(
        [sys.executable, "-c", script, registry], text=True
    )


def test_the_log_says_who_changed_the_live_version_and_why(registry, monkeypatch):
    def models(*arguments):
        return nhg_in_process("models", *arguments, "--registry", registry)

    monkeypatch.setenv("NHG_USER", "night-desk")
    models("promote", 2, "--reason", "shorter headlines")
    models("rollback", "--by", "standards", "--reason", "it invents names")
    models("prune")
    events = json.loads(models("show", 2, "--json"))["events"]
    assert [(event["action"], event["by"], event["reason"]) for event in events] == [
        ("turned down", None, None),
        ("promoted", "night-desk", "shorter headlines"),
        ("rolled back", "standards", "it invents names"),
        ("pruned", "night-desk", None),
    ]
    assert re.search("rolled back +by standards +it invents names", models("show", 2))
    assert models("show").startswith("Version 1: live")
    assert models("list").endswith("pruned\n")
    with pytest.raises(InputError, match="kept no settings"):
        models("show", "--settings")
    (file := registry.parent / "shown.yaml").write_text(models("show"))
    with pytest.raises(InputError, match=r"shown\.yaml"):  # and not the default settings
        load_settings(None, str(file))
