"""Runs inside the image's build: `list DIR` writes down what to install; `install NAME` does it.

The lock file also pins the development tools, so here it only constrains the versions.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

EXTRAS = ("chinese", "gs", "s3")
# A Beam worker runs no network, and peft would bring PyTorch with it.
NOT_FOR_BEAM = re.compile(r"(peft|sentencepiece|tokenizers|torch|transformers)\b")

HERE = Path(__file__).resolve().parent
LOCK = "requirements.lock"
SECRETS = {"PIP_CONFIG_FILE": "/run/secrets/pip-config", "PIP_CERT": "/run/secrets/pip-cert"}
PIP_INSTALL = [
    *(sys.executable, "-m", "pip", "install", "--disable-pip-version-check"),
    *("--constraint", str(HERE / LOCK), "--find-links", "/wheels"),
]


def write_list(folder: Path) -> None:
    """Fill `folder` with the lists of requirements, the lock file and this script."""
    project = tomllib.loads((HERE.parent / "pyproject.toml").read_text())["project"]
    optional = [name for extra in EXTRAS for name in project["optional-dependencies"][extra]]
    requirements = [*project["dependencies"], *optional]
    for_beam = [name for name in requirements if not NOT_FOR_BEAM.match(name)]
    folder.mkdir()
    (folder / "requirements.txt").write_text("\n".join([*requirements, ""]))
    (folder / "beam.txt").write_text("\n".join([*for_beam, "apache-beam[gcp]", ""]))
    for file in (HERE.parent / LOCK, Path(__file__)):
        shutil.copyfile(file, folder / file.name)  # without its mode, which would spoil the cache


def install(name: str, build: str = "") -> None:
    """Install `name`: a target of the Dockerfile, `annotators`, or else a single package.

    `build` is PyTorch's, such as cu126, where PyPI's will not do.
    """
    os.environ.update({key: file for key, file in SECRETS.items() if os.path.exists(file)})
    os.environ["PIP_NO_CACHE_DIR"] = "1"
    if name == "annotators":
        install_annotators()
        return
    if name not in ("beam", "cpu", "cuda"):
        subprocess.run([*PIP_INSTALL, name], check=True)
        return
    if name == "cpu" or build:
        install_torch(build or "cpu")
    listed = HERE / ("beam.txt" if name == "beam" else "requirements.txt")
    subprocess.run([*PIP_INSTALL, "--requirement", str(listed)], check=True)
    if name == "cuda":
        check_cuda(build)


def check_cuda(build: str) -> None:
    """Exit unless the installed PyTorch has CUDA, in the version that `build` names."""
    ask = "import torch.version; print(torch.version.cuda or '', end='')"
    if not (cuda := subprocess.check_output([sys.executable, "-c", ask], text=True)):
        sys.exit("error: pip chose a PyTorch without CUDA: drop the CPU index from its settings")
    if build and build != f"cu{cuda.replace('.', '')}":
        sys.exit(f"error: pip chose a PyTorch for CUDA {cuda}, not {build}: check its settings")


def install_annotators() -> None:
    """Install spaCy, its English model and link-grammar."""
    subprocess.run([*PIP_INSTALL, "spacy"], check=True)
    subprocess.run([sys.executable, "-m", "spacy", "download", "en_core_web_sm"], check=True)
    apt = "apt-get update && apt-get install --yes --no-install-recommends link-grammar"
    # The image's PATH lacks the folders in which dpkg looks for its helpers.
    environment = os.environ | {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    subprocess.run(
        ["sh", "-c", f"{apt} && rm -r /var/lib/apt/lists/*"], env=environment, check=True
    )


def install_torch(build: str) -> None:
    """Install this build of PyTorch from pip's indexes, or else through uv, which can find it."""
    [torch] = [pin for pin in (HERE / LOCK).read_text().split() if pin.startswith("torch==")]
    if subprocess.run([*PIP_INSTALL, "--no-deps", f"{torch}+{build}"]).returncode == 0:
        return
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([*PIP_INSTALL, "--target", scratch, "uv"], check=True)
        uv = [f"{scratch}/bin/uv", "pip", "install", "--python", sys.executable, "--no-cache"]
        options = ["--compile-bytecode", "--torch-backend", build, "--no-deps"]
        subprocess.run([*uv, *options, torch], check=True)


if __name__ == "__main__":
    command, argument, *rest = sys.argv[1:]
    if command == "list":
        write_list(Path(argument))
    else:
        install(argument, *rest)
