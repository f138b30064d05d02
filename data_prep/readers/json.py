"""JSON Lines, and JSON documents of any size, a record at a time."""

import io
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, groupby, islice, repeat
from operator import itemgetter
from typing import Any

import ijson

from data_prep.readers.columns import (
    CUT_SHORT,
    MAX_RECORD_CHARACTERS,
    PROSE_WORDS,
    RECORDS_SURVEYED,
    ArchiveOptions,
    Columns,
    assign_split,
    cell_text,
    column_key,
    columns_seen,
    find_body,
    flatten,
    look_like_articles,
    read_mappings,
    record_too_long,
)
from data_prep.readers.header import choose_body, no_body_column
from data_prep.readers.lines import open_text
from data_prep.readers.records import Article, Dropped
from data_prep.readers.splits import is_clear, split_in_name, strictest
from nhg_core.errors import InputError
from nhg_core.storage.text_files import bounded_lines, decoded, sample_text

HEAD_CHARACTERS = MAX_RECORD_CHARACTERS // 4  # the layout is recognised from these

HasColumns = Callable[[list[str]], bool]
Keys = tuple[str, ...]
Records = Iterator[tuple[str, Any]]  # place, value

_CHUNK = 1 << 16
_PARSING = {"multiple_values": True, "buf_size": _CHUNK}
_NESTING = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_DEEPEST = 3  # of objects that hold objects of articles
_LINES_TRIED = 3  # so that a bad first line does not hide the format


def read_json(
    stream: io.BufferedReader, name: str, options: ArchiveOptions
) -> Iterator[Article | Dropped]:
    def has_columns(names: list[str]) -> bool:
        return Columns.find(names, options) is not None

    text = decoded(stream, options.encoding)
    read_line = partial(text.readline, MAX_RECORD_CHARACTERS + 1)
    head = text.read(HEAD_CHARACTERS)
    if options.format == "jsonl" or has_a_record_per_line(head):
        lines = io.StringIO(head + read_line())
        yield from read_mappings(
            _line_records(chain(lines, iter(read_line, "")), name), name, options
        )
        return
    has_training = False
    for keys, records in document_tables(head, text, name, has_columns):
        splits = [split_in_name(key) for key in reversed(keys) if has_training or is_clear(key)]
        has_training = has_training or "train" in splits
        yield from assign_split(read_mappings(records, name, options), strictest(splits))


def has_a_record_per_line(head: str) -> bool:
    lines = list(islice(filter(str.strip, head.split("\n")), _LINES_TRIED))
    if (
        len(lines) < 2
        or lines[0].lstrip().startswith("[")
        or lines[0].rstrip().endswith(("[", "{"))
    ):
        return False
    return any(isinstance(_parse(line), dict) for line in lines)


def parse_line(line: str) -> Any:
    return json.loads(line.strip().lstrip("\ufeff").removesuffix(","), strict=False)


def _parse(line: str) -> Any:
    try:
        return parse_line(line)
    except (ValueError, RecursionError):
        return None


def _line_records(lines: Iterator[str], name: str) -> Records:
    unfinished = None  # the place of such a line, until it is known whether it is the last
    for number, line in enumerate(lines, 1):
        place = f"{name}, line {number}"
        if len(line) > MAX_RECORD_CHARACTERS:
            raise record_too_long(place)
        if not line.strip():
            continue
        if unfinished:
            yield unfinished, None
        record = _parse(line)
        # A file that was cut by a crash may end in zero bytes.
        is_open = not line.endswith("}\n") and line.lstrip().startswith(("{", "\0"))
        unfinished = place if record is None and is_open else None
        if not unfinished:
            yield place, record
    if unfinished:
        yield unfinished, Dropped(CUT_SHORT, unfinished)


def document_tables(
    head: str, rest: io.TextIOWrapper, name: str, has_columns: HasColumns
) -> Iterator[tuple[Keys, Records]]:
    """Each array or object of articles in a document, with the keys that lead to it."""
    feed = BoundedJsonStream(head, rest, name)
    main, fields = (
        ("item", set()) if head.lstrip().startswith("[") else _main_array(head, has_columns)
    )
    found: Iterator[tuple[Keys, Any]]
    if main == "item":
        found = (((), value) for value in ijson.items(feed, "item", **_PARSING))
    elif main:
        found = _array_items(ijson.basic_parse(feed, **_PARSING))
    else:
        values = ijson.items(feed, "", **_PARSING)
        found = (each for value in values for each in _unfold(value, (), has_columns))
    for keys, group in groupby(_placed(found, feed), key=itemgetter(0)):
        records: Records = (record for _, record in group)
        if main not in ("", "item", ".".join((*keys, "item"))):
            first = list(islice(records, RECORDS_SURVEYED))
            if not _are_articles([value for _, value in first], fields, has_columns, name, keys):
                continue
            records = chain(first, records)
        yield keys, records


