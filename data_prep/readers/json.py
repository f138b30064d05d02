"""The formats JSON and JSON Lines: tables of records, streamed from a file of any size."""

import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import accumulate, chain, groupby, islice, takewhile
from operator import itemgetter
from typing import Any, TextIO

import ijson

from data_prep.readers.cells import (
    PROSE_WORDS,
    cell_text,
    columns_seen,
    flatten,
    look_like_articles,
)
from data_prep.readers.splits import is_clear
from data_prep.readers.tables import (
    BLANK,
    MAX_NESTING,
    MAX_RECORD_CHARACTERS,
    RECORDS_SURVEYED,
    TOO_DEEP,
    HasColumns,
    RecordTable,
    Row,
    TableRequest,
    record_too_long,
)
from nhg_core.errors import InputError
from nhg_core.storage.text_files import sample_text

_Keys = tuple[str, ...]

_HEAD_CHARACTERS = MAX_RECORD_CHARACTERS // 4  # the layout is recognised from these
_CHUNK = 1 << 16
_PARSING = {"multiple_values": True, "buf_size": _CHUNK}
_NESTING = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_DEEPEST = 3  # of objects that hold objects of articles
_BRACKET = re.compile(r"[][{}]")
_STEP = {"[": 1, "{": 1, "]": -1, "}": -1}
# Where the APIs of news sites list the articles of one page of results.
_PAGE_KEYS = ("articles", "results", "docs", "items", "posts", "entries", "stories", "news", "data")
_ABOUT_THE_FILE = {"feed", "channel", "meta", "metadata", "info", "site", "source", "query"}
_LINES_TRIED = 3  # so that a bad first line does not hide the format

_decode = json.JSONDecoder(strict=False).decode


def read_tables(
    stream: io.BufferedReader, name: str, request: TableRequest
) -> Iterator[RecordTable]:
    """Yield each table of a JSON document, or the one table if the file has a record per line."""
    sample = sample_text(stream, request.encoding)
    # A pipe's lines need not wait for the whole head. With a stray CR, only the decoded text tells.
    if "\r" not in sample.replace("\r\n", "") and _has_a_record_per_line(sample):
        yield from read_line_tables(stream, name, request)
        return
    text = request.open_text(stream)
    head = text.read(_HEAD_CHARACTERS)
    if _has_a_record_per_line(head):  # its first lines may be longer than the sample
        start = io.StringIO(head + text.readline(MAX_RECORD_CHARACTERS + 1), newline="\n")
        yield RecordTable(
            name, _unpaged(_line_rows(chain(start, _lines(text)), name), request.has_columns)
        )
    elif head.strip() or len(head) == _HEAD_CHARACTERS:
        yield from _document_tables(head, text, name, request.has_columns)


def read_line_tables(
    stream: io.BufferedReader, name: str, request: TableRequest
) -> Iterator[RecordTable]:
    """Yield the one table of a file of JSON Lines."""
    rows = _line_rows(_lines(request.open_text(stream)), name)
    yield RecordTable(name, _unpaged(rows, request.has_columns))


def _lines(text: io.TextIOWrapper) -> Iterator[str]:
    """Each line, or as much of it as shows that it is too long."""
    return iter(partial(text.readline, MAX_RECORD_CHARACTERS + 1), "")


def _has_a_record_per_line(head: str) -> bool:
    lines = list(islice(filter(str.strip, io.StringIO(head, newline="\n")), _LINES_TRIED))
    if (
        len(lines) < 2
        or lines[0].lstrip().startswith("[")
        or lines[0].rstrip().endswith(("[", "{"))
    ):
        return False
    return any(isinstance(_parse_line(line, "").cells, dict) for line in lines)


def _parse_line(line: str, location: str) -> Row:
    if line.count("[") + line.count("{") > MAX_NESTING and _Nesting().deepest(line) > MAX_NESTING:
        return Row(location, None, TOO_DEEP)
    try:
        return Row(location, _decode(line.strip().lstrip("\ufeff").removesuffix(",")))
    except ValueError as error:
        cause = getattr(error, "msg", error)
        return Row(
            location, None, f"not valid JSON ({cause}). JSON Lines has a whole record on each line"
        )


