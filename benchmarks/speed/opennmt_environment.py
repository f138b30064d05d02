"""OpenNMT-py in a cached environment of its own, which borrows our PyTorch."""

import hashlib
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from filelock import FileLock

from benchmarks.speed.workload import cache_folder
from nhg_core.errors import InputError
from nhg_core.logs import log

OPENNMT = "OpenNMT-py==3.5.1"

# What its trainer and translator import. Its own list would fetch an older PyTorch, with CUDA.
_NEEDS = ("configargparse", "fasttext-wheel", "pyahocorasick", "pyonmttok<2", "rapidfuzz", "spacy")


def opennmt_python() -> str:
    """The environment's interpreter. Both sides then run the very same build of PyTorch."""
    ours = sysconfig.get_path("purelib")
    digest = hashlib.sha256(repr((ours, sys.version, OPENNMT, _NEEDS)).encode()).hexdigest()
    folder = cache_folder() / f"opennmt-{digest[:12]}"
    python, finished = str(folder / "bin" / "python"), folder / "finished"
    with FileLock(f"{folder}.lock"):
        if not finished.exists():
            log.info("installing %s into %s", OPENNMT, folder)
            venv.create(folder, clear=True, symlinks=True)
            theirs = sysconfig.get_path("purelib", "venv", {"base": str(folder)})
            Path(theirs, "nhg.pth").write_text(f"{ours}\n")
            _install(python, "--no-deps", OPENNMT)
            _install(python, *_NEEDS)
            finished.touch()
    return python


def _install(python: str, *arguments: str) -> None:
    command = [python, "-m", "pip", "install", "--no-input", "--no-compile", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode:
        cause = result.stderr.strip().rpartition("\n")[2]
        raise InputError(f"pip could not install OpenNMT-py ({cause}): --side ours runs without it")
