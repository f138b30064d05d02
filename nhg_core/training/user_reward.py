"""A user's own reward, named `module:function`: importing it, calling it, and its code's digest."""

import ast
import os
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import redirect_stdout, suppress
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec
from math import isfinite
from pathlib import Path
from reprlib import repr as brief
from typing import Any

from nhg_core.errors import InputError
from nhg_core.storage.digests import digest, file_digest

_OWN_PACKAGES = {"components", "data_prep", "nhg_core", "pipelines"}  # in every digest already


class UserReward:
    """`function(headlines, references, articles)`. Any fault of its own is an `InputError`."""

    def __init__(self, name: str) -> None:
        self._name = name
        module, _, path = name.partition(":")
        if _find(module.partition(".")[0]) is None:
            raise InputError(
                f"cannot find the module of the reward {name}: put it in the current folder or on "
                "PYTHONPATH. On a cluster, install it in the image"
            )
        try:
            with redirect_stdout(sys.stderr):
                imported = import_module(module)
        except (Exception, SystemExit) as error:
            raise InputError(f"cannot import the reward {name}: {_describe(error)}") from None
        self._function: Any = imported
        for attribute in path.split("."):
            self._function = getattr(self._function, attribute, None)
        if not callable(self._function):
            file = getattr(imported, "__file__", None) or module
            raise InputError(f"cannot find the reward {name}: {file} has no function {path}")

    def __call__(
        self, headlines: Sequence[str], references: Sequence[str], articles: Sequence[str]
    ) -> list[float]:
        try:
            with redirect_stdout(sys.stderr):
                result = self._function(list(headlines), list(references), list(articles))
        except (Exception, SystemExit) as error:
            raise InputError(f"the reward {self._name} raised {_describe(error)}") from None
        rewards = _numbers(result)
        if rewards is None or len(rewards) != len(headlines):
            raise InputError(
                f"the reward {self._name} returned {brief(result)} for {len(headlines)} headlines: "
                "return a list with one number for each"
            )
        for headline, reward in zip(headlines, rewards, strict=True):
            if not isfinite(reward):
                value = "NaN" if reward != reward else reward
                raise InputError(
                    f"the reward {self._name} returned {value} for the headline {headline!r}: "
                    "return finite numbers"
                )
        return rewards


def code_digest(names: Sequence[str]) -> str:
    """A digest for each of these rewards, joined by spaces. A reward that is faulty raises now."""
    return " ".join(map(_digest, names))


def _digest(name: str) -> str:
    """It covers the package and what that imports: a library by its version, and no data files."""
    UserReward(name)
    own, libraries = _packages([name])
    files = {
        file.relative_to(_root(spec, file)).as_posix(): file_digest(file)
        for spec in own
        for file in _source_files(spec)
    }
    owners = packages_distributions() if libraries else {}
    versions = {owner: version(owner) for module in libraries for owner in owners.get(module, ())}
    return digest([files, versions])


def code_folders(names: Sequence[str]) -> list[str]:
    """The folders from which these rewards import code that is not installed."""
    specs = (spec for spec in _packages(names)[0] if not _is_installed(spec))
    return sorted({str(_root(spec, file)) for spec in specs for file in _source_files(spec)})


def _packages(names: Iterable[str]) -> tuple[list[ModuleSpec], list[str]]:
    """The top-level modules of the user's own, and the names of the libraries that they import."""
    named = {name.partition(":")[0].partition(".")[0] for name in names}
    waiting, seen = sorted(named), {*named, *_OWN_PACKAGES, *sys.stdlib_module_names}
    own, libraries = [], []
    for name in waiting:
        if (spec := _find(name)) is None:
            continue
        if name not in named and _is_installed(spec):
            libraries.append(name)
            continue
        own.append(spec)
        imported = {module for file in _source_files(spec) for module in _imports(file)}
        waiting += sorted(imported - seen)
        seen |= imported
    return own, libraries


def _find(module: str) -> ModuleSpec | None:
    # Last, so that a user's `components.py` cannot stand in for ours.
    if (here := os.getcwd()) not in sys.path:
        sys.path.append(here)
    invalidate_caches()
    with suppress(ValueError):  # of `__main__`, which no other process could import
        return find_spec(module)
    return None


def _source_files(spec: ModuleSpec) -> list[Path]:
    if folders := spec.submodule_search_locations:
        return sorted(file for folder in folders for file in Path(folder).rglob("[!.]*.py"))
    return [Path(spec.origin)] if spec.origin and spec.has_location else []


def _root(spec: ModuleSpec, file: Path) -> Path:
    """The folder on the import path in which a module's file was found."""
    folders = map(Path, spec.submodule_search_locations or ())
    return next(filter(file.is_relative_to, folders), file).parent


def _is_installed(spec: ModuleSpec) -> bool:
    path = Path(next(iter(spec.submodule_search_locations or ()), spec.origin or ""))
    is_in_site = bool({"site-packages", "dist-packages"}.intersection(path.parts))
    return is_in_site or path.is_relative_to(sysconfig.get_path("stdlib"))


def _imports(file: Path) -> Iterator[str]:
    """The top-level modules that a file names, inside its functions too."""
    with suppress(SyntaxError, ValueError):  # a file that the reward never imports may be broken
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]


def _numbers(result: Any) -> list[float] | None:
    """A list, tuple, array or tensor of numbers as floats, and anything else as None."""
    values = result.tolist() if hasattr(result, "tolist") else result
    if isinstance(values, list | tuple) and not any(isinstance(v, str | bytes) for v in values):
        with suppress(TypeError, ValueError, OverflowError):
            return list(map(float, values))
    return None


def _describe(error: BaseException) -> str:
    """An exception on one line, with the deepest line of the user's own code."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)[1:]
        if not any(part in frame.filename for part in ("-packages", "importlib"))
    ]
    where = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}{where}"