def _line_rows(lines: Iterator[str], name: str) -> Iterator[Row]:
    unfinished: Row | None = None  # held back until it is known whether it is the file's last
    for number, line in enumerate(lines, 1):
        location = f"{name}, line {number}"
        if len(line) > MAX_RECORD_CHARACTERS:
            raise record_too_long(location)
        if line.isspace():
            if not unfinished:
                yield Row(location, BLANK)
            continue
        if unfinished:
            yield unfinished
        row = _parse_line(line, location)
        if row.error == TOO_DEEP:
            raise InputError(f"{location}: its arrays and objects are {TOO_DEEP}")
        # A file that was cut by a crash may end in zero bytes.
        if row.error and not line.endswith("}\n") and line.lstrip().startswith(("{", "\0")):
            unfinished = row
        else:
            unfinished = None
            yield row
    if unfinished:
        yield unfinished._replace(is_cut=True)


def _unpaged(rows: Iterator[Row], has_columns: HasColumns) -> Iterator[Row]:
    """Replace each saved page of an API's results, and each array of records, by its records."""
    has_pages = False
    for row in rows:
        page = _page(row.cells, has_columns)
        if page or (has_pages and page is not None):
            has_pages = True
            yield from (Row(row.location, record) for record in page)
        else:
            yield row


def _page(value: Any, has_columns: HasColumns) -> list[Any] | None:
    if type(value) is dict:
        holder = value["response"] if type(value.get("response")) is dict else value
        lists = (holder[key] for key in _PAGE_KEYS if type(holder.get(key)) is list)
        if (records := next(lists, None)) is None:
            return None
        if has_columns(list(flatten(value))) and not _is_section(value, records):
            return None
        value = records
    return value if value == [] or _holds_records(value, has_columns) else None


def _is_section(value: dict[str, Any], records: list[Any]) -> bool:
    """Whether an object's text only describes its records, as against a story and its links."""
    own = _longest_text(value)
    if not records:
        return not look_like_articles([[own]])
    return any(len(_longest_text(each)) > len(own) for each in records if type(each) is dict)


def _longest_text(record: dict[str, Any]) -> str:
    """A record's longest cell, apart from addresses and the records within it."""
    cells = (
        cell_text(cell)
        for cell in flatten(record).values()
        if type(cell) is str or (type(cell) is list and all(type(part) is str for part in cell))
    )
    return max((cell for cell in cells if not cell.startswith("http")), key=len, default="")


def _holds_records(value: Any, has_columns: HasColumns) -> bool:
    """Whether a value is an array of objects that have the columns between them."""
    first = value[:RECORDS_SURVEYED] if type(value) is list else ()
    names = chain.from_iterable(flatten(each) for each in first if type(each) is dict)
    return bool(first) and has_columns(list(dict.fromkeys(names)))


def _document_tables(
    head: str, rest: io.TextIOWrapper, name: str, has_columns: HasColumns
) -> Iterator[RecordTable]:
    """Each array or object of records in a document, with the keys that lead to it."""
    stream = _BoundedJsonStream(head, rest, name)
    is_array = head.lstrip().startswith("[")
    known = lru_cache(maxsize=256)(has_columns)
    has_columns = lambda names: known(tuple(names))  # noqa: E731
    main, fields = _main_array(_BoundedJsonStream(head, io.StringIO(), name), has_columns)
    items: Iterator[tuple[_Keys, Any]]
    if main or is_array:
        items = _records(ijson.basic_parse(stream, **_PARSING), fields, has_columns)
    else:
        values = ijson.items(stream, "", **_PARSING)
        items = (each for value in values for each in _unfold(value, (), has_columns))
    for keys, group in groupby(_as_rows(items, stream), key=itemgetter(0)):
        rows: Iterator[Row] = _unpaged(map(itemgetter(1), group), has_columns)
        if main not in ("", ".".join((*keys, "item"))) and (keys or not is_array):
            first = list(islice(rows, RECORDS_SURVEYED))
            if not _is_like_main([row.cells for row in first], fields, has_columns, name, keys):
                continue
            rows = chain(first, rows)
        yield RecordTable(name, rows, keys, is_whole_document=not (keys or main or is_array))


