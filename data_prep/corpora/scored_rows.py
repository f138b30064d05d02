"""An input in which every row is a test row, as `nhg evaluate` reads it.

No filter of training applies, and each row keeps its number, so that headlines from elsewhere
can be lined up with it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from data_prep.corpora.base import RawCorpus
from data_prep.corpora.prepared import PreparedCorpus
from data_prep.readers.records import EMPTY_FILE, FAULTS, LEFT_OUT, Article, Dropped, Pair
from nhg_core.corpus.overlap import Hashes, article_hashes
from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.text.cleaning import clean_article, clean_body, plain_text
from nhg_core.text.sentences import opening


class ScoredRow(NamedTuple):
    """A row that has an article and a reference headline."""

    number: int  # among all rows of the input, from 1
    article: str
    reference: str  # as written, on one line
    is_tokenized: bool
    record: Article
    owner: RawCorpus

    def texts(self) -> tuple[str, str]:
        """What a model is given, and the cleaned story that headlines are checked against.

        Neither starts with the reference, which a system would only have to copy.
        """
        if self.is_tokenized:
            return self.article, self.article
        first, _, rest = self.article.partition("\n")
        is_title = first.casefold().split() == self.reference.casefold().split()
        article = rest.lstrip() if is_title and rest.strip() else self.article
        story, removals = clean_article(article, None, self.reference)
        has_title = any(removal.kind == "headline" for removal in removals)
        if has_title and story not in ("", clean_body(article)):
            return story, story
        return article, story or plain_text(article)


@dataclass(frozen=True)
class InputRows:
    """The rows of an input that can be scored, and the counts of the others."""

    rows: list[ScoredRow]
    total: int
    dropped: dict[str, int]  # by reason


def read_scored_rows(raw: RawCorpus, name: str) -> InputRows:
    """Read all rows of the input `name`, whatever split it gives them."""
    rows, dropped, number = [], Counter[str](), 0
    for number, (record, owner) in enumerate(_records(raw), 1):
        if isinstance(record, Dropped):
            if record.reason in FAULTS and not dropped[record.reason]:
                log.warning(f"leaving out each {record.reason} row, first {record.location}")
            dropped[record.reason] += 1
        elif isinstance(row := _scored_row(number, record, owner), str):
            dropped[row] += 1
        else:
            rows.append(row)
    if not rows:
        raise InputError(f"{name} has no row with both a headline and an article")
    if len({row.is_tokenized for row in rows}) > 1:
        raise InputError(f"{name} mixes benchmark text with text as written: name one of the two")
    if len({row.record.split for row in rows}) > 1:
        log.warning(f"{name} has several splits, and all are scored: name one split's files for it")
    return InputRows(rows, number, dict(dropped))


def training_hashes(rows: Sequence[ScoredRow], sentences: int | None) -> Hashes:
    """The hashes by which a model that reads so many `sentences` would know each row: (rows, 4).

    Two are those of the row's pair in a corpus. The other two do not depend on what recurs in this
    input, such as a site's name, which the model's own archive may not have shown.
    """
    pairs, plain = [], []
    for row in rows:
        source, text = row.article, row.owner.text.model_copy(update={"sentences": sentences})
        if not row.is_tokenized:
            source = opening(clean_article(source, sentences, row.reference).text, sentences, text)
        pair = replace(row.owner, text=text).extract(row.record)
        plain.append((source, row.reference))
        pairs.append((pair.source, pair.headline) if isinstance(pair, Pair) else plain[-1])
    return np.hstack([article_hashes(*zip(*texts, strict=True)) for texts in (pairs, plain)])


def _records(raw: RawCorpus) -> Iterator[tuple[Article | Dropped, RawCorpus]]:
    """One record for each row, with the corpus that it belongs to."""
    for index, shard in enumerate(raw.input_shards):
        body = None
        for record in raw.read(shard):
            if isinstance(record, Article):
                # A row with a list of rejected headlines comes once for each, with the one body.
                if record.rejected.strip() and record.body is body:
                    continue
                body = record.body
            elif record.reason in (*LEFT_OUT, EMPTY_FILE):
                continue
            yield record, raw.owner(index)


def _scored_row(number: int, record: Article, owner: RawCorpus) -> ScoredRow | str:
    """The row, or the reason why it cannot be scored."""
    article, reference, is_tokenized = record.body, record.headline, False
    if not owner.has_stories:  # a benchmark or a corpus, whose own rules make its pairs
        if isinstance(pair := owner.extract(record), str):
            return pair
        is_joined = isinstance(owner, PreparedCorpus) and owner.manifest.detokenised
        is_tokenized = bool(is_joined or not pair.source_text)
        article, reference = pair[:2] if is_tokenized else (pair.source_text, pair.headline_text)
    if not reference.strip():
        return "no_headline"
    if not article.strip():
        return "no_text"
    return ScoredRow(number, article, " ".join(reference.split()), is_tokenized, record, owner)
