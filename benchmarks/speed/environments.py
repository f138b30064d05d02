"""The peers that NHG does not depend on, each in a cached environment that borrows our packages."""

import hashlib
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from benchmarks.speed.workload import cache_folder
from nhg_core.errors import InputError
from nhg_core.logs import log


class Peer(NamedTuple):
    """What to install for a peer."""

    package: str  # pinned, and installed without its dependencies
    needs: tuple[str, ...] = ()  # what it imports, and our own environment lacks


# By the module of this package that runs the peer.
PEERS = {
    # Its own list of dependencies would fetch an older PyTorch, with CUDA.
    "opennmt": Peer(
        "OpenNMT-py==3.5.1",
        ("configargparse", "fasttext-wheel", "pyahocorasick", "pyonmttok<2", "rapidfuzz", "spacy"),
    ),
    "ctranslate": Peer("ctranslate2==4.9.5"),
}


def python_for(task: str) -> str:
    """The interpreter that runs a task. Every one has the very same build of PyTorch."""
    name = task.partition(".")[0]
    if name not in PEERS:
        return sys.executable
    peer, ours = PEERS[name], sysconfig.get_path("purelib")
    digest = hashlib.sha256(repr((ours, sys.version, *peer)).encode()).hexdigest()
    folder = cache_folder() / f"{name}-{digest[:12]}"
    python, finished = str(folder / "bin" / "python"), folder / "finished"
    with FileLock(f"{folder}.lock"):
        if not finished.exists():
            log.info("installing %s into %s", peer.package, folder)
            venv.create(folder, clear=True, symlinks=True)
            theirs = sysconfig.get_path("purelib", "venv", {"base": str(folder)})
            Path(theirs, "nhg.pth").write_text(f"{ours}\n")
            _install(python, peer, "--no-deps", peer.package)
            if peer.needs:
                _install(python, peer, *peer.needs)
            finished.touch()
    return python


def _install(python: str, peer: Peer, *arguments: str) -> None:
    command = [python, "-m", "pip", "install", "--no-input", "--no-compile", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode:
        cause = result.stderr.strip().rpartition("\n")[2]
        raise InputError(
            f"pip could not install {peer.package} ({cause}): --side ours runs without it"
        )
