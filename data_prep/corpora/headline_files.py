"""Reading a file of headlines from elsewhere, and lining it up with the rows of an input."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial

from data_prep.config import DataConfig
from data_prep.corpora.scored_rows import InputRows, ScoredRow
from data_prep.readers.bodies import Body, read_bodies_with_ids
from data_prep.readers.detect import FORMATS, format_by_name
from nhg_core.errors import InputError
from nhg_core.evaluation.formula_guard import unguarded
from nhg_core.text.scripts import units
from nhg_core.text.word_lists import STOP_WORDS

_COLUMN = "headline"  # as `nhg generate --output` names it
_HEADER = re.compile(r"\W*(?:(?:headline|title)s?|标题)\W*", re.IGNORECASE)
_OPENING = 400  # characters
_FEWEST_SHIFTED = 4  # headlines that fit a neighbouring row, beyond those among them that do not


def aligned_headlines(url: str, data: InputRows, source: str, config: DataConfig) -> list[str]:
    """The file's headline for each of `data.rows`, which were read from `source` under `config`.

    A table that has every row's id or number is joined by it. Any other file is taken in order.
    """
    lines = _read(url)
    ids = [row.record.id for row in data.rows]
    by_id = {_id(line): line for line in lines if line.id_column}
    if len(by_id) == len(lines) and len(set(ids)) == len(ids) and by_id.keys() >= set(ids):
        return [by_id[key].text for key in ids]

    bodies = cache(partial(_as_generate_reads, source, config))
    # A sheet that `nhg generate` wrote may have been sorted since.
    if len(by_id) == len(lines) and Counter(map(_id, bodies())) == Counter(by_id.keys()):
        lines = [by_id[_id(body)] for body in bodies()]
    positions = None if len(lines) == data.total else _generated_positions(lines, data, bodies())
    if positions is None:
        if not _has_length(lines, data.total):
            raise InputError(
                f"{url} has {len(lines):,} headlines, and {source} has {data.total:,} rows: give "
                "one for each row, in the same order. It is empty where a row has none"
            )
        positions = [row.number - 1 for row in data.rows]
    # Without ids in its input, `nhg generate` numbers the rows.
    if any(_id(line) != str(number) for number, line in enumerate(lines, 1)):
        known = set(ids)
        for key, position in zip(ids, positions, strict=True):
            if (other := _id(lines[position])) != key and other in known:
                raise InputError(
                    f"{url}, row {position + 1} has the id {other!r}, where {source} has {key!r}: "
                    "put its rows in the same order, or give it each id once"
                )
    return [lines[position].text for position in positions]


def first_shifted_row(headlines: Sequence[str], rows: Sequence[ScoredRow]) -> int | None:
    """The number of the row from which headlines fit a neighbouring row, and not their own.

    A lost line and a spare one leave the count right, so only the words can show this.
    """
    stories = [_words(f"{row.reference} {row.article[:_OPENING]}") for row in rows]
    written = [(index, words) for index, words in enumerate(map(_words, headlines)) if words]
    for step in (1, -1):
        start = excess = 0
        for index, words in written:
            other = len(words & stories[(index + step) % len(rows)])
            is_shifted = 2 * other >= len(words) and other > 2 * len(words & stories[index])
            start = start if excess else index
            excess = max(excess + (1 if is_shifted else -1), 0)
            if excess == _FEWEST_SHIFTED:
                return rows[start].number
    return None


def _words(text: str) -> set[str]:
    return {word for word in units(text.casefold()) if word not in STOP_WORDS}


def _id(line: Body) -> str:
    return str(line.id)


def _read(url: str) -> list[Body]:
    """Each headline on one line, with its id. A file is a table only if its suffix says so."""
    format = format_by_name(url) or "text"
    try:
        lines = list(read_bodies_with_ids(url, format, None if format == "text" else _COLUMN))
    except InputError as error:
        remedy = "name the one to use with --column", "give its column of headlines that name"
        raise InputError(str(error).replace(*remedy)) from None
    # A name that recurs is no header, but a failing system's placeholder.
    named = [line.id for line in lines if format == "text" and _HEADER.fullmatch(line.text)]
    if named == [1]:
        lines = [Body(line.text, number) for number, line in enumerate(lines[1:], 1)]
    plain = unguarded if format == "csv" else str
    return [line._replace(text=" ".join(plain(line.text).split())) for line in lines]


def _has_length(lines: Sequence[Body], length: int) -> bool:
    """Whether there are so many lines, apart from blank ones that an editor left at the end."""
    return len(lines) >= length and not any(line.text for line in lines[length:])


def _as_generate_reads(source: str, config: DataConfig) -> list[Body]:
    """The input's rows with the ids that `nhg generate` gives them, or none if it cannot."""
    format = config.format if config.format in FORMATS else None
    try:
        return list(read_bodies_with_ids(source, format, config.body_column, config.encoding))
    except (InputError, OSError, ValueError):
        return []


def _generated_positions(
    lines: Sequence[Body], data: InputRows, bodies: Sequence[Body]
) -> list[int] | None:
    """Each row's line, if `nhg generate` wrote them: it gives a blank row an empty line too."""
    texts = [body.text for body in bodies]
    is_filled = any(line.text for line, text in zip(lines, texts, strict=False) if not text)
    if _has_length(lines, len(texts)) and not is_filled:
        with suppress(ValueError):  # it lacks a row
            positions = [-1]
            for row in data.rows:
                positions.append(texts.index(row.record.body, positions[-1] + 1))
            return positions[1:]
    return None
