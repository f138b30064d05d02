"""`setup` makes .venv match the lock file; `lock` makes the lock file match pyproject.toml.

This runs before anything is installed, so it keeps to the standard library, and to syntax that an
old Python can read far enough to be told that it is too old.
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

OLDEST_PYTHON = (3, 11)

# PyTorch is kept out of the resolution, which would otherwise pin its CUDA libraries for everyone.
TORCH = "torch==2.13.0"
TORCH_NEEDS = ["filelock", "networkx", "setuptools", "sympy"]

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ("components", "data_prep", "nhg_core", "pipelines")
LOCK = ROOT / "requirements.lock"
VENV = ROOT / ".venv"
PYTHON = str(VENV / "bin" / "python")
PIP_INSTALL = [PYTHON, "-m", "pip", "install", "--disable-pip-version-check"]
UV = [PYTHON, "-m", "uv"]

UNFINISHED = VENV / "nhg-unfinished"  # present until a new environment has been filled
LOCATION = VENV / "nhg-location"  # an environment holds absolute paths, and breaks if moved
INSTALLED = VENV / "nhg-installed"  # a digest of what was last installed


def setup() -> None:
    """Install the locked packages and the project into .venv, unless that is up to date."""
    inputs = [LOCK.read_bytes(), (ROOT / "pyproject.toml").read_bytes(), os.fsencode(ROOT)]
    digest = hashlib.sha256(b"\0".join(inputs)).hexdigest()
    ensure_environment()
    if INSTALLED.exists() and INSTALLED.read_text() == digest:
        return
    print("Installing into .venv; the first time takes a few minutes.", file=sys.stderr)
    INSTALLED.unlink(missing_ok=True)
    if sys.platform == "linux" and not has_nvidia_gpu():
        install_cpu_torch()
    run(*PIP_INSTALL, "--requirement", LOCK.name, "--editable", ".[dev]")
    UNFINISHED.unlink(missing_ok=True)
    INSTALLED.write_text(digest)


def compile_sources() -> None:
    """Write the project's bytecode, which Python itself does not under PYTHONDONTWRITEBYTECODE.

    Each step of a run is a process, and would otherwise compile some hundred modules anew.
    """
    succeeds(PYTHON, "-m", "compileall", "-q", *PACKAGES)  # a syntax error shows on import


def lock(*uv_options: str) -> None:
    """Write the lock file. Pins that still fit are kept, unless `uv_options` asks to upgrade."""
    ensure_environment()
    run(*PIP_INSTALL, "uv")
    with tempfile.TemporaryDirectory() as scratch:
        needs, excluded, pins = (Path(scratch, name) for name in ("needs.in", "no.in", "pins.txt"))
        needs.write_text("\n".join(TORCH_NEEDS))
        excluded.write_text("torch")
        pins.write_text(LOCK.read_text() if LOCK.exists() else "")
        run(
            *(*UV, "pip", "compile", "pyproject.toml", str(needs), "--all-extras"),
            *("--python-version", version_text(*OLDEST_PYTHON), "--universal"),
            *("--excludes", str(excluded), "--output-file", str(pins)),
            *("--no-header", "--no-annotate", *uv_options),
        )
        LOCK.write_text(f"# Written by `make lock`.\n{TORCH}\n{pins.read_text()}")


def ensure_environment() -> None:
    """Create .venv if it is missing, unfinished, or has been moved."""
    location = os.fsencode(VENV.resolve())
    moved = LOCATION.exists() and LOCATION.read_bytes() != location
    if moved or UNFINISHED.exists() or not os.path.exists(PYTHON):
        if sys.version_info < OLDEST_PYTHON:
            wanted, running = version_text(*OLDEST_PYTHON), version_text(*sys.version_info[:2])
            sys.exit(
                f"error: NHG needs Python {wanted} or newer, and {sys.executable} is "
                f"{running}. Name another: make PYTHON=python{wanted} ..."
            )
        shutil.rmtree(VENV, ignore_errors=True)
        VENV.mkdir(exist_ok=True)
        UNFINISHED.touch()
        run(sys.executable, "-m", "venv", str(VENV))
    LOCATION.write_bytes(location)


def install_cpu_torch() -> None:
    """Install PyTorch's CPU build. On Linux, PyPI's brings several gigabytes of CUDA with it."""
    if not succeeds(*PIP_INSTALL, "--no-deps", f"{TORCH}+cpu"):
        run(*PIP_INSTALL, "--constraint", LOCK.name, "uv")
        options = ("--compile-bytecode", "--torch-backend", "cpu", "--no-deps")
        run(*UV, "pip", "install", "--python", PYTHON, *options, TORCH)


def has_nvidia_gpu() -> bool:
    """Whether nvidia-smi lists a GPU."""
    return shutil.which("nvidia-smi") is not None and succeeds("nvidia-smi", "--list-gpus")


def version_text(major: int, minor: int) -> str:
    """A Python version, as in 3.11."""
    return f"{major}.{minor}"


def succeeds(*command: str) -> bool:
    """Run a command silently, and return whether it succeeded."""
    return subprocess.run(command, cwd=ROOT, capture_output=True).returncode == 0


def run(*command: str) -> None:
    """Run a command, and show its output only if it fails."""
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace")
    if result.returncode:
        output = (result.stdout + result.stderr).splitlines()[-40:]
        sys.exit("\n".join([*output, f"error: this failed: {' '.join(command)}"]))


def main() -> None:
    """Run `setup` or `lock`, as the command line says."""
    with open(__file__) as script:
        fcntl.flock(script, fcntl.LOCK_EX)  # two makes at once take turns
        if sys.argv[1:] == ["setup"]:
            setup()
            compile_sources()
        elif sys.argv[1:2] == ["lock"]:
            lock(*sys.argv[2:])
        else:
            sys.exit("usage: environment.py setup | lock [UV OPTIONS]")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("Interrupted. It is safe to run make again.")
