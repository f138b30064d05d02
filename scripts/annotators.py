"""Installs link-grammar on this machine, and spaCy's English model into this Python.

Neither is on PyPI, so the lock file cannot bring them. What is present is left as it is.
"""

import ctypes.util
import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

MODEL = "en_core_web_sm"
MODEL_SERIES = "3.8"  # a model fits one minor version of spaCy: see requirements.lock


def install_model() -> None:
    """Install spaCy's English model, from conda-forge if micromamba is here."""
    if importlib.util.find_spec(MODEL):
        return
    if not shutil.which("micromamba"):
        run(sys.executable, "-m", "spacy", "download", MODEL)
        return
    packages = Path(sysconfig.get_path("purelib"))
    # Beside its final folder, so that it arrives there whole, by a rename.
    with tempfile.TemporaryDirectory(dir=packages, prefix=".model-") as scratch:
        run(
            *("micromamba", "create", "--yes", "--quiet", "--no-deps", "--always-copy"),
            *("--prefix", f"{scratch}/model", "--override-channels", "--channel", "conda-forge"),
            f"spacy-model-{MODEL}={MODEL_SERIES}",
        )
        record = next(Path(scratch).rglob(f"{MODEL}-*.dist-info"))
        for folder in (record, record.with_name(MODEL)):
            shutil.rmtree(packages / folder.name, ignore_errors=True)
            folder.rename(packages / folder.name)


def install_link_grammar() -> None:
    """Install link-grammar with apt or Homebrew."""
    if ctypes.util.find_library("link-grammar"):
        return
    if shutil.which("apt-get"):
        as_root = [*(["sudo"] if os.geteuid() else []), "env", "DEBIAN_FRONTEND=noninteractive"]
        run(*as_root, "apt-get", "update", "-qq")
        run(*as_root, "apt-get", "install", "-qq", "--no-install-recommends", "link-grammar")
    elif shutil.which("brew"):
        run("brew", "install", "link-grammar")
    else:
        sys.exit(
            "error: install link-grammar with this system's package manager; tags work already"
        )


def run(*command: str) -> None:
    """Show a command and run it. Exit if it fails."""
    print(" ".join(command), file=sys.stderr)
    if not shutil.which(command[0]) or subprocess.run(command, stdout=sys.stderr).returncode:
        sys.exit(f"error: this failed: {' '.join(command)}")


if __name__ == "__main__":
    install_model()
    install_link_grammar()
