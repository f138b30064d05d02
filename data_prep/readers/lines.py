"""Text in which only one kind of line ending counts, so that a stray CR adds no row."""

import io
import re
from collections.abc import Iterator

from nhg_core.errors import InputError
from nhg_core.storage.text_files import bounded_lines, decoded, is_binary, sample_text


def open_text(stream: io.BufferedReader) -> io.TextIOWrapper:
    """The first ending decides: a file of CRs may have LFs inside its cells."""
    first = re.search(r"\r*\n|\r(?=[^\r\n])", sample_text(stream))
    return decoded(stream, newline="\r" if first and first[0] == "\r" else "\n")


def line_bodies(stream: io.BufferedReader, name: str) -> Iterator[str]:
    """An article a line."""
    sample = sample_text(stream)
    if is_binary(sample):
        raise InputError(f"{name} is not a text file")
    newline = "\r" if "\r" in sample and "\n" not in sample else "\n"
    for line in bounded_lines(decoded(stream, newline=newline), name):
        yield line.rstrip("\r\n").lstrip("\ufeff")  # joined files have marks inside