def _main_array(head: str, has_columns: HasColumns) -> tuple[str, set[str]]:
    """The array of objects with the most text, as ijson spells its path, and their fields.

    One that lacks the columns comes last: it may be a lone article's comments. The path is empty
    where the text is in no array.
    """
    sizes = Counter({"": 0})
    fields = defaultdict(set)
    with suppress(ijson.JSONError, UnicodeError):  # the head is a document cut short
        for path, event, value in islice(ijson.parse(head.encode()), 20_000):
            if event == "string":
                steps = path.split(".")
                depth = steps.index("item") + 1 if "item" in steps[:-1] else 0
                sizes[array := ".".join(steps[:depth])] += len(value)
                fields[array].add(".".join(steps[depth:]))
    main = max(sizes, key=lambda at: (has_columns(list(fields[at])), sizes[at]))
    return main, fields[main]


def _are_articles(
    values: list[Any], fields: set[str], has_columns: HasColumns, name: str, keys: Keys
) -> bool:
    """Whether another array is like the main one, which has `fields`. In doubt, it is refused."""
    rows = [flatten(value) for value in values if isinstance(value, dict)]
    names = list(dict.fromkeys(chain(*rows)))
    if has_columns(names) or fields.issubset(names):
        return True
    texts = [[cell for cell in row.values() if isinstance(cell, str)] for row in rows]
    if look_like_articles(texts, prose_words=2 if fields.intersection(names) else PROSE_WORDS):
        raise InputError(
            f"{name}: the records under {'.'.join(keys)!r} lack the fields of the other articles: "
            f"name their fields alike, or delete them. {columns_seen(names)}"
        )
    return False


def _array_items(events: Iterator[tuple[str, Any]]) -> Iterator[tuple[Keys, Any]]:
    """The items of each array that is not itself within one."""
    keys: list[str] = []
    for event, value in events:
        if event == "start_map":
            keys.append("")
        elif event == "map_key":
            keys[-1] = value
        elif event == "end_map":
            keys.pop()
        elif event == "start_array":
            while (first := next(events))[0] != "end_array":
                yield tuple(keys), _build(chain([first], events))


def _build(events: Iterator[tuple[str, Any]]) -> Any:
    builder, depth = ijson.ObjectBuilder(), 0
    for event, value in events:
        builder.event(event, value)
        if not (depth := depth + _NESTING.get(event, 0)):
            break
    return builder.value


def _unfold(value: Any, keys: Keys, has_columns: HasColumns) -> Iterator[tuple[Keys, Any]]:
    """The records of an object: itself, its rows if it is keyed by column, or those within it."""
    if rows := _rows_of_columns(value, has_columns):
        yield from ((keys, row) for row in rows)
    elif len(keys) < _DEEPEST and (inner := _keyed_records(value, has_columns)):
        for key, each in inner.items():
            if _rows_of_columns(each, has_columns) or _is_table(each, has_columns):
                yield from _unfold(each, (*keys, key), has_columns)
            else:
                yield keys, each
    else:
        yield keys, value


def _rows_of_columns(value: Any, has_columns: HasColumns) -> list[dict[str, Any]]:
    """The rows of an object that is keyed by column, and then by id, as in pandas, or by place."""
    if not (isinstance(value, dict) and has_columns(list(value))):
        return []
    columns = list(value.values())
    if all(type(column) is dict for column in columns):
        ids = dict.fromkeys(chain.from_iterable(columns))
        return [{name: cells.get(key) for name, cells in value.items()} for key in ids]
    if len(columns) > 1 and all(type(c) is list and len(c) == len(columns[0]) for c in columns):
        return [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]
    return []


def _keyed_records(value: Any, has_columns: HasColumns) -> dict[str, Any]:
    """The objects within one that is keyed by id, where a count or a date may stand among them."""
    if not isinstance(value, dict) or has_columns(list(value)):
        return {}
    inner = {key: each for key, each in value.items() if type(each) is dict}
    if len(inner) == len(value) or _is_table(value, has_columns):
        return inner
    return {key: each for key, each in inner.items() if _is_table(each, has_columns)}


def _is_table(value: Any, has_columns: HasColumns) -> bool:
    """Whether two objects directly within `value` have the columns, under the same names."""
    if not isinstance(value, dict) or has_columns(list(value)):
        return False
    fields = (list(flatten(each)) for each in value.values() if type(each) is dict)
    holders = list(islice(filter(has_columns, fields), 2))
    return len(holders) == 2 and has_columns([name for name in holders[0] if name in holders[1]])


