"""What a program prints: no credentials, and no control codes for the terminal to obey.

Libraries, tracebacks and servers' answers quote their input too, so this filters the streams
themselves. Like a CI system, it also masks each credential that it was told of, in any context.
"""

import json
import re
import sys
from base64 import b64encode
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import unquote

from nhg_core.credentials import find_credentials
from nhg_core.redaction import HIDDEN, logins, printable, queries, redact

_SHORTEST_MASKED = 3  # a shorter value is hidden only as part of its URL
_SHORTEST_DISTINCT = 8  # a shorter value is masked only as a whole word

_url_parts: dict[str, str] = {}  # logins and queries as they were given, and as they are shown
_masks: dict[str, re.Pattern[str]] = {}


def guard_console() -> None:
    """Filter standard output and error from now on. Programs call this; the library never does."""
    mask_credentials(sys.argv[1:])
    for argument in sys.argv[1:]:
        for part in _parts_of_urls(argument):
            _url_parts[part] = _url_parts[json.dumps(part)[1:-1]] = _redacted(part)
    sys.stdout = sys.stdout and _Filtered(sys.stdout, _safe_result)  # a closed stream is None
    sys.stderr = sys.stderr and _Filtered(sys.stderr, safe_message)


def mask_credentials(settings: Any) -> None:
    """Hide in all later messages the credentials in these arguments or settings."""
    values = {credential.value.strip() for credential in find_credentials(settings)}
    pairs = (unquote(login).encode(errors="replace") for login in logins(str(settings)))
    values |= {b64encode(pair).decode() for pair in pairs}  # as in an Authorization header
    for value in values | set(map(unquote, values)):
        if len(value) >= _SHORTEST_MASKED and value not in _masks:
            _masks[value] = _in_any_spelling(value)


def safe_message(text: str) -> str:
    """An error or a log line with its credentials hidden and its control codes spelt out."""
    text = _without_url_parts(text)
    for value in sorted(_masks, key=len, reverse=True):  # one may hold another
        text = _masks[value].sub(HIDDEN, text)
    return printable(redact(text))


def _safe_result(text: str) -> str:
    """Filter standard output. Headlines must stay as they are, even if a password is `news`."""
    return printable(_without_url_parts(text))


def _parts_of_urls(text: str) -> list[str]:
    return [*(f"://{login}@" for login in logins(text)), *(f"?{query}" for query in queries(text))]


def _redacted(part: str) -> str:
    start = "http://host" if part.startswith("?") else "http"
    return redact(start + part).removeprefix(start)


def _without_url_parts(text: str) -> str:
    if "://" in text:
        for part in sorted(_url_parts, key=len, reverse=True):
            text = text.replace(part, _url_parts[part])
    return text


def _in_any_spelling(value: str) -> re.Pattern[str]:
    """Matches `value` with any of its characters percent-encoded, or escaped as in nested JSON."""

    def spellings(character: str) -> str:
        if character.isascii() and character.isalnum():
            return character
        percents = "".join(f"%(?:25)*{byte:02x}" for byte in character.encode(errors="replace"))
        escaped = json.dumps(character)[1:-1].replace("\\", r"\\{1,16}")
        plain = r"[ +]" if character == " " else rf"\\{{0,16}}{re.escape(character)}"
        return f"(?:(?i:{percents})|{plain}{f'|{escaped}' if len(escaped) > 1 else ''})"

    pattern = "".join(map(spellings, value))
    is_distinct = len(value) >= _SHORTEST_DISTINCT
    return re.compile(pattern if is_distinct else f"(?<![A-Za-z0-9]){pattern}(?![A-Za-z0-9])")


class _Filtered:
    """A text stream, or the binary one under it, that passes each write through `clean`."""

    def __init__(self, stream: Any, clean: Callable[[str], str]) -> None:
        self._stream, self._clean = stream, clean

    def write(self, data: Any) -> int:
        if isinstance(data, str):
            self._stream.write(self._clean(data))
        else:
            self._stream.write(self._clean(bytes(data).decode(errors="replace")).encode())
        return len(data)

    def writelines(self, lines: Iterable[Any]) -> None:
        for line in lines:
            self.write(line)

    def isatty(self) -> bool:
        return False  # or libraries would add colours, which would show as text

    @property
    def buffer(self) -> "_Filtered":
        return _Filtered(self._stream.buffer, self._clean)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
