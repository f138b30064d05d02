"""From an article as it was published to its plain words."""

import html
import re
import unicodedata
from itertools import islice

from nhg_core.text.datelines import is_credit_line, strip_credits, strip_dateline
from nhg_core.text.language import detect_language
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
    """Clean an article into plain paragraphs that begin with the story's first sentence.

    An empty line parts the paragraphs. Given `sentences`, the result may stop anywhere after that
    many, which saves much time.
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
    """Make text one line without markup, but drop nothing as a caption or a credit."""
    return _one_line(_plain(text))


def clean_headline(text: str) -> str:
    """Make a headline one plain line, without the agency's editing prefix or the site's name."""
    text = _WIRE_PREFIX.sub("", plain_text(text))
    title, _, site = text.rpartition(" | ")
    # In "Opinion | Build the bridge" the last part is the headline.
    is_site = len(site) <= _LONGEST_SITE_NAME and len(site.split()) <= len(title.split())
    return title if is_site else text


def is_fragment(paragraph: str) -> bool:
    """Whether a paragraph is a subheading, a label or a table's row rather than prose."""
    return (
        paragraph.count(" ") < _FRAGMENT_WORDS
        and not _SENTENCE_END.search(paragraph)
        and detect_language(paragraph).has_spaces  # or else the count of words means nothing
    )


def _clean_story(text: str) -> str:
    lines = _plain(text).split("\n")
    first = next((index for index, line in enumerate(lines) if not _is_preamble(line)), len(lines))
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
    for index, paragraph in enumerate(paragraphs[: _MOST_HEADINGS + 1]):
        if is_credit_line(paragraph):
            continue
        if not is_fragment(paragraph):
            return paragraphs[index:] if headings < 2 or figures < 2 else paragraphs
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


# Text that went through a wrong encoding before it reached us

_CONTROLS = re.compile(r"\x1b\[[\d;]*+m|[\x00-\x08\x0e-\x1f\x7f]")  # and terminal colours
# A UTF-8 lead byte read as a letter, then more that is not ASCII; or a raw Windows-1252 byte.
_MOJIBAKE = re.compile("[\xc2-\xf4][^\x00-\x7f]|[\x80-\x9f]|Ã |‚Ä|√[^\x00-\x7f]")
_QUOTE_FOR_APOSTROPHE = re.compile(r'"(?<=[A-Za-z]")(?=(?:s|t|re|ve|ll|d|m)\b)')
# Scrapers join paragraphs without a space.
_RUN_TOGETHER = re.compile(r'\.(?<=[a-z]{3}\.)"?(?=[A-Z][a-z]++[ ,])')


def fix_mojibake(text: str) -> str:
    """Repair wrongly decoded characters, drop control codes, and part run-together sentences."""
    if not text.isascii() and _MOJIBAKE.search(text):
        import ftfy

        text = "\n".join(map(ftfy.fix_encoding, text.split("\n")))
    text = unicodedata.normalize("NFC", text)  # to a pattern, a separate accent ends the word
    text = _QUOTE_FOR_APOSTROPHE.sub("'", _CONTROLS.sub("", text).replace("\ufffd", ""))
    return _RUN_TOGETHER.sub(r"\g<0> ", text)


# HTML, and the angle brackets of wire text, whose words an HTML parser would swallow

_ENTITY = re.compile(r"&(?:[A-Za-z]\w{1,30}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});")
_NOT_PROSE = re.compile(
    r"<!--.*?(?:-->|\Z)"
    r"|<(script|style|head|nav|aside|figure|figcaption|noscript|h1)(?=[\s>]).*?(?:</\1\s*>|\Z)",
    re.IGNORECASE | re.DOTALL,
)
_NAMED_TAG = re.compile(r"<\w+>[,.]? \w")
_BRACKETED = re.compile(r"<(/?+)([A-Za-z!?][\w:.&'-]*+)((?>(?:=\"[^\"<]*+\"|='[^'<]*+'|[^<>])*))>")
_MARKDOWN = re.compile(r"(?<![\w*])\*\*([^*\n]++)\*\*|\[([^][]++)\]\((?:https?:)?/[^\s()]*+\)")
_TICKER = re.compile(r"[A-Z0-9]{1,8}(?:\.[A-Z]{1,3})?|[A-Za-z0-9]{1,8}\.[A-Z]{1,3}")
_BLOCK = re.compile(r"p|div|h[1-6]|li|[uod]l|t[rdh]|table|hr|blockquote|section|article|header")


def strip_markup(text: str) -> str:
    """Remove HTML and Markdown, and make each block a paragraph.

    A ticker `<ACME.L>` goes, and a name `<Acme Corp>` stays.
    """
    if "**" in text or "](" in text:
        text = _MARKDOWN.sub(r"\1\2", text)
    for _ in range(2):  # feeds escape their HTML, and some escape it twice
        if "<" in text:
            text = _strip_tags(text)
        if "&" not in text:
            return text
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return text


def _is_markup(element: re.Match[str]) -> bool:
    """Whether a match is markup. An unclosed tag between two words is not: "the <script> tag"."""
    text, start = element.string, element.start()
    is_between = start > 1 and text[start - 2].isalnum() and text[start - 1] == " "
    is_closed = element[0].rstrip(" >").lower().endswith(f"</{element[1]}".lower())
    return is_closed or not (is_between and _NAMED_TAG.match(text, start))


def _strip_tags(text: str) -> str:
    has_end_tags = "</" in text

    def replace(match: re.Match[str]) -> str:
        slash, name, rest = match.groups()
        if name == "unk" or rest.startswith("@"):
            return match[0]
        is_bare = rest.strip() in ("", "/")
        if (
            slash
            or "=" in rest
            or name[0] in "!?"
            or (is_bare and (name.islower() or has_end_tags))
        ):
            name = name.lower()
            return "\n" if name == "br" else "\n\n" if _BLOCK.fullmatch(name) else ""
        if name.islower():
            return match[0]  # a <b and c> d
        return " " if is_bare and _TICKER.fullmatch(name) else f" {name}{rest} "

    text = text.replace("<![CDATA[", "").replace("]]>", "")
    if has_end_tags or re.search("<[a-z!]", text):  # or else <NAV> is a ticker
        text = _NOT_PROSE.sub(lambda match: "" if _is_markup(match) else match[0], text)
    return _BRACKETED.sub(replace, text)
