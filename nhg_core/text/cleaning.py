"""From an article as it was published to its story, which begins with its first sentence."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, compress, islice, pairwise, takewhile
from typing import NamedTuple

from nhg_core.text import datelines, furniture
from nhg_core.text.config import TextConfig
from nhg_core.text.markup import one_line, to_plain
from nhg_core.text.removals import Removal, Removals
from nhg_core.text.sentences import opening, split_sentences
from nhg_core.text.story_start import MOST_FURNITURE, WIDEST_WRAP, from_first_sentence
from nhg_core.text.titles import split_title
from nhg_core.text.word_lists import HAN, STOP_WORDS

_FIRST_WINDOW = 1000  # characters
_MANY_SENTENCES = 6  # which that window seldom holds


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
    may_have_title: bool = False,
) -> Cleaned:
    """Clean an article, and drop the furniture that stands before its first sentence.

    Given `sentences`, the result may stop anywhere after that many, which saves much time. The
    `headline` goes if the text repeats it, and so do the sentences of `boilerplate`.
    `may_have_title` is for an article whose headline is unknown, as no corpus's is.
    """
    window = _FIRST_WINDOW if (sentences or 0) < _MANY_SENTENCES else 4 * _FIRST_WINDOW
    while sentences is not None and window < len(text):
        start = _clean_story(text[:window], headline, boilerplate, may_have_title)
        if _reaches_past(start.text, sentences):
            return start
        window *= 4
    return _clean_story(text, headline, boilerplate, may_have_title)


def clean_body(text: str, sentences: int | None = None) -> str:
    """The text of `clean_article`, for an article that has no headline yet."""
    return clean_article(text, sentences, may_have_title=True).text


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
    # In many languages a full stop after a digit marks an ordinal.
    certain = (part for part in split_sentences(story) if not part[-2:-1].isdigit())
    return any(islice(certain, sentences + 2, None))


def _clean_story(
    text: str, headline: str, boilerplate: frozenset[str], may_have_title: bool
) -> Cleaned:
    removals = Removals()
    text, card = furniture.without_hover_cards(to_plain(text, removals).lstrip())
    removals.add("promotion", card)
    if may_have_title:
        title, text = split_title(text)
        removals.add("headline", title)
    header = datelines.dotted_header_length(text)
    removals.add("credit", text[:header])
    start = max(len(text) - _SIGN_OFF_REACH, header)
    if text.endswith(_SIGN_OFF_ENDS) and (sign_off := _SIGN_OFF.search(text, start)):
        text = text[: sign_off.start()]
    paragraphs = list(_paragraphs(_join_drop_cap(text[header:], headline)))
    story = from_first_sentence(paragraphs, headline, boilerplate, removals)
    story[1:] = [part for part in story[1:] if not furniture.is_interruption(part)]
    return Cleaned("\n\n".join(story), tuple(removals))


# Paragraphs

_PARAGRAPH_BREAK = re.compile(r"\n\s*\n")
_SIGN_OFF = re.compile(
    r"[\s(](?:(?:(?<=[.!?\"]\s)|(?<=\n))\s*+(?:Reuters?|REUTERS?|ENDS|Enditem|-30-)"
    r"|(?<=\()(?:Additional r|R)eporting by [^()]++\))\Z"
)
_SIGN_OFF_ENDS = ("Reuter", "Reuters", "REUTER", "REUTERS", "ENDS", "Enditem", "-30-", ")")
_SIGN_OFF_REACH = 300
_NARROWEST_PARAGRAPH = 70  # characters; wire text wraps before this
_DROP_CAP = re.compile(r"\n(?:[A-Z ]{9,30} )?([^\W\d_a-z])(\s++)([^\W\d_]++)")
_DROP_CAP_REACH = 900
# "A bout" and "I ran" are two words, though "about" and "Iran" are one.
_WORD_AFTER_A_LETTER = re.compile("bout|head|long|round|part|way|cross|mid|new|side|lone|gain|ran")


def _paragraphs(text: str) -> Iterator[str]:
    """Each paragraph on one line. A single line break ends one unless the text is wrapped."""
    for block in _PARAGRAPH_BREAK.split(text.replace("\u2029", "\n\n")):
        if "\n" not in block:
            parts = [block]
        else:
            parts = _split_block([line for line in map(str.strip, block.split("\n")) if line])
        yield from filter(None, map(one_line, parts))


def _split_block(lines: list[str]) -> list[str]:
    head = lines[:MOST_FURNITURE]
    is_wrapped = any(furniture.runs_on(*pair) for pair in pairwise(head[:4]))
    if not is_wrapped and max(map(len, head), default=0) > WIDEST_WRAP:
        ends = [i for i, pair in enumerate(pairwise(lines), 1) if not furniture.runs_on(*pair)]
        return [" ".join(lines[start:end]) for start, end in pairwise([0, *ends, len(lines)])]
    first = 0
    for line, following in pairwise(head):
        if furniture.runs_on(line, following):
            break
        kind = furniture.paragraph_kind(" ".join(line.split()))
        # A wrapped note goes on in the next line.
        is_whole = kind != "note" or furniture.ends_with_stop(line)
        is_above_dateline = first == 0 and datelines.has_certain_dateline(following)
        is_heading = (
            first == 0
            and len(following) > max(2 * len(line), _NARROWEST_PARAGRAPH)
            and furniture.ends_with_stop(following)
        )
        if not ((kind and is_whole) or is_above_dateline or is_heading):
            break
        first += 1
    return [*lines[:first], " ".join(lines[first:])]


def _join_drop_cap(text: str, headline: str) -> str:
    """Join a large initial to the rest of its word, if the word is known or a line parts them."""
    for match in _DROP_CAP.finditer(f"\n{text[:_DROP_CAP_REACH]}"):
        letter, gap, rest = match.groups()
        word = letter + rest
        is_small_capitals = word.isupper() and word.lower() in STOP_WORDS  # "T HE"
        if not (letter.isupper() and (rest.islower() or is_small_capitals)):
            continue
        is_known = word.lower() in STOP_WORDS or word in headline or word in text
        may_be_word = letter in "AIOEYÀАВИКОСУЯ"
        is_joined = (is_known and not _WORD_AFTER_A_LETTER.fullmatch(rest)) or (
            "\n" in gap and not may_be_word
        )
        if is_joined or "\n" in gap:
            start = word if is_joined else f"{letter} {rest}"
            return text[: match.start(1) - 1] + start + text[match.end() - 1 :]
    return text


# Boilerplate that only a whole archive shows

_LEAST_FOR_A_WALL = 3  # articles with one text; two may be a story that was given a new headline
_SHORTEST_BOILERPLATE = 10  # characters
_LINES_COMPARED = 8
_LINE_START = 25  # characters
_CONTENT_WORD = re.compile(rf"[{HAN}]{{2}}|[^\W\d_{HAN}]{{3,5}}(?<!\w{{6}})")


def shared_openings(articles: Sequence[tuple[str, str]], config: TextConfig) -> frozenset[str]:
    """The sentences that open several unrelated articles of a sample, given with their headlines.

    A story sent twice has related headlines, or headlines that share words with its opening.
    """
    groups: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for headline, body in _with_a_common_line(articles):
        groups[opening(clean_article(body, 1).text, 1, config)][headline] = body
    shared: set[str] = set()
    for first, bodies in groups.items():
        if len(first) < _SHORTEST_BOILERPLATE or not _are_unrelated(first, set(bodies)):
            continue
        stories = [
            list(split_sentences(clean_article(body).text, config)) for body in bodies.values()
        ]
        common = list(takewhile(lambda row: len(set(row)) == 1, zip(*stories, strict=False)))
        rests = [_stems(" ".join(story[len(common) :])) for story in stories]
        # What is left of two articles must be two different stories.
        are_different = all(rests) and len(rests[0] & rests[1]) * 3 < min(map(len, rests))
        if len(stories) >= _LEAST_FOR_A_WALL or are_different:
            shared.update(row[0] for row in common)
    return frozenset(shared)


def _with_a_common_line(articles: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """The articles whose first lines start as another's do, since only these need cleaning."""
    starts = [
        {line[:_LINE_START] for line in body.split("\n", 2 * _LINES_COMPARED) if line.strip()}
        for _, body in articles
    ]
    counts = Counter(chain.from_iterable(starts))
    return list(compress(articles, (any(counts[line] > 1 for line in row) for row in starts)))


def _are_unrelated(sentence: str, headlines: set[str]) -> bool:
    if len(headlines) < 2:
        return False
    topic, titles = _stems(sentence), [_stems(headline) for headline in headlines]
    apart = sum(bool(title) and not title & topic for title in titles)
    return apart >= max(2, 0.8 * len(titles)) and not set.intersection(*titles)


def _stems(text: str) -> set[str]:
    return set(_CONTENT_WORD.findall(text.lower())) - STOP_WORDS
