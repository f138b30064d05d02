"""One line that says whether two scores may be compared."""

import hashlib
from collections.abc import Sequence

from nhg_core import __version__
from nhg_core.scoring.protocols import Protocol
from nhg_core.text.config import TextConfig
from nhg_core.text.normalise import normalise, split_tokens

_LOWER_CASE = TextConfig(mask_digits=False)  # masking would change the score


def signature(
    protocol: Protocol, references: Sequence[Sequence[str]], split: str | None = None
) -> str:
    english = protocol.language == "en"
    counts = sorted({len(texts) for texts in references})
    fields = {
        "protocol": protocol.name,
        "measure": protocol.measure,
        "flags": protocol.flags,
        "tok": "words" if english else "characters",
        "stem": "porter+wordnet-2.0" if english else "none",
        "split": split,
        "items": len(references),
        "refs": counts[0] if len(counts) == 1 else f"{counts[0]}-{counts[-1]}",
        "checksum": _checksum(protocol, references),
        "nhg": __version__,
    }
    return "|".join(["ROUGE-1.5.5", *(f"{key}:{value}" for key, value in fields.items() if value)])


def _checksum(protocol: Protocol, references: Sequence[Sequence[str]]) -> str:
    """The order of one item's references changes no score, so it does not count here either."""
    digest = hashlib.sha256()
    for texts in references:
        line = "\t".join(sorted(_canonical(protocol, text) for text in texts))
        digest.update(f"{line}\n".encode(errors="replace"))
    return digest.hexdigest()[:12]


def _canonical(protocol: Protocol, reference: str) -> str:
    """One spelling for a reference in its raw file and in any corpus that scores the same."""
    if protocol.language == "zh":
        return " ".join(protocol.tokens(reference))
    if protocol.max_bytes:  # spacing moves the cut, and a corpus keeps these as they are
        return reference.strip()
    return normalise(" ".join(split_tokens(reference.strip())), _LOWER_CASE)
