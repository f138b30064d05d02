import subprocess
import sys
from importlib.metadata import version

import pytest

from nhg_core.provenance import code_fingerprint, training_software


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts the record of another version of a library ahead of the installed one."""

    def run(name, number):
        record = tmp_path / number / f"{name.replace('-', '_')}-{number}.dist-info"
        record.mkdir(parents=True)
        (record / "METADATA").write_text(f"Name: {name}\nVersion: {number}\n")
        monkeypatch.syspath_prepend(record.parent)

    return run


@pytest.mark.parametrize(
    "library", ["torch", "transformers", "ftfy", "jieba", "en_core_web_sm", "rouge-score"]
)
def test_a_librarys_version_changes_the_cache_key_and_the_recipe(library, install):
    key = code_fingerprint()
    install(library, "99.0")
    assert code_fingerprint() != key
    assert training_software()[library] == "99.0"


def test_a_cpu_and_a_gpu_build_of_one_torch_are_the_same(install):
    before = code_fingerprint(), training_software()
    install("torch", version("torch").partition("+")[0] + "+cu999")
    assert version("torch").endswith("+cu999")
    assert (code_fingerprint(), training_software()) == before


def test_the_amr_parsers_command_and_script_change_the_cache_key(tmp_path, monkeypatch):
    script, keys = tmp_path / "parse.py", []
    for command, source in [
        ("", "one"),
        (f"python {script}", "one"),
        (f"python {script}", "two"),
        (f"python {script} --large", "two"),
        ("python 'unclosed", "two"),
    ]:
        script.write_text(source)
        monkeypatch.setenv("NHG_AMR_PARSER", command)
        keys.append(code_fingerprint())
    assert len(set(keys)) == len(keys)
    assert code_fingerprint() == keys[-1]


def test_fingerprinting_does_not_import_torch():
    program = "import sys, nhg_core.provenance as p; p.code_fingerprint(); "
    subprocess.run(
        [sys.executable, "-c", program + "assert 'torch' not in sys.modules"], check=True
    )
