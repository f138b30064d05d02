"""The finished chunks of a decoding step, on disk or in a bucket, for a retry to find."""

import gzip
import json
from contextlib import suppress

from fsspec.implementations.local import LocalFileSystem

from nhg_core.corpus.evaluation_set import EvaluationSet
from nhg_core.logs import log
from nhg_core.storage.digests import digest
from nhg_core.storage.folders import file_system

# Items that are searched together. A killed step loses at most so many.
CHUNK_SIZE = 2_048
CHECKED_CHUNK_SIZE = 32  # for a model that checks its headlines, which takes seconds an article


class ChunkStore:
    """A folder for one model, settings and code, with a file for each chunk of articles.

    A file is named for its articles and holds its own checksum, so steps that share the folder
    need no lock. A store that fails costs the chance to resume, but never the step.
    """

    def __init__(self, url: str) -> None:
        self._url = url
        self._fs, self._path = file_system(url)
        self._is_local = isinstance(self._fs, LocalFileSystem)
        self._has_warned = False

    def read(self, items: EvaluationSet) -> list[str] | None:
        """The lines that an earlier attempt saved for these items, if any."""
        try:
            return list(json.loads(gzip.decompress(self._fs.cat_file(self._file(items)))))
        except Exception:  # missing, cut short or out of reach
            return None

    def write(self, items: EvaluationSet, lines: list[str]) -> None:
        """Save a chunk's headlines, and after them any checks. The first failure is logged."""
        try:
            if self._is_local:  # in a store, this would try to make the bucket
                self._fs.makedirs(self._path, exist_ok=True)
            self._fs.pipe_file(self._file(items), gzip.compress(json.dumps(lines).encode()))
        except Exception as error:  # each store has errors of its own
            if not self._has_warned:
                log.warning("could not save decoded headlines in %s: %s", self._url, error)
            self._has_warned = True

    def clear(self) -> None:
        """Remove every chunk, once the step's output is whole."""
        try:
            self._fs.invalidate_cache()
            # Not `rm`, which reads its path as a pattern.
            for file in self._fs.find(self._path):
                with suppress(FileNotFoundError):
                    self._fs.rm_file(file)
        except Exception as error:
            log.warning("could not remove the decoded headlines in %s: %s", self._url, error)
        if self._is_local:
            with suppress(OSError):
                self._fs.rmdir(self._path)

    def _file(self, items: EvaluationSet) -> str:
        articles = items.written or items.sources, items.texts, items.annotations
        name = digest([items.protocol, *articles])
        return f"{self._path}/{items.name}-{name}.json.gz"
