"""Reading DUC as NIST distributes it, packed or not, and as the line files of Rush et al. 2015."""

import re
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from data_prep.readers.amr_graphs import graphs_beside
from data_prep.readers.listing import list_files
from nhg_core.annotation.record import NO_ANNOTATIONS, Annotations
from nhg_core.corpus.format import DUC_SETS
from nhg_core.errors import InputError
from nhg_core.storage.folders import file_system
from nhg_core.storage.text_files import check_encoding, decoded, iter_lines, open_binary, unpacked
from nhg_core.text.config import TextConfig
from nhg_core.text.sentences import split_sentences
from nhg_core.text.tokenise import tokenise

_ID = r"[A-Z]{2,4}\d{6,8}[.-]\d+"
_DOCUMENT = re.compile(rf"(?:.*/)?(?P<set>[^/]+)/(?:(?P<id>{_ID})|D\d+\.txt)")
_SUMMARY = re.compile(
    rf"(?>.*?/models/)(?:.*/)?(?P<set>D\d+)\.P\.10\.[A-Z]\.[A-Z]\.(?P<id>{_ID})(?:\.html)?"
)
_REFERENCES = re.compile(r"task1_ref\d+\.txt")
_YEAR = re.compile(r"duc[ _-]?(200[34])", re.IGNORECASE)
_TAR = (".tar", ".tar.gz", ".tgz")

_SHORT_SENTENCE = 130  # characters; a shorter first sentence is joined to the second
_TAG = re.compile(r"</?[A-Z_]+>")
_DATELINE_END = re.compile(r" (?:--|-|_) ")


class DucDocument(NamedTuple):
    """A DUC document: the model's input for it, and its reference summaries."""

    id: str | None  # the line files have none
    source: str
    references: tuple[str, ...]
    annotations: Annotations = NO_ANNOTATIONS


@dataclass(frozen=True)
class Duc:
    """The documents of a DUC folder, by the name of their set."""

    by_set: dict[str, list[DucDocument]]

    @property
    def documents(self) -> list[DucDocument]:
        return [document for documents in self.by_set.values() for document in documents]

    @property
    def sets(self) -> dict[str, list[DucDocument]]:
        """What can be scored: the documents that came with their summaries."""
        summarised = {name: [d for d in self.by_set[name] if d.references] for name in self.by_set}
        return {name: documents for name, documents in summarised.items() if documents}


def read_duc(url: str, *, graphs: bool = False, encoding: str | None = None) -> Duc:
    """Read a DUC folder. With `graphs`, an amr.txt beside an input.txt is read too."""
    check_encoding(encoding)
    files = list_files(url)
    fs, path = file_system(url)
    if not (files or fs.exists(path)):
        raise InputError(f"the DUC folder {url} does not exist")
    by_set = dict(_raw_sets(files, encoding))
    # Line files outrank raw documents, but have no ids.
    for name, documents in _line_files(files, graphs, encoding):
        by_set[name] = documents + [d._replace(references=()) for d in by_set.get(name, []) if d.id]
    if not any(by_set.values()):
        raise InputError(
            f"{url} holds no DUC documents: expected duc2003/ and duc2004/, each with input.txt "
            "and task1_ref0.txt to task1_ref3.txt, or NIST's folders"
        )
    return Duc({name: by_set[name] for name in DUC_SETS if by_set.get(name)})


def input_line(document: str, year: int) -> str:
    """A document's opening, tokenised and in lower case, with its digits.

    This is what `make_DUC.py` of Rush et al. (2015) gives the model.
    """
    text = _TAG.sub(" ", document.partition("<TEXT>")[2] or document)
    text = " ".join(word for word in text.split() if not word.startswith("&"))
    first, second = [*islice(split_sentences(text, TextConfig()), 2), "", ""][:2]
    if len(first) < _SHORT_SENTENCE and second:
        first = f"{first[:-1]} , {second}"
    line = tokenise(first, TextConfig()).lower()
    if "-rrb-" in line or (year == 2003 and "_" in line):
        line = _DATELINE_END.split(line, maxsplit=1)[-1]
    return line.replace("_", ",")


