"""A registry's record of the corpora that passed the data check.

Each has two files under `checks/`: `000001-<fingerprint>.json` with its profile, and a `.bin` with
the keys of its rows. The profile is written last.
"""

import re

from nhg_core.corpus.anomalies import Baseline, CorpusProfile
from nhg_core.corpus.overlap import NO_HASHES, Hashes, from_bytes, to_bytes
from nhg_core.errors import InputError
from nhg_core.registry.format import CHECKS
from nhg_core.storage.exclusive import create_exclusively
from nhg_core.storage.folders import file_system, reaching

_PROFILE_FILE = re.compile(r"/(\d+-[^/]*)\.json$")


class Baselines:
    """The profiles that the data check compares a new corpus with."""

    def __init__(self, registry_url: str) -> None:
        self._url = f"{registry_url}/{CHECKS}"
        self._fs, self._path = file_system(self._url)
        with reaching("read", self._url):
            files = self._fs.ls(self._path, detail=False) if self._fs.exists(self._path) else []
        self._names = sorted(match[1] for match in map(_PROFILE_FILE.search, files) if match)

    def current(self, live_corpus: str | None) -> Baseline | None:
        """The live model's corpus, with all that has passed the check or was accepted since."""
        if not self._names:
            return None
        since = self._since(live_corpus) or self._names[-1:]
        read = articles = 0
        for profile in map(self._profile, since):
            # Shrinking counts from the largest, or it could go unseen a little at a time.
            read = profile.read if profile.accepted else max(read, profile.read)
            articles = profile.articles if profile.accepted else max(articles, profile.articles)
        return Baseline(profile, self._keys(since[-1]), read, articles)

    def keys_of(self, corpus: str) -> Hashes:
        """The row keys of the corpus with this fingerprint; none if it was never checked."""
        return self._keys(since[0]) if (since := self._since(corpus)) else NO_HASHES

    def add(self, profile: CorpusProfile, keys: Hashes) -> None:
        """Record a corpus that passed, unless it is the latest already."""
        if self._names:
            latest = self._profile(self._names[-1])
            if (latest.corpus, latest.read, latest.broken_files) == (
                (profile.corpus, profile.read, profile.broken_files)
            ):
                return
        number = 1 + max((int(name.partition("-")[0]) for name in self._names), default=0)
        stem = f"{self._path}/{number:06}-{profile.corpus}"
        with reaching("write", self._url):
            create_exclusively(self._fs, f"{stem}.bin", to_bytes(keys))
            content = profile.model_dump_json(indent=2).encode() + b"\n"
            create_exclusively(self._fs, f"{stem}.json", content)

    def _since(self, corpus: str | None) -> list[str]:
        """The names from the last record of this corpus onwards."""
        indices = [i for i, name in enumerate(self._names) if name.partition("-")[2] == corpus]
        return self._names[indices[-1] :] if indices else []

    def _profile(self, name: str) -> CorpusProfile:
        with reaching("read", self._url):
            content = self._fs.cat_file(f"{self._path}/{name}.json")
        try:
            return CorpusProfile.model_validate_json(content)
        except ValueError:
            raise InputError(f"{self._url}/{name}.json is damaged: restore it") from None

    def _keys(self, name: str) -> Hashes:
        with reaching("read", self._url):
            return from_bytes(self._fs.cat_file(f"{self._path}/{name}.bin"), f"{self._url}/{name}")
