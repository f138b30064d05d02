"""Which folders of this machine a step's container must see."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from nhg_core.errors import InputError

# A mount on one of these, or above it, would hide the image's own programs.
_IMAGE_FOLDERS = ("/bin", "/etc", "/lib", "/opt/nhg", "/usr/bin", "/usr/lib", "/usr/local/lib")


def folders_to_mount(shared: Iterable[str]) -> list[Path]:
    """Folders and files, none inside another, in which every local path of `shared` lies."""
    places = set()
    for address in shared:
        local = address.rpartition("::")[2].removeprefix("file://")
        if local and "://" not in local:
            path = os.path.abspath(os.path.expanduser(local))
            matches = [path] if os.path.exists(path) else glob.glob(path, recursive=True)
            for place in map(_holder, [Path(path), *_link_targets(matches)]):
                places |= {place, place.resolve()}  # a link is of no use without its target
    return sorted(place for place in places if not places.intersection(place.parents))


def hides_the_image(folder: Path) -> bool:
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
    """For a glob, or a path that is yet to be made, the nearest folder that exists."""
    place = next(place for place in (path, *path.parents) if os.path.exists(place))
    if place.is_file() and not hides_the_image(place.parent) and not place.is_symlink():
        place = place.parent  # a file of articles may have its headlines beside it
    if hides_the_image(place):
        remedy = "move it into a folder of its own" if place == path else "create its folder first"
        raise InputError(f"a container cannot see {path} without all of {place}: {remedy}")
    return place
