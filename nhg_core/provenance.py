"""Where a result came from, beside its data and settings: code, libraries, tools, user and run."""

import getpass
import os
import shlex
import shutil
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from nhg_core import __version__
from nhg_core.annotation.amr import PARSER_VARIABLE as AMR_PARSER
from nhg_core.storage.digests import digest, file_digest
from nhg_core.storage.scratch import new_name

# Steps get these in their environment, since an argument would be part of their cache keys.
RUN_VARIABLE, USER_VARIABLE = "NHG_RUN_ID", "NHG_USER"

_ROOT = Path(__file__).parents[1]
_STEP_PACKAGES = ("components", "data_prep", "nhg_core")
# These serve only the step that tabulates a study, which each run repeats.
_NEVER_CACHED = "nhg_core/reports/study_*"

_TRAINING_LIBRARIES = (
    *("torch", "numpy", "numba", "pyarrow", "datasets"),
    *("transformers", "peft", "tokenizers", "sentencepiece"),
    *("anyascii", "ftfy", "jieba", "penman", "spacy", "en_core_web_sm"),
    *("sacrebleu", "rouge-score", "nltk"),
)
_READING_LIBRARIES = ("apache-beam", "charset-normalizer", "ijson", "openpyxl")


def code_fingerprint(root: Path = _ROOT) -> str:
    """A digest of all that pipeline steps run. An image's name outlives a change to any of it."""
    libraries = _versions([*_TRAINING_LIBRARIES, *_READING_LIBRARIES])
    return digest([_source_digest(root, _STEP_PACKAGES), libraries, _amr_parser()])


def training_software() -> dict[str, str]:
    """The versions of what training runs on. Annotators reach it only through the corpus."""
    return {"NHG's code": _source_digest(_ROOT, ["nhg_core"]), **_versions(_TRAINING_LIBRARIES)}


def run_software() -> dict[str, str]:
    """The versions of NHG and of each installed library that can change a run's result."""
    return {"nhg": __version__, **training_software(), **_versions(_READING_LIBRARIES)}


def new_run_id() -> str:
    """A name for a run on this machine, which starts with the time."""
    return new_name(time.strftime("%Y%m%d-%H%M%S-"))


def current_run() -> str | None:
    """The id of the run that this process is a step of, if it was told one."""
    return os.environ.get(RUN_VARIABLE) or None


def current_user() -> str:
    """Who is at work: `NHG_USER`, or else the name of the login."""
    try:
        return os.environ.get(USER_VARIABLE) or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"


def _source_digest(root: Path, packages: Iterable[str]) -> str:
    files = (file for package in packages for file in (root / package).rglob("[!.]*"))
    sources = (file for file in files if file.is_file() and "__pycache__" not in file.parts)
    sources = (file for file in sources if not file.match(_NEVER_CACHED))
    return digest({file.relative_to(root).as_posix(): file_digest(file) for file in sources})


def _versions(libraries: Iterable[str]) -> dict[str, str]:
    """The versions of the installed `libraries` and of Python, which brings Unicode's tables."""
    versions = {"python": f"{sys.version_info.major}.{sys.version_info.minor}"}
    for name in libraries:
        with suppress(PackageNotFoundError):
            versions[name] = version(name).partition("+")[0]  # +cpu and +cu130 are one version
    return versions


def _amr_parser() -> list[str]:
    """The parser's command, and the content of the program and each file that it names."""
    command = os.environ.get(AMR_PARSER, "")
    try:
        words = shlex.split(command)
    except ValueError:  # the step that needs the parser says so
        return [command]
    files = [shutil.which(word) or word for word in words[:1]]
    files += [word.partition("=")[2] if word.startswith("-") else word for word in words[1:]]
    readable = (file for file in files if os.path.isfile(file) and os.access(file, os.R_OK))
    return [*words, *(file_digest(Path(file)) for file in readable)]
