"""Builds the image with Docker, podman or buildah, where pip finds packages as it does here."""

import argparse
import ast
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import unquote

ROOT = Path(__file__).resolve().parents[1]
BUILDERS = {"podman": ["build"], "docker": ["build"], "buildah": ["build", "--layers"]}
PIP_SECTIONS = ("global", "install", ":env:")  # each overrides the one before
PIP_ADDRESSES = ("index-url", "extra-index-url", "find-links")
PIP_OTHERS = ("default-timeout", "no-index", "proxy", "retries", "timeout", "trusted-host")


def main() -> None:
    """Build the image that the command line describes, and print its name."""
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    for name in ("--target", "--image", "--base", "--builder", "--cuda"):
        parser.add_argument(name, default="")
    given, options = parser.parse_known_args()
    target = given.target or "cpu"
    if target not in ("beam", "cpu", "cuda"):
        sys.exit(f"error: TARGET must be cpu, cuda or beam, not {target}")
    if given.cuda and not (target == "cuda" and re.fullmatch(r"cu\d{3}", given.cuda)):
        sys.exit("error: TORCH_BUILD goes with TARGET=cuda, and is a name such as cu126")
    builder = choose_builder(given.builder)
    image = given.image or default_name(given.cuda or target)
    command = [builder, *BUILDERS[builder], "--target", target, "--tag", image]
    if given.base:
        command += ["--build-arg", f"BASE={given.base}"]
    if given.cuda:
        command += ["--build-arg", f"TORCH_BUILD={given.cuda}"]
    with tempfile.TemporaryDirectory() as scratch:
        command += pip_options(pip_settings(), target, Path(scratch))
        if subprocess.run([*command, *options, str(ROOT)], stdout=sys.stderr).returncode:
            sys.exit(f"error: {builder} could not build {image}")
    print(image)


def choose_builder(wanted: str) -> str:
    """The builder that was asked for, or else the first that is installed."""
    builders = [name for name in BUILDERS if wanted in ("", name) and shutil.which(name)]
    if not builders:
        problem = f"BUILDER={wanted} cannot be used" if wanted else "nothing here builds images"
        sys.exit(f"error: {problem}: install and choose one of {', '.join(BUILDERS)}")
    return builders[0]


def default_name(target: str) -> str:
    """The image's tag for this version and target."""
    [version] = re.findall(r'__version__ = "(.+)"', (ROOT / "nhg_core/__init__.py").read_text())
    return f"nhg:{version}" if target == "cpu" else f"nhg:{version}-{target}"


def pip_settings() -> dict[str, str]:
    """pip's settings, from its files and the environment. None where this Python has no pip."""
    command = [sys.executable, "-m", "pip", "config", "list"]
    lines = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    pairs = [line.split("=", 1) for line in lines]
    return {
        key.removeprefix(f"{section}."): ast.literal_eval(value)
        for section in PIP_SECTIONS
        for key, value in pairs
        if key.startswith(f"{section}.")
    }


def pip_options(settings: dict[str, str], target: str, scratch: Path) -> list[str]:
    """The builder's options that carry `settings` into the build, which cannot see this disk."""
    kept = {key: settings[key].split() for key in PIP_OTHERS if key in settings}
    for key in PIP_ADDRESSES:
        kept[key] = [url for url in settings.get(key, "").split() if re.match("https?://", url)]
    lines = [f"{key} = {' '.join(values)}\n" for key, values in kept.items() if values]
    (scratch / "pip.conf").write_text("".join(["[global]\n", *lines]))
    options = ["--secret", f"id=pip-config,src={scratch / 'pip.conf'}"]
    if "cert" in settings:
        options += ["--secret", f"id=pip-cert,src={os.path.expanduser(settings['cert'])}"]

    (wheels := scratch / "wheels").mkdir()
    for wheel in locked_wheels(settings.get("find-links", "").split(), target):
        shutil.copy2(wheel, wheels)
    return [*options, "--build-context", f"wheels={wheels}"]


def locked_wheels(links: list[str], target: str) -> list[Path]:
    """The wheels in pip's local `find-links` folders that fit the lock file and the target."""
    lock = (ROOT / "requirements.lock").read_text()
    pins = {(name.replace("-", "_"), pin) for name, pin in re.findall(r"(\S+)==(\S+)", lock)}
    wheels = []
    for link in links:
        folder = unquote(link.removeprefix("file://")) if link.startswith("file://") else link
        for wheel in sorted(Path(folder).expanduser().glob("*-*-*.whl")):
            name, version = wheel.name.lower().split("-")[:2]
            public, _, build = version.partition("+")
            # pip prefers a labelled build, so one for the other target must stay out of sight.
            if (name, public) in pins and (not build or (build == "cpu") == (target == "cpu")):
                wheels.append(wheel)
    return wheels


if __name__ == "__main__":
    main()