def _placed(
    found: Iterator[tuple[Keys, Any]], feed: "BoundedJsonStream"
) -> Iterator[tuple[Keys, tuple[str, Any]]]:
    try:
        for keys, value in found:
            yield keys, (feed.end_record(), value)
    except (ijson.JSONError, UnicodeError) as error:
        cause = error.args[0].decode(errors="replace") if type(error.args[0]) is bytes else error
        raise InputError(
            f"{feed.place}: cut short or not valid JSON ({str(cause).splitlines()[0]})"
        ) from None


class BoundedJsonStream:
    """UTF-8 for ijson, which would otherwise gather a record of any size."""

    def __init__(self, head: str, rest: io.TextIOWrapper, name: str) -> None:
        self._head, self._rest, self._name = io.StringIO(head, newline=""), rest, name
        self._number, self._size = 1, 0

    @property
    def place(self) -> str:
        return f"{self._name}, record {self._number}"

    def read(self, size: int) -> bytes:
        text = self._head.read(size) or self._rest.read(size)
        self._size += len(text)
        if self._size > MAX_RECORD_CHARACTERS + _CHUNK:
            raise record_too_long(self.place, ": save the articles as an array or as JSON Lines")
        return text.encode()

    def end_record(self) -> str:
        place = self.place
        self._number, self._size = self._number + 1, 0
        return place


# MERGED archives/bodies/json_records:
# The body of each line of JSON Lines, or of each record of a JSON document.

_BARE = "(a string)"  # the one column of a record that is nothing but its text
_MOST_NAMES = 1_000


def json_bodies(
    stream: io.BufferedReader, name: str, format: str, column: str | None
) -> Iterator[str]:
    has_lines = format == "jsonl" or has_a_record_per_line(sample_text(stream))
    text = open_text(stream)
    head = "" if has_lines else text.read(HEAD_CHARACTERS)
    lines = bounded_lines(text, name)
    if has_lines or has_a_record_per_line(head):  # its first lines may be longer than a sample
        start = io.StringIO(head and head + next(lines, ""), newline="\n")
        yield from _bodies(
            _line_records_json_records(chain(start, lines), name), name, column, set()
        )
    elif head.strip() or len(head) == HEAD_CHARACTERS:

        def has_body(names: list[str]) -> bool:
            return find_body(names, column) is not None

        chosen: set[str] = set()
        is_array = head.lstrip().startswith("[")
        for keys, records in document_tables(head, text, name, has_body):
            checked = records if keys or is_array else _single_articles(records, column)
            yield from _bodies(checked, name, column, chosen)


def _bodies(records: Records, name: str, column: str | None, chosen: set[str]) -> Iterator[str]:
    """`chosen` gathers the body's name over the arrays of one file, which must agree on it."""
    rows = (_cells(record, place) for place, record in records)
    names: list[str] = []
    empty = 0  # rows passed before the column first appears
    while first := list(islice(rows, RECORDS_SURVEYED)):
        names = list(dict.fromkeys(chain(names[:_MOST_NAMES], *first)))
        if names and (not column or find_body(names, column) is not None):
            body = choose_body(names, name, column)
            chosen.add(column_key(body))
            if len(chosen) > 1:
                raise InputError(
                    f"{name} has arrays with different fields for the body, "
                    f"{' and '.join(sorted(chosen))}: name the one to use with --column"
                )
            yield from repeat("", empty)
            yield from (cell_text(_cell(row, body)) for row in chain(first, rows))
            return
        empty += len(first)
    if names:
        raise no_body_column(name, names, column)
    yield from repeat("", empty)


def _line_records_json_records(lines: Iterator[str], name: str) -> Records:
    for number, line in enumerate(lines, 1):
        place = f"{name}, line {number}"
        try:
            yield place, parse_line(line) if line.strip() else None
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{place}: not valid JSON ({getattr(error, 'msg', error)}). "
                "JSON Lines has a whole record on each line"
            ) from None


def _single_articles(records: Records, column: str | None) -> Records:
    for place, record in records:
        if cells := _cells(record, place):
            body = find_body(list(cells), column) or 0
            if isinstance(list(cells.values())[body], list):  # of paragraphs, or of articles?
                raise InputError(f"{place}: save the articles as an array of objects or strings")
        yield place, record


def _cells(record: Any, place: str) -> dict[str, Any]:
    if isinstance(record, dict):
        return flatten(record)
    if isinstance(record, str):
        return {_BARE: record}
    if record is not None:
        raise InputError(f"{place}: a record must be an object, a string or null")
    return {}


def _cell(row: dict[str, Any], body: str) -> Any:
    if body in row:
        return row[body]
    keys = (column_key(body), column_key(_BARE))
    return next((value for field, value in row.items() if column_key(field) in keys), None)
