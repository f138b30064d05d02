"""Finding passwords, keys and tokens in options and settings, by their names and their shapes."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import unquote

from nhg_core.redaction import logins, queries


class Credential(NamedTuple):
    """A password, key or token that was found in a text."""

    name: str  # safe to show: the option or variable that holds it, or else its kind
    value: str


# Names are matched in lower case, with `_` between their words.
_SECRET_NAME = re.compile(
    r"secret|pass_?(wd|word|phrase)|credential|connection_?string|authorization"
    r"|(access|account|api|private)_?key"
    r"|(token|signature|(^|_)(auth|cookie|creds|jwt|pass|pat|pwd?|sas|sig)|_key)(_(value|\d+))?$"
)
_ABOUT_A_SECRET = re.compile(
    r"_(arn|dir|enabled|file|length|location|manager|names?|path|provider|ref|seconds|type)$"
    r"|(cache|group|hot|kms|partition|primary|public|sort|start)_key$|pull_secrets?$|^pwd$"
)
# Beam takes any unambiguous start of an option's name for the whole.
_BEAM_OPTIONS = [
    "azure_connection_string",
    *(
        f"{store}_{kind}"
        for store in ("aws", "s3")
        for kind in ("access_key_id", "secret_access_key", "session_token")
    ),
]
_KUBERNETES_SECRET = re.compile(r"(cluster\.)?(s3|gcs)_secret=[a-z0-9][-a-z0-9.]*")
_NO_VALUE = re.compile(r"(?i:|true|false|none|null)|[\[{]\s*(\\*[\"'].*|[\]}].*)?", re.DOTALL)
_PATH = re.compile(r"(/[\w.-]+)+\.\w+|(/[a-z0-9_.-]+){2,}|[\w./-]+\.(json|pem|p12)")

_ASSIGNMENT = re.compile(
    r"""(?<![\w.-]) (?: (?P<name>[\w.-]+) (?: [\\"']* \s* = | [\\"']+ \s* : | :(?!//|\d+\b) )
                      | (?P<flag>--[\w.-]+) \s (?!\s*-) )""",
    re.VERBOSE,
)
# One value may hold further assignments, so each is read only so far.
_VALUE = re.compile(
    r"""\s*+ (?: \\*+(?P<quote>["']) (?P<quoted> .{0,4096}?(?=(?P=quote)) | .{4096} )
               | (?P<bare>[^\s,;&"'}]{0,4096}) )""",
    re.VERBOSE,
)
_SHAPES = {
    "a private key": re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----([^-]*)"),
    "a token": re.compile(
        r"(?:\bBearer +|\b(?=A[KS]IA[A-Z0-9]{16}\b|(?:hf|gh[pousr])_[A-Za-z0-9]{30}"
        r"|eyJ[\w-]{8,4096}+\.eyJ))([\w.~+/=-]+)"
    ),
    "a password": re.compile(r"(?:^|[\s=,\"'])[\w.-]+:(?!//)([^\s@/]{1,1024})@[\w.-]+(?::\d+\b|/)"),
}
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])(?>[\w%+/=-]*?[A-Za-z0-9%+]{16})[\w%+/=.-]*")
_NAMES_CONTENT = re.compile(r"(?i)(^|_)(g?id|ref|rev|revision|version|commit|sha|file)$|[a-z]id$")


def find_credentials(value: Any) -> Iterator[Credential]:
    """The credentials in a text, a list of arguments, or JSON of any depth, also within a text."""
    if isinstance(value, str):
        yield from _in_text(value)
    elif isinstance(value, Mapping):
        pairs = [*value.items(), (value.get("name") or value.get("key"), value.get("value"))]
        for name, inner in pairs:
            if isinstance(name, str) and isinstance(inner, str | int):
                yield from _named(name, str(inner))
        yield from find_credentials(list(value.values()))
    elif isinstance(value, Sequence):
        for item, following in pairwise([*value, ""]):
            is_option = isinstance(item, str) and re.fullmatch(r"-[\w.-]+", item)
            if is_option and not str(following).startswith("--"):
                yield from _named(item, str(following))
            yield from find_credentials(item)


def url_credentials(text: str) -> Iterator[Credential]:
    """The passwords in the URLs of a text, and those of their query values that look secret."""
    for login in logins(text):
        user, _, password = login.partition(":")
        yield Credential("a URL's user or password", password or user)
    for field in (field for query in queries(text) for field in query.split("&")):
        name, equals, value = field.partition("=")
        if not (equals and value.strip("=")):
            name, value = "", field
        is_secret = name.lower() in ("key", "code", "pwd") or _is_secret_name(unquote(name))
        if is_secret or (_RANDOM.fullmatch(value) and not _NAMES_CONTENT.search(name)):
            yield Credential("a token in a URL's query", value)


def _in_text(text: str) -> Iterator[Credential]:
    yield from url_credentials(text)
    if whole := re.fullmatch(r"([\w.-]+)=(.*)", text, re.DOTALL):  # whatever its value holds
        yield from _named(*whole.groups())
    for match in _ASSIGNMENT.finditer(text):
        name = match["name"] or match["flag"]
        if _is_secret_name(name) and (value := _VALUE.match(text, match.end())):
            yield from _named(name, value["bare"] or (value["quoted"] or "").rstrip("\\"))
    for kind, shape in _SHAPES.items():
        yield from (Credential(kind, value) for value in shape.findall(text))
    if start := re.search(r"[\[{]", text):
        with suppress(ValueError, RecursionError):
            yield from find_credentials(json.loads(text[start.start() :]))


def _named(name: str, value: str) -> Iterator[Credential]:
    is_harmless = _NO_VALUE.fullmatch(value) or _KUBERNETES_SECRET.fullmatch(f"{name}={value}")
    if _PATH.fullmatch(value) and not _is_beam_key(name):
        return
    if _is_secret_name(name) and not is_harmless:
        yield Credential(name, value)


def _is_secret_name(name: str) -> bool:
    plain = _plain(name)
    is_named_so = bool(_SECRET_NAME.search(plain)) and not _ABOUT_A_SECRET.search(plain)
    return is_named_so or _is_beam_key(name)


def _is_beam_key(name: str) -> bool:
    plain = _plain(name)
    is_option = name.startswith("--") and len(plain) > 3
    return is_option and any(option.startswith(plain) for option in _BEAM_OPTIONS)


def _plain(name: str) -> str:
    return "_".join(re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()))
