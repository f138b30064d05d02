"""Making text safe to show or store: credentials hidden, and control codes made visible."""

import re

HIDDEN = "***"

# With these schemes, what precedes an @ is a container, a bucket or part of a file's name.
_NO_LOGIN = ("abfs", "abfss", "az", "file", "oci", "tar", "wasb", "wasbs", "zip")
_LOGIN = re.compile(
    r"""(?P<scheme>[a-z0-9]{0,20})://(?P<login>
        # Passwords that should have been percent-encoded: after a user's e-mail address, and
        # with an @ that no host's name follows.
        [^/?\#\s":]{1,256} @ [\w.-]{1,256} : (?!\d+(?:[/?\s]|$)) [^\s"=]{1,1024}
        | [^/?\#\s":@]{1,256} : [^/\s"=]{0,256} @ [\w-]{0,64} [/?\#] [^\s"=]{0,1024}
        | [^/?\#\s"]{1,4096}
        # Any other such password. A port is none, but a bucket has no port.
        | [^/?\#\s":@\[]{0,256} : (?![\s:] | \d+(?![\w\#])) (?:(?!://)[^\n"@]){1,1024}
        | (?: (?<=s3://) | (?<=gs://) ) [^/\s":@]{1,256} : [^\s"@:]{1,1024}
    )@""",
    re.IGNORECASE | re.VERBOSE,
)
_IN_URL = r'(?:(?!::\w+://)[^\s"<>])'  # `::` begins the next link of an fsspec chain
_URL = re.compile(rf"(?P<scheme>[a-z0-9]{{0,20}})://{_IN_URL}+", re.IGNORECASE)
_PUNCTUATION = ".,:;')]}\\`"  # at a URL's end, it belongs to the text around it
_CONTROL = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def redact(text: str) -> str:
    """`text` with the user, the password and the query's values hidden in each of its URLs.

    What directly follows a query counts as part of it, so redact a name before adding to it.
    """
    if "://" not in text:
        return text
    return _URL.sub(_without_query, _LOGIN.sub(_without_login, text))


def printable(text: str) -> str:
    """`text` with each control code but tab and line feed spelt out, as JSON would spell it."""
    return _CONTROL.sub(lambda code: f"\\u{ord(code[0]):04x}", text)


def logins(text: str) -> list[str]:
    """The `user:password`, or the user alone, of each URL in `text` that has one."""
    return [match["login"] for match in _LOGIN.finditer(text) if _is_login(match)]


def queries(text: str) -> list[str]:
    """The query of each URL in `text` that has one, without its question mark."""
    urls = _URL.finditer(_LOGIN.sub(_without_login, text))
    return [query for match in urls if (query := _query(match))]


def _is_login(match: re.Match[str]) -> bool:
    return match["scheme"].lower() not in _NO_LOGIN or ":" in match["login"].split("::")[0]


def _without_login(match: re.Match[str]) -> str:
    return f"{match['scheme']}://{HIDDEN}@" if _is_login(match) else match[0]


def _query(match: re.Match[str]) -> str:
    query = match[0].rstrip(_PUNCTUATION).partition("?")[2]
    is_web = match["scheme"].lower() in ("http", "https")
    return query if is_web or re.match(r"[\w.%-]+=[^/]*(&|$)", query) else ""  # ? may be a glob's


def _without_query(match: re.Match[str]) -> str:
    if not (query := _query(match)):
        return match[0]
    names = (re.match(r"([\w.%\[\]-]+=(?!=|$))?", field) for field in query.split("&"))
    hidden = "&".join(f"{name[0]}{HIDDEN}" for name in names if name)
    return match[0].replace(f"?{query}", f"?{hidden}", 1)
