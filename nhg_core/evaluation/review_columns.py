"""What each column of a review sheet is for, under the names that people give them."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Literal

Role = Literal["id", "line", "article", "reference", "estimate", "category", "new", "note", ""]

TO_FILL = ("category", "new reference 1", "new reference 2")

_EXACT: dict[Role, re.Pattern[str]] = {
    "id": re.compile("id"),
    "line": re.compile("line"),
    "article": re.compile("article"),
    "reference": re.compile(r"reference\d*"),
    "estimate": re.compile("estimatedcategory"),
    "category": re.compile("category"),
    "new": re.compile(r"new(?:ref|reference|headline)s?\d*"),
}
_WORD = re.compile(r"[^\W\d_]++")
_NOTES = ("note", "comment", "remark")
_PEOPLE = ("reviewer", "annotator")
_LONGEST_NAME = 100  # characters


def name_key(name: str) -> str:
    """A name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def is_header(cells: Sequence[str]) -> bool:
    """Whether a row names `id` and another column of a sheet, or else three others."""
    roles = set(map(_exact_role, cells)) - {""}
    return len(roles) >= (2 if "id" in roles else 3)


def roles_of(header: Sequence[str]) -> list[Role]:
    """Each column's role, which is "" where its name tells none."""
    exact = list(map(_exact_role, header))
    return [role or _likely_role(name, exact) for name, role in zip(header, exact, strict=True)]


def lacking_column(roles: Sequence[Role]) -> str | None:
    """A column to fill in that a sheet was exported with and has lost, perhaps to another name."""
    if "category" not in roles:
        return TO_FILL[0]
    return next(iter(TO_FILL[1 + roles.count("new") :]), None)


def _exact_role(name: str) -> Role:
    key = name_key(name)
    return next((role for role, pattern in _EXACT.items() if pattern.fullmatch(key)), "")


def _likely_role(name: str, taken: Sequence[Role]) -> Role:
    """The role of a name that was misspelt or added to, as in `Categroy (Ann)`."""
    words = _WORD.findall(name[:_LONGEST_NAME].casefold())
    words = [word for word in words if word not in ("not", "s", "name")]  # "not" is like "note"

    def has(*wanted: str) -> bool:
        return any(get_close_matches(word, wanted, n=1, cutoff=0.8) for word in words)

    if has(*_NOTES) or (len(words) == 1 and has(*_PEOPLE)):
        return "note"
    if has("estimated"):
        return "estimate"
    if has("category", "categories"):
        return "" if "category" in taken or has("old", "original") else "category"
    is_new = "new" in words or has("rewritten")
    return "new" if is_new and has("reference", "ref", "headline", "title") else ""
