"""Where the story starts: furniture is told by its own words, and by what stands below it."""

import re
from itertools import pairwise

from nhg_core.text import blurbs, datelines, furniture
from nhg_core.text.notices import continues_notice, opens_with_notice
from nhg_core.text.removals import Removals
from nhg_core.text.scripts import FULL_STOPS, is_unspaced
from nhg_core.text.sentences import opening, split_sentences
from nhg_core.text.word_lists import MINOR_WORDS, SENTENCE_STARTERS, WEEKDAYS

MOST_FURNITURE = 30  # pieces above the story
WIDEST_WRAP = 120  # characters; a longer line is a paragraph
_MOST_RUN_INS = 5

_SENTENCE_END = re.compile(rf"[.!?…](?!\w)|[。！？{FULL_STOPS}]")
_FIGURE = re.compile(r"\d[\d.,]*")
_AFTER_HEADLINE = re.compile(r"(?:\.|(?<=[?!])) (?=[A-Z])| (?=(?:The|An?) )")
_NEWS = re.compile(
    r"\b(?:I|said|says|told|announced|reported|according|today|yesterday|(?:last|this) week|weekend"
    rf"|(?i:{'|'.join(WEEKDAYS)}))\b"
)
_EVENT = re.compile(
    r"\b(?:(?<!That )(?<!one )said|told|announced|reported|according|today(?!['’])|yesterday"
    rf"|(?i:{'|'.join(WEEKDAYS)}))\b"
)
_CONTENTS = re.compile(r"[^.:]{5,45}+: [^;]++; [^;]++; ")  # "In brief: one; two; three."
_SUBHEADING = re.compile(r" (?:[\"“‘']|(?<=[a-z] )[A-Z])")
# Below a credit in a newspaper's style, a short sentence is mostly the story's first.
_NEWSPAPER_CREDIT = re.compile(r"\((?:AP Photo|Photo: [^/,]++, )")
_PAGE_HEAD = ("By ", "BY ", "Updated", "Published", "Posted")
_REPORTING = re.compile(r"\b(?:said|told|announced|reported|according)\b|[\"“]")
_ASIDE = re.compile(r"http|www\.|[@#]|^\W*(?:[A-Z]{4,}|Related|Read|Watch|See|Source|Via|h/t)\b")
_REFERS_BACK = re.compile(
    r"(?:He|She|They|His|Her|Their|Its|But|And|That|This|Those|These|So|Yet)\b|[\"“]"
)
_ORIGINAL = re.compile(r"(?i:(?:original|earlier|previous) (?:post|story|report))(?::|$)")
_FRAGMENT_WORDS = 12
_MOST_HEADINGS = 8
_LONGEST_STANDFIRST = 300
_LONGEST_SHORT_STANDFIRST = 170
_DATELINE_REACH = 600  # characters of prose that may stand above a dateline


def is_fragment(paragraph: str) -> bool:
    """Whether a paragraph is a subheading, a label or a table's row rather than prose."""
    return (
        paragraph.count(" ") < _FRAGMENT_WORDS
        and not _SENTENCE_END.search(paragraph)
        and not is_unspaced(paragraph)  # or else the count of words means nothing
    )


def _is_title_case(paragraph: str) -> bool:
    """Whether a paragraph is a headline by its capitals, though it may end in "?" or "U.S."."""
    if len(paragraph) > WIDEST_WRAP or paragraph.isupper() or not paragraph.endswith(("?", ".S.")):
        return False
    words = [word for word in paragraph.split() if word.lower() not in MINOR_WORDS]
    return len(words) > 4 and not any(word[0].islower() for word in words)


def is_heading_or_credited(paragraph: str) -> bool:
    """Whether a paragraph without a final stop is one sentence, or ends in a few loose words."""
    *sentences, last = split_sentences(paragraph)
    if not sentences:
        return True
    return last.count(" ") < _FRAGMENT_WORDS and not (
        _REPORTING.search(paragraph) or _ASIDE.search(last)
    )


def from_first_sentence(
    paragraphs: list[str], headline: str, boilerplate: frozenset[str], removals: Removals
) -> list[str]:
    """The paragraphs that are left when the furniture above the story is gone."""
    top = _Top(paragraphs, headline, boilerplate, removals)
    for _ in range(MOST_FURNITURE):
        if not paragraphs or not top.remove_next():
            break
    return paragraphs


