"""Text in which only one kind of line ending counts, so that a stray CR adds no row."""

import io
import re

from nhg_core.storage.text_files import decoded, sample_text


def open_text(stream: io.BufferedReader) -> io.TextIOWrapper:
    """The first ending decides: a file of CRs may have LFs inside its cells."""
    first = re.search(r"\r*\n|\r(?=[^\r\n])", sample_text(stream))
    return decoded(stream, newline="\r" if first and first[0] == "\r" else "\n")
