"""Text files as people save them: anywhere, compressed or not, in any usual encoding."""

import bz2
import codecs
import io
import lzma
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from charset_normalizer import from_bytes
from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem
from isal import igzip

from nhg_core.errors import InputError
from nhg_core.storage.folders import file_system

MAX_LINE_CHARACTERS = 4_000_000
MAX_EXPANSION = 500  # of a packed file. Text shrinks to a third, and XML to a twentieth
SMALL_BYTES = 64_000_000  # up to this size, any expansion passes

_BUFFER_BYTES = 1 << 16
_BZIP2 = re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)")
_ENCODINGS = "ascii utf_8 utf_16 utf_16_le utf_16_be utf_32 cp1252 gb18030 cp950"
_NO_TEXT = ("[\x00-\x08\x0e-\x1a]", "[\ue000-\uf8ff]")  # the latter, of noise read as UTF-16
_SAMPLE_WORDS, _SAMPLE_BYTES = 100, 512  # the most and the fewest that tell an encoding


class EncodingError(InputError):
    """A file's bytes are not text in the encoding that was recognised or given."""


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
    file: Any,
    name: str,
    can_seek: bool = True,
    as_it_arrives: bool = False,
    inside: io.BufferedReader | None = None,
) -> io.BufferedReader:
    """Decompress an open binary file. Whatever goes wrong in reading it names the file.

    `inside` is the zip or tar file that holds it, so that layers of packing share one limit.
    """
    stream: io.BufferedReader
    reader = _NamedReader(file, name, as_it_arrives, can_seek, inside)
    stream = io.BufferedReader(reader, _BUFFER_BYTES)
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
    return io.BufferedReader(_NamedReader(file, name, False, False, stream), _BUFFER_BYTES)


def check_expansion(
    name: str, packed: int, size: int, most: int = MAX_EXPANSION, small: int = SMALL_BYTES
) -> None:
    """Refuse a file of `packed` bytes that unpacks to `size`, if no archive of text would."""
    if size > small and size > most * packed:
        raise InputError(
            f"{name} unpacks to more than {small // 10**6} MB and {most} times its size, which is "
            "the limit: if it does hold articles, save them as plain CSV or JSON Lines"
        )


def check_encoding(encoding: str | None) -> None:
    """Refuse a value of `--encoding` that names no text encoding."""
    try:
        "a".encode(encoding or "utf-8")  # `codecs.lookup` would also pass "hex" and "zip"
    except (LookupError, ValueError):
        raise InputError(f"there is no encoding {encoding!r}: try cp1252 or gb18030") from None


def decoded(
    stream: io.BufferedReader, encoding: str | None = None, newline: str | None = None
) -> io.TextIOWrapper:
    """The text of a stream. What does not decode is an `EncodingError`. `newline` is `open`'s."""
    utf8 = io.BufferedReader(_Transcoder(stream, encoding), _BUFFER_BYTES)
    return io.TextIOWrapper(utf8, "utf-8-sig", newline=newline)


def sample_text(stream: io.BufferedReader, encoding: str | None = None) -> str:
    """The text at the start of a stream, which stays unread. It is for telling formats apart."""
    head = stream.peek()
    return head.decode(encoding or _encoding_of(head), "ignore").removeprefix("\ufeff")


def is_binary(sample: str) -> bool:
    """Whether a sample is no text. Text may hold a stray control code, but not many kinds."""
    controls, private = (set(re.findall(codes, sample[:1024])) for codes in _NO_TEXT)
    return len(controls) > 3 or len(private) > 15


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
    check_encoding(encoding)
    with open_binary(url) as stream:
        yield from stream_lines(stream, "standard input" if url == "-" else url, encoding)


def stream_lines(stream: io.BufferedReader, name: str, encoding: str | None) -> Iterator[str]:
    """Stream the lines of an open file, without their endings."""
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


@lru_cache(maxsize=4)  # the start of a file is looked at several times
def _encoding_of(data: bytes) -> str:
    """The encoding that charset-normalizer sees in some bytes. With none, only ASCII decodes."""
    match = from_bytes(
        _telling_bytes(data),
        threshold=100.0,  # odd symbols are no reason to rule an encoding out
        cp_isolation=_ENCODINGS.split(),
        preemptive_behaviour=False,  # an article may quote "charset=..."
    ).best()
    # Windows-1252 decodes nearly anything, but no Western word has five accents in a row.
    if not match or (match.encoding == "cp1252" and re.search(rb"[\xc0-\xff]{5}", data)):
        return "ascii"
    return match.encoding


