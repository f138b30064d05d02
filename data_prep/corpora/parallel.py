"""Parallel files: one of sources and one of headlines for each split, a pair a line."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest

from data_prep.config import DataConfig
from data_prep.corpora.base import (
    Policy,
    RawCorpus,
    language_of,
    punctuation_balance,
    sample_texts,
    text_config,
)
from data_prep.readers.amr_graphs import graphs_beside
from data_prep.readers.records import Article, Dropped, Pair
from data_prep.readers.splits import SPLIT_NAMES
from nhg_core.annotation.record import NO_ANNOTATIONS, Annotations
from nhg_core.errors import InputError
from nhg_core.redaction import redact
from nhg_core.storage.text_files import iter_lines
from nhg_core.text.config import TextConfig
from nhg_core.text.sentences import opening
from nhg_core.text.tokenise import UNK, tokenise, tokenise_benchmark, tokenise_headline

_HEADLINE_WORDS = {
    "article": ("title", "headline", "summary"),
    "articles": ("titles", "headlines", "summaries"),
    "src": ("tgt", "trg"),
    "source": ("target",),
    "document": ("summary",),
}
_RELEASED_TEST = "/giga/input.txt"  # as Rush et al. ship the 1,951 pairs
_TABLE = re.compile(r"\.(csv|tsv|jsonl?|ndjson|xlsx|parquet|arrow|sgm)(\.\w+)?$", re.IGNORECASE)
_COMPRESSION = re.compile(r"\.(gz|bz2|xz|zst|zip)$")
_SOURCE_WORD = re.compile(rf"(?<![a-z])(?:{'|'.join(_HEADLINE_WORDS)}|input)(?![a-z])")
_UNK_SPELLING = re.compile(r"(?<![^ ])UNK(?![^ ])")


@dataclass(frozen=True)
class ParallelFiles(RawCorpus):
    """Parallel files. Each file of sources is an input shard."""

    headline_files: dict[str, str]  # by source file
    tokenized: bool
    graph_files: dict[str, str]  # likewise, where graphs are asked for and there is one
    encoding: str | None = None

    @property
    def has_stories(self) -> bool:
        return not self.tokenized

    def read(self, shard: str) -> Iterator[Article | Dropped]:
        return _read(shard, self.headline_files[shard], self.encoding, self.graph_files.get(shard))

    def provided_annotations(self) -> set[str]:
        return {"amr"} if len(self.graph_files) == len(self.input_shards) else set()

    def extract(self, article: Article) -> Pair | str:
        if self.tokenized:
            return benchmark_pair(article, self)
        written = opening(article.body, self.text.sentences, self.text)
        headline = tokenise_headline(article.headline, self.text)
        pair = checked_pair(article, tokenise(written, self.text), headline, self.policy)
        if isinstance(pair, str):
            return pair
        return pair._replace(source_text=written.strip(), headline_text=article.headline.strip())


def benchmark_pair(article: Article, raw: RawCorpus) -> Pair | str:
    """A pair whose text is preprocessed already."""
    body, headline = (benchmark_tokens(side, raw.text) for side in (article.body, article.headline))
    return checked_pair(article, body, headline, raw.policy)


def benchmark_tokens(text: str, config: TextConfig) -> str:
    """The tokens of preprocessed text, with one spelling of the unknown word."""
    tokens = tokenise_benchmark(text, config)
    return _UNK_SPELLING.sub(UNK, tokens) if "UNK" in tokens else tokens


def checked_pair(article: Article, source: str, headline: str, policy: Policy) -> Pair | str:
    """The pair, or the reason for dropping it. A validation or test pair is never dropped."""
    if article.split in ("validation", "test"):
        if not headline:
            raise InputError(f"{article.id} has an empty reference: every test input needs one")
        return Pair(source or UNK, headline)  # dropping it would shift the lines below
    if not (headline or (policy.keep_unlabelled and source)):
        return "no_headline"
    return Pair(source, headline) if source else "no_text"


def find_parallel_files(files: list[str]) -> dict[str, str]:
    """The headline file of each source file. A source file without one maps to ''."""
    by_name = {_key(file): file for file in files if not _TABLE.search(file)}
    headline_files = {}
    for name, file in by_name.items():
        folder, slash, base = name.rpartition("/")
        if name.endswith(_RELEASED_TEST):
            headline_files[file] = by_name.get(f"{folder}/task1_ref0.txt", "")
        words = re.split(r"([^a-z]+)", base)
        for index, word in enumerate(words):
            for other in _HEADLINE_WORDS.get(word, ()):
                partner = folder + slash + "".join([*words[:index], other, *words[index + 1 :]])
                if partner in by_name:
                    headline_files[file] = by_name[partner]
                elif split_of(file):
                    headline_files.setdefault(file, "")
    return headline_files


def companions(file: str) -> Iterator[str]:
    """The names that the other file of its pair may have, if `file` is a parallel file."""
    folder, slash, base = file.rpartition("/")
    if _key(file).endswith(_RELEASED_TEST):
        yield f"{folder}/task1_ref0.txt"
    words = [] if _TABLE.search(file) else re.split(r"([^a-z]+)", base)
    for index, word in enumerate(words):
        sources = (source for source, others in _HEADLINE_WORDS.items() if word in others)
        for other in (*_HEADLINE_WORDS.get(word, ()), *sources):
            yield folder + slash + "".join([*words[:index], other, *words[index + 1 :]])


def open_parallel_files(files: list[str], config: DataConfig) -> RawCorpus:
    """Pair the files up, and tell from their first lines the language and any tokenisation."""
    headline_files = find_parallel_files(files)
    if lone := [file for file, partner in headline_files.items() if not partner]:
        raise InputError(f"{lone[0]} has no file of headlines beside it, such as train.title.txt")
    paired = {_key(file) for file in (*headline_files, *headline_files.values())}
    for file in files:
        words = set(re.findall("[a-z]+", _key(file).rpartition("/")[2]))
        is_headlines = any(words.intersection(others) for others in _HEADLINE_WORDS.values())
        if is_headlines and split_of(file) and _key(file) not in paired:
            raise InputError(f"{file} has no file of sources beside it, such as train.article.txt")
    if not headline_files:
        raise InputError(
            "found no parallel files: name them like train.article.txt and train.title.txt, "
            "train.src and train.tgt, or train.source and train.target"
        )
    texts = [
        text
        for pair in list(headline_files.items())[:3]
        for text in sample_texts(_read(*pair, config.encoding))
    ]
    language = language_of(texts, config)
    tokenized = config.tokenized
    if tokenized is None:
        tokenized = language.has_chinese_rules or punctuation_balance(texts) >= 0
    policy = Policy(
        None if tokenized else config.min_count,
        whole_test_sets=True,
        keep_unlabelled=config.keep_unlabelled,
    )
    graphs = _graph_files(headline_files, files) if "amr" in config.annotation_fields else {}
    return ParallelFiles(
        tuple(headline_files),
        text_config(language, config.without_context() if tokenized else config),
        policy,
        headline_files,
        tokenized,
        graphs,
        config.encoding,
    )


def _graph_files(sources: Iterable[str], files: list[str]) -> dict[str, str]:
    """The graph file of each file of sources, whose name has `amr` for `article` or the like."""
    by_name, graph_files = {_key(file): file for file in files}, {}
    for source in sources:
        folder, slash, base = _key(source).rpartition("/")
        if (name := folder + slash + _SOURCE_WORD.sub("amr", base)) in by_name:
            graph_files[source] = by_name[name]
    return graph_files


def _read(
    source_file: str, headline_file: str, encoding: str | None, graph_file: str | None = None
) -> Iterator[Article]:
    split = split_of(source_file)
    name = _COMPRESSION.sub("", redact(source_file).rpartition("/")[2])
    lines_of = partial(iter_lines, encoding=encoding)
    graphs = (
        graphs_beside(lines_of(source_file), graph_file, source_file, encoding)
        if graph_file
        else ()
    )
    lines = zip_longest(lines_of(source_file), lines_of(headline_file), graphs)
    blank: list[Article] = []  # held back, since blank lines at the end of a file are not pairs
    for number, (source, headline, graph) in enumerate(lines, start=1):
        annotations = Annotations(amr=graph) if graph else NO_ANNOTATIONS
        article = Article(
            f"{name}:{number}", headline or "", source or "", split, annotations=annotations
        )
        if not (article.body.strip() or article.headline.strip()):
            blank.append(article)
            continue
        if source is None or headline is None:
            short, long = (source_file, headline_file)[:: 1 if source is None else -1]
            short_count, long_count = (sum(1 for _ in lines_of(file)) for file in (short, long))
            raise InputError(
                f"unequal line counts: {short} has {short_count} lines and {long} has "
                f"{long_count}, so line {number} has no partner"
            )
        if split in ("validation", "test") and (blank or not headline.strip()):
            raise InputError(
                f"{headline_file}, line {number - len(blank)}: the reference is empty, "
                f"and every {split} input needs one"
            )
        yield from blank
        blank.clear()
        yield article


def _key(file: str) -> str:
    return _COMPRESSION.sub("", file.lower())


def split_of(file: str) -> str | None:
    """The split that the file's name tells, or else its folder's."""
    if _key(file).endswith(_RELEASED_TEST):
        return "test"
    *folders, name = file.lower().split("/")
    words = [*re.findall("[a-z]+", name), *folders[-1:]]
    return next((SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES), None)
