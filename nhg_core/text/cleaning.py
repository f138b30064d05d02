"""From an article as it was published to its story, which begins with its first sentence."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

from nhg_core.text import datelines, furniture
from nhg_core.text.markup import one_line, to_plain
from nhg_core.text.notices import continues_notice, opens_with_notice
from nhg_core.text.removals import Removal, Removals
from nhg_core.text.sentences import opening, split_sentences
from nhg_core.text.word_lists import HAN, STOP_WORDS, WEEKDAYS

_FIRST_WINDOW = 1000  # characters
_MOST_FURNITURE = 30  # paragraphs above the story
_MOST_RUN_INS = 5


class Cleaned(NamedTuple):
    """An article's story, in plain paragraphs that an empty line parts, and what was removed."""

    text: str
    removals: tuple[Removal, ...]

    @property
    def is_notice(self) -> bool:
        """Whether the article was a notice with no story."""
        kinds = {removal.kind for removal in self.removals}
        return not self.text and not kinds.isdisjoint({"notice", "boilerplate"})


def clean_article(
    text: str,
    sentences: int | None = None,
    headline: str = "",
    boilerplate: frozenset[str] = frozenset(),
) -> Cleaned:
    """Clean an article, and drop the furniture that stands before its first sentence.

    Given `sentences`, the result may stop anywhere after that many, which saves much time. The
    `headline` goes if the text repeats it, and so do the sentences of `boilerplate`.
    """
    window = _FIRST_WINDOW
    while sentences is not None and window < len(text):
        start = _clean_story(text[:window], headline, boilerplate)
        if _reaches_past(start.text, sentences):
            return start
        window *= 4
    return _clean_story(text, headline, boilerplate)


def clean_body(text: str, sentences: int | None = None) -> str:
    """The text of `clean_article`, for an article that has no headline yet."""
    return clean_article(text, sentences).text


def plain_text(text: str) -> str:
    """Make text one line without markup, but drop nothing as a caption or a credit."""
    return one_line(to_plain(text, Removals()))


def _reaches_past(story: str, sentences: int) -> bool:
    """Whether the cut of a window, which may fall inside a tag or a caption, is well behind."""
    breaks = story.count("\n\n")
    if breaks > sentences:
        return True
    if not breaks and len(story) <= furniture.LONGEST_FURNITURE:
        return False
    return any(islice(split_sentences(story), sentences + 2, None))


def _clean_story(text: str, headline: str, boilerplate: frozenset[str]) -> Cleaned:
    removals = Removals()
    text, card = furniture.without_hover_cards(to_plain(text, removals).lstrip())
    removals.add("promotion", card)
    header = datelines.dotted_header_length(text)
    removals.add("credit", text[:header])
    if sign_off := _SIGN_OFF.search(text, max(len(text) - _SIGN_OFF_REACH, header)):
        text = text[: sign_off.start()]
    paragraphs = list(_paragraphs(_join_drop_cap(text[header:], headline)))
    story = _Opening(paragraphs, headline, boilerplate, removals).story()
    story[1:] = [part for part in story[1:] if not furniture.is_interruption(part)]
    return Cleaned("\n\n".join(story), tuple(removals))


# Paragraphs

_PARAGRAPH_BREAK = re.compile(r"\n\s*\n|\u2029")
_SIGN_OFF = re.compile(
    r"[\s(](?:(?:(?<=[.!?\"]\s)|(?<=\n))\s*+(?:Reuters?|REUTERS?|ENDS|Enditem|-30-)"
    r"|(?<=\()(?:Additional r|R)eporting by [^()]++\))\Z"
)
_SIGN_OFF_REACH = 300
_WIDEST_WRAP = 120  # characters; a longer line is a paragraph
_DROP_CAP = re.compile(r"\n(?:[A-Z ]{9,30} )?([^\W\d_a-z])(\s++)([^\W\d_A-Z]++)")
_DROP_CAP_REACH = 900
# "A bout" and "I ran" are two words, though "about" and "Iran" are one.
_WORDS_AFTER_A_LETTER = frozenset(
    "bout head long round part way cross mid new side lone gain go ran con deal rate".split()
)


