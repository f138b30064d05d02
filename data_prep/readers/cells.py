"""Cells as text, the names of columns, and telling prose from a label."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

NAME_WORDS = 4  # the most in a column's name
PROSE_WORDS = 6  # the fewest in a cell that is taken for an article's text

_NAME_BYTES = 30  # the most in a column's name: ten Chinese characters
_DEEPEST_FIELD = 3
_MOST_LISTED = 20
_WORD = re.compile(r"[\u4e00-\u9fff]{1,2}|[^\s\u4e00-\u9fff]+")
_SENTENCE_END = re.compile(r"""[.!?。！？]["'”’]?$""")


class NumberCell(str):
    """The text of a whole number that a spreadsheet holds as a number, and not as text."""


def cell_text(value: Any) -> str:
    """A value of any format as the text that a CSV file would hold for it."""
    if isinstance(value, str):
        text = value.replace("\r\n", "\n").replace("\r", "\n").strip()
        return text if text.isascii() else text.encode("utf-8", "ignore").decode()
    if isinstance(value, bytes):
        return cell_text(value.decode("utf-8", "replace"))
    if isinstance(value, list):  # of paragraphs, or of a chat's messages, of which the last counts
        if value and isinstance(value[-1], dict) and "role" in value[-1]:
            return cell_text(value[-1].get("content"))
        return "\n\n".join(filter(None, map(cell_text, value)))
    if isinstance(value, float):
        return "" if value != value else str(int(value) if value.is_integer() else value)
    return "" if value is None or isinstance(value, dict) else str(value)


def flatten(record: dict[str, Any], depth: int = _DEEPEST_FIELD) -> dict[str, Any]:
    """A record whose nested fields have become columns such as `fields.headline`."""
    flat: dict[str, Any] = {}
    for field, value in record.items():
        if isinstance(value, dict) and depth:
            flat.update({f"{field}.{k}": v for k, v in flatten(value, depth - 1).items()})
        else:
            flat[field] = value
    return flat


def column_key(name: str) -> str:
    """A column's name without case, spaces or punctuation. Dots stay, since they mark nesting."""
    return re.sub(r"[^\w.]|_", "", name.casefold())


def columns_seen(names: Sequence[str]) -> str:
    """A sentence that lists a table's columns, to end an error message."""
    listed = ", ".join(repr(text[:40]) for text in names[:_MOST_LISTED]) or "none"
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return f"Columns seen: {listed}{more}"


def is_label(cell: str) -> bool:
    """Whether a cell could be a column's name: a few words that do not end as a sentence does."""
    return len(cell.split()) <= NAME_WORDS and not _SENTENCE_END.search(cell)


def is_name(cell: str) -> bool:
    """Whether a cell is a label, and short in a script without spaces too."""
    return is_label(cell) and len(cell.encode()) <= _NAME_BYTES


def is_prose(cell: str) -> bool:
    """Whether a cell has enough words to be an article's text."""
    return _word_count(cell) >= PROSE_WORDS


def look_like_articles(rows: Iterable[Iterable[str]], prose_words: int = PROSE_WORDS) -> bool:
    """Whether half the rows or more have a cell of prose, and another of several words."""
    sizes = [sorted(map(_word_count, row)) for row in rows if any(row)]
    like = sum(len(row) > 1 and row[-2] > 1 and row[-1] >= prose_words for row in sizes)
    return like > 0 and 2 * like >= len(sizes) - 1  # one may be the header


def words_of(text: str) -> list[str]:
    """A text's words, roughly. Two Chinese characters count as one."""
    return _WORD.findall(text)


def _word_count(text: str) -> int:
    """Count words, only far enough to tell prose from a label."""
    return len(words_of(text[:200]))
