"""Whether an English headline claims more than the clause that it draws on, or the opposite.

A qualifier, such as "may", "denied" or "police said", governs some words of its sentence. It is
lost if the headline takes those words and has no word of its own that does the same job.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from nhg_core.checks.content_words import ContentWords, word_forms
from nhg_core.scoring.stemming import irregular_forms
from nhg_core.text.language import ENGLISH

_TOKEN = re.compile(r"""n't\b|'s\b|(?:[a-z]\.){2,9}|[^\W_]+?(?=n't\b)|[^\W_]+|[,;:?()"“”—–]| -+ """)
_SINGLE_QUOTE = re.compile(r"(?<!\S)['‘](?=\w)")
_MOST_TOKENS = 200


def _pattern(alternatives: str) -> re.Pattern[str]:
    """A pattern of whole tokens, given apart by white space. `_` is the space between two."""
    joined = "|".join(alternatives.split()).replace("||", "|").replace("_", " ")
    return re.compile(rf"(?<!\S)(?:{joined})(?!\S)")


# A headline's own ways

_NEGATES = r"not n't never no cannot den(?:y|ies|ied|ying) refus(?:e|es|ed) fail(?:s|ed)?_to"
_SAYS_NO = rf"""{_NEGATES} nor neither none nothing nobody without nope non anti against out off
    (?:denial|refus|reject|declin|fail|dismiss|disput|rebuff|block|oppos|drop|scrap|cancel|halt|stop
    |skip|avoid|resist|balk|veto|withh|withdr|lack|miss|clear|acquit|spar|escap|shun|snub|nix|doubt
    |prevent|prohibit|forbid|delay|stall|abandon|boycott|ignor|quit|refut|debunk|los|def[yi]|rul)\w*
    un(?!ion|it|der|til|iv|veil)\w{{3,}} bans? banned bars? barred ends? ended little few hardly
    false\w* wrong\w* illegal\w* impossible ineligible innocent silent mum short yet"""
_SAYS_MAYBE = r"""may might could can would should if \? likely unlikely maybe perhaps seen
    (?:possib|potential|probab|apparent|appear|seem|consider|weigh|mull|ponder|explor|risk|threat
    |warn|fear|hint|suggest|signal|float|expect|propos|plan|hop|seek|aim|predict|forecast|link
    |chance|prospect|look|prepar|push|talk|stud|review|debat|suspect|rumo|worr|concern|loom)\w*
    eyes? eyeing open nears? poised set faces? facing bid"""
_SAYS_LATER = rf"""{_SAYS_MAYBE} to will ll for
    (?:want|vow|promis|pledg|urg|call|ask|demand|offer|attempt|effort|intend|agree|request|mov)\w*
    try tries tried bill ahead before ready readies"""
_SAYS_WHO = r"""say says said saying : \? " “ ” according per tells? told — – -+
    (?:claim|alleg|accus|report|source|suspect|warn|insist|argu|believ|admit|suggest|predict|blam
    |call|slam|blast|criticis|criticiz|tout|vow|urg|tweet|find|show|stud|poll|survey|reveal|confirm
    |announc|declar|den[yi]|fear|think|rumo|testif)\w* found sees?"""
_SAYS_ALLEGED = rf"""{_SAYS_WHO} may might could possible apparent\w* held faces? facing trial case
    (?:charg|arrest|indict|prob|investigat|inquir|lawsuit|prosecut|plead|convict|guilt|sentenc|jail
    |detain|complain|scandal)\w* sue[sd]? suit over court"""


class Qualifier(NamedTuple):
    """Words that limit a claim, and those by which a headline keeps the limit."""

    kind: str
    words: re.Pattern[str]
    kept_by: re.Pattern[str]
    governs_clause: bool = False  # or else only the next content word, which is mostly a verb


_NEGATION = _pattern(_SAYS_NO)
_HEDGE = _pattern(_SAYS_MAYBE)
_FUTURE = _pattern(_SAYS_LATER)
_ATTRIBUTION = _pattern(_SAYS_WHO)
_ALLEGATION = _pattern(_SAYS_ALLEGED)

_QUALIFIERS = (
    Qualifier(
        "negation",
        _pattern(
            r"""(?:not|n't)(?!_(?:only|just|simply|merely|until|long)\b) never cannot no_longer
            no(?!_(?:\d|longer|doubt|less|fewer|more|later|matter)) unable_to no_plans?_to
            (?:refus|declin|fail)(?:e|es|ed|ing|s)?_to rul(?:e|es|ed)_out"""
        ),
        _NEGATION,
    ),
    Qualifier(
        "negation",
        _pattern(
            r"""den(?:y|ies|ied|ying) no_(?:evidence|proof|signs?) not_true falsely
            (?:reject|dismiss|disput)(?:e|s|es|ed)?_(?:claims?|allegations?|reports?|accusations?)
            (?:cleared|acquitted)_of not_guilty"""
        ),
        _NEGATION,
        governs_clause=True,
    ),
    Qualifier(
        "hedge",
        _pattern(
            r"""(?<!in_)(?<!of_)(?<!on_)(?<!\d_)may(?!_(?:\d|'s|,)) might could(?!_(?:not|n't)\b)
            possibly perhaps probably potentially possible potential
            consider(?:s|ing) mulling weighing"""
        ),
        _HEDGE,
    ),
    Qualifier(
        "hedge",
        _pattern(
            r"""(?:expected|likely|poised|plans?|planned|planning|hopes?|hoping|wants?|aims?|seeks?
            |seeking|intends?|threaten(?:s|ed|ing)?|tried|trying|attempted|vowed|promised|pledged
            |proposed|offered)_to propos(?:es|ed)(?=_\w{2,20}ing\b)"""
        ),
        _FUTURE,
    ),
    Qualifier(
        "hedge",
        _pattern(
            r"""allegedly reportedly apparently supposedly purportedly alleged(?!_that) suspected
            (?:believed|thought|said|alleged|reported|feared|rumou?red|appears?|appeared)_to"""
        ),
        _ALLEGATION,
    ),
    Qualifier(
        "attribution",
        _pattern(
            r"""accus(?:e|es|ed|ing) charged_with suspected_of suspicion_of indicted_(?:for|on)
            alleg(?:e|es|ing) (?:alleged|allegations?|accusations?|claims|rumou?rs)_that"""
        ),
        _ALLEGATION,
        governs_clause=True,
    ),
)
_OWN_NEGATION = _pattern(_NEGATES)

# Reported speech

_SPEECH = _pattern(
    r"""says? said according_to told claim(?:s|ed) argue[sd]? insist(?:s|ed)? warn(?:s|ed) alleged
    believes? contend(?:s|ed)? assert(?:s|ed) predict(?:s|ed) tweeted suggest(?:s|ed)"""
)
_PLAIN_SPEECH = _pattern("says? said according_to told")
# Editors print what these say as fact, unless it is of someone's wrongdoing.
_OFFICIAL = _pattern(
    r"""officials? authorities spokes\w+ it statement company firm ministry department agency office
    government council family service bureau bank data figures report records documents court
    hospital organi[sz]ers publicist agent club commission house administration center centre
    military army university forecasters firefighters its his her their owners? study survey poll
    analysis researchers scientists"""
)
_POLICE = _pattern("police sheriff officers?")
_ROUTINE = _pattern(
    r"arrest\w* charged dies? died dead injur\w+ hurt wounded missing found crash\w*"
)
_CHARGED = _pattern(r"arrest\w* charged?s? convicted jailed sentenced guilty")
_WRONGDOING = _pattern(
    r"""stole steals? stolen lied lies fraud\w* brib\w+ murder\w* rap(?:e|es|ed) arson deliberate\w*
    illegal\w* corrupt\w* rigged abus\w+ assault\w* embezzl\w+ drunk misled cheat\w* hacked"""
)

# The shape of a sentence

_CLAUSE_ENDS = frozenset(",;:()—–") | {"-", "--", "but", "after", "because", "while", "although"}
_CLAUSE_ENDS |= {"though", "despite", "amid", "when", "which", "who", "since"}
_BE = _pattern("is are was were be been being")
_MODAL = _pattern("may might could would expected likely")
_OWN_CLAUSE = _pattern("that he she it they is are was were will would had has")
_CIRCUMSTANCE = _pattern(r"in on at during late earlier \w{3,6}day")
_QUOTES = ('"', "“", "”")
_LONGEST_SPEAKER = 9  # tokens
_LEAST_FROM_CLAIM = 0.75  # of the words that a headline takes from the sentence
_AUXILIARY = _pattern("is are was were be been has have had will would can could may might must to")
_SYMMETRIC = _pattern(
    r"""meets? met marr\w+ weds? joins? joined faces? faced play\w* ties? tied debat\w+ fights?
    fought battl\w+ dat\w+ divorc\w+ border\w* visit\w* host\w* includ\w+ hits? say\w*"""
)


class ClaimToken(NamedTuple):
    """A word or mark in lower case, with the forms by which a content word is compared."""

    text: str
    forms: frozenset[str]


class Fault(NamedTuple):
    """A way in which a headline departs from a sentence."""

    kind: str
    change: str  # what the headline does, as in "drops “may”"


def claim_faults(headline: str, sentences: Sequence[str]) -> list[Fault]:
    """One fault of each kind against the first sentence, unless another one shows no fault."""
    own = _tokens(_SINGLE_QUOTE.sub(' "', headline))
    against = (list(_faults(own, _tokens(sentence))) for sentence in sentences)
    first: dict[str, Fault] = {}
    for fault in next(against, []):
        first.setdefault(fault.kind, fault)
    return list(first.values()) if first and all(against) else []


def _faults(headline: Sequence[ClaimToken], sentence: Sequence[ClaimToken]) -> Iterator[Fault]:
    forms = _forms(headline)
    taken = {index for index, token in enumerate(sentence) if token.forms & forms}
    yield from _lost_qualifiers(headline, sentence, taken)
    yield from _lost_speaker(_text(headline), sentence, taken)
    yield from _added_negation(headline, sentence)
    yield from _swapped_roles(headline, sentence)


def _lost_qualifiers(
    headline: Sequence[ClaimToken], sentence: Sequence[ClaimToken], taken: set[int]
) -> Iterator[Fault]:
    for qualifier in _QUALIFIERS:
        for start, end in _spans(qualifier.words, sentence):
            governed = _clause_after(sentence, end)
            # The "risk" of "could lower the risk" keeps no hedge.
            copied = _forms(sentence[index] for index in governed)
            own = _text([token for token in headline if not token.forms & copied])
            is_kept = qualifier.kept_by.search(own) or not taken.isdisjoint(range(start, end))
            if not is_kept and _is_taken(governed, taken, sentence, qualifier.governs_clause):
                yield Fault(qualifier.kind, f"drops {_shown(sentence, start, end)}")


def _added_negation(
    headline: Sequence[ClaimToken], sentence: Sequence[ClaimToken]
) -> Iterator[Fault]:
    for start, end in _spans(_OWN_NEGATION, headline):
        negated = _forms(headline[index] for index in _clause_after(headline, end)[:1])
        uses = [index for index, token in enumerate(sentence) if token.forms & negated]
        is_copied = _text(headline[start:end]) in _text(sentence).split()
        if uses and not is_copied and not _NEGATION.search(_text(sentence[: uses[-1] + 4])):
            yield Fault("negation", f"adds {_shown(headline, start, end)}")


def _is_taken(
    governed: list[int], taken: set[int], sentence: Sequence[ClaimToken], is_clause: bool
) -> bool:
    """Whether a headline takes the governed words, and could have them from nowhere else."""
    elsewhere = _forms(sentence[index] for index in taken - {*governed})
    own = [i for i in governed if i in taken and elsewhere.isdisjoint(sentence[i].forms)]
    if is_clause:
        return len(own) >= min(2, len(governed)) > 0 and own[0] in governed[:3]
    verbs = [index for index in governed if not sentence[index].text.endswith("ly")]
    return bool(verbs) and verbs[0] in own


def _lost_speaker(
    headline: str, sentence: Sequence[ClaimToken], taken: set[int]
) -> Iterator[Fault]:
    """A claim that the headline states as fact, with no word of who made it."""

    def states(claim: range) -> bool:
        own = taken.intersection(claim)
        is_most = len(own) >= max(2, _LEAST_FROM_CLAIM * len(taken))
        return is_most and any(_may_be_predicate(sentence, index) for index in own)

    if _ATTRIBUTION.search(headline) or not sentence:
        return
    verbs = list(_spans(_SPEECH, sentence))
    is_quoted = sentence[0].text in _QUOTES and sentence[-1].text in _QUOTES
    if is_quoted and not verbs and states(range(len(sentence))):
        yield Fault("attribution", "states a quotation as fact")
    for start, end in verbs:
        speaker, claim = _speaker_and_claim(sentence, start, end)
        if not (speaker and taken.isdisjoint([*speaker, *range(start, end)]) and states(claim)):
            continue
        who = _text([sentence[index] for index in speaker])
        is_trusted = _OFFICIAL.search(who) or (_POLICE.search(who) and _ROUTINE.search(headline))
        is_plain = _PLAIN_SPEECH.fullmatch(_text(sentence[start:end]))
        is_blame = _WRONGDOING.search(headline) and not _CHARGED.search(headline)
        if is_blame or not ((is_plain and is_trusted) or _MODAL.search(headline)):
            yield Fault("attribution", f"drops {_shown(sentence, start, end)}")


def _speaker_and_claim(sentence: Sequence[ClaimToken], start: int, end: int) -> tuple[range, range]:
    """Where they stand, given where the verb of speech starts and ends."""
    first, size = _clause_start(sentence, start), len(sentence)
    after, rest = _clause_after(sentence, end), _text(sentence[end:])
    is_inverted = first == start > 0 and (
        sentence[start - 1].text in _QUOTES or (size - end < 5 and not _OWN_CLAUSE.search(rest))
    )
    if sentence[start].text == "according" or is_inverted:  # ", said Venn"
        speaker = range(end, after[-1] + 1 if after else end)
        return speaker, range(start) if start else range(speaker.stop, size)
    is_last = len(after) < 2 or sentence[start].text == "told" or _CIRCUMSTANCE.match(rest)
    if 0 < first < start < first + _LONGEST_SPEAKER and is_last and not _OWN_CLAUSE.search(rest):
        return range(first, start), range(first)  # ", police said on Monday"
    return range(start), range(end, size)


def _swapped_roles(
    headline: Sequence[ClaimToken], sentence: Sequence[ClaimToken]
) -> Iterator[Fault]:
    """A subject and an object that have changed sides, as in "Builder sues council"."""
    content = [index for index, token in enumerate(headline) if token.forms]
    for before, verb, after in zip(content, content[1:], content[2:], strict=False):
        between = {token.text for token in headline[before:after] if not token.forms}
        if not between <= {"the", "a", "an", "has", "have"} or _SYMMETRIC.match(
            headline[verb].text
        ):
            continue
        subjects, verbs, objects = (
            [index for index, token in enumerate(sentence) if token.forms & headline[own].forms]
            for own in (before, verb, after)
        )
        if len(verbs) != 1 or not (subjects and objects) or not _is_past(sentence[verbs[0]].text):
            continue
        [middle] = verbs
        is_passive = [token.text for token in sentence[middle + 1 : middle + 2]] == ["by"]
        if not is_passive and _BE.search(_text(sentence[:middle][-2:])):
            continue
        first, second = (subjects, objects) if is_passive else (objects, subjects)
        is_near = min(second) in _clause_after(sentence, middle + 1)[:4]
        if max(first) < middle and is_near and max(first) >= _clause_start(sentence, middle):
            yield Fault("unsupported", f"may swap the two sides of “{sentence[middle].text}”")


def _may_be_predicate(sentence: Sequence[ClaimToken], index: int) -> bool:
    word, before = sentence[index].text, _text(sentence[max(index - 2, 0) : index])
    return _is_past(word) or word.endswith("s") or bool(_AUXILIARY.search(before))


def _is_past(word: str) -> bool:
    return word.endswith("ed") or word in irregular_forms() or word in ("beat", "hit", "cut")


@lru_cache(maxsize=256)
def _tokens(text: str) -> tuple[ClaimToken, ...]:
    plain = text.lower().replace("’", "'").replace("won't", "will not").replace("can't", "cannot")
    words = _TOKEN.findall(plain)[:_MOST_TOKENS]
    return tuple(_token(word.strip()) for word in words)


@lru_cache(maxsize=2**14)
def _token(text: str) -> ClaimToken:
    words = ContentWords(text, ENGLISH).words
    forms = {form for word in words for form in word_forms(word)}
    return ClaimToken(text, frozenset([text] if text.isdigit() else forms))


def _forms(tokens: Iterable[ClaimToken]) -> frozenset[str]:
    return frozenset(form for token in tokens for form in token.forms)


def _text(tokens: Sequence[ClaimToken]) -> str:
    return " ".join(token.text for token in tokens)


def _shown(tokens: Sequence[ClaimToken], start: int, end: int) -> str:
    """Some tokens in quotation marks, with "n't" back on its verb."""
    start -= tokens[start].text == "n't" and start > 0
    return "“{}”".format(_text(tokens[start:end]).replace(" n't", "n't"))


def _spans(pattern: re.Pattern[str], tokens: Sequence[ClaimToken]) -> Iterator[tuple[int, int]]:
    """The first token of each match, and the one after its last."""
    text = _text(tokens)
    for match in pattern.finditer(text):
        yield text.count(" ", 0, match.start()), text.count(" ", 0, match.end()) + 1


def _clause_after(tokens: Sequence[ClaimToken], start: int) -> list[int]:
    """The indices of the content words from `start` to the end of its clause."""
    ends = (index for index in range(start, len(tokens)) if tokens[index].text in _CLAUSE_ENDS)
    return [index for index in range(start, next(ends, len(tokens))) if tokens[index].forms]


def _clause_start(tokens: Sequence[ClaimToken], index: int) -> int:
    """The index of the first word of the clause that holds `index`."""
    start = next((i + 1 for i in reversed(range(index)) if tokens[i].text in _CLAUSE_ENDS), 0)
    return start + (start < index and tokens[start].text in _QUOTES)
