"""Whether a headline stops before its end."""

import re

from nhg_core.text.language import Language
from nhg_core.text.word_lists import CURRENCY_SIGNS, WORD


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_OPEN_MARKS = (*",;:-–—/&([、，：；…", "...", *CURRENCY_SIGNS)
_BRACKETS = ("()", "[]", "（）", "《》", "「」", "『』", "【】")
_DOUBLE_QUOTE = re.compile(r"""(?<!\d)"|"(?<=\d")(?=\w)|[“”„«»]""")
_OPENING_QUOTE = re.compile(
    r"""(?<![^\s(\[:—–-])['‘](?!\d\ds?\b|(?i:em|till?|n|tis|cause)\b)(?=\w)"""
)
_CLOSING_QUOTE = re.compile(r"""['’‘](?!\w)""")
# Half of an attribution: ", says" with no speaker, or ", officials" with no verb.
_HALF_ATTRIBUTION = re.compile(
    r"(?i)(?:,| [-–—]) (?:says?|said|according|it)\.?$|, (?:officials?|spokes[a-z]+)\.?$"
)
_TAIL = 200  # characters, in which the last words are looked for

# English, in which a headline may end on many a small word: "Sworn in", "What it is".
_NEVER_LAST = _words(
    """a an the and or but nor its their our my your whose than because although whether if unless
    while whereas amid amidst despite during between among including via versus vs v per toward
    towards until onto he she they we which very former alleged mr mrs ms dr sen gov"""
)
_AFTER_A_QUESTION_WORD = _words(
    """as at for from into of to with by about against is are was were am be been has have had will
    would could should can does did 're 've 'll"""
)
_QUESTION_WORDS = _words("what who whom where how why which whatever than")
_SUBJECTS = _words("i you he she it we they there never ever always nothing")
_AUXILIARIES = _words(
    "is are was were am be been has have had will would could should can does did"
)
# The starts of the words that a particle completes.
_COMPLETED = {
    "in": """sworn swear step weigh mov giv gave cav kick set clos turn sink sank roll pour dig cash
        settl jump fl join com came go went is are was all back tun check break brok lock rein chip
        call bring brought let sit trickl zero it 's vot sen dive chim opt fit buy""",
    "on": """go went mov hold held liv fight fought drag rag carr press hang is are was game catch
        caught pil play march roll soldier cling clung back 's it sign look push battl grind stay
        early later now head count rel bet""",
    "over": """is are was 's 't tak took hand boil pull run ran spill start game win won all not far
        almost nearly near finally now it freez roll bowl carr turn tip cross declar years bend""",
    "by": "stand stood pass go gone went get squeak scrap slip fl live swear",
    "after": "day morning year week month decade ever look sought soon before and",
    "against": "vot rul decid advis",
    "for": "call pa account car hop vot ask look wait fight die watch",
    "about": "car worr talk think brag cheer com",
    "to": "forward listen lied talk want need ha",
    "with": "reckon deal dealt",
    "of": "proud rid heard dispos care kind sort",
    "will": "free good last political ill the of at",
    "is": "as",
    "can": "the trash a of",
    "new": "is are 's nothing something anything brand",
}
_ALSO_LAST = _words("after in on over new")
_LETTERED = _words("plan vitamin serie series class type grade group an exhibit hepatitis triple")
_BEFORE_THAT = _words("say says said warns claims finds shows admits announces confirms rules")
_NAMES_IN_S = _words(
    """alzheimer parkinson crohn huntington mcdonald macy wendy kohl lowe moody sainsbury domino
    lloyd lord christie sotheby denny arby kellogg levi campbell dick joe jerry john queen king year
    valentine poor"""
)


def is_unfinished(headline: str, language: Language) -> bool:
    """Whether a headline ends on a word or mark that promises more, or leaves a quotation open."""
    headline = headline.strip()
    if headline.endswith(_OPEN_MARKS) or _is_left_open(headline):
        return True
    parts = WORD.split(headline[-_TAIL:].replace("’", "'"))
    words, gaps = parts[1::2], parts[::2]
    # A question, a quotation and "sit-in" may end on any word.
    if len(words) < 2 or gaps[-1] not in ("", ".") or gaps[-2].endswith(("-", "&", "/", ".")):
        return False
    if language.has_english_rules:
        if _HALF_ATTRIBUTION.search(headline[-_TAIL:]):
            return True
        return _ends_early_in_english(words, is_shouted=headline.isupper())
    return words[-1] in language.dangling_words  # with a capital it may be a name or a letter


def _is_left_open(headline: str) -> bool:
    if any(headline.count(pair[0]) > headline.count(pair[1]) for pair in _BRACKETS):
        return True
    quotes = len(_DOUBLE_QUOTE.findall(headline))
    if quotes % 2 and (quotes + len(re.findall(r'\d"', headline))) % 2:  # or it stands for inches
        return True
    return len(_OPENING_QUOTE.findall(headline)) > len(_CLOSING_QUOTE.findall(headline))


def _ends_early_in_english(words: list[str], is_shouted: bool) -> bool:
    lower = [word.lower() for word in words]
    earlier, before, last = lower[:-2], lower[-2], lower[-1]
    if last == "a":
        return before not in _LETTERED
    if words[-1].isupper() and not is_shouted:  # "WHO", "OR"
        return False
    if last == "'s":
        return before not in _NAMES_IN_S and {"than", "at", "not", "like"}.isdisjoint(earlier[-3:])
    if last == "that":
        return before in _BEFORE_THAT
    if last in _NEVER_LAST:
        return True
    if last not in _AFTER_A_QUESTION_WORD and last not in _ALSO_LAST:
        return False
    if before.startswith(tuple(_COMPLETED.get(last, "").split())):
        return False
    if last in _AUXILIARIES and before in _SUBJECTS:  # "Yes, we can", but "Mayor says he will"
        return not _BEFORE_THAT.isdisjoint(earlier[-1:])
    return last == "new" or _QUESTION_WORDS.isdisjoint(earlier)