def _telling_bytes(data: bytes) -> bytes:
    """What charset-normalizer is shown. In raw text its samples would miss a lone accent."""
    zeros = data.rstrip(b"\0").count(0)  # a crash leaves some at the end, and a scraper a stray one
    if zeros > 1 + len(data) // 50 or b"\xff" in data[:2]:
        # Characters may be wide, so they are shown as they stand, up to one that is whole.
        return data[: (data.rfind(0) // 2 + 1) * 2 or None]
    if data.isascii():
        return b" "
    if re.search(rb"[\xa1-\xff][\x80-\xff]", data):  # below are Windows-1252's quotes and dashes
        *whole, last = re.split(rb"[\x00-\x2f]+", data)  # no character holds one of these bytes
        words = [word for word in whole if not word.isascii()] or [last]
    else:  # with the letter after it, a lone byte would pass for a Chinese character
        words = re.findall(rb"[\x80-\xff]", data)
    text = b" ".join(words[:_SAMPLE_WORDS]) + b" "
    text *= 1 + _SAMPLE_BYTES // len(text)  # its measures ignore a short text
    # Behind this mark, which the other encodings read as letters, it takes valid UTF-8 without
    # weighing them. An odd length cannot be UTF-16.
    text = "\ufeffa ".encode() + text
    return text.ljust(len(text) | 1)


class _Transcoder(io.RawIOBase):
    """A stream as UTF-8. Its encoding stays open while it is ASCII, however long that is."""

    def __init__(self, stream: io.BufferedReader, encoding: str | None) -> None:
        self._stream, self._encoding, self._is_stated = stream, encoding or "ascii", bool(encoding)
        self._decoder = codecs.getincrementaldecoder(self._encoding)()
        self._ready, self._line, self._is_first = io.BytesIO(), 1, True

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (size := self._ready.readinto(buffer)):
            data = self._stream.read1(_BUFFER_BYTES)
            is_open = self._encoding == "ascii" and not self._is_stated
            if is_open and not (data.isascii() and not (self._is_first and b"\0" in data)):
                if not data.endswith(b"\n"):  # it may end inside a character
                    data += self._stream.readline(MAX_LINE_CHARACTERS)
                self._encoding = _encoding_of(data if self._is_first else data.replace(b"\0", b""))
                self._decoder = codecs.getincrementaldecoder(self._encoding)()
            self._ready, self._is_first = io.BytesIO(self._utf8(data)), False
            if not data:
                return self._ready.readinto(buffer)
        return size

    def _utf8(self, data: bytes) -> bytes:
        try:
            text = self._decoder.decode(data, final=not data).encode()
        except UnicodeError as error:
            name = getattr(self._stream, "name", "the input")
            line = self._line + data[: getattr(error, "start", 0)].count(b"\n")
            known = "in an encoding that NHG recognises"
            wanted = known if self._encoding == "ascii" and not self._is_stated else self._encoding
            raise EncodingError(
                f"{name}, line {line}: the text is {'' if data else 'cut short, or '}not "
                f"{wanted.replace('_', '-')}: name its encoding with --encoding, or save all of "
                "it as UTF-8"
            ) from None
        self._line += text.count(b"\n")
        return text


@dataclass
class _Expansion:
    """The bytes read from a file, and those that came out of all its layers of packing."""

    packed: int = 0
    size: int = 0


class _NamedReader(io.RawIOBase):
    def __init__(
        self,
        file: Any,
        name: str,
        as_it_arrives: bool,
        can_seek: bool,
        inside: io.BufferedReader | None,
    ) -> None:
        self._file, self.name, self._can_seek = file, name, can_seek
        self._read = file.read1 if as_it_arrives else file.read
        outer = inside.raw if inside else None
        self._is_outermost = not isinstance(outer, _NamedReader)
        self._expansion: _Expansion = getattr(outer, "_expansion", _Expansion())

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._read(len(buffer))
        except InputError:
            raise
        except Exception as error:  # each decompressor and file system has errors of its own
            raise InputError(f"{self.name} is cut short or damaged: {error}") from None
        if self._is_outermost:
            self._expansion.packed += len(data)
        else:
            self._expansion.size += len(data)
            check_expansion(self.name, self._expansion.packed, self._expansion.size)
        buffer[: len(data)] = data
        return len(data)

    def seekable(self) -> bool:
        return self._can_seek and bool(self._file.seekable())

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if not self.seekable():
            raise io.UnsupportedOperation("seek")
        return int(self._file.seek(offset, whence))
