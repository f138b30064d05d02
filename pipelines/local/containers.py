"""Runs a step in a container, through the command line of podman or Docker.

kfp's DockerRunner is not used: under podman it reports a failed container as a success.
"""

import csv
import glob
import io
import os
import shlex
import shutil
import subprocess
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from nhg_core.errors import InputError
from nhg_core.models.backbone.source import is_hub_name
from nhg_core.training.user_reward import code_folders
from pipelines.settings import Settings

# A mount on one of these, or above it, would hide the image's own programs.
_IMAGE_FOLDERS = ("/bin", "/etc", "/lib", "/opt/nhg", "/usr/bin", "/usr/lib", "/usr/local/lib")

_ENGINES = ("podman", "docker")
_PASSED_ON = (
    "AWS_",
    "FSSPEC_",
    "GOOGLE_CLOUD_",
    "HF_TOKEN",
    "GOMP_",
    "MKL_NUM_",
    "OMP_",
    "NHG_AMR_PARSER",
    "NHG_CPUS",
    "NHG_RUN_ID",
    "NHG_USER",
    "MLFLOW_",
)

# Variables that name a file, and where their libraries look when they are not set.
_CREDENTIAL_FILES = {
    "AWS_CA_BUNDLE": "",
    "AWS_CONFIG_FILE": "~/.aws/config",
    "AWS_SHARED_CREDENTIALS_FILE": "~/.aws/credentials",
    "AWS_WEB_IDENTITY_TOKEN_FILE": "",
    "GOOGLE_APPLICATION_CREDENTIALS": "~/.config/gcloud/application_default_credentials.json",
    "MLFLOW_TRACKING_CLIENT_CERT_PATH": "",
    "MLFLOW_TRACKING_SERVER_CERT_PATH": "",
}


class Containers:
    """Starts containers of one image, which see the `shared` paths where this process does."""

    def __init__(self, image: str, shared: Sequence[str]) -> None:
        folders_to_mount(shared)  # refuse a path before any step has run
        self._options = _users_options()
        self._engine = _engine_with(image)
        self._image = image
        self._shared = shared

    @contextmanager
    def running(self, step: list[str], variables: Iterable[str]) -> Iterator[list[str]]:
        """Yield a command that runs `step` and exits with its status.

        `variables`, like the credentials, are only named in it: the engine reads their values
        from its environment, where other users of the machine cannot see them.
        """
        name = f"nhg-{uuid.uuid4().hex[:12]}"
        passed = {*variables, *(key for key in os.environ if key.startswith(_PASSED_ON))}
        command = [self._engine, "run", "--rm", f"--name={name}", "--pull=never", "--shm-size=2g"]
        command += [f"--env={key}" for key in sorted(passed - _CREDENTIAL_FILES.keys())]
        command += [*self._identity(), *self._files()]
        if not any(option.startswith("--net") for option in self._options):
            command.append("--network=host")  # so that an endpoint means what it means outside
        try:
            yield [*command, *self._options, self._image, *step]
        except BaseException:  # a container outlives the command that started it
            subprocess.run([self._engine, "rm", "--force", name], capture_output=True)
            raise

    def _identity(self) -> list[str]:
        """Steps run as the user, who can then read and remove what they write."""
        rootless = self._engine == "podman" and os.getuid() != 0
        return [f"--user={os.getuid()}:{os.getgid()}", *(["--userns=keep-id"] if rootless else [])]

    def _files(self) -> list[str]:
        folders = folders_to_mount(self._shared)
        # SELinux would otherwise want the user's folders relabelled.
        options = ["--security-opt=label=disable", *(_bind(path, path) for path in folders)]
        here = Path.cwd()
        options.append(f"--workdir={here}")
        if not any(map(here.is_relative_to, folders)) and not hides_the_image(here):
            options.append(_mount("type=tmpfs", f"target={here}"))  # relative paths start here
        for key, default in _CREDENTIAL_FILES.items():
            file = Path(os.environ.get(key) or default).expanduser()
            if os.path.isfile(file):
                inside = Path("/run/nhg", key)
                options += [_bind(file, inside, "readonly"), f"--env={key}={inside}"]
        return options


def _bind(source: Path, target: Path, *flags: str) -> str:
    return _mount("type=bind", f"source={source.resolve()}", f"target={target}", *flags)


def _mount(*fields: str) -> str:
    row = io.StringIO()
    csv.writer(row, lineterminator="").writerow(fields)  # a path may hold commas
    return f"--mount={row.getvalue()}"


def _users_options() -> list[str]:
    try:
        return shlex.split(os.environ.get("NHG_CONTAINER_OPTIONS", ""))
    except ValueError as error:
        raise InputError(f"cannot read NHG_CONTAINER_OPTIONS: {error}") from None


