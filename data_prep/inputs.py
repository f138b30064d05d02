"""Recognising which kind of raw corpus an input is, and checking it. Nothing here imports Beam."""

import glob
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING, Literal

from data_prep.config import DataConfig
from data_prep.corpora.base import RawCorpus
from data_prep.corpora.combined import Member, combine
from data_prep.corpora.exported import EXPORT, open_exported
from data_prep.corpora.gigaword import open_gigaword
from data_prep.corpora.lcsts import open_lcsts
from data_prep.corpora.parallel import (
    companions,
    find_parallel_files,
    open_parallel_files,
    split_of,
)
from data_prep.duc.reading import read_duc
from data_prep.readers.listing import is_clutter, list_files
from data_prep.readers.records import Article
from data_prep.readers.splits import splits_by_name
from nhg_core.corpus.format import SCORED, read_corpus_manifest
from nhg_core.errors import InputError
from nhg_core.redaction import redact
from nhg_core.storage.folders import file_system
from nhg_core.storage.inventory import MANIFEST
from nhg_core.storage.text_files import open_binary, sample_text
from nhg_core.text.language import ENGLISH

if TYPE_CHECKING:
    from data_prep.duc.storing import DucSets

Benchmark = Literal["gigaword", "lcsts"]
GivenSplits = Mapping[str, str]  # inputs of their own, by the split that each is for

_OPENINGS: dict[Benchmark, re.Pattern[str]] = {
    "gigaword": re.compile(r'\s*(<[?!][^>]*>\s*)*(<(FILE|GWENG)\b[^>]*>\s*)?<DOC\s+id="'),
    "lcsts": re.compile(r"\s*<doc id=[^>]*>\s*<(human_label|summary)>"),
}
_USUAL_NAMES: dict[Benchmark, re.Pattern[str]] = {
    "gigaword": re.compile(r"/[a-z]{3}_eng_\d{6}(\.xml)?(\.gz)?$", re.IGNORECASE),
    "lcsts": re.compile(r"/PART_I{1,3}(\.txt)?(\.gz)?$", re.IGNORECASE),
}
_HUB_NAME = re.compile(r"hf:.+|[\w-]+(/[\w.-]+)?(:[\w.-]+)?")
_DOCUMENTATION = re.compile(r"/(docs?|dtd)/[^/]+$")  # LDC ships tables of statistics there
_FILES_TO_PROBE = 30
_ANY_SPLIT = (None, "train", *SCORED)
# These describe the main input. One that is given for a split is recognised on its own.
_OF_ONE_INPUT = ("format", "recipe", "tokenized", "amr_column", "keep_unlabelled")
_OPTIONAL_COLUMNS = ("date_column", "section_column")
_OF_ONE_TABLE = ("headline_column", "body_column", "encoding", *_OPTIONAL_COLUMNS)


def is_local(source: str) -> bool:
    """Whether `source` is a path or glob on disk, as against a URL or a hub data set's name."""
    if "://" in source:
        return source.startswith("file://")
    path = os.path.expanduser(source)
    if os.path.exists(path) or glob.has_magic(path) or not _HUB_NAME.fullmatch(source):
        return True
    has_file_suffix = os.path.splitext(path)[1][1:].isalpha() and ":" not in path
    return has_file_suffix or os.path.isdir(os.path.dirname(path))


def check_inputs(
    source: str, config: DataConfig, duc: str | None = None, given: GivenSplits | None = None
) -> None:
    """Raise `InputError` for what would stop `prepare_corpus` at its start."""
    graphs = "amr" in config.annotation_fields
    duc_data = None if duc is None else read_duc(duc, graphs=graphs, encoding=config.encoding)
    main = open_source(source, config)
    opened = with_given(main, given or {}, config)
    if config.annotation_fields:
        from data_prep.corpora.prepared import PreparedCorpus  # these import pyarrow
        from data_prep.duc.storing import sets_to_store

        sets = sets_to_store(duc_data, source if isinstance(main, PreparedCorpus) else None)
        check_annotators(opened, sets, config)


def check_annotators(raw: RawCorpus, duc: "DucSets", config: DataConfig) -> bool:
    """Raise `InputError` if an annotation is asked for that neither input nor a tool can give.

    Returns whether the corpus's AMR graphs will be approximate ones.
    """
    if not (wanted := config.annotation_fields):
        return False
    from data_prep.duc.storing import lacking  # imports pyarrow
    from data_prep.job.annotating import gets_approximate_graphs
    from nhg_core.annotation.annotate import require_tools

    approximate = "amr" in wanted and gets_approximate_graphs(raw, duc)
    require_tools(set(wanted) - raw.provided_annotations(), raw.text.language, approximate)
    try:
        require_tools(lacking(duc, wanted), ENGLISH, approximate)
    except InputError as error:
        raise InputError(f"for the DUC documents, {error}") from None
    return approximate