def _paragraphs(text: str) -> Iterator[str]:
    """Each paragraph on one line. A single line break ends one unless the text is wrapped."""
    for block in _PARAGRAPH_BREAK.split(text):
        if "\n" not in block:
            parts = [block]
        else:
            parts = _split_block([line for line in map(str.strip, block.split("\n")) if line])
        yield from filter(None, map(one_line, parts))


def _split_block(lines: list[str]) -> list[str]:
    head = lines[:_MOST_FURNITURE]
    is_wrapped = any(furniture.runs_on(*pair) for pair in pairwise(head[:4]))
    if not is_wrapped and max(map(len, head), default=0) > _WIDEST_WRAP:
        ends = [i for i, pair in enumerate(pairwise(lines), 1) if not furniture.runs_on(*pair)]
        return [" ".join(lines[start:end]) for start, end in pairwise([0, *ends, len(lines)])]
    first = 0
    for line, following in pairwise(head):
        kind = furniture.paragraph_kind(" ".join(line.split()))
        # A wrapped note or plug goes on in the next line.
        is_whole = kind not in ("note", "promotion") or furniture.ends_with_stop(line)
        is_above_dateline = first == 0 and datelines.has_certain_dateline(following)
        if not ((kind and is_whole) or is_above_dateline) or furniture.runs_on(line, following):
            break
        first += 1
    return [*lines[:first], " ".join(lines[first:])]


def _join_drop_cap(text: str, headline: str) -> str:
    """Join a large initial to the rest of its word, where that makes a known word or it has a line."""
    for match in _DROP_CAP.finditer(f"\n{text[:_DROP_CAP_REACH]}"):
        letter, gap, rest = match.groups()
        if not (letter.isupper() and rest.islower()):
            continue
        word = letter + rest
        is_known = word.lower() in STOP_WORDS or word in headline or word in text
        may_be_word = letter in "AIOEYÀАВИКОСУЯ"
        is_joined = (is_known and rest not in _WORDS_AFTER_A_LETTER) or (
            "\n" in gap and not may_be_word
        )
        if is_joined or "\n" in gap:
            start = word if is_joined else f"{letter} {rest}"
            return text[: match.start(1) - 1] + start + text[match.end() - 1 :]
    return text


# The story's first paragraph

_SENTENCE_END = re.compile(r"[.!?…।።؟۔](?!\w)|[。！？]")
_UNSPACED = re.compile(f"[{HAN}\u3040-\u30ff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")
_FIGURE = re.compile(r"\d[\d.,]*")
_AFTER_HEADLINE = re.compile(r"(?:\.|(?<=[?!])) (?=[A-Z])| (?=(?:The|An?) )")
_NEWS = re.compile(
    r"\b(?:I|said|says|told|announced|reported|according|today|yesterday|(?:last|this) week|weekend"
    rf"|(?i:{'|'.join(WEEKDAYS)}))\b"
)
_REFERS_BACK = re.compile(
    r"(?:He|She|They|His|Her|Their|Its|It was|But|And|That|This|Those|These|So|Yet)\b|[\"“]"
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
        and not _UNSPACED.search(paragraph)  # or else the count of words means nothing
    )


