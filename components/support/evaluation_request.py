"""What `nhg evaluate` is asked to compare, under which names and settings."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Self

from pydantic import Field

from components.support.run_paths import RunPaths, check_paths
from data_prep.config import DataConfig
from nhg_core.config import Config
from nhg_core.errors import InputError
from nhg_core.evaluation.config import EvaluateConfig
from nhg_core.evaluation.systems import RESERVED_NAMES, check_name
from nhg_core.models.backbone.source import is_hub_name
from nhg_core.redaction import redact
from nhg_core.registry.config import RetrainConfig
from nhg_core.runtime import RuntimeConfig
from nhg_core.storage.paths import lies_within

DEFAULT_MODEL = "default"  # as a --model: the pretrained one that `nhg generate` takes
LIVE, PREVIOUS = "live", "previous"  # as a --version

_LONGEST_NAME = 60  # characters, since it names a file


class EvaluationSettings(Config):
    """The groups of a run's settings that an evaluation reads."""

    data: DataConfig = DataConfig()
    evaluate: EvaluateConfig = EvaluateConfig()
    runtime: RuntimeConfig = RuntimeConfig()


class EvaluationRequest(Config):
    """The systems to compare, each by its name."""

    versions: dict[str, str] = Field(default={})  # of the registry: a number, LIVE or PREVIOUS
    models: dict[str, str] = Field(default={})  # a folder, a hub name or DEFAULT_MODEL
    headlines: dict[str, str] = Field(default={})  # a file
    entailment: bool = True

    @classmethod
    def from_options(
        cls,
        models: Sequence[str],
        registry: str | None,
        versions: Sequence[str],
        headlines: Sequence[str],
        entailment: bool,
    ) -> Self:
        """Read the command's options. With no system at all, the default model is evaluated."""
        if versions and not registry:
            raise InputError("--version needs --registry")
        if not (models or registry or headlines):
            models = [DEFAULT_MODEL]
        named_versions = list(map(_named_version, versions or ([LIVE] if registry else [])))
        named_files = list(map(_named_file, headlines))
        taken = [name for name, _ in (*named_versions, *named_files)]
        named_models = list(_named_models(models, taken))
        names = [*taken, *(name for name, _ in named_models)]
        # Some file systems take two names that differ only in case for the same.
        [(commonest, count)] = Counter(map(str.casefold, names)).most_common(1)
        if count > 1:
            raise InputError(f"{count} systems are named {commonest!r}: give each its own name")
        for name in names:
            check_name(name)
            if len(name) > _LONGEST_NAME:
                raise InputError(f"the name {name!r} has over {_LONGEST_NAME} characters")
        return cls(
            versions=dict(named_versions),
            models=dict(named_models),
            headlines=dict(named_files),
            entailment=entailment,
        )

    def stored_inputs(self) -> Iterator[tuple[str, str]]:
        """Each folder or file that is read, with its option."""
        yield from (("--model", url) for url in self.models.values() if not is_hub_name(url))
        yield from (("--headlines", url) for url in self.headlines.values())

    def check_paths(self, paths: RunPaths) -> None:
        """Refuse paths that conflict. This opens nothing, so it also serves before submitting."""
        check_paths(paths, RetrainConfig())
        for option, url in self.stored_inputs():
            if paths.out and lies_within(url, paths.out):
                raise InputError(
                    f"--out {paths.out} is replaced by each evaluation, so it cannot hold "
                    f"{option} {url}: give it a folder of its own"
                )


def _named_version(text: str) -> tuple[str, str]:
    if text in (LIVE, PREVIOUS):
        return text, text
    if not re.fullmatch("[0-9]{1,9}", text):
        raise InputError(f"--version takes a number, {LIVE} or {PREVIOUS}, not {text!r}")
    return f"version-{int(text)}", text


def _named_file(text: str) -> tuple[str, str]:
    name, _, url = text.partition("=")
    if not (name and url) or "://" in name:
        raise InputError(f"--headlines takes NAME=FILE, as in vendor=vendor.txt, not {text!r}")
    return name, url


def _named_models(models: Sequence[str], taken: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each model under the name that it was given, or else under one that its address suggests."""
    given = [_split_name(text) for text in models]
    used = {name.casefold() for name in (*RESERVED_NAMES, *taken, *(name for name, _ in given))}
    for name, url in given:
        if not url:
            raise InputError("--model cannot be empty")
        if not name:
            name, number = _suggested_name(url), 1
            while name.casefold() in used:
                number += 1
                name = f"{_suggested_name(url)}-{number}"
            used.add(name.casefold())
        yield name, url


def _split_name(text: str) -> tuple[str, str]:
    """NAME=MODEL as a pair. The name is empty where the sign is part of a path or a URL."""
    name, equals, url = text.partition("=")
    return (name, url) if equals and "/" not in name and not os.path.exists(text) else ("", text)


def _suggested_name(url: str) -> str:
    """A hub name as it is, or a folder's name. For a run's `model`, it is the run's."""
    if is_hub_name(url):
        return url[: _LONGEST_NAME - 4]
    path = redact(url) if "://" in url else os.path.abspath(os.path.expanduser(url))
    *_, parent, name = path.rstrip("/").split("/")
    return (parent if name == "model" and parent else name)[: _LONGEST_NAME - 4]