def open_source(source: str, config: DataConfig) -> RawCorpus:
    """Recognise an input, and open it as a raw corpus.

    `config.format` names the kind of a folder's main files. Others with pairs are read too.
    """
    wanted = config.format
    stored = _folder_kind(source) if wanted in (None, "parallel") and _is_stored(source) else None
    if stored == EXPORT.kind:
        return open_exported(source, config.without_context())
    if wanted == "corpus" or (wanted is None and stored):
        from data_prep.corpora.prepared import open_prepared  # imports pyarrow

        return open_prepared(source, read_corpus_manifest(source), config.without_context())
    may_be_benchmark = wanted in (*_OPENINGS, "parallel") or (not wanted and _is_stored(source))
    files = _listed(source) if may_be_benchmark else []
    raw = {
        kind: _files_of(kind, files, config.encoding, certain=wanted == kind) for kind in _OPENINGS
    }
    if wanted in _OPENINGS and not raw[wanted]:
        raise InputError(
            f"{source} holds no raw {wanted} files. Unpack a tar or zip file first; "
            "for other formats use python -m data_prep.pairs"
        )
    if config.recipe != "default" and not raw["gigaword"]:
        raise InputError(f"the {config.recipe} recipe is for raw Gigaword, which {source} is not")
    taken = set(chain(*raw.values()))
    others = [file for file in files if file not in taken]
    parallel = find_parallel_files(others)
    if not (taken or wanted == "parallel" or any(parallel.values())):
        from data_prep.corpora.articles import open_archive

        return open_archive(source, config)
    if config.amr_column:
        raise InputError(f"amr_column is for tables, and {source} is not one")

    lines = (
        [Member(open_parallel_files(others, config), {})]
        if wanted == "parallel" or parallel
        else []
    )
    paired = {*parallel, *parallel.values()}
    rest = [
        file for file in others if not (file in paired or (taken and _DOCUMENTATION.search(file)))
    ]
    named = dict(zip(files, splits_by_name(files), strict=True))
    tables = list(_tables({file: named[file] for file in rest}, config))
    # The standard test set must not be mixed with the raw months that it was drawn from.
    splits = {*map(split_of, parallel), *(table.moves.get(None) for table in tables)}
    members = [
        Member(
            opener(raw[kind], config.without_context()), dict.fromkeys(splits.intersection(SCORED))
        )
        for kind, opener in zip(_OPENINGS, (open_gigaword, open_lcsts), strict=True)
        if raw[kind]
    ]
    tables.sort(key=lambda table: bool(table.moves))
    trains = any(split_of(file) not in SCORED for file in parallel)
    members += lines + tables if trains else tables + lines
    return combine(members)  # the first sets the policy, so it is one that trains


def with_given(main: RawCorpus, given: GivenSplits, config: DataConfig) -> RawCorpus:
    """Replace splits of `main` by inputs of their own. Its pairs for those are dropped."""
    members = [Member(main, dict.fromkeys(given))]
    for split, source in given.items():
        opened = _open_given(source, config)
        records = chain.from_iterable(map(opened.read, opened.input_shards))
        moves: dict[str | None, str | None] = dict.fromkeys(_ANY_SPLIT, split)
        own = set()
        for record in records:
            own |= {record.split} if isinstance(record, Article) else set()
            if split in own:
                moves = dict.fromkeys(_ANY_SPLIT) | {split: split}
                break
        if len(own) > 1 and split not in own:
            raise InputError(
                f"--{split} {source} has splits of its own, and {split} is not among them: "
                "name just the files to use"
            )
        members.append(Member(opened, moves))
    _check_feedback_columns(combined := combine(members), main, config)
    return combined


def _check_feedback_columns(raw: RawCorpus, main: RawCorpus, config: DataConfig) -> None:
    """Refuse a named column of feedback that no file has."""
    named = {"weight": config.weight_column, "rejected": config.rejected_column}
    if not any(named.values()):
        return
    from data_prep.corpora.prepared import PreparedCorpus  # these import pyarrow
    from data_prep.readers.shards import shard_columns

    if isinstance(main, PreparedCorpus):  # it has refused any other columns than its own
        return
    tables = list(filter(shard_columns, raw.input_shards))
    for role, name in named.items():
        if not name or any(f", {role} column " in shard_columns(shard) for shard in tables):
            continue
        records = chain.from_iterable(map(raw.read, tables))  # a JSON field may first appear late
        if not any(getattr(record, role, "") for record in records):
            seen = next(iter(chosen_columns(raw)), "The input is not a table")
            raise InputError(
                f"no file has the column {name!r}: correct --{role}-column, or leave it out. {seen}"
            )


