"""What the decoding step is asked for, where that is not all sets under the model's settings."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from pydantic import Field

from nhg_core.config import Config
from nhg_core.corpus.evaluation_set import REPORTED_SETS, EvaluationSet

if TYPE_CHECKING:
    from nhg_core.corpus.reading import Corpus
    from nhg_core.corpus.stored_set import StoredSet


class DecodeRequest(Config):
    sets: tuple[str, ...] = REPORTED_SETS
    changes: dict[str, Any] = Field(default_factory=dict)  # over the model's `decode.` settings
    key: str = ""  # by which a study finds these headlines again


def requested_sets(
    corpus: "Corpus",
    names: Sequence[str],
    validation_size: int | None,
    test_size: int | None = None,
) -> list["StoredSet"]:
    """Those of `names` that the corpus has. Its test set stands in for any that it lacks."""
    sets, wanted = corpus.reported_sets(validation_size, test_size), set(names)
    if wanted - {it.name for it in sets}:
        wanted.add("test")
    return [it for it in sets if it.name in wanted]


def references_digest(chunks: Iterable[EvaluationSet]) -> str:
    """The same for two corpora with the same items, however each divides its text into words."""
    checksum = hashlib.sha256()
    for chunk in chunks:
        for texts in chunk.references:
            checksum.update(json.dumps([chunk.name, *("".join(t.split()) for t in texts)]).encode())
    return checksum.hexdigest()[:24]
