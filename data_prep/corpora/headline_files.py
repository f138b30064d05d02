"""Reading a file of headlines from elsewhere, and lining it up with the rows of an input."""

from collections.abc import Sequence
from contextlib import suppress

from data_prep.config import DataConfig
from data_prep.corpora.scored_rows import InputRows
from data_prep.readers.bodies import Body, read_bodies, read_bodies_with_ids
from data_prep.readers.detect import FORMATS, format_by_name
from nhg_core.errors import InputError
from nhg_core.evaluation.formula_guard import unguarded

_COLUMN = "headline"  # as `nhg generate --output` names it


def aligned_headlines(url: str, data: InputRows, source: str, config: DataConfig) -> list[str]:
    """The file's headline for each of `data.rows`, which were read from `source` under `config`.

    A table that has every row's id is joined by id. Any other file is taken in order.
    """
    lines = _read(url)
    ids = [row.record.id for row in data.rows]
    by_id = {str(line.id): line.text for line in lines if line.id_column}
    if len(by_id) == len(lines) and len(set(ids)) == len(ids) and by_id.keys() >= set(ids):
        return [by_id[key] for key in ids]

    positions = None if len(lines) == data.total else _as_generated(lines, data, source, config)
    if positions is None:
        if not _has_length(lines, data.total):
            raise InputError(
                f"{url} has {len(lines):,} headlines, and {source} has {data.total:,} rows: give "
                "one for each row, in the same order. It is empty where a row has none"
            )
        positions = [row.number - 1 for row in data.rows]
    # Without ids in its input, `nhg generate` numbers the rows.
    if any(str(line.id) != str(number) for number, line in enumerate(lines, 1)):
        known = set(ids)
        for key, position in zip(ids, positions, strict=True):
            if (other := str(lines[position].id)) != key and other in known:
                raise InputError(
                    f"{url}, row {position + 1} has the id {other!r}, where {source} has {key!r}: "
                    "put its rows in the same order, or give it each id once"
                )
    return [lines[position].text for position in positions]


def _read(url: str) -> list[Body]:
    """Each headline on one line, with its id. A file is a table only if its suffix says so."""
    format = format_by_name(url) or "text"
    try:
        lines = list(read_bodies_with_ids(url, format, None if format == "text" else _COLUMN))
    except InputError as error:
        remedy = "name the one to use with --column", "give its column of headlines that name"
        raise InputError(str(error).replace(*remedy)) from None
    plain = unguarded if format == "csv" else str
    return [line._replace(text=" ".join(plain(line.text).split())) for line in lines]


def _has_length(lines: Sequence[Body], length: int) -> bool:
    """Whether there are so many lines, apart from blank ones that an editor left at the end."""
    return len(lines) >= length and not any(line.text for line in lines[length:])


def _as_generated(
    lines: Sequence[Body], data: InputRows, source: str, config: DataConfig
) -> list[int] | None:
    """Each row's line, if `nhg generate` wrote them: it gives a blank row an empty line too."""
    with suppress(InputError, OSError, ValueError):  # it cannot read this input, or lacks a row
        format = config.format if config.format in FORMATS else None
        bodies = list(read_bodies(source, format, config.body_column, config.encoding))
        is_filled = any(line.text for line, body in zip(lines, bodies, strict=False) if not body)
        if _has_length(lines, len(bodies)) and not is_filled:
            positions = [-1]
            for row in data.rows:
                positions.append(bodies.index(row.record.body, positions[-1] + 1))
            return positions[1:]
    return None
