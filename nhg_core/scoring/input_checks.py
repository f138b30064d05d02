"""Reading and checking the text that a user gives to be scored, by command or by the API."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from nhg_core.errors import InputError
from nhg_core.logs import log
from nhg_core.scoring.protocols import Protocol
from nhg_core.storage.text_files import iter_lines
from nhg_core.text.language import Language
from nhg_core.text.language_id import detect_language
from nhg_core.text.scripts import is_unspaced, normalize_unicode

_MOST_FOREIGN_LINES = 0.02  # as a share; real English archives have a stray one
_MOST_FOREIGN_LETTERS = 1 / 3  # of a line, so that it may quote a name in another script
_MOST_ACCENTED_WORDS = 2 / 3
_FEW_NAMES = 3  # accented words, which may be most of one short English headline

_LINES_FOR_LANGUAGE, _LINES_A_GUESS = 200, 8  # one headline is too short to tell its language
# From this many accented lines on, and this share, they may be a part in another language.
_FEWEST_LINES_OF_PART, _LEAST_SHARE_OF_PART = 5, 0.1
_REMEDY = "use the protocol unicode"

_SENTENCE_TAG = re.compile(
    r"</?(?:[tsnq]|sent|sentence|[bes]os|pad)>|\[(?:X_)?SEP\]", re.IGNORECASE
)
_UNKNOWN = re.compile("<unk>|UNK")
_CHINESE = re.compile(r"[\u3400-\u9fff]")
_CHINESE_OR_KANA = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")
_WORD = re.compile(r"[^\W\d_]+")
_LATIN = re.compile(r"[A-Za-zªºÀ-ÖØ-öø-\u02ff\u1e00-\u1eff\ufb00-\ufb06]")


@dataclass(frozen=True)
class Column:
    """One text for each item: a system's headlines, or one set of references."""

    name: str
    texts: Sequence[str]
    locate: Callable[[int], str]  # names the text at an index, as its user would find it


def read_parallel(
    hypothesis_urls: Sequence[str],
    reference_urls: Sequence[str],
    protocol: Protocol,
    encoding: str | None = None,
) -> tuple[list[list[str]], list[tuple[str, ...]]]:
    """Read and check files of one item a line. Return each system's lines, and the references."""
    files = {
        url: _read(url, encoding) for url in dict.fromkeys([*hypothesis_urls, *reference_urls])
    }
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
        _check_tags(column)
        if protocol.is_official:
            check_language(column, protocol)
            _warn_of_decomposed_text(column)
    for column in references:
        _warn_of_wordless_references(column, protocol)


def check_language(column: Column, protocol: Protocol) -> None:
    """Refuse text that an official protocol would mangle, since it is not in its language."""
    if protocol.is_ascii_only:
        _check_script(column, protocol)
        _check_accents(column, protocol)
    else:
        _check_chinese(column, protocol)


def _check_tags(column: Column) -> None:
    """Refuse the marks that other tools put around sentences, which would match as words."""
    tagged = [index for index, text in enumerate(column.texts) if _SENTENCE_TAG.search(text)]
    if len(tagged) > _MOST_FOREIGN_LINES * len(column.texts):
        tags = dict.fromkeys(_SENTENCE_TAG.findall(column.texts[tagged[0]]))
        raise InputError(
            f"{column.locate(tagged[0])} has the tags {' and '.join(tags)} ({len(tagged):,} of "
            f"{len(column.texts):,} items), which would be scored as text: remove them"
        )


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
        remedy = f"{_REMEDY} (or lcsts for Chinese)" if script == "Chinese" else _REMEDY
        raise InputError(f"{cause}: {remedy}, or leave those items out")
    log.warning(cause)


def is_foreign(text: str) -> bool:
    """Whether a line is in a script that the English protocols cannot see."""
    if text.isascii():
        return False
    text = _UNKNOWN.sub("", text)
    letters = sum(map(str.isalpha, text))
    foreign = letters - len(_LATIN.findall(text))
    # Without spaces a word is only a letter or two, so a smaller share of them is enough.
    return foreign > _MOST_FOREIGN_LETTERS * letters or is_unspaced(text)


def _check_accents(column: Column, protocol: Protocol) -> None:
    """Refuse accented text unless it is English: an accent splits its word into chance matches."""
    lines = [normalize_unicode(text) for text in column.texts if not text.isascii()]
    accented = {line: words for line in lines if (words := _accented_words(line))}
    if sum(line in accented for line in lines) <= _MOST_FOREIGN_LINES * len(column.texts):
        return
    words = [word for line in lines for word in accented.get(line, ())]
    example = next(filter(str.islower, words), words[0])
    cause = f"the {protocol.name} protocol sees only a to z and digits"
    language = _language_of(column.texts)
    is_part = len(accented) >= max(_FEWEST_LINES_OF_PART, _LEAST_SHARE_OF_PART * len(column.texts))
    if language == protocol.language and is_part:
        language = _language_of([*accented])
    if language != protocol.language:
        raise InputError(
            f"{column.name} is not in English (it looks like {language}), and {cause}, so it "
            f"would cut up {example}: {_REMEDY}"
        )
    is_mostly_accented = len(words) > max(
        _FEW_NAMES, _MOST_ACCENTED_WORDS * sum(len(text.split()) for text in column.texts)
    )
    if is_mostly_accented and example.islower():
        raise InputError(
            f"most words of {column.name} are accented, as {example} is, and {cause}: {_REMEDY}"
        )


def _language_of(lines: Sequence[str]) -> Language:
    sample = lines[:: max(len(lines) // _LINES_FOR_LANGUAGE, 1)]
    guesses = max(len(sample) // _LINES_A_GUESS, 1)
    return detect_language(" ".join(sample[first::guesses]) for first in range(guesses))


def _accented_words(line: str) -> list[str]:
    return [word for word in _WORD.findall(line) if not word.isascii() and _LATIN.search(word)]


def _check_chinese(column: Column, protocol: Protocol) -> None:
    """Refuse words of an alphabet, whose letters match by chance, and letters with marks."""
    texts = [_UNKNOWN.sub("", text) for text in column.texts]
    lettered = [index for index, text in enumerate(texts) if _WORD.search(text)]
    others = [index for index in lettered if not _CHINESE_OR_KANA.search(texts[index])]
    if 2 * len(others) > len(lettered):
        raise InputError(
            f"{column.locate(others[0])} is not Chinese ({len(others):,} of {len(texts):,} items), "
            f"and the {protocol.name} protocol scores single characters, not words: {_REMEDY}"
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
        letters = "a to z" if protocol.is_ascii_only else "letters"
        log.warning(
            f"{references.locate(wordless[0])}: nothing can match a reference without {letters} or "
            f"digits ({len(wordless):,} of {len(texts):,} items)"
        )


def _read(url: str, encoding: str | None) -> list[str]:
    if not (lines := list(iter_lines(url, encoding))):
        raise InputError(f"{url} is empty: it needs one headline on each line")
    return lines


def _last_line_with_text(lines: Sequence[str]) -> int:
    return next((number for number in range(len(lines), 0, -1) if lines[number - 1].strip()), 0)


def _column(url: str, lines: Sequence[str]) -> Column:
    name = "standard input" if url == "-" else url
    return Column(name, lines, lambda index: f"{name}, line {index + 1}")
