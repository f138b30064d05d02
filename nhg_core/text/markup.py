"""From marked-up or damaged text to plain characters: HTML, Markdown, WordPress and feeds."""

import html
import re

from nhg_core.text.removals import Removals
from nhg_core.text.scripts import normalize_unicode

_SPACE_BEFORE_MARK = re.compile(r" (?=[,;]\s|\.(?: [A-Z]|$)|['’]s\b)")
_SPACED_MARK = re.compile(r"(?<=\w) (['’]) (?=(?:s|t|re|ve|ll|d|m)\b)|(\() | (\))")
_LINK = re.compile(r" \( ?https?://[^\s()]++ ?\)")


def to_plain(text: str, removals: Removals) -> str:
    """Remove markup and repair characters. Each block of the markup becomes a paragraph."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\\" in text:
        text = _unescape(text, removals)
    if ";" in text:
        text = removals.sub("residue", _BROKEN_ENTITY, _mended_entity, text)
    text = _strip_html(_strip_markdown(text, removals), removals)
    if "[" in text:
        text = _strip_shortcodes(text, removals)
    return _strip_feed_ending(_fix_characters(text), removals)


def one_line(text: str) -> str:
    """Put text on one line, and close the gaps that lost links and tokenisers left around marks."""
    text = text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())
    if "(" in text:
        text = _LINK.sub("", text)
    if "( " in text or " ’ " in text or " ' " in text:
        text = _SPACED_MARK.sub(r"\1\2\3", text)
    return _SPACE_BEFORE_MARK.sub("", text) if _has_gap(text) else text


def _has_gap(text: str) -> bool:
    return " ," in text or " ." in text or " ;" in text or " 's" in text or " ’s" in text


# What feeds and exports leave behind

_SPELT_BREAK = re.compile(r"(?:\\r)?\\n")
# Feeds also put a bare backslash for a line break, so this one may stand before "northern".
_N_WORD = re.compile(r"\\n(?!(?:an?|and|a[st]|i[nst]|o[fnr]|its|after)\b)[aeiouy]")
_BACKSLASHED_WORD = re.compile(r"(?<!\S)[^\s\\]*+\\\S*+")
_PATH = re.compile(r"\W*+[A-Za-z]:\\|\\\\\w++\\\w|\W*+\\[a-z]++\{")  # or TeX
_ESCAPE = re.compile(r"""\\++(?:([$'"/*_\[\]().#-])|u(?!d[89a-f])([0-9a-f]{4})|x(a0))?""")
# An entity whose ampersand became a space. "Ranked #39; the next" is none.
_BROKEN_ENTITY = re.compile(
    r"(?:^| )(?:#(0?39|14[56]|821[67]);(?:(?! )|(?<=[s.,!?] #39;))"
    r"|#(0?3[468]|133|14[78]|15[01]|160|821[12]|822[01]|8230);(?:(?! )|(?<=  #15[01];))"
    r"|(quot|nbsp|[lr][sd]quo|[mn]dash|hellip|(?<=[A-Z ] )amp|[lg]t);)"
)
_CUT_MARK = re.compile(r"\[\+\d+ chars\]\Z")
_READ_ON = re.compile(
    r"(?:\[(?:…|\.\.\.)\]"
    r"|(?:(?<=[.…!?\]]) |\n)\[?(?:Read (?:[Mm]ore|[Ff]ull \w+)|Continue [Rr]eading)"
    r"[ .…»→>\]]{0,6}|\sThe post .{1,200} (?:appeared first|first appeared) on .{1,60})\Z"
)
_ENDING_REACH = 300


def _unescape(text: str, removals: Removals) -> str:
    """Undo the backslashes of an export, but for those of a file's path."""
    n_is_break = "\\n" in text and text.count("\\n") > len(_N_WORD.findall(text))

    def character(escape: re.Match[str]) -> str:
        code = escape[2] or escape[3]
        return chr(int(code, 16)) if code else escape[1] or " "

    def replace(match: re.Match[str]) -> str:
        word = match[0]
        if _PATH.match(word):
            return word
        return _ESCAPE.sub(character, _SPELT_BREAK.sub("\n", word) if n_is_break else word)

    return removals.sub("residue", _BACKSLASHED_WORD, replace, text)


def _mended_entity(entity: re.Match[str]) -> str:
    return f"&{entity[0].lstrip()}"


def _strip_feed_ending(text: str, removals: Removals) -> str:
    """Remove the mark with which a feed ends a text that it cut, and the word that it cut."""
    text = text.rstrip()
    start = max(len(text) - _ENDING_REACH, 0)
    if text.endswith("chars]") and (mark := _CUT_MARK.search(text, start)):
        kept = text[: mark.start()].rstrip().removesuffix("…").removesuffix("...")
        if kept[-1:].isalnum() and (space := kept.rfind(" ", start)) > 0:
            kept = kept[:space]
        removals.add("residue", text[len(kept) :])
        return kept.rstrip()
    ending = text[start:]
    if ending.endswith("]") or "Read " in ending or "Continue " in ending or "The post " in ending:
        for _ in range(2):  # "[…] The post ... appeared first on ..."
            ending = removals.sub("residue", _READ_ON, "", ending).rstrip()
    return text[:start] + ending


# Markdown

_TARGET = r"""\((?>(?:[^\s()]++|\([^\s()]*+\))*)(?: ["'][^\n()]*+)?\)"""
_IMAGE = re.compile(rf"!\[[^][]*+\]{_TARGET}(?:[^\S\n]*+\n?[*_][^*_\n]++[*_](?=\n))?")
_MARKDOWN_LINK = re.compile(rf"\[([^][]*+)\](?=\((?:https?:|mailto:|[/#.]|[\w-]++[./]\w)){_TARGET}")
_EMPHASIS = re.compile(r"([*_])(?<![\w*@/=].)(\1{0,2}+)(?!\s)([^*_\n]++)(?<!\s)\2\1(?![\w*])")
_FRONT_MATTER = re.compile(r"\A\s*+(---|\+\+\+)\n\w++ ?[:=].{0,2000}?\n\1\n", re.DOTALL)
# A lower-case word follows the "##" of a masked number.
_HEADING = re.compile(r"^#{1,6} (?![a-z#])([^\n]++)\n", re.MULTILINE)
_LINE_MARK = re.compile(r"^(?:[-=*_]{3,}+ *+$|> )", re.MULTILINE)


def _strip_markdown(text: str, removals: Removals) -> str:
    if text.lstrip().startswith(("---", "+++")):
        text = removals.sub("residue", _FRONT_MATTER, "", text)
    if "](" in text:
        text = removals.sub("caption", _IMAGE, "", text)
        text = removals.sub("residue", _MARKDOWN_LINK, r"\1", text)
    if "# " in text:
        text = removals.sub("residue", _HEADING, _heading, text)
    if "> " in text or "---" in text or "===" in text or "***" in text:
        text = _LINE_MARK.sub("", text)
    if "*" in text or "_" in text:
        for _ in range(2):  # one may stand inside another
            text = removals.sub("residue", _EMPHASIS, r"\3", text)
    return text


def _heading(match: re.Match[str]) -> str:
    """A heading as a paragraph. The text's first line goes, since it may pass for a sentence."""
    is_first = match.start() < 3 and not match.string[: match.start()].strip()
    return "" if is_first else f"\n{match[1].rstrip('# ')}\n\n"


# WordPress

_MEDIA = "caption|wp_caption|embed|video|audio|gallery|playlist|youtube|tweet|pullquote"
_MEDIA_SHORTCODE = re.compile(
    rf"\[({_MEDIA})\b[^][]*+\][^[]*+(?:\[(?!/?(?:{_MEDIA}))[^[]*+){{0,4}}\[/\1\]"
)
_SHORTCODE = re.compile(r"\[(/?+)([a-z][\w-]*+)((?:[ =][^][]*+)?)\]")
_CLOSING_SHORTCODE = re.compile(r"\[/([a-z][\w-]*+)\]")
_BARE_SHORTCODES = frozenset({"gallery", "playlist", "toc", "ad", "more", "audio-clip"})


def _strip_shortcodes(text: str, removals: Removals) -> str:
    """Remove shortcodes. An editor's "[sic]" has no attribute, underscore or closing tag."""
    closed = set(_CLOSING_SHORTCODE.findall(text))

    def replace(match: re.Match[str]) -> str:
        _, name, rest = match.groups()
        is_bare = (
            not rest and name in _BARE_SHORTCODES and text[match.end() : match.end() + 1] in "\n"
        )
        has_attribute = "=" in rest.replace(" = ", "") or rest.startswith(" http")
        return "" if name in closed or "_" in name or has_attribute or is_bare else match[0]

    if closed:
        text = removals.sub("caption", _MEDIA_SHORTCODE, "\n\n", text)
    return removals.sub("residue", _SHORTCODE, replace, text)


# Characters that cannot be seen, or that went through a wrong encoding before they reached us

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")
_TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*+m")
# A UTF-8 lead byte read as a letter, then a continuation byte; or a raw Windows-1252 byte.
_MOJIBAKE = re.compile(
    "[\x80-\x9f\xc2-\xf4‚√](?:(?<=[\x80-\x9f])|(?<=Ã) |(?<=‚)Ä|(?<=√)[^\x00-\x7f]"
    "|(?<=[\xc2-\xf4])[\x80-\xbf\u0152-\u02dc\u2013-\u2122\ufffd])"
)
# Thai, Lao, Burmese and Khmer part their words with a zero-width space, and Persian and the
# Indic scripts spell with the joiners.
_INVISIBLE = re.compile(
    "[\xad\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff\ufffc\ufffd]"
    "(?:(?<=\xad)(?: ?\n *+)?|(?<=\u200b)(?<![\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff].)"
    "|(?<=[\u200c\u200d])(?<![\u0590-\u1fff\u2600-\U0010ffff].)|(?<![\u200b-\u200d]))"
)
_UNUSUAL = re.compile("[^\t-\r -~\xa0‘’“”–—…]")
_QUOTE_FOR_APOSTROPHE = re.compile(r'"(?<=[A-Za-z]")(?=(?:s|t|re|ve|ll|d|m)\b)')
# Scrapers join paragraphs without a space.
_RUN_TOGETHER = re.compile(r'\.(?<=[a-z]{3}\.)"?(?=[A-Z][a-z]++[ ,])')


def _fix_characters(text: str) -> str:
    """Repair wrongly decoded characters, drop invisible ones, and part run-together sentences."""
    is_unusual = _UNUSUAL.search(text)
    if is_unusual and _MOJIBAKE.search(text):
        import ftfy

        lines = text.split("\n")
        text = "\n".join(
            ftfy.fix_encoding(line) if _MOJIBAKE.search(line) else line for line in lines
        )
    if is_unusual and _CONTROL.search(text):
        text = _CONTROL.sub("", _TERMINAL_COLOUR.sub("", text))
    if is_unusual:
        # To a pattern, a separate accent ends the word.
        text = normalize_unicode(_INVISIBLE.sub("", text))
    return _RUN_TOGETHER.sub(lambda stop: f"{stop[0]} ", _QUOTE_FOR_APOSTROPHE.sub("'", text))


# HTML, and the angle brackets of wire text, whose words an HTML parser would swallow

_ENTITY = re.compile(r"&(?:[A-Za-z]\w{1,30}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});")
_NOT_PROSE = re.compile(
    r"<!--.*?(?:-->|\Z)"
    r"|<(script|style|head|nav|aside|figure|figcaption|noscript|h1)(?=[\s>]).*?(?:</\1\s*>|\Z)",
    re.IGNORECASE | re.DOTALL,
)
_NAMED_TAG = re.compile(r"<\w+>[,.]? \w")
_BRACKETED = re.compile(r"<(/?+)([A-Za-z!?][\w:.&'-]*+)((?>(?:=\"[^\"<]*+\"|='[^'<]*+'|[^<>])*))>")
_TICKER = re.compile(r"[A-Z0-9]{1,8}(?:\.[A-Z]{1,3})?|[A-Za-z0-9]{1,8}\.[A-Z]{1,3}")
_BLOCK = re.compile(r"p|div|h[1-6]|li|[uod]l|t[rdh]|table|hr|blockquote|section|article|header")


def _strip_html(text: str, removals: Removals) -> str:
    """Remove tags and entities. A ticker `<ACME.L>` goes, and a name `<Acme Corp>` stays."""
    for _ in range(2):  # feeds escape their HTML, and some escape it twice
        if "<" in text:
            text = _strip_tags(text, removals)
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


def _strip_tags(text: str, removals: Removals) -> str:
    has_end_tags = "</" in text

    def drop(element: re.Match[str]) -> str:
        if not _is_markup(element):
            return element[0]
        if (element[1] or "").lower().startswith("fig"):
            removals.add("caption", _BRACKETED.sub(" ", element[0]))
        return ""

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
        text = _NOT_PROSE.sub(drop, text)
    return _BRACKETED.sub(replace, text)
