"""Making text safe to show or store: credentials hidden, and control codes made visible."""

import re

HIDDEN = "***"

# With these schemes, what precedes an @ is a container, a bucket or part of a file's name.
_NO_LOGIN = ("abfs", "abfss", "az", "file", "oci", "tar", "wasb", "wasbs", "zip")
_LOGIN = re.compile(
    r"""(?P<scheme>[a-z0-9]{0,20})://(?P<login>
        [^/?\#\s"]{1,4096}
        # A password that should have been percent-encoded. A port is none.
        | [^/?\#\s":@\[]{0,256} : (?![\s:] | \d+\b) (?:(?!://)[^\n"@]){1,1024}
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


def _without_login(match: re.Match[str]) -> str:
    if match["scheme"].lower() in _NO_LOGIN and ":" not in match["login"].split("::")[0]:
        return match[0]
    return f"{match['scheme']}://{HIDDEN}@"


def _without_query(match: re.Match[str]) -> str:
    url = match[0].rstrip(_PUNCTUATION)
    place, _, query = url.partition("?")
    is_web = match["scheme"].lower() in ("http", "https")
    if not query or not (is_web or re.match(r"[\w.%-]+=[^/]*(&|$)", query)):  # ? may be a glob's
        return match[0]
    fields = (re.match(r"([\w.%\[\]-]+=(?!=|$))?", field) for field in query.split("&"))
    hidden = "&".join(f"{name[0]}{HIDDEN}" for name in fields if name)
    return f"{place}?{hidden}{match[0][len(url) :]}"
