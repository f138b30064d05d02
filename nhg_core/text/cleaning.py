"""From an article as it was published to its plain words."""

import re
from itertools import islice

from nhg_core.text.datelines import is_credit_line, strip_credits, strip_dateline
from nhg_core.text.language import detect_language
from nhg_core.text.markup import strip_markup
from nhg_core.text.repair import fix_mojibake
from nhg_core.text.sentences import split_sentences

_PARAGRAPH_BREAK = re.compile(r"\n\s*\n|\u2029")
_SPACE_BEFORE_MARK = re.compile(r" (?=[,;]\s|\.(?: [A-Z]|$)|['’]s\b)")
_LINK = re.compile(r" \( ?https?://[^\s()]++ ?\)")
_CAPTION = re.compile(r"^[█■]|^\(?File photo\b|\b(?:Image|Photo|Picture)(?: credit)?: .{1,80}$")
_LONGEST_CAPTION = 400
_PAGE_FURNITURE = re.compile(
    r"(?>(?:[-–—•*]++ ?(?!\d)|(?:By [^.]{1,120}? )?Share this with |"
    r"Media playback is (?:not |un)supported on \w+ device |"
    r"(?i:advertisement)\n\n|Editor['’]s [Nn]ote: )+)"
)
_SIGN_OFF = re.compile(
    r"(?:(?<=[.!?\"])\s|\n)\s*+(?:Reuters?|REUTERS?|ENDS|Enditem|-30-)\s*+\Z"
    r"|\((?:Additional r|R)eporting by [^()]++\)\s*+\Z"
)
_SIGN_OFF_REACH = 300
_WIRE_PREFIX = re.compile(r"^(?>(?:(?:(?:UPDATE|WRAPUP) \d+|CORRECTED|REFILE|RPT|BRIEF) ?- ?)+)")
_LONGEST_SITE_NAME = 40
_CONTINUATION = re.compile(r"\s*+(?:and|or|who|was|is|has|had|said|the)\b")
_SENTENCE_END = re.compile(r"[.!?…](?!\w)")
_FIGURE = re.compile(r"\d[\d.,]*")
_FRAGMENT_WORDS = 12
_MOST_HEADINGS = 4
_ESCAPED_BREAK = re.compile(r"(?>(?:(?:\\r)?\\n)+)(?![a-z])")
_FIRST_WINDOW = 1000  # characters


def clean_body(text: str, sentences: int | None = None) -> str:
    """Plain paragraphs, an empty line apart, that begin with the story's first sentence.

    Given `sentences`, the result may stop anywhere after that many, which saves much time.
    """
    window = _FIRST_WINDOW
    while sentences is not None and window < len(text):
        start = _clean_story(text[:window])
        # Further sentences show that the cut, which may fall inside a tag, is well behind.
        if next(islice(split_sentences(start), sentences + 2, None), None):
            return start
        window *= 4
    return _clean_story(text)


def plain_text(text: str) -> str:
    """One line without markup, from which nothing is dropped as a caption or a credit."""
    return _one_line(_plain(text))


def clean_headline(text: str) -> str:
    """One plain line, without the agency's editing prefix or the site's name."""
    text = _WIRE_PREFIX.sub("", plain_text(text))
    title, _, site = text.rpartition(" | ")
    # In "Opinion | Build the bridge" the last part is the headline.
    is_site = len(site) <= _LONGEST_SITE_NAME and len(site.split()) <= len(title.split())
    return title if is_site else text


def is_fragment(paragraph: str) -> bool:
    """Whether a paragraph is a subheading, a label or a table's row rather than English prose."""
    return (
        paragraph.count(" ") < _FRAGMENT_WORDS
        and not _SENTENCE_END.search(paragraph)
        and detect_language(paragraph) == "en"
    )


def _clean_story(text: str) -> str:
    lines = _plain(text).split("\n")
    first = next((at for at, line in enumerate(lines) if not _is_preamble(line)), len(lines))
    if 0 < first < len(lines) and lines[first - 1].strip() and _CONTINUATION.match(lines[first]):
        first -= 1  # no credit after all, but the start of a wrapped sentence
    text = "\n".join(lines[first:]).rstrip()
    if sign_off := _SIGN_OFF.search(text, max(len(text) - _SIGN_OFF_REACH, 0)):
        text = text[: sign_off.start()]
    paragraphs = map(_one_line, _PARAGRAPH_BREAK.split(text))
    story = _without_headings([part for part in paragraphs if part and not _is_caption(part)])
    text = strip_credits(_strip_furniture("\n\n".join(story)))
    return _strip_furniture(strip_dateline(text))


def _without_headings(paragraphs: list[str]) -> list[str]:
    """Skip the few fragments that stand above the prose. Several with figures are a table."""
    headings = figures = 0
    for at, paragraph in enumerate(paragraphs[: _MOST_HEADINGS + 1]):
        if is_credit_line(paragraph):
            continue
        if not is_fragment(paragraph):
            return paragraphs[at:] if headings < 2 or figures < 2 else paragraphs
        headings += 1
        figures += len(_FIGURE.findall(paragraph))
    return paragraphs


def _plain(text: str) -> str:
    if "\\n" in text:  # some exports spell their line breaks out
        text = _ESCAPED_BREAK.sub(lambda breaks: "\n" * breaks[0].count("n"), text)
    return fix_mojibake(strip_markup(text.replace("\r\n", "\n").replace("\r", "\n")))


def _one_line(text: str) -> str:
    return _SPACE_BEFORE_MARK.sub("", _LINK.sub("", " ".join(text.split())))


def _is_preamble(line: str) -> bool:
    line = " ".join(line.split())
    return not line or is_credit_line(line)


def _is_caption(paragraph: str) -> bool:
    return len(paragraph) <= _LONGEST_CAPTION and _CAPTION.search(paragraph) is not None


def _strip_furniture(text: str) -> str:
    furniture = _PAGE_FURNITURE.match(text)
    return text[furniture.end() :] if furniture else text
