"""Runs a step in a container, through the command line of podman or Docker.

kfp's DockerRunner is not used: under podman it reports a failed container as a success.
"""

import csv
import io
import os
import shlex
import shutil
import subprocess
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from nhg_core.errors import InputError
from pipelines.step_mounts import folders_to_mount, hides_the_image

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
)

# Variables that name a file, and where their libraries look when they are not set.
_CREDENTIAL_FILES = {
    "AWS_CA_BUNDLE": "",
    "AWS_CONFIG_FILE": "~/.aws/config",
    "AWS_SHARED_CREDENTIALS_FILE": "~/.aws/credentials",
    "AWS_WEB_IDENTITY_TOKEN_FILE": "",
    "GOOGLE_APPLICATION_CREDENTIALS": "~/.config/gcloud/application_default_credentials.json",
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
        found = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if found.returncode == 0:
            return engine
        answers.append(f"{engine}: {' '.join(found.stderr.split())}")
    raise InputError(
        f"cannot find the image {image}: pull it, or build it with `make image` "
        f"({'; '.join(answers)})"
    )
