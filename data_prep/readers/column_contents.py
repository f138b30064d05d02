"""What a table's first rows say about its columns, where their names can mislead."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import median
from typing import Any

from data_prep.readers.cells import cell_text, columns_seen, words_of
from data_prep.readers.columns import (
    ArchiveOptions,
    Columns,
    has_body_name,
    has_summary_name,
    missing_columns,
)
from data_prep.readers.dates import is_date
from nhg_core.errors import InputError

# The most words in a column's median headline. A tabloid's have 25, and a summary of one sentence
# has 20, so a column that is called a summary gets less credit.
HEADLINE_WORDS, SUMMARY_WORDS = 35, 18

_TEASER_WORDS = 100  # the most, on average
_CHARACTERS = 20_000  # of a cell, that are looked at
_NO_PROSE = re.compile(r"<(script|style)\b.{0,5000}?</\1>|<[^<>]*>|https?://\S+", re.DOTALL)
_SENTENCE_END = re.compile(r"[.!?।።؟](?:\s|$)|[。！？]")
_NO_ARTICLE = re.compile(
    r"title|headline|comment|repl(?:y|ies)|bio|author|caption|related|translat|prompt|note|amr|parse|meta"
    r"|yoast|summary|highlight",
    re.IGNORECASE,
)

_FLAGS = re.compile(
    r"true|false|yes|no|[tfynx]|n/?a|nan|null|none|(?:not )?rejected|accepted|approved"
    r"|wahr|falsch|ja|nein|vrai|faux|oui|non|是|否",
    re.IGNORECASE,
)
_DATE_WORDS = 7  # the most
_STATUS_WORDS, _ROWS_A_STATUS = 2, 3  # a status is this short, and on average this common

Sample = Sequence[Sequence[Any]]  # the cells of a table's first rows


def checked_columns(
    columns: Columns, names: Sequence[str], sample: Sample, table: str, options: ArchiveOptions
) -> Columns:
    """The columns that were found by name, mended or refused for what they hold."""
    columns = _checked_rejected(columns, names, sample, table, options)
    if not options.headline_column:
        name = names[columns.headline]
        words = median_words(_cells(sample, columns.headline))
        if words > (SUMMARY_WORDS if has_summary_name(name) else HEADLINE_WORDS):
            raise InputError(
                f"{table}: the column {name!r} has about {words} words a row, as summaries do and "
                "headlines do not: name the headlines with --headline-column, or that column if "
                f"you do want it. {columns_seen(names)}"
            )
    if not options.body_column:
        columns = replace(columns, body=fullest_body(names, sample, columns.body, columns.used))
    if options.date_column and columns.date is not None:
        dates = list(filter(None, _cells(sample, columns.date)))
        if dates and not any(map(is_date, dates)):
            raise InputError(
                f"{table}: the column {options.date_column!r} holds {dates[0][:40]!r}, which is "
                "not a date that NHG reads: write dates as 2019-05-03, or leave --date-column out"
            )
    return columns


def _checked_rejected(
    columns: Columns, names: Sequence[str], sample: Sample, table: str, options: ArchiveOptions
) -> Columns:
    """The columns, found afresh if the one called `rejected` holds no headlines."""
    texts = [] if columns.rejected is None else list(filter(None, _cells(sample, columns.rejected)))
    headlines = list(filter(may_be_headline, texts))
    if options.rejected_column and texts and not headlines:
        raise InputError(
            f"{table}: the column {options.rejected_column!r} holds {texts[0][:40]!r}, which is "
            f"not a headline: name the rejected ones with --rejected-column. {columns_seen(names)}"
        )
    words = median_words(headlines)
    is_status = words <= _STATUS_WORDS and _ROWS_A_STATUS * len(set(headlines)) <= len(texts)
    if options.rejected_column or not texts or not (is_status or words > HEADLINE_WORDS):
        return columns
    if not (others := Columns.find(names, options, seeks_rejected=False)):
        raise missing_columns(table, names, options)
    return others


def may_be_headline(text: str) -> bool:
    """Whether a cell holds words, and not a flag, a number or a date."""
    if not any(map(str.isalpha, text)) or _FLAGS.fullmatch(text):
        return False
    return not (any(map(str.isdigit, text)) and len(text.split()) <= _DATE_WORDS and is_date(text))


def median_words(texts: Sequence[str]) -> int:
    """The median number of words in the texts that have any."""
    return round(median([len(words_of(text[:_CHARACTERS])) for text in texts if text] or [0]))


def may_hold_articles(name: str) -> bool:
    """Whether a column's name leaves it open that it holds the full article."""
    return has_body_name(name) or not _NO_ARTICLE.search(name)


def fullest_body(
    names: Sequence[str], sample: Sample, body: int, taken: Collection[int] = ()
) -> int:
    """The position of the full article: `body`, unless that is a teaser of another column."""
    sample = [row for row in sample if body < len(row) and cell_text(row[body])]
    teasers = _prose(sample, body)
    size = sum(map(len, teasers))
    is_short = sum(len(words_of(text)) for text in teasers) <= _TEASER_WORDS * len(teasers)
    sizes = {body: size}
    for position, name in enumerate(names):
        if position == body or position in taken or not may_hold_articles(name):
            continue
        texts = _prose(sample, position)
        gain = sum(map(len, texts)) / max(size, 1)
        if has_body_name(name):
            is_fuller = gain >= (1.5 if is_short else 3)
        else:
            is_fuller = is_short and gain >= 2 and _tells_the_same(texts, teasers)
        if is_fuller:
            sizes[position] = sum(map(len, texts))
    # Of two copies of the article, the one with a usual name is taken.
    fullest = [position for position in sizes if 1.5 * sizes[position] > max(sizes.values())]
    return max(fullest, key=lambda position: has_body_name(names[position]), default=body)


def _tells_the_same(texts: list[str], teasers: list[str]) -> bool:
    """Whether most texts are sentences of their own that repeat their teaser's longer words."""
    alike = set()
    for text, teaser in zip(texts, teasers, strict=True):
        words = {word.strip(".,") for word in words_of(teaser.lower()) if len(word.encode()) > 4}
        lower = text.lower()
        if _SENTENCE_END.search(text) and 3 * sum(word in lower for word in words) >= len(words):
            alike.add(text)
    return 2 * len(alike) > len(set(teasers))


def _prose(sample: Sample, position: int) -> list[str]:
    """A column's texts without markup, which would make a copy in HTML seem the fuller one."""
    cells = (text[:_CHARACTERS] for text in _cells(sample, position))
    return [" ".join(_NO_PROSE.sub(" ", text).split()) for text in cells]


def _cells(sample: Sample, position: int) -> list[str]:
    return [cell_text(row[position]) if position < len(row) else "" for row in sample]