def _line_files(
    files: list[str], graphs: bool, encoding: str | None
) -> Iterator[tuple[str, list[DucDocument]]]:
    for file in files:
        folder, _, name = file.rpartition("/")
        if name != "input.txt" or not _set_of(file):
            continue
        inputs, references = _lines(file, encoding), []
        for other in files:
            if _REFERENCES.fullmatch(other.removeprefix(f"{folder}/")):
                lines = _lines(other, encoding)
                if len(lines) != len(inputs):
                    raise InputError(
                        f"unequal line counts: {other} has {len(lines)} lines and {file} has "
                        f"{len(inputs)}"
                    )
                if "" in lines:
                    raise InputError(f"{other}, line {lines.index('') + 1}: the reference is empty")
                references.append(lines)
        if not references:
            raise InputError(f"{file} has no task1_ref0.txt beside it")
        rows = zip(inputs, *references, strict=True)
        documents = [DucDocument(None, row[0], row[1:]) for row in rows]
        beside = (other for other in files if other.removesuffix(".gz") == f"{folder}/amr.txt")
        if graphs and (graph_file := next(beside, None)):
            with_graphs = zip(
                documents, graphs_beside(inputs, graph_file, file, encoding), strict=True
            )
            documents = [d._replace(annotations=Annotations(amr=graph)) for d, graph in with_graphs]
        yield _set_of(file), documents


def _lines(url: str, encoding: str | None) -> list[str]:
    lines = [line.strip() for line in iter_lines(url, encoding)]
    while lines and not lines[-1]:
        lines.pop()
    return lines


def _raw_sets(files: list[str], encoding: str | None) -> Iterator[tuple[str, list[DucDocument]]]:
    contents = dict(sorted(_raw_files(files, encoding)))
    summaries: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for path, text in contents.items():
        if summary := _SUMMARY.fullmatch(path):
            if not text.strip():
                raise InputError(f"{path}: the reference is empty")
            summaries[summary["set"], summary["id"]][path.rpartition("/")[2]] = " ".join(
                text.strip().splitlines()
            )
    # Other tasks hold copies of task 1's documents, some with their headlines.
    paths = sorted(contents, key=lambda path: not re.search(r"without\.headlines|tasks1and2", path))
    sets: dict[str, list[DucDocument]] = defaultdict(list)
    for path in paths:
        if document := _DOCUMENT.fullmatch(path):
            written = summaries.pop((document["set"][:-1].upper(), document["id"]), {})
            name = _set_of(path) or ("duc2004" if len(document["set"]) > 5 else "duc2003")
            source = input_line(contents[path], year=int(name[3:]))
            references = tuple(text for _, text in sorted(written.items()))
            sets[name].append(DucDocument(document["id"], source, references))
    yield from sets.items()


def _raw_files(files: list[str], encoding: str | None) -> Iterator[tuple[str, str]]:
    for file in files:
        if file.endswith(_TAR):
            yield from _members(file, encoding)
        elif _is_raw(file):
            with open_binary(file) as stream:
                yield file, decoded(stream, encoding, newline="").read()


def _members(url: str, encoding: str | None) -> Iterator[tuple[str, str]]:
    try:
        with open_binary(url) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
            for member in tar:
                path = f"{url}/{member.name}"
                if member.isfile() and _is_raw(path) and (content := tar.extractfile(member)):
                    file = unpacked(content, path, can_seek=False, inside=stream)
                    yield path, decoded(file, encoding, newline="").read()
    except tarfile.TarError as error:
        raise InputError(f"{url} is cut short or damaged: {error}") from None


def _is_raw(path: str) -> bool:
    return bool(_DOCUMENT.fullmatch(path) or _SUMMARY.fullmatch(path))


def _set_of(path: str) -> str:
    years = _YEAR.findall(path)
    return f"duc{years[-1]}" if years else ""
