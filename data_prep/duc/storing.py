"""Storing DUC's sets inside a corpus folder, with their annotations."""

import json
from collections.abc import Collection

from data_prep.duc.reading import Duc, DucDocument
from data_prep.scratch import write_file
from nhg_core.annotation.annotate import annotate
from nhg_core.annotation.record import NO_ANNOTATIONS, Annotations
from nhg_core.corpus.format import ANNOTATION_COLUMNS, DUC_FOLDER, DUC_SETS
from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.storage.folders import file_system
from nhg_core.text.language import ENGLISH

DucSets = dict[str, list[DucDocument]]


def sets_to_store(duc: Duc | None, earlier_corpus: str | None) -> DucSets:
    """The given sets, and the others of a corpus that is carried over, whose annotations stay."""
    earlier = _stored(earlier_corpus) if earlier_corpus else {}
    known = {d.source: d.annotations for documents in earlier.values() for d in documents}

    def inherit(document: DucDocument) -> DucDocument:
        both = zip(document.annotations, known.get(document.source, NO_ANNOTATIONS), strict=True)
        return document._replace(annotations=Annotations(*(new or old for new, old in both)))

    given = duc.sets if duc else {}
    return earlier | {name: list(map(inherit, documents)) for name, documents in given.items()}


def lacking(sets: DucSets, fields: Collection[str]) -> set[str]:
    """The `fields` that some document lacks, and that a tool would have to fill."""
    annotations = [d.annotations for documents in sets.values() for d in documents if d.source]
    return {field for field in fields if not all(getattr(each, field) for each in annotations)}


def store_duc(sets: DucSets, fields: Collection[str], folder: str, approximate: bool) -> None:
    """Write each set into a corpus folder as JSON Lines, annotated with `fields`."""
    for name, documents in sets.items():
        if lacking({name: documents}, fields):
            log.info("annotating %s", name)
        sources, known = [d.source for d in documents], [d.annotations for d in documents]
        rows = (
            {"source": d.source, "references": d.references}
            | {key: value for key, value in annotations._asdict().items() if value}
            for d, annotations in zip(
                documents, annotate(sources, known, fields, ENGLISH, approximate), strict=True
            )
        )
        lines = "".join(json.dumps(row) + "\n" for row in rows)
        write_file(f"{folder}/{DUC_FOLDER}/{name}.jsonl", lines.encode())


def _stored(corpus: str) -> DucSets:
    fs, path = file_system(corpus)
    sets = {}
    for name in DUC_SETS:
        if fs.exists(file := f"{path}/{DUC_FOLDER}/{name}.jsonl"):
            try:
                sets[name] = list(map(_document, fs.cat_file(file).splitlines()))
            except (ValueError, KeyError, TypeError):
                raise InputError(f"{file} is damaged: prepare the corpus again") from None
    return sets


def _document(line: bytes) -> DucDocument:
    row = json.loads(line)
    source, references = row["source"], tuple(row["references"])
    annotations = Annotations(*(row.get(key, "") for key in ANNOTATION_COLUMNS))
    return DucDocument(None, source, references, annotations)
