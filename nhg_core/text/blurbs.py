"""Blurbs: sentences in which a publication speaks of itself, its series or its coverage."""

import re

_REACH = 900  # characters
_LONGEST_SLOGAN = 160
_IN_SENTENCE = r"(?:[^.!?“\"]|(?<=[A-Z])\.)"
_WORDS = r"(?:[\w.'’-]++,? ){0,4}?"
_REGULAR = r"(?:(?:live ?)?blog|newsletter|podcast|column|round-?up|digest)"
# "A series of scandals" is news.
_SERIES = r"series\b(?! of (?!articles|stories|essays|columns|posts|interviews|profiles))"
_OUTPUT = rf"(?:{_REGULAR}|{_SERIES}|briefing|coverage|reporting|journalis\w+|stories|app\b)"
_LIVE = r"live ?(?:blog|briefing|coverage|updates|stream|results)"

_SPONSOR = r"(?:Made possible|Sponsored|Presented|Brought to you) by [^,]{3,80}+$"
_CALL = (
    r"(?:(?:For|To|If you|Please)\b[^,.]{0,100}+, )?(?i:(?:please |you can )?"
    r"(?:follow|read|see|get|find|check out|catch up|listen|watch|explore|visit|download|support"
    r"|subscribe|sign up|join|stay|keep up|learn more|tune in|go to|go here))"
    rf" (?!(?:for|of|by|among|out of) (?!our|the latest|live|more)){_IN_SENTENCE}{{0,160}}?"
    rf"(?:\b(?:our {_WORDS}{_OUTPUT}|{_LIVE}|latest (?:updates|coverage)|home ?page|your inbox)"
    r"|(?<=\w )(?:here|below|above|podcast|newsletter)(?:[.!:]|$))"
)
_SHAPES = (
    _CALL,
    r"(?:Want|Need|Looking for)\b[^.?]{3,120}\b(?:e-?mail|inbox|newsletter|updates)\?",
    r"Here['’]s the sign-?up|Subscribe (?:via|on|with)\b|Share\b.{0,20} sharing options\b",
    r"Watch (?:the|a|our) [^,;.]{0,90}\b(?:video|clip|hearing|speech|interview|debate|live)\.",
    # Live pages and series
    rf"(?:This|Our|The coverage (?:on|in) this) {_WORDS}(?:{_LIVE}|blog|briefing|page) "
    r"(?:has (?:now )?(?:ended|closed|moved)|is (?:now )?(?:closed|no longer)|will be updated)",
    rf"This is (?!my ){_WORDS}{_WORDS}(?:{_LIVE}|newsletter|{_SERIES}|rush transcript)",
    rf"(?:Each|Every|In each) \w+\b[^.]{{0,60}}?\b(?:{_REGULAR} (?:takes|looks|brings|explores)"
    r"|we (?:round up|bring you|answer your))",
    r"(?:The )?Latest\b[^:]{0,200}\(all times",
    r"All times (?:below )?(?:are )?(?:in )?(?:[A-Z]|local)",
    r"(?:On the menu|Coming up|In (?:this|today['’]s) (?:issue|edition|episode|newsletter))"
    r"(?: today| this week)?:",
    # Access, and other forms of the article
    rf"{_WORDS}(?:is|are|['’]re) (?:making|providing|offering) [^.]{{0,60}}?"
    r"\b(?:coverage|content|(?:this|these) (?:stor|article))[^.]{0,80}?\b(?:free|available to all)",
    r"(?:As a public service, )?(?:[Aa]ll (?:of )?)?(?:[Oo]ur|[Tt]his) (?:[\w-]++ ){0,2}?"
    r"(?:coverage|content|story|stories|articles?)\b[^.]{0,60}? "
    r"(?:free (?:to read|(?:for|to) (?:all|every))|is free\.|available (?:in|as) (?:audio|[A-Z]))",
    r"[^.]{0,120}\b(?:content|information) in this (?:article|story) (?:may|might)\b",
    r"To (?:hear|listen to) (?:more|this) (?:audio|feature|stor|article)|Listen\W{1,3}\d+:\d\d",
    r"An? (?:\w+ )?version of th(?:e|is) \w+ (?:can be found|is available|is below|follows)",
    r"Leer? en español",
    _SPONSOR,
    r"[“\"][^”\"]{3,40}[”\"] (?:shows|brings|gives) you\b",
    r"(?:An?|The) (?:\w+ ){0,2}transcript (?:is (?:as follows|below)|follows|below)",
    r"[A-Z]{2,5}['’]s (?:[A-Z][\w'’-]++ ){2,3}(?:speaks|talks) (?:with|to) .{5,200}? about ",
)
_BLURB = re.compile("|".join(_SHAPES))
_GAP = re.compile(r"[.!?] (?<![A-Z]..)")
_TAGLINE = re.compile(
    r"(?:^|(?<=[.!?] ))(?P<title>[A-Z][\w'’-]*+(?: (?:[A-Z][\w'’-]*+|of|the|and|in|on|&)){0,5}) "
    r"(?:is|writes) (?:an?|our|(?:[A-Z]\w*+ ){0,2}[A-Z]\w*+['’]s) (?:(?!new )[\w-]++,? ){0,3}?"
    rf"(?:{_REGULAR}|{_SERIES}|newsroom)(?:,| (?:that|in which|where|about|on|\w+ing)\b)"
)
_TO_THE_READER = re.compile(r"\b(?:[Ww]e|[Oo]ur|[Yy]our?)\b|\? $")
_REPORTED = re.compile(r"\b(?:said|says|told|announced|according)\b")


def opens_with_blurb(paragraph: str) -> bool:
    """Whether a paragraph's first sentence is a blurb."""
    return bool(_BLURB.match(paragraph, 0, _REACH)) and not _REPORTED.search(
        paragraph[:_REACH].partition(". ")[0]
    )


def leads_up_to_blurb(paragraph: str) -> bool:
    """Whether a paragraph addresses the reader or names a series, and then comes to a blurb."""
    starts = [gap.end() for gap in _GAP.finditer(paragraph, 0, _REACH)]
    if not any(_BLURB.match(paragraph, start, _REACH) for start in starts):
        return False
    first = paragraph[: starts[0]]
    if len(paragraph) < _LONGEST_SLOGAN and re.match(_SPONSOR, paragraph[starts[-1] :]):
        return True
    return bool(_TO_THE_READER.search(first) or _TAGLINE.match(first)) and first[0] not in "\"“‘'"


def tagline_title(paragraph: str) -> str | None:
    """The title in "Tide Lines is a weekly column about ports", if a sentence has that form."""
    if not any(word in paragraph for word in ("series", "column", "news", "podcast", "blog")):
        return None
    match = _TAGLINE.search(paragraph, 0, _REACH)
    return match["title"] if match else None
