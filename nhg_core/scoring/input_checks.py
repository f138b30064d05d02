"""Reading and checking the text that a user gives to be scored, by command or by the API."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.scoring.protocols import Protocol
from nhg_core.storage.text_files import iter_lines
from nhg_core.text.language import detect_language

_MOST_FOREIGN_LINES = 0.02  # as a share; real English archives have a stray one
_MOST_FOREIGN_LETTERS = 1 / 3  # of a line, so that it may quote a name in another script
_MOST_ACCENTED_WORDS = 2 / 3
_FEW_NAMES = 3  # accented words, which may be most of one short English headline

_UNKNOWN = re.compile("<unk>|UNK")
_CHINESE = re.compile(r"[\u3400-\u9fff]")
_WORD = re.compile(r"[^\W\d_]+")
_LATIN = re.compile(r"[A-Za-zªºÀ-ÖØ-öø-\u02ff\u1e00-\u1eff\ufb00-\ufb06]")


@dataclass(frozen=True)
class Column:
    """One text for each item: a system's headlines, or one set of references."""

    name: str
    texts: Sequence[str]
    locate: Callable[[int], str]  # names the text at an index, as its user would find it


def read_parallel(
    hypothesis_urls: Sequence[str], reference_urls: Sequence[str], protocol: Protocol
) -> tuple[list[list[str]], list[tuple[str, ...]]]:
    """Read and check files of one item a line. Return each system's lines, and the references."""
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


def check_columns(
    systems: Sequence[Column], references: Sequence[Column], protocol: Protocol
) -> None:
    """Refuse text whose score under `protocol` would mean nothing, and warn of doubtful lines."""
    for column in references:
        _check_filled(column)
    for column in (*systems, *references):
        if protocol.is_ascii_only:
            _check_script(column, protocol)
            _check_accents(column, protocol)
        else:
            _warn_without_chinese(column)
        _warn_of_decomposed_text(column)
    for column in references:
        _warn_of_wordless_references(column, protocol)


def _check_filled(references: Column) -> None:
    for index, text in enumerate(references.texts):
        if not text.strip():
            raise InputError(
                f"{references.locate(index)}: the reference is empty. "
                "Fill it in, or leave that item out of the headlines and all references"
            )


def _check_script(column: Column, protocol: Protocol) -> None:
    foreign = [index for index, text in enumerate(column.texts) if is_foreign(text)]
    if not foreign:
        return
    script = "Chinese" if _CHINESE.search(column.texts[foreign[0]]) else "in another script"
    cause = (
        f"{column.locate(foreign[0])} is {script} ({len(foreign):,} of {len(column.texts):,} "
        f"items), and the {protocol.name} protocol sees only a to z and digits"
    )
    if len(foreign) > _MOST_FOREIGN_LINES * len(column.texts):
        raise InputError(f"{cause}: use lcsts to score characters, or leave those items out")
    log.warning(cause)


def is_foreign(text: str) -> bool:
    """Whether a line is in a script that the English protocols cannot see."""
    if text.isascii():
        return False
    text = _UNKNOWN.sub("", text)
    letters = sum(map(str.isalpha, text))
    foreign = letters - len(_LATIN.findall(text))
    # Without spaces a word is only a letter or two, so a smaller share of them is enough.
    return foreign > _MOST_FOREIGN_LETTERS * letters or not detect_language(text).has_spaces


def _check_accents(column: Column, protocol: Protocol) -> None:
    """Refuse mostly accented text: an accent splits its word, and the pieces match by chance."""
    accented = [
        word
        for text in column.texts
        if not text.isascii()
        for word in _WORD.findall(unicodedata.normalize("NFC", text))
        if not word.isascii()
    ]
    if len(accented) <= _FEW_NAMES:
        return
    if len(accented) > _MOST_ACCENTED_WORDS * sum(len(text.split()) for text in column.texts):
        raise InputError(
            f"most words of {column.name} are accented, as {accented[0]} is, and the "
            f"{protocol.name} protocol sees only a to z and digits: use lcsts to score characters"
        )


def _warn_without_chinese(column: Column) -> None:
    if any(map(_CHINESE.search, column.texts)):
        return
    if any(_LATIN.search(_UNKNOWN.sub("", text)) for text in column.texts):
        log.warning(
            f"{column.name} holds no Chinese, and lcsts scores single characters, not words"
        )


def _warn_of_decomposed_text(column: Column) -> None:
    # Composing it here would give other scores than the Perl script gives for the same file.
    for index, text in enumerate(column.texts):
        if not unicodedata.is_normalized("NFC", text):
            log.warning(
                f"{column.locate(index)}: the text is not in Unicode form NFC, and ROUGE-1.5.5 "
                "tells the forms of an accented letter apart: give all text in the same form"
            )
            return


def _warn_of_wordless_references(references: Column, protocol: Protocol) -> None:
    texts = references.texts
    if wordless := [index for index, text in enumerate(texts) if not protocol.has_tokens(text)]:
        log.warning(
            f"{references.locate(wordless[0])}: nothing can match a reference without a to z or "
            f"digits ({len(wordless):,} of {len(texts):,} items)"
        )


def _read(url: str) -> list[str]:
    if not (lines := list(iter_lines(url))):
        raise InputError(f"{url} is empty: it needs one headline on each line")
    return lines


def _last_line_with_text(lines: Sequence[str]) -> int:
    return next((number for number in range(len(lines), 0, -1) if lines[number - 1].strip()), 0)


def _column(url: str, lines: Sequence[str]) -> Column:
    name = "standard input" if url == "-" else url
    return Column(name, lines, lambda index: f"{name}, line {index + 1}")
