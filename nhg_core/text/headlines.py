"""From a page's title to its headline, without the site's name or the agency's labels."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from nhg_core.text.markup import one_line, to_plain
from nhg_core.text.removals import Removals
from nhg_core.text.word_lists import HAN, MINOR_WORDS

AGENCIES = (
    "AP|AFP|Reuters|REUTERS|UPI|PTI|ANI|IANS|AAP|dpa|Xinhua|Bloomberg|CNN|CNBC|BBC|NPR|CBS|TASS"
    "|Associated Press|Canadian Press|Al Jazeera|USA TODAY|POLITICO|Politico|Forbes|HuffPost"
)
_PUBLICATION = (
    "News|Post|Times|Herald|Journal|Tribune|Gazette|Chronicle|Telegraph|Guardian|Independent"
    "|Observer|Courier|Dispatch|Examiner|Inquirer|Enquirer|Sentinel|Bulletin|Daily|Weekly|Magazine"
    "|Online|Newswire|Insider|Zeitung|Nachrichten|Anzeiger|Новости|Газета|Известия"
)
_CAPITALISED = r"(?:[A-ZÀ-ÞА-Я][\w'’.&-]*+|of|&)"
# "And That's Good News" ends a headline in title case.
_PHRASE = re.compile(
    r"\b(?:And|But|Or|An?|Is|Are|It|That|This|In|On|To|For|With|Not?|Says?|Tells?|Per|Good|Bad|Fake"
    r"|Old|Big|Hard|Tough|More|Two|Three|Four|Five|Many|Goes|Now)\b"
)
_SITE_NAME = re.compile(
    rf"(?:The )?(?:{AGENCIES})(?:/(?:{AGENCIES}))?(?: Sport| Business| Politics)?"
    rf"|(?:{_CAPITALISED} ){{1,4}}(?:{_PUBLICATION})(?: of {_CAPITALISED})?"
    rf"|(?:The )?(?:Daily|Evening) {_CAPITALISED}"
    r"|[\w.-]{2,30}\.(?i:com|org|net|info|co\.uk|ru|de|ch|ie|ca|in|com\.au)"
    rf"|[{HAN}]{{2,7}}(?:[网網]|[日晚时時早][报報]|新闻|频道)"
)
_WIRE_PREFIX = re.compile(r"^(?>(?:(?:(?:UPDATE|WRAPUP) \d+|CORRECTED|REFILE|RPT|BRIEF) ?- ?)+)")
_COLUMN_LABEL = re.compile(
    rf"^(?:[（(][{HAN}·]{{2,12}}[）)]|【[{HAN}·]{{2,6}}】) ?(?=.{{4}})"
    r"|(?<=.{4})[（(](?:组图|图|图文|视频|附图|圖)[）)]$"
)
_SEPARATOR = re.compile(rf" (?:\||[-–—·•»:]|::|--) |(?<=[{HAN}])(?:[_|｜—-]|——)(?=[{HAN}])")
_BRACKETED_END = re.compile(r" \(([^()]{2,40})\)$")
_ATTRIBUTION = re.compile(r"(?i:reports?|sources?|study|poll|officials?|police|media)")
_LONGEST_SITE_NAME = 40
_SHORTEST_TITLE = 4  # characters; a shorter part is half of a pair of places
_MOST_PARTS = 3  # a section, a site and its owner
_LEAST_HEADLINES = 3
_SHARE_OF_A_SITE = 0.3


def clean_headline(
    text: str, site_names: frozenset[str] = frozenset(), removals: Removals | None = None
) -> str:
    """Make a headline one plain line. `site_names` adds to those that are known by their form."""
    removals = Removals() if removals is None else removals
    text = one_line(to_plain(text, removals)).removeprefix("# ")
    text = removals.sub("site_name", _WIRE_PREFIX, "", text)
    if not text.isascii():
        text = removals.sub("site_name", _COLUMN_LABEL, "", text)
    for _ in range(_MOST_PARTS):
        for title, part, is_piped in _cuts(text):
            is_short = is_piped and " " in text and _is_name_beside(part, title)
            is_known = part in site_names or (is_site_name(part) and len(title) > _SHORTEST_TITLE)
            if is_known or (is_short and not is_site_name(title)):
                removals.add("site_name", part)
                text = title
                break
        else:
            break
    return text


def _is_name_beside(part: str, title: str) -> bool:
    """Whether the part after a bar is a name. In "Polls 2024 | Lee files papers" it is the news."""
    words = [word for word in part.split() if word not in MINOR_WORDS]
    if part.lower() == part.upper():  # a script without case shows it by length alone
        return 2 * len(words) <= len(title.split()) or len(words) == 1
    is_sentence = len(words) > 2 and any(word[0].islower() for word in words)
    return len(part.split()) <= len(title.split()) and not is_sentence


def is_site_name(text: str) -> bool:
    """Whether a text has the form of a publication's or an agency's name."""
    return bool(_SITE_NAME.fullmatch(text)) and not _PHRASE.search(text)


def recurring_site_names(articles: Sequence[tuple[str, str]]) -> frozenset[str]:
    """The site names that recur in a sample of headlines, each given with its article's text.

    A source that recurs, as in "Talks will go on - Kremlin", is told apart by being in the text.
    """
    ends: Counter[str] = Counter()
    starts: Counter[str] = Counter()
    in_text: Counter[str] = Counter()
    headlines = {clean_headline(headline): body for headline, body in articles}
    for headline, body in headlines.items():
        for title, part, _ in _cuts(headline):
            is_name = not part[0].islower() and not _ATTRIBUTION.fullmatch(part)
            if is_name and any(map(str.isalpha, part)) and len(part) < len(title):
                (starts if headline.startswith(part) else ends)[part] += 1
                in_text[part] += part.casefold() in body.casefold()
    many = max(_SHARE_OF_A_SITE * len(headlines), _LEAST_HEADLINES)
    return frozenset(
        part
        for part, count in (starts + ends).items()
        # The text may spell out the name of a source such as "USDA".
        if (count >= many or (ends[part] >= _LEAST_HEADLINES and not part.isupper()))
        and in_text[part] * 2 < count
    )


def _cuts(text: str) -> Iterator[tuple[str, str, bool]]:
    """Each way to cut a short part off one end: the rest, the part, and if it follows a bar."""
    cuts = []
    if separators := list(_SEPARATOR.finditer(text)):
        first, last = separators[0], separators[-1]
        cuts.append((text[: last.start()], text[last.end() :], last[0] == " | "))
        cuts.append((text[first.end() :], text[: first.start()], False))
    if text.endswith(")") and (end := _BRACKETED_END.search(text)) and is_site_name(end[1]):
        cuts.append((text[: end.start()], end[1], False))
    return (cut for cut in cuts if cut[0] and 0 < len(cut[1]) <= _LONGEST_SITE_NAME)