class _Top:
    """An article's paragraphs, from whose top the furniture is taken piece by piece."""

    def __init__(
        self, paragraphs: list[str], headline: str, boilerplate: frozenset[str], removals: Removals
    ) -> None:
        self._paragraphs = paragraphs
        self._headline = headline
        self._boilerplate = boilerplate
        self._removals = removals
        self._follows_agency_picture = False

    def remove_next(self) -> bool:
        """Remove one piece of furniture. False when the story has begun."""
        first = self._paragraphs[0]
        kind = furniture.paragraph_kind(first) if len(self._paragraphs) > 1 else None
        if opens_with_notice(first) and kind != "promotion":
            return self._remove_notice()
        if kind and not self._has_story_too(kind):
            if kind in ("note", "promotion") and first.endswith(":") and first.count(" ") < 2:
                self._paragraphs[:2] = [" ".join(self._paragraphs[:2])]  # its text stands below it
                return True
            return self._cut(kind, self._plug_length() if kind == "promotion" else len(first))
        if first.startswith(("UPDATE", "Update")) and self._remove_updates():
            return True
        if self._cut("headline", self._headline_length()) or self._cut(*furniture.run_in(first)):
            return True
        length = datelines.dateline_length(first)
        is_highlight = first[:length].endswith(": ") and self._is_standfirst()  # "Lee: It is over"
        if length and not is_highlight:
            count = len(self._paragraphs)
            self._remove_datelines(length)
            return len(self._paragraphs) < count or self._is_furniture_after(first[:length])
        if self._cut("boilerplate", self._boilerplate_length()):
            return True
        start = datelines.place_start(first) if self._count("release_header") else 0
        if start and not _NEWS.search(first, 0, start):
            return self._cut("release_header", start)
        inner = datelines.inner_dateline_start(first, _DATELINE_REACH)
        if inner:
            kind = furniture.paragraph_kind(first[:inner].rstrip())
            return self._cut(kind or "standfirst", inner)
        if len(self._paragraphs) > 1 and (kind := self._kind_by_position()):
            return self._cut(kind, len(first))
        if len(self._paragraphs) == 1 and self._count("promotion") > 1 and self._continues_plug():
            return self._cut("promotion", len(first))
        if self._cut("label", furniture.marker_length(first)):
            return True
        is_flat = len(self._paragraphs) == 1 or len(first) > furniture.LONGEST_FURNITURE
        return is_flat and self._cut_leading_sentence()

    def _cut(self, kind: str, length: int) -> bool:
        """Remove the first `length` characters, if any."""
        if length:
            first = self._paragraphs[0]
            self._removals.add(kind, first[:length])
            if kind == "caption" and first.endswith(")"):
                self._follows_agency_picture = not _NEWSPAPER_CREDIT.match(first, first.rfind("("))
            self._paragraphs[:1] = filter(None, [first[length:].lstrip()])
        return length > 0

    def _has_story_too(self, kind: str) -> bool:
        """Whether the story starts in a paragraph that opens as furniture."""
        first = self._paragraphs[0]
        if datelines.inner_dateline_start(first, _DATELINE_REACH):
            return True
        if kind == "release_header":
            return bool(furniture.run_in(first)[1]) and furniture.ends_with_stop(first)
        return kind == "caption" and furniture.run_in(first)[0] == kind and not first.endswith(")")

    def _plug_length(self) -> int:
        """How much of the first paragraph a plug takes: all of it, unless news follows the plug."""
        first = self._paragraphs[0]
        sentence = opening(first, 1)
        rest = first[len(sentence) :]
        return len(sentence if _NEWS.search(rest) and not continues_notice(rest) else first)

    def _cut_leading_sentence(self) -> bool:
        """Remove furniture from the start of an article that has lost its paragraph breaks."""
        first = self._paragraphs[0]
        if self._cut("standfirst", furniture.fused_standfirst_length(first)):
            return True
        sentence = opening(first[: furniture.LONGEST_FURNITURE], 1)
        kind = furniture.paragraph_kind(sentence) if len(sentence) < len(first) else None
        return kind in ("promotion", "note", "credit") and self._cut(str(kind), len(sentence))

    def _remove_datelines(self, length: int) -> None:
        """Remove a dateline, and the credits and labels between it and the first word."""
        kind, paragraphs = "dateline", len(self._paragraphs)
        for _ in range(_MOST_RUN_INS):
            if not self._cut(kind, length) or len(self._paragraphs) < paragraphs:
                return
            first = self._paragraphs[0]
            kind, length = furniture.run_in(first)
            if not length and (datelines.has_certain_dateline(first) or is_unspaced(first[:9])):
                kind, length = "dateline", datelines.dateline_length(first)

    def _is_furniture_after(self, dateline: str) -> bool:
        """Whether a dateline opens a note, or is a label such as "TONIGHT:" above the real one."""
        if len(self._paragraphs) < 2:
            return False
        if furniture.is_note(self._paragraphs[0]) or blurbs.opens_with_blurb(self._paragraphs[0]):
            return True
        return not datelines.has_certain_dateline(f"{dateline} A") and self._dateline_follows()

    def _remove_updates(self) -> bool:
        """Remove what was added above a line such as "ORIGINAL POST"."""
        for index, paragraph in enumerate(self._paragraphs[:_MOST_HEADINGS]):
            if original := _ORIGINAL.match(paragraph):
                self._paragraphs[: index + 1] = [" ".join(self._paragraphs[: index + 1])]
                return self._cut("note", len(self._paragraphs[0]) - len(paragraph) + original.end())
        return False

    def _remove_notice(self) -> bool:
        """Remove a notice, which lasts for as long as it speaks to the reader."""
        notice: list[str] = []
        for index, paragraph in enumerate(self._paragraphs):
            sentences = list(split_sentences(paragraph))
            for position, sentence in enumerate(sentences):
                is_button = 0 < sentence.count(" ") < 4 or is_fragment(sentence)
                if notice and not (is_button or continues_notice(sentence)):
                    self._paragraphs[: index + 1] = [" ".join(sentences[position:])]
                    self._removals.add("notice", " ".join(notice))
                    return True
                notice.append(sentence)
        self._paragraphs.clear()
        self._removals.add("notice", " ".join(notice))
        return True

    def _boilerplate_length(self) -> int:
        """How much of the first paragraph is a sentence that unrelated articles share."""
        first = self._paragraphs[0]
        lengths = (
            len(text)
            for text in self._boilerplate
            if first.startswith(text) and (first == text or furniture.ends_with_stop(text))
        )
        return max(lengths, default=0)

    def _headline_length(self) -> int:
        """How much of the first paragraph repeats the headline, which a model would copy."""
        first, headline = self._paragraphs[0], self._headline.casefold()
        if not headline or first[: len(headline)].casefold() != headline:
            return 0
        if first[len(headline) :] in ("", "."):
            return len(first) if len(self._paragraphs) > 1 else 0
        if datelines.has_certain_dateline(first[len(headline) + 1 :]):
            return len(headline) + 1
        if self._has_subheading():
            return len(first)
        gap = _AFTER_HEADLINE.match(first, len(headline))
        return gap.end() if gap else 0

    def _has_subheading(self) -> bool:
        """Whether the first paragraph is the headline and a short line with no news in it."""
        first, end = self._paragraphs[0], len(self._headline)
        return (
            len(self._paragraphs) > 1
            and first.startswith(self._headline)
            and len(first) - end <= _LONGEST_SHORT_STANDFIRST
            and bool(_SUBHEADING.match(first, end))
            # A name may go on where the headline stops, unless its title case sets it apart.
            and (not first[end + 1].isupper() or self._headline_ends_clearly())
            and not (first[end + 1].isupper() and _EVENT.search(first, end))
        )

    def _headline_ends_clearly(self) -> bool:
        words = [word for word in self._headline.split() if word.lower() not in MINOR_WORDS]
        return len(words) > 2 and (words[-1].islower() or not any(map(str.islower, words)))

    def _kind_by_position(self) -> str | None:
        """The kind of furniture that the first paragraph is, to judge by what follows it."""
        first, second = self._paragraphs[:2]
        if len(first) > furniture.LONGEST_FURNITURE:
            return None
        author = furniture.biography_author(first)
        if author and not self._speaks_of(author):
            return "credit"
        if self._continues_plug() or self._is_blurb():
            return "promotion"
        if furniture.describes_picture(first):
            return "caption"
        if self._dateline_follows():
            return "label" if is_fragment(first) else "standfirst"
        if self._has_headline_inside() or _is_title_case(first):
            return "headline"
        if is_fragment(first):
            is_cut = (
                first.count(" ") > 1 and not first.islower() and furniture.runs_on(first, second)
            )
            # A transcript's speaker stays, by which it is known to be no story.
            is_speaker = first.islower() and not second.islower() and first in self._paragraphs[2:9]
            return "label" if self._prose_follows() and not (is_cut or is_speaker) else None
        if furniture.ends_with_stop(first):
            return "standfirst" if self._is_short_standfirst() or self._is_in_page_head() else None
        return "standfirst" if self._is_standfirst() else None

    def _continues_plug(self) -> bool:
        """Whether the first paragraph belongs to the plug above it, which takes less proof."""
        if not self._removals or self._removals[-1].kind != "promotion":
            return False
        first, *below = self._paragraphs[:2]
        is_call = first.endswith("!") and first.count(" ") < _FRAGMENT_WORDS
        is_among_plugs = (
            self._count("promotion") > 1
            and (" you " in first or "promotion" in map(furniture.paragraph_kind, below))
            and not _NEWS.search(first)
        )
        return is_call or is_among_plugs or furniture.is_plug(first, least_words=1)

    def _is_blurb(self) -> bool:
        """Whether the first paragraph describes a series that is not the story's subject."""
        first = self._paragraphs[0]
        title = blurbs.tagline_title(first)
        is_blurb = (title and not self._speaks_of(title)) or blurbs.leads_up_to_blurb(first)
        return is_blurb and not _EVENT.search(first)

    def _count(self, kind: str) -> int:
        return sum(removal.kind == kind for removal in self._removals)

    def _speaks_of(self, surname: str) -> bool:
        """Whether the article goes on about a person, who is then its subject, not its author."""
        below = self._paragraphs[1:4]
        is_named = any(surname in text for text in (self._headline, *below))
        return is_named or below[0].startswith(("He ", "She ", "His ", "Her "))

    def _is_standfirst(self) -> bool:
        """Whether the first paragraph is short and, unlike the prose below, has no final stop."""
        first = self._paragraphs[0]
        return (
            len(self._paragraphs) > 1
            and len(first) <= _LONGEST_STANDFIRST
            and not furniture.ends_with_stop(first)
            and not first.endswith((":", "："))
            and not furniture.runs_on(first, self._paragraphs[1])
            and is_heading_or_credited(first)
            and self._prose_follows()
        )

    def _dateline_follows(self) -> bool:
        """Whether a dateline a little further down shows that the story begins there."""
        prose = 0
        head = self._paragraphs[: _MOST_HEADINGS * 2]
        for index, (above, paragraph) in enumerate(pairwise(head), 1):
            if furniture.ends_with_stop(above):
                prose += max(len(above), _DATELINE_REACH // 3)
            if prose > _DATELINE_REACH or (above.endswith(":") and not is_fragment(above)):
                return False
            if datelines.has_certain_dateline(paragraph):
                is_list = any(map(datelines.has_certain_dateline, head[index + 1 : index + 3]))
                is_label = furniture.run_in(paragraph)[1] or furniture.paragraph_kind(paragraph)
                return not (is_list or is_label)
        return False

    def _has_headline_inside(self) -> bool:
        """Whether the first paragraph is a section's name and then the headline."""
        first, headline = self._paragraphs[0], self._headline
        start = first.find(headline, 0, len(headline) + 40) if headline.count(" ") > 3 else -1
        if start < 0 or first[:start].count(" ") > 4:
            return False
        rest = first[start + len(headline) :]
        # A first sentence may hold the headline too: "Senator Orla Venn wins a seat Tuesday."
        is_section = first[0].islower() and headline[0].isupper()
        following = rest[1:].partition(" ")[0]
        return rest[:1] in ("", " ") and (is_section or following in SENTENCE_STARTERS)

    def _prose_follows(self) -> bool:
        """Whether prose soon follows the headings. Several with figures are a table instead."""
        headings = figures = 0
        for paragraph in self._paragraphs[: _MOST_HEADINGS + 1]:
            if furniture.paragraph_kind(paragraph):
                continue
            if is_fragment(paragraph):
                headings += 1
                figures += len(_FIGURE.findall(paragraph))
            elif _SENTENCE_END.search(paragraph) or (headings and len(paragraph) > WIDEST_WRAP):
                return headings < 2 or figures < 2 or self._count("release_header") > 0
        return False

    def _is_short_standfirst(self) -> bool:
        """Whether a short line with no news in it stands between a picture and a fresh start."""
        first, second = self._paragraphs[:2]
        if not self._follows_agency_picture or self._count("standfirst"):
            return False
        return bool(_CONTENTS.match(first)) or (
            len(first) <= _LONGEST_SHORT_STANDFIRST
            and not _EVENT.search(first)
            and not _REFERS_BACK.match(second)
        )

    def _is_in_page_head(self) -> bool:
        """Whether a short paragraph with no news in it stands above a byline, a stamp or a note."""
        first, second = self._paragraphs[:2]
        if len(first) > _LONGEST_STANDFIRST or len(self._paragraphs) < 3:
            return False
        is_credit = second.startswith(_PAGE_HEAD) and datelines.is_credit_line(second)
        is_note = not second.startswith(("(", "[")) and furniture.is_note(second)
        return (is_credit or is_note) and not _EVENT.search(first)
