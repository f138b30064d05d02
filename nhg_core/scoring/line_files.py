"""Reading and checking parallel files of headlines, one item to a line."""

from collections.abc import Sequence

from nhg_core.errors import InputError
from nhg_core.scoring.checks import Column, check_columns
from nhg_core.scoring.protocols import Protocol
from nhg_core.storage.text_files import iter_lines


def read_parallel(
    hypothesis_urls: Sequence[str], reference_urls: Sequence[str], protocol: Protocol
) -> tuple[list[list[str]], list[tuple[str, ...]]]:
    """Return each system's lines, and each item's references."""
    files = {url: _read(url) for url in dict.fromkeys([*hypothesis_urls, *reference_urls])}
    if len({len(lines) for lines in files.values()}) > 1:
        # An editor may have left blank lines after the last item.
        size = max(1, *map(_last_line_with_text, files.values()))
        files = {url: lines[:size] for url, lines in files.items()}
    first = hypothesis_urls[0]
    for url, lines in files.items():
        if len(lines) != len(files[first]):
            raise InputError(
                f"line counts differ: {first} has {len(files[first])} and {url} has {len(lines)}. "
                "Each file needs one line for each item, in the same order"
            )
    check_columns(
        [_column(url, files[url]) for url in hypothesis_urls],
        [_column(url, files[url]) for url in reference_urls],
        protocol,
    )
    references = list(zip(*(files[url] for url in reference_urls), strict=True))
    return [files[url] for url in hypothesis_urls], references


def _read(url: str) -> list[str]:
    if not (lines := list(iter_lines(url))):
        raise InputError(f"{url} is empty: it needs one headline on each line")
    return lines


def _last_line_with_text(lines: Sequence[str]) -> int:
    return next((number for number in range(len(lines), 0, -1) if lines[number - 1].strip()), 0)


def _column(url: str, lines: Sequence[str]) -> Column:
    name = "standard input" if url == "-" else url
    return Column(name, lines, lambda index: f"{name}, line {index + 1}")