def _main_array(head: "_BoundedJsonStream", has_columns: HasColumns) -> tuple[str, set[str]]:
    """The array of objects with the most text, as ijson spells its path, and their fields.

    One that lacks the columns comes last: it may be a lone article's comments. The path is empty
    where the text is in no array.
    """
    sizes = Counter({"": 0})
    fields = defaultdict(set)
    with suppress(ijson.JSONError, UnicodeError):  # the head is a document cut short
        for path, event, value in islice(ijson.parse(head, **_PARSING), 20_000):
            if event == "string":
                steps = path.split(".")
                depth = steps.index("item") + 1 if "item" in steps[:-1] else 0
                sizes[array := ".".join(steps[:depth])] += len(value)
                fields[array].add(".".join(steps[depth:]))
    lone = {name.rpartition(".")[2] for name in fields[""]}

    def has_lone_peers(array: str) -> bool:
        """Whether objects beside an array are like its items, and it is no part of an article."""
        if not (array and len(fields[array]) > 1 and has_columns(list(fields[array] & lone))):
            return False
        paths = (name.rpartition(".") for name in fields[""])
        return not has_columns([leaf for at, _, leaf in paths if array.startswith(at and f"{at}.")])

    holders = [array for array in sizes if has_columns(list(fields[array]))] or list(sizes)
    main = max(holders, key=sizes.__getitem__)
    if not main:
        main = next(filter(has_lone_peers, holders[:RECORDS_SURVEYED]), "")
    return main, fields[main]