class _Opening:
    """An article's paragraphs, from whose top the furniture is taken piece by piece."""

    def __init__(
        self, paragraphs: list[str], headline: str, boilerplate: frozenset[str], removals: Removals
    ) -> None:
        self._paragraphs = paragraphs
        self._headline = headline
        self._boilerplate = boilerplate
        self._removals = removals
        self._follows_agency_picture = False

    def story(self) -> list[str]:
        """The paragraphs that are left when the first is the story's."""
        for _ in range(_MOST_FURNITURE):
            if not self._paragraphs or not self._remove_next():
                break
        return self._paragraphs

    def _remove_next(self) -> bool:
        """Remove one piece of furniture. False when the story has begun."""
        first = self._paragraphs[0]
        kind = furniture.paragraph_kind(first) if len(self._paragraphs) > 1 else None
        if opens_with_notice(first) and kind != "promotion":
            return self._remove_notice()
        if kind and not self._has_story_too(kind):
            self._follows_agency_picture |= kind == "caption" and first.endswith(")")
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
        if self._boilerplate and (sentence := opening(first, 1)) in self._boilerplate:
            return self._cut("boilerplate", len(sentence))
        inner = datelines.inner_dateline_start(first, _DATELINE_REACH)
        if self._cut(furniture.paragraph_kind(first[:inner].rstrip()) or "standfirst", inner):
            return True
        if len(self._paragraphs) > 1 and (kind := self._kind_by_position()):
            return self._cut(kind, len(first))
        if self._cut("label", furniture.marker_length(first)):
            return True
        is_flat = len(self._paragraphs) == 1 or len(first) > furniture.LONGEST_FURNITURE
        return is_flat and self._cut_leading_sentence()

    def _cut(self, kind: str, length: int) -> bool:
        """Remove the first `length` characters, if any."""
        if length:
            first = self._paragraphs[0]
            self._removals.add(kind, first[:length])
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
            if not length and (
                datelines.has_certain_dateline(first) or _UNSPACED.search(first[:3])
            ):
                kind, length = "dateline", datelines.dateline_length(first)

    def _is_furniture_after(self, dateline: str) -> bool:
        """Whether a dateline opens a note, or is a label such as "TONIGHT:" above the real one."""
        if len(self._paragraphs) < 2:
            return False
        if furniture.is_note(self._paragraphs[0]):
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
                if notice and not (
                    continues_notice(sentence)
                    or sentence.count(" ") in range(1, 4)
                    or is_fragment(sentence)
                ):
                    self._paragraphs[: index + 1] = [" ".join(sentences[position:])]
                    self._removals.add("notice", " ".join(notice))
                    return True
                notice.append(sentence)
        self._paragraphs.clear()
        self._removals.add("notice", " ".join(notice))
        return True

    def _headline_length(self) -> int:
        """How much of the first paragraph repeats the headline, which a model would learn to copy."""
        first, headline = self._paragraphs[0], self._headline.casefold()
        if not headline or first[: len(headline)].casefold() != headline:
            return 0
        if first[len(headline) :] in ("", "."):
            return len(first) if len(self._paragraphs) > 1 else 0
        gap = _AFTER_HEADLINE.match(first, len(headline))
        return gap.end() if gap else 0

    def _kind_by_position(self) -> str | None:
        """The kind of furniture that the first paragraph is, to judge by what follows it."""
        first, second = self._paragraphs[:2]
        if len(first) > furniture.LONGEST_FURNITURE:
            return None
        author = furniture.biography_author(first)
        # A story about a person goes on to speak of them.
        if author and not _REFERS_BACK.match(second):
            if not any(author in text for text in (self._headline, *self._paragraphs[1:4])):
                return "credit"
        if self._removals and self._removals[-1].kind == "promotion":
            is_call = first.endswith("!") and first.count(" ") < _FRAGMENT_WORDS
            if is_call or furniture.is_plug(first, least_words=1):
                return "promotion"
        if furniture.describes_picture(first):
            return "caption"
        if self._dateline_follows():
            return "label" if is_fragment(first) else "standfirst"
        if self._has_headline_inside():
            return "headline"
        if is_fragment(first):
            is_cut = (
                first.count(" ") > 1 and not first.islower() and furniture.runs_on(first, second)
            )
            return "label" if self._prose_follows() and not is_cut else None
        if furniture.ends_with_stop(first):
            return "standfirst" if self._is_short_standfirst() else None
        return "standfirst" if self._is_standfirst() else None

    def _is_standfirst(self) -> bool:
        """Whether the first paragraph is one sentence that, unlike the prose below, has no stop."""
        first = self._paragraphs[0]
        return (
            len(self._paragraphs) > 1
            and len(first) <= _LONGEST_STANDFIRST
            and not furniture.ends_with_stop(first)
            and not first.endswith((":", "："))
            and not furniture.runs_on(first, self._paragraphs[1])
            and opening(first, 1) == first
            and self._prose_follows()
        )

    def _dateline_follows(self) -> bool:
        """Whether a dateline opens a paragraph a little further down, where the story must begin."""
        prose = 0
        for above, paragraph in pairwise(self._paragraphs[: _MOST_HEADINGS * 2]):
            if furniture.ends_with_stop(above):
                prose += max(len(above), _DATELINE_REACH // 3)
            if prose > _DATELINE_REACH or (above.endswith(":") and not is_fragment(above)):
                return False
            if datelines.has_certain_dateline(paragraph):
                return not furniture.run_in(paragraph)[1] and not furniture.paragraph_kind(
                    paragraph
                )
        return False

    def _has_headline_inside(self) -> bool:
        """Whether the first paragraph is the page's heading: a section's name, then the headline."""
        first, headline = self._paragraphs[0], self._headline
        start = first.find(headline, 0, len(headline) + 40) if headline.count(" ") > 3 else -1
        if start < 0 or first[:start].count(" ") > 4:
            return False
        rest = first[start + len(headline) :]
        return not rest or (rest[0] == " " and not rest[1:2].islower() and headline[0].isupper())

    def _prose_follows(self) -> bool:
        """Whether prose soon follows the headings. Several with figures are a table instead."""
        headings = figures = 0
        for paragraph in self._paragraphs[: _MOST_HEADINGS + 1]:
            if furniture.paragraph_kind(paragraph):
                continue
            if is_fragment(paragraph):
                headings += 1
                figures += len(_FIGURE.findall(paragraph))
            elif _SENTENCE_END.search(paragraph) or (headings and len(paragraph) > _WIDEST_WRAP):
                return headings < 2 or figures < 2
        return False

    def _is_short_standfirst(self) -> bool:
        """Whether a short line with no news in it stands between a picture and a fresh start."""
        first, second = self._paragraphs[:2]
        return (
            self._follows_agency_picture
            and not any(removal.kind == "standfirst" for removal in self._removals)
            and len(first) <= min(_LONGEST_SHORT_STANDFIRST, len(second))
            and not _NEWS.search(first)
            and not _REFERS_BACK.match(second)
        )


# Boilerplate that only a whole archive shows

_LEAST_ARTICLES = 3
_CONTENT_WORD = re.compile(rf"[{HAN}]{{2}}|[^\W\d_{HAN}]{{3,5}}(?<!\w{{6}})")


def shared_openings(articles: Sequence[tuple[str, str]]) -> frozenset[str]:
    """The sentences that open several unrelated articles of a sample, given with their headlines.

    A story sent twice has related headlines, or headlines that share words with its opening.
    """
    groups: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for headline, body in articles:
        groups[opening(clean_body(body, 1), 1)][headline] = body
    shared: set[str] = set()
    for first, bodies in groups.items():
        if first and _are_unrelated(first, set(bodies)):
            stories = (split_sentences(clean_body(body)) for body in bodies.values())
            in_step = takewhile(lambda row: len(set(row)) == 1, zip(*stories, strict=False))
            shared.update(row[0] for row in in_step)
    return frozenset(shared)


def _are_unrelated(sentence: str, headlines: set[str]) -> bool:
    if len(headlines) < _LEAST_ARTICLES:
        return False
    topic, titles = _stems(sentence), [_stems(headline) for headline in headlines]
    apart = sum(bool(title) and not title & topic for title in titles)
    return apart >= max(_LEAST_ARTICLES, 0.8 * len(titles)) and not set.intersection(*titles)


def _stems(text: str) -> set[str]:
    return set(_CONTENT_WORD.findall(text.lower())) - STOP_WORDS