def chosen_columns(raw: RawCorpus) -> list[str]:
    """A line for each choice of columns, with the files that it was made for. Nothing is read."""
    from data_prep.readers.shards import shard_columns

    files = defaultdict(list)
    for shard in raw.input_shards:
        if columns := shard_columns(shard):
            files[columns].append(redact(raw.name(shard)))
    return [
        f"{first}{f' and {len(others):,} more' if others else ''}: {columns}"
        for columns, (first, *others) in files.items()
    ]


def named_with(source: str) -> list[str]:
    """The other file of a pair of parallel files, where `source` names just one of the two."""
    if not (source and _is_stored(source)) or source.startswith(("http://", "https://")):
        return []
    fs, _ = file_system(source)
    with suppress(Exception):  # whatever is wrong with the address, listing it reports
        if fs.isfile(file_system(source)[1]):
            [file] = list_files(source)
            return [other for other in companions(file) if fs.isfile(other)]
    return []


def _open_given(source: str, config: DataConfig) -> RawCorpus:
    """Open the input for one split. The main input's column names apply if this one has them."""

    def opened(*ignored: str) -> RawCorpus:
        kept = config.model_dump(exclude={*_OF_ONE_INPUT, *ignored}, exclude_defaults=True)
        return open_source(source, DataConfig(**kept))

    given = config.model_dump(exclude_none=True).keys()
    for ignored, dispensable in ((), _OPTIONAL_COLUMNS), (_OPTIONAL_COLUMNS, _OF_ONE_TABLE):
        if given & set(dispensable):
            with suppress(InputError):
                return opened(*ignored)
    return opened(*_OF_ONE_TABLE)


def _is_stored(source: str) -> bool:
    return "://" in source or is_local(source)


def _listed(source: str) -> list[str]:
    if not (files := list_files(source)):
        fs, path = file_system(source)
        state = "is empty" if fs.exists(path) else "does not exist"
        raise InputError(f"{source} {'matches no files' if '*' in source else state}")
    return sorted({*files, *named_with(source)})


def _tables(files: Mapping[str, str | None], config: DataConfig) -> Iterator[Member]:
    """Archives among the notes and checksums that lie beside a benchmark's files.

    `files` gives the split that each one's names assign.
    """
    if not files:
        return
    from data_prep.corpora.articles import open_archive
    from data_prep.readers.detect import claims_to_be_a_table
    from data_prep.readers.tables import NoTableError

    for file, split in files.items():
        name = file.rpartition("/")[2]
        if is_clutter(name):
            continue
        try:
            table = open_archive(file, config.model_copy(update={"format": None}))
        except NoTableError:
            if claims_to_be_a_table(name):
                raise
            continue
        moves = dict.fromkeys((None, "train"), split) if split in SCORED else {}
        yield Member(table, moves)


def _folder_kind(source: str) -> str | None:
    """What a folder that NHG wrote holds, such as "corpus"."""
    fs, path = file_system(source)
    if source.startswith(("http://", "https://")):
        return None
    try:
        manifest = json.loads(fs.cat_file(f"{path}/{MANIFEST}"))
    except Exception:  # whatever is wrong with the address, listing it reports
        return None
    is_ours = isinstance(manifest, dict) and {"kind", "format_version"} <= manifest.keys()
    return str(manifest["kind"]) if is_ours else None


def _files_of(
    kind: Benchmark, files: list[str], encoding: str | None, *, certain: bool
) -> list[str]:
    """The files of one kind, apart from the notes and checksums that are shipped with them."""

    def is_of_kind(file: str) -> bool:
        if _USUAL_NAMES[kind].search(file):
            return True  # if it is damaged, reading it says so
        with open_binary(file) as stream:
            return bool(_OPENINGS[kind].match(sample_text(stream, encoding)))

    named = [file for file in files if _USUAL_NAMES[kind].search(file)]
    if not (certain or named or any(map(is_of_kind, files[:_FILES_TO_PROBE]))):
        return []
    with ThreadPoolExecutor(8) as pool:  # a bucket answers slowly
        return [file for file, ok in zip(files, pool.map(is_of_kind, files), strict=True) if ok]