def _is_like_main(
    values: list[Any], fields: set[str], has_columns: HasColumns, name: str, keys: _Keys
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


def _records(
    events: Iterator[tuple[str, Any]], fields: set[str], has_columns: HasColumns
) -> Iterator[tuple[_Keys, Any]]:
    """The items of each array that is not within one, and the lone articles among those arrays.

    `fields` are those of the main array.
    """
    keys: list[str] = []
    objects: list[dict[str, Any]] = []  # the open ones, less the records that were yielded
    wrappers = 0  # how many of them hold articles, so that their own title is no headline
    for event, value in events:
        if event == "start_map":
            keys.append("")
            objects.append({})
        elif event == "map_key":
            keys[-1] = value
        elif event == "start_array":
            texts: list[Any] = []  # a lone article's paragraphs, or a column
            for number, first in enumerate(takewhile(lambda e: e[0] != "end_array", events)):
                item = _build(chain([first], events))
                if not isinstance(item, dict | list) and len(objects) > max(wrappers, 1):
                    texts.append(item)
                    continue
                if number < RECORDS_SURVEYED and _holds_records([item], has_columns):
                    wrappers = len(objects)
                yield tuple(keys), item
            if texts:
                objects[-1][keys[-1]] = texts
        elif event == "end_map":
            keys.pop()
            lone, is_wrapper = objects.pop(), wrappers > len(objects)
            wrappers = min(wrappers, len(objects))
            if is_wrapper:
                continue
            if rows := _rows_of_columns(lone, has_columns):
                yield from ((tuple(keys), row) for row in rows)
            elif _is_lone_article(lone, keys[-1] if keys else "", fields, has_columns):
                # Its own key is an id, unless it names a split.
                yield tuple(keys if keys and is_clear(keys[-1]) else keys[:-1]), lone
            elif objects:
                objects[-1][keys[-1]] = lone
        elif objects:
            objects[-1][keys[-1]] = value


def _is_lone_article(
    value: dict[str, Any], key: str, fields: set[str], has_columns: HasColumns
) -> bool:
    """Whether an object beside the arrays is an article, as against a note on the whole file."""
    cells = flatten(value)
    if key.lower() in _ABOUT_THE_FILE or not has_columns(list(cells)):
        return False
    if has_columns([name for name in cells if name in fields]):
        return True
    # It may be only a part of an article, such as its `fields`, which is then taken whole.
    is_part = any(name.startswith(f"{key}.") for name in fields)
    return not is_part and look_like_articles([map(cell_text, cells.values())])


def _build(events: Iterator[tuple[str, Any]]) -> Any:
    builder, depth = ijson.ObjectBuilder(), 0
    for event, value in events:
        builder.event(event, value)
        if not (depth := depth + _NESTING.get(event, 0)):
            break
    return builder.value


def _unfold(value: Any, keys: _Keys, has_columns: HasColumns) -> Iterator[tuple[_Keys, Any]]:
    """The records of an object: itself, its rows if it is keyed by column, or those within it."""
    if rows := _rows_of_columns(value, has_columns):
        yield from ((keys, row) for row in rows)
    elif len(keys) < _DEEPEST and (inner := _keyed_records(value, has_columns)):
        for key, each in inner.items():
            if type(each) is list:
                yield from (((*keys, key), record) for record in each)
            elif key.lower() in _ABOUT_THE_FILE and list in map(type, inner.values()):
                continue
            elif _rows_of_columns(each, has_columns) or _is_table(each, has_columns):
                yield from _unfold(each, (*keys, key), has_columns)
            else:
                yield (*keys, key) if is_clear(key) else keys, each
    else:
        yield keys, value


def _rows_of_columns(value: Any, has_columns: HasColumns) -> list[dict[str, Any]]:
    """The rows of an object that is keyed by column, and then by id, as in pandas, or by index."""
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
    """The objects and arrays within one that is keyed by id. A count may stand among them."""
    if not isinstance(value, dict) or has_columns(list(value)):
        return {}
    inner = {
        key: each
        for key, each in value.items()
        if type(each) is dict or _holds_records(each, has_columns)
    }
    if len(inner) == len(value) or _is_table(value, has_columns):
        return inner
    return {key: each for key, each in inner.items() if _is_table(each, has_columns)}


def _is_table(value: Any, has_columns: HasColumns) -> bool:
    """Whether two objects within `value` or its arrays have the columns, under the same names."""
    if not isinstance(value, dict) or has_columns(list(value)):
        return False
    inner = chain.from_iterable(each if type(each) is list else [each] for each in value.values())
    fields = (list(flatten(each)) for each in inner if type(each) is dict)
    holders = list(islice(filter(has_columns, fields), 2))
    return len(holders) == 2 and has_columns([name for name in holders[0] if name in holders[1]])


def _as_rows(
    items: Iterator[tuple[_Keys, Any]], stream: "_BoundedJsonStream"
) -> Iterator[tuple[_Keys, Row]]:
    try:
        for keys, value in items:
            yield keys, Row(stream.end_record(), value)
    except (ijson.JSONError, UnicodeError) as error:
        cause = error.args[0].decode(errors="replace") if type(error.args[0]) is bytes else error
        raise InputError(
            f"{stream.location}: cut short or not valid JSON ({str(cause).splitlines()[0]})"
        ) from None


class _Nesting:
    """The depth of JSON that comes in pieces, told before a parser sees it."""

    def __init__(self) -> None:
        self._depth, self._in_string, self._backslash = 0, False, ""

    def deepest(self, piece: str) -> int:
        text = (self._backslash + piece).replace("\\\\", "").replace('\\"', "")
        self._backslash = "\\" if text.endswith("\\") else ""
        parts = text.split('"')
        brackets = _BRACKET.findall("".join(parts[self._in_string :: 2]))
        depths = list(accumulate(map(_STEP.__getitem__, brackets), initial=self._depth))
        self._depth, self._in_string = depths[-1], self._in_string ^ (len(parts) % 2 == 0)
        return max(depths)


class _BoundedJsonStream:
    """A file of UTF-8 for ijson that refuses a record so long or deep that it would fill memory."""

    def __init__(self, head: str, rest: TextIO, name: str) -> None:
        self._head, self._rest, self._name = io.StringIO(head, newline=""), rest, name
        self._number, self._size, self._nesting = 1, 0, _Nesting()

    @property
    def location(self) -> str:
        return f"{self._name}, record {self._number}"

    def read(self, size: int) -> bytes:
        text = self._head.read(size) or self._rest.read(size)
        self._size += len(text)
        if self._size > MAX_RECORD_CHARACTERS + _CHUNK:
            raise record_too_long(self.location, ": save the articles as an array or as JSON Lines")
        if self._nesting.deepest(text) > MAX_NESTING:
            raise InputError(f"{self._name}: its arrays and objects are {TOO_DEEP}")
        return text.encode()

    def end_record(self) -> str:
        location = self.location
        self._number, self._size = self._number + 1, 0
        return location
