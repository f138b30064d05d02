"""The record of what cleaning took out of an article."""

import re
from collections.abc import Callable
from typing import NamedTuple

KINDS = {
    "dateline": "datelines",
    "credit": "bylines and time stamps",
    "caption": "captions and picture credits",
    "label": "labels and subheadings",
    "standfirst": "standfirsts",
    "headline": "headlines repeated in the text",
    "note": "editors' notes and disclaimers",
    "promotion": "plugs, links and widgets",
    "release_header": "press-release headers",
    "notice": "cookie, robot, paywall and error notices",
    "boilerplate": "openings that unrelated articles share",
    "residue": "residue of feeds, Markdown and WordPress",
    "site_name": "site names and labels in headlines",
}
_LONGEST_EXAMPLE = 200


class Removal(NamedTuple):
    """A piece of furniture: its kind, a key of `KINDS`, and the start of its text on one line."""

    kind: str
    text: str


class Removals(list[Removal]):
    """The removals from one article, which each step of cleaning adds to."""

    def add(self, kind: str, text: str) -> None:
        """Record a removal, unless its text is blank."""
        if words := text[:_LONGEST_EXAMPLE].split():
            self.append(Removal(kind, " ".join(words)))

    def sub(
        self,
        kind: str,
        pattern: re.Pattern[str],
        replacement: str | Callable[[re.Match[str]], str],
        text: str,
    ) -> str:
        """Like `pattern.sub`, but record the first match if the text changes."""
        first = pattern.search(text)
        if first is None:
            return text
        changed = pattern.sub(replacement, text)
        if changed != text:
            self.add(kind, first[0])
        return changed
