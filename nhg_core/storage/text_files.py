"""Text files as people save them: anywhere, compressed or not, in any usual encoding."""

import bz2
import codecs
import io
import lzma
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem
from isal import igzip

from nhg_core.errors import InputError
from nhg_core.storage.folders import file_system

MAX_LINE_CHARACTERS = 4_000_000

_BUFFER_BYTES = 1 << 16
_BZIP2 = re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)")
_BYTE_ORDER_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8-sig"),
)
_CHINESE_RUN = re.compile(rb"(?:[\xa1-\xfe][\x40-\xfe]){3}")  # three two-byte characters
_WINDOWS_FALLBACK = "nhg-windows-1252"


@contextmanager
def open_binary(url: str) -> Iterator[io.BufferedReader]:
    """Open a file, or standard input for `-`, and decompress it if its content asks for that."""
    if url == "-":
        yield unpacked(sys.stdin.buffer, "standard input", as_it_arrives=True)
        return
    try:
        file = _open(url)
    except FileNotFoundError as error:
        # fsspec says this of any failed request, a refused password included.
        cause = error.__cause__
        if is_web_address(url) and cause and getattr(cause, "status", None) != 404:
            raise InputError(f"cannot read {url}: {_web_fault(cause)}") from None
        raise InputError(f"{url} does not exist") from None
    except IsADirectoryError:
        raise InputError(f"{url} is a folder: name a file") from None
    except Exception as error:  # each file system has errors of its own
        raise InputError(f"cannot read {url}: {error}") from None
    with file:
        yield unpacked(file, url, can_seek=not is_web_address(url))


def is_web_address(url: str) -> bool:
    """Whether `url` is an http or https URL."""
    return url.startswith(("http://", "https://"))


def unpacked(
    file: Any, name: str, can_seek: bool = True, as_it_arrives: bool = False
) -> io.BufferedReader:
    """Decompress an open binary file. Whatever goes wrong in reading it names the file."""
    stream: io.BufferedReader
    stream = io.BufferedReader(_NamedReader(file, name, as_it_arrives, can_seek), _BUFFER_BYTES)
    head = stream.peek()
    if head.startswith(b"\x1f\x8b"):
        file = igzip.IGzipFile(fileobj=stream)
    elif _BZIP2.match(head):
        file = bz2.BZ2File(stream)
    elif head.startswith(b"\xfd7zXZ\x00"):
        file = lzma.LZMAFile(stream)  # noqa: SIM115
    elif head.startswith(b"\x28\xb5\x2f\xfd"):
        import pyarrow  # its reader, unlike the zstandard package's, notices a cut file

        file = pyarrow.CompressedInputStream(stream, "zstd")
    else:
        return stream
    return io.BufferedReader(_NamedReader(file, name, can_seek=False), _BUFFER_BYTES)


def decoded(
    stream: io.BufferedReader, encoding: str | None = None, newline: str | None = None
) -> io.TextIOWrapper:
    """The text of a stream. `newline` is as for `open`."""
    encoding = _encoding_of(stream.peek(), encoding)
    errors = _WINDOWS_FALLBACK if encoding == "utf-8-sig" else "replace"
    return io.TextIOWrapper(stream, encoding, errors, newline)


def sample_text(stream: io.BufferedReader, encoding: str | None = None) -> str:
    """The text at the start of a stream, which stays unread."""
    head = stream.peek()
    return head.decode(_encoding_of(head, encoding), "ignore")


def is_binary(sample: str) -> bool:
    """Whether a sample is no text. Text may hold a stray control code, but not many kinds."""
    return len(set(re.findall("[\x00-\x08\x0e-\x1a]", sample[:1024]))) > 3


def bounded_lines(text: io.TextIOWrapper, name: str) -> Iterator[str]:
    """Yield lines with their endings, and refuse an overlong one without reading all of it."""
    number = 0
    while line := text.readline(MAX_LINE_CHARACTERS + 1):
        number += 1
        if len(line) > MAX_LINE_CHARACTERS:
            raise InputError(
                f"{name}, line {number}: longer than the limit of "
                f"{MAX_LINE_CHARACTERS:,} characters"
            )
        yield line


def iter_lines(url: str, encoding: str | None = None) -> Iterator[str]:
    """Stream the lines of a file, or of standard input for `-`, without their endings."""
    name = "standard input" if url == "-" else url
    with open_binary(url) as stream:
        sample = sample_text(stream, encoding)
        if is_binary(sample):
            raise InputError(f"{name} is not a text file")
        # One kind of ending per file: a stray CR inside a line must not shift the lines after it.
        newline = "\r" if "\r" in sample and "\n" not in sample else "\n"
        for line in bounded_lines(decoded(stream, encoding, newline), name):
            yield line.rstrip("\r\n").lstrip("\ufeff")  # joined files have marks inside


def _open(url: str) -> Any:
    file_system(url)  # refuses what is no address
    fs, path = url_to_fs(url)  # with any final slash
    if isinstance(fs, LocalFileSystem):
        return open(path, "rb")  # fsspec's local files must be seekable, and a pipe is not
    if is_web_address(url):
        return fs.open(path, "rb", block_size=0)  # in one request: not every server does ranges
    return fs.open(path, "rb")


def _web_fault(error: BaseException) -> str:
    status = getattr(error, "status", None)
    if status in (401, 403):
        return f"the server answered {status}; check the address's password or token"
    return f"the server answered {status}" if status else str(error) or "no answer came"


def _encoding_of(head: bytes, stated: str | None) -> str:
    for marks, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(marks):
            return encoding
    if stated:
        return stated
    beyond_ascii = re.sub("[\x00-\x7f]+", "", head.decode("utf-8", "replace"))
    if head.count(0) > len(head) // 3:
        candidates = ["utf_16_le", "utf_16_be"]
    elif beyond_ascii.count("\ufffd") > len(beyond_ascii) / 2 and _CHINESE_RUN.search(head):
        candidates = ["gb18030", "big5"]
    else:
        return "utf-8-sig"
    from charset_normalizer import from_bytes

    for sample in (head, head[:-1]):  # the head may end inside a character
        if best := from_bytes(sample, cp_isolation=candidates, threshold=1.0).best():
            return best.encoding
    return "utf-8-sig"


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Read bytes that are not UTF-8 as Windows-1252, however late in the file they come."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_WINDOWS_FALLBACK, _as_windows_1252)


class _NamedReader(io.RawIOBase):
    def __init__(
        self, file: Any, name: str, as_it_arrives: bool = False, can_seek: bool = True
    ) -> None:
        self._file, self._name, self._can_seek = file, name, can_seek
        self._read = file.read1 if as_it_arrives else file.read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._read(len(buffer))
        except InputError:
            raise
        except Exception as error:  # each decompressor and file system has errors of its own
            raise InputError(f"{self._name} is cut short or damaged: {error}") from None
        buffer[: len(data)] = data
        return len(data)

    def seekable(self) -> bool:
        return self._can_seek and bool(self._file.seekable())

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if not self.seekable():
            raise io.UnsupportedOperation("seek")
        return int(self._file.seek(offset, whence))
