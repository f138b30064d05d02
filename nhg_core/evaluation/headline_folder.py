"""Headlines on their way to evaluation: what is asked for, their folder, and the lead baseline."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from nhg_core.checks.support import Check, HeadlineWarning
from nhg_core.config import Config
from nhg_core.corpus.evaluation_set import REPORTED_SETS, EvaluationSet
from nhg_core.evaluation.faithfulness import SetChecks
from nhg_core.storage.folders import FolderFormat
from nhg_core.text.config import TextConfig
from nhg_core.text.language import Language
from nhg_core.text.tokenise import normalise, tokenise_headline

if TYPE_CHECKING:
    from nhg_core.corpus.evaluation_set import LazyEvaluationSet
    from nhg_core.corpus.reading import Corpus

# In characters: Rush et al.'s PREFIX, and the mean length of an LCSTS headline.
_LEAD_WITH_SPACES, _LEAD_WITHOUT_SPACES = 75, 18

CHECKS_SUFFIX = ".checks.jsonl"  # a line for each headline, if the manifest has `checked_by`

HEADLINES = FolderFormat(
    "headlines",
    version=1,
    entries=frozenset(name + end for name in REPORTED_SETS for end in (".txt", CHECKS_SUFFIX)),
)


class HeadlineFiles(Mapping[str, list[str]]):
    """A system's headlines by set. Each use reads the file, so that none stay in memory."""

    def __init__(
        self, files: Mapping[str, Path], printed: Sequence[str] = (), checked_by: str | None = None
    ) -> None:
        self.files = files
        self.printed = printed  # the sets whose headlines are as printed, and not tokens
        self._checked_by = checked_by

    def __getitem__(self, name: str) -> list[str]:
        with self.files[name].open("rb") as stream:
            return [line[:-1].decode() for line in stream]

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def checks(self) -> dict[str, SetChecks]:
        """The checks that decoding stored, by set. A model without an entailment model has none."""
        if not (score := self._checked_by):
            return {}
        stored = {name: file.with_suffix(CHECKS_SUFFIX) for name, file in self.files.items()}
        return {
            name: SetChecks(score, self[name], list(map(parse_check, lines)))
            for name, file in stored.items()
            for lines in [file.read_bytes().splitlines()]
        }

    def set_sizes(self) -> tuple[int, int]:
        """How many validation and test items were decoded."""
        return len(self.get("validation", ())), len(self.get("test", ()))


def write_lines(file: Path, lines: Iterable[str]) -> None:
    """Write UTF-8 lines, each ended by a line feed on any system."""
    with file.open("wb") as stream:
        stream.writelines(f"{line}\n".encode() for line in lines)


def check_line(check: Check) -> str:
    """A check as a line of JSON."""
    warnings = [warning._asdict() for warning in check.warnings]
    return json.dumps({"support": check.support, "warnings": warnings})


def parse_check(line: str | bytes) -> Check:
    """Read what `check_line` wrote."""
    stored = json.loads(line)
    return Check(stored["support"], tuple(HeadlineWarning(**own) for own in stored["warnings"]))


@contextmanager
def open_headlines(url: str) -> Iterator[HeadlineFiles]:
    """Open a folder's headlines, which can be read until the context ends."""
    with HEADLINES.reading(url) as (folder, manifest, _):
        files = {name: folder / f"{name}.txt" for name in manifest["sets"]}
        yield HeadlineFiles(files, manifest.get("printed", ()), manifest.get("checked_by"))


def read_headlines(url: str) -> dict[str, list[str]]:
    """All of a folder's headlines, by the name of the set."""
    with open_headlines(url) as headlines:
        return dict(headlines)


def in_tokens(headlines: HeadlineFiles, text: TextConfig) -> Mapping[str, Sequence[str]]:
    """The headlines with the printed ones as a corpus's tokens, to stand beside a word model's."""
    if not headlines.printed:
        return headlines
    return dict(headlines) | {
        name: [normalise(tokenise_headline(line, text), text) for line in headlines[name]]
        for name in headlines.printed
    }


class DecodeRequest(Config):
    """What the decoding step is asked for. The default is all sets, under the model's settings."""

    sets: tuple[str, ...] = REPORTED_SETS
    changes: dict[str, Any] = Field(default_factory=dict)  # over the model's `decode.` settings
    key: str = ""  # by which a study finds these headlines again


def requested_sets(
    corpus: "Corpus",
    names: Sequence[str],
    validation_size: int | None,
    test_size: int | None = None,
) -> list["LazyEvaluationSet"]:
    """The sets of `names` that the corpus has. Its test set stands in for any that it lacks."""
    sets, wanted = corpus.reported_sets(validation_size, test_size), set(names)
    if wanted - {items.name for items in sets}:
        wanted.add("test")
    return [items for items in sets if items.name in wanted]


def references_digest(chunks: Iterable[EvaluationSet]) -> str:
    """A digest that is equal for corpora with the same items, however each tokenises them."""
    checksum = hashlib.sha256()
    for chunk in chunks:
        for texts in chunk.references:
            checksum.update(json.dumps([chunk.name, *("".join(t.split()) for t in texts)]).encode())
    return checksum.hexdigest()[:24]


def lead_headlines(items: EvaluationSet) -> list[str]:
    """The baseline that any model must beat: the opening of each article."""
    if items.is_as_written:
        return [_printed_lead(text, items.language) for text in items.sources]
    if not (language := items.language).has_spaces:
        size = _LEAD_WITHOUT_SPACES * language.tokens_per_word
        return [source.replace(" ", "")[:size] for source in items.sources]
    return [source[:_LEAD_WITH_SPACES].rstrip() for source in items.sources]


def _printed_lead(text: str, language: Language) -> str:
    """The opening on one line. Half a word would count as a name that the article lacks."""
    line = " ".join(text.split())
    if not language.has_spaces:
        return line[: _LEAD_WITHOUT_SPACES * language.tokens_per_word]
    return f"{line} "[: _LEAD_WITH_SPACES + 1].rpartition(" ")[0] or line[:_LEAD_WITH_SPACES]