def _engine_with(image: str) -> str:
    wanted = os.environ.get("NHG_CONTAINER_ENGINE", "")
    if wanted not in ("", *_ENGINES):
        raise InputError(f"NHG_CONTAINER_ENGINE must be podman or docker, not {wanted!r}")
    engines = [name for name in _ENGINES if wanted in ("", name) and shutil.which(name)]
    if not engines:
        needed = wanted or " or ".join(_ENGINES)
        raise InputError(f"--image needs {needed}: install it, or run without --image")
    answers = []
    for engine in engines:
        command = [engine, "image", "inspect", "--", image]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if result.returncode == 0:
            return engine
        answers.append(f"{engine}: {' '.join(result.stderr.split())}")
    raise InputError(
        f"cannot find the image {image}: pull it, or build it with `make image` "
        f"({'; '.join(answers)})"
    )


def folders_to_mount(shared: Iterable[str]) -> list[Path]:
    """Folders and files, none inside another, in which every local path of `shared` lies."""
    holders = set()
    for address in shared:
        local = address.rpartition("::")[2].removeprefix("file://")
        if local and "://" not in local:
            path = os.path.abspath(os.path.expanduser(local))
            matches = [path] if os.path.exists(path) else glob.glob(path, recursive=True)
            for holder in map(_holder, [Path(path), *_link_targets(matches)]):
                holders |= {holder, holder.resolve()}  # a link is of no use without its target
    return sorted(holder for holder in holders if not holders.intersection(holder.parents))


def hides_the_image(folder: Path) -> bool:
    """Whether a mount on `folder` would hide the image's own programs."""
    return any(Path(needed).is_relative_to(folder) for needed in _IMAGE_FOLDERS)


def _link_targets(paths: Iterable[str]) -> Iterator[Path]:
    """Where the links at or under `paths` lead. Without these, a step would miss their files."""
    waiting, seen = [Path(path) for path in paths], set()
    while waiting:
        path = waiting.pop()
        if path.is_symlink() and os.path.exists(path):
            yield Path(os.path.normpath(path.parent.resolve() / path.readlink()))
        if os.path.isdir(path) and path.resolve() not in seen:
            seen.add(path.resolve())
            waiting += path.glob("[!.]*")


def _holder(path: Path) -> Path:
    """The folder or file to mount for `path`; for a glob or a new path, the nearest that exists."""
    holder = next(holder for holder in (path, *path.parents) if os.path.exists(holder))
    if holder.is_file() and not hides_the_image(holder.parent) and not holder.is_symlink():
        holder = holder.parent  # a file of articles may have its headlines beside it
    if hides_the_image(holder):
        remedy = "move it into a folder of its own" if holder == path else "create its folder first"
        raise InputError(f"a container cannot see {path} without all of {holder}: {remedy}")
    return holder


class Mounts(NamedTuple):
    """The paths and environment variables that a container needs from this machine."""

    paths: list[str]
    variables: dict[str, str]


def with_absolute_backbone(settings: Settings) -> Settings:
    """The settings with the folders of pretrained networks made absolute. Hub names stay."""
    folders = {
        key: os.path.abspath(folder)
        for key in ("backbone", "entailment")
        if (name := getattr(settings.model, key))
        and os.path.isdir(folder := os.path.expanduser(name.removeprefix("file://")))
    }
    return settings.model_copy(update={"model": settings.model.model_copy(update=folders)})


def backbone_mounts(backbone: str | None) -> Mounts:
    """The paths and variables through which a container finds a pretrained backbone."""
    if backbone and os.path.isdir(backbone):
        # A snapshot in the Hugging Face cache holds only links, to files outside it.
        links = (file for file in Path(backbone).rglob("*") if file.is_symlink() and file.exists())
        return Mounts([backbone, *(str(link.resolve()) for link in links)], {})
    return _hub_mounts() if backbone and is_hub_name(backbone) else Mounts([], {})


def reward_mounts(functions: Sequence[str]) -> Mounts:
    """The same for a user's own rewards. Those that are installed here must be in the image."""
    folders = code_folders(functions)
    elsewhere = [folder for folder in folders if folder != os.getcwd()]
    return Mounts(folders, {"PYTHONPATH": os.pathsep.join(elsewhere)} if elsewhere else {})


def _hub_mounts() -> Mounts:
    from huggingface_hub import constants

    variables = {key: value for key, value in os.environ.items() if key.startswith("HF_")}
    # Named even where they are the defaults, since a container has another home.
    folders = {key: value for key, value in variables.items() if key.endswith("_CACHE") and value}
    folders |= {"HF_HOME": constants.HF_HOME, "HF_HUB_CACHE": constants.HF_HUB_CACHE}
    folders = {key: os.path.abspath(os.path.expanduser(path)) for key, path in folders.items()}
    for key, folder in folders.items():
        try:
            os.makedirs(folder, exist_ok=True)  # or the container would be given its parent
        except OSError as error:
            raise InputError(
                f"cannot create {folder} ({error.strerror}): set {key} to a writable folder"
            ) from None
    return Mounts(list(folders.values()), variables | folders)
