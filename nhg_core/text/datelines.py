"""What stands before the first sentence of a story: place, date, agency and author."""

import re

from nhg_core.text.headlines import AGENCIES, is_site_name
from nhg_core.text.word_lists import HAN, SENTENCE_STARTERS, STOP_WORDS

_MONTH = (
    r"(?i:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\.?"
)
_WEEKDAY = r"(?i:(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs?)?|Fri|Sat(?:ur)?|Sun)(?:day)?)\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = (
    rf"(?:{_WEEKDAY},? )?(?:(?:{_MONTH} {_DAY}|{_DAY} {_MONTH})(?:,? \d{{4}})?"
    r"|\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[./]\d\d?[./]\d{4})"
)
_TIME = r"\d\d?[:.]\d\d(?::\d\d)?(?: ?(?i:[ap]\.?m\.?))?(?: [A-Z]{2,4})?"

_UPPER = "A-Z" + "".join(filter(str.isupper, map(chr, range(0xC0, 0x250))))  # Å, Ł, Ş
_NAME_WORD = rf"[{_UPPER}][\w.'’]*+(?>(?:-\w[\w.'’]*+)*)"
_NAME = (
    rf"{_NAME_WORD}(?>(?:[ /](?:(?:de|del|da|do|es|al|la|van|von|of|and|&) )?{_NAME_WORD}){{0,5}})"
)
_CAPITALS = rf"[{_UPPER}][{_UPPER}.'’]++(?>(?:[ /-][{_UPPER}][{_UPPER}.'’]*+){{0,5}})"
_REGIONS = rf"(?:, {_NAME}(?! \d)){{0,2}}"
_AGENCY = r"\([A-Z][\w .&/-]{1,30}\)"
_KNOWN_AGENCY = r"\((?:AP|AFP|CNA|CNN\w*|IPS|UPI|dpa|Reuters|REUTERS|Xinhua|Bloomberg)\)"
_SLASHED_AGENCY = r"(?<!\w)/[A-Z][\w .-]{1,40}/"  # OSLO, May 3. /NTB/.
_DASH = r"(?: ?(?:--+|[–—―_]) ?| - ?|- )"

_PLACE = rf"{_NAME}{_REGIONS}"
_STORY = rf"(?=[{_UPPER}\d\"“‘'`$]|[a-z][A-Z])"
_NO_ASIDE = r"(?!\d|[^.]*?(?:--|[–—]| - ))"  # a dash with a partner opens an aside
_OPENER = r"(?=(?:The|An?|In|On|At|As|It|After|When) )"  # capitalised only to start a sentence
_DATELINE_FORMS = (
    rf"{_PLACE},? {_DATE} ?(?:{_AGENCY})?{_DASH}(?<!\d[-–])",  # Oslo, May 3 (NTB) --
    rf"{_CAPITALS}{_REGIONS}(?:, [\w .]{{1,20}} |{_DASH}){_AGENCY}{_DASH}",  # OSLO--(WIRE)--
    rf"(?:{_PLACE},? ?(?:{_DATE} )?)?{_KNOWN_AGENCY}(?:{_DASH}|: | ?(?=[A-Z\"“]))",
    rf"(?=.*/)(?:.{{0,80}}?{_DATE}|{_PLACE})?[.,]? ?{_SLASHED_AGENCY}(?:{_DASH}|\.? ?)",
    rf"(?:{_CAPITALS}(?: {_AGENCY})?{_REGIONS})?, {_DATE}\. {_STORY}",  # OSLO, May 3.
    rf"(?:{_DATE} )?{_AGENCY}{_DASH}(?!\d)",  # May 3 (NTB) --
    rf"{_DATE}(?:{_DASH}|: )(?!\d){_STORY}",  # May 3 --
    rf"{_CAPITALS}{_REGIONS}(?: {_AGENCY})?(?:{_DASH}|: ){_STORY}",  # OSLO --
    rf"{_NAME}(?:, {_NAME}| {_AGENCY}){{1,2}}{_DASH}{_NO_ASIDE}{_STORY}",  # Oslo, Norway --
    rf"{_NAME_WORD}(?: {_NAME_WORD})?(?:{_DASH}|: ){_NO_ASIDE}{_OPENER}",  # New Delhi: The
)
# The longest patterns stay strings, which `re` compiles at first use: many texts need none.
_DATELINE = rf"\s*+(?:{'|'.join(_DATELINE_FORMS)})"
_DATELINE_SIGN = re.compile(r"[-–—―_(/:]|\d\. ")  # most stories can be passed without a closer look
_CHINESE_DATELINE = re.compile(
    r"\s*+(?:【[^】]{1,30}】|[\u4e00-\u9fff]{2,12}(?:\d\d?月\d\d?日)(?:电|讯|消息)"
    r"(?![\u4e00-\u9fff])|本报讯|(?=[（(]记者))[ ，：]*+(?:[（(]记者[^）)]{1,30}[）)])?"
)
_REACH = 160  # characters; no dateline is longer


def strip_dateline(text: str) -> str:
    """Remove a wire service's `OSLO, May 3 (AP) --`. Gigaword's tokens depend on these forms."""
    head = text[:_REACH].replace("\n", " ")
    match = re.match(_DATELINE, head) if _DATELINE_SIGN.search(head) else None
    if not match and not head.isascii():
        match = _CHINESE_DATELINE.match(head)
    return text[match.end() :].lstrip() if match else text


# The further forms of newspapers, press releases and other countries' agencies

_ANY_DATE = rf"(?:{_DATE}|\d\d?(?:\.|er)? (?:de )?[^\W\d]{{3,10}}\.? (?:de )?\d{{4}})"
_ANY_AGENCY = r"\((?:[A-Z][\w .&/!'’-]{1,30}|(?:dpa|ots|afp|sda|epd|apa|kna|sid)[\w/-]{0,12})\)"
_FULL_PLACE = rf"{_PLACE}(?: [\[(]{_NAME}[\])]){{0,2}}"  # Pune (Maharashtra) [India]
_END = rf"(?:{_DASH}| ?: )"
_FURTHER_FORMS = (
    rf"[\[(](?:{_PLACE}(?:(?:,|{_DASH}) ?{_DATE})?|{_DATE})[\])]{_END}",  # [OSLO, Norway] --
    rf"[\[(](?:{_CAPITALS}, {_NAME}|[A-Z]{{5,20}}(?: [A-Z]++)?)[\])] {_STORY}",  # (OSLO, Norway)
    rf"{_PLACE},? [\[(]{_DATE}[\])](?:{_END}| {_OPENER})",  # Oslo (May 3, 2019) -
    rf"{_FULL_PLACE},? {_ANY_DATE},? ?{_ANY_AGENCY}(?:{_END}| {_STORY})",  # Oslo, May 3 (PTI)
    rf"{_FULL_PLACE}(?:[,.]|{_DASH}) ?{_ANY_DATE}{_END}(?<!\d[-–]){_NO_ASIDE}{_STORY}",
    rf"{_PLACE} {_ANY_AGENCY}{_END}(?:{_OPENER}|(?<=[a-z]\) . ){_STORY})",  # Berlin (dpa/lhe) -
    rf"{_CAPITALS}{_REGIONS} {_ANY_AGENCY}(?: {_OPENER}|{_DASH}{_NO_ASIDE}{_STORY})",
    rf"{_PLACE}, {_DATE},? (?:{_NAME_WORD} ){{1,2}}(?:--+|[–—-]) {_NO_ASIDE}{_STORY}",
    rf"{_PLACE}(?:, \d\d? (?:de )?[^\W\d]{{3,10}}\.?)? {_ANY_AGENCY}\. ?[–—-] ?",  # 3 may. (EFE).-
    rf"{_DATE} \({_PLACE}\){_END}",  # May 3, 2019 (Oslo, Norway) -
    rf"{_CAPITALS}{_REGIONS}(?: \| |,{_DASH}){_STORY}",  # OSLO |
    rf"{_CAPITALS}(?: (?:&|and) {_CAPITALS}){{1,2}}{_REGIONS}{_DASH}(?:{_AGENCY}{_DASH})?",
    rf"(?=[A-Z]{{3}})(?:{_NAME_WORD}[ ,/]++){{1,8}}{_KNOWN_AGENCY}{_DASH}",  # OSLO, N.D.,/BERGEN
    rf"[A-Z]{{4,20}}+(?:/[A-Z]{{3,20}}+(?: [A-Z]{{3,20}}+)?){{1,3}} {_OPENER}",  # OSLO/BERGEN The
    rf"[A-Z][\w .,'’-]{{2,45}} \(CNN\w*\)(?:{_DASH}| ?{_OPENER})",
    rf"(?:[a-z .,/]{{3,40}} )?\((?:{AGENCIES.lower()})\){_DASH}",  # oslo (ap) --
    rf"{_NAME_WORD}(?<=[a-z]{{3}}\.) (?=(?:Der|Die|Das|Eine?|Im|Am|Bei|Nach) )",  # Berlin. Der
)
_FURTHER = "|".join(_FURTHER_FORMS)
# "Quenby Post - " and "Oslo (Quenby Post) ", if the name is a publication's.
_SOURCE = re.compile(
    rf"(?:{_PLACE} )?\(([^()]{{2,40}})\)(?:{_END}| ?{_STORY})|([\w .'’&]{{2,40}}?){_DASH}{_STORY}"
)
_BARE_PLACE = re.compile(rf"(?P<place>{_PLACE})(?P<dash>{_DASH}|: ){_STORY}")
_LIST_OF_NAMES = re.compile(r"(?:[A-Z][a-z][^\s\d]*+ ){7}")
_ASIDE_DASH = re.compile(r"--|—|\s[–-]\s")
_FIRST_STOP = re.compile(r"[a-z\d]{3}[.!?][\"”]?(?: [A-Z“\"]|$)")
# A short dash also joins a pair: "Paris - Roubaix was won".
_SUBJECT = re.compile(
    r"(?:Today|Police|President|Senator|Sen\.|Rep\.|Gov\.|Mayor|Congress\w*|U\.S\.) "
    rf"|{_NAME}(?: \([^()]{{1,20}}\))?,? "
    r"(?:said|says|ha[sv]e?|today|will|(?!ended|finished)[a-z]+ed)\b"
)
_PERSONAL = re.compile(r"\b(?:I|[Ww]e|[Yy]ou|[Oo]ur|[Mm]y|me|us|your)\b|[?!]")
_REPORTED = re.compile(r"\b(?:said|told|has|have|was|were|will|rose|fell|[a-z]{3,}+(?<=ed))\b")
_INTERJECTIONS = frozenset(["yes", "well", "sorry", "wait", "look", "oh", "ok", "okay", "finally"])

_RUSSIAN_DATE = (
    r"\d\d? (?i:янв|фев|мар|апр|ма[йя]|июн|июл|авг|сен|окт|ноя|дек)[а-я]{0,5}+(?: \d{4})?"
)
_RUSSIAN_PLACE = (
    r"(?:[А-Яа-я]\.[- ]?)?[А-ЯЁа-яё][\w-]{1,25}+"  # С.-ПЕТЕРБУРГ
    r"(?:[ /][\w-]{1,20}+){0,2}?(?: ?[(/][^()/]{2,40}[)/])?"
)
_RUSSIAN_NAME = r"[А-ЯЁA-Z\"«][\w\"«»-]*+(?:\.[A-Za-z]{2,3})?"
_RUSSIAN_FORMS = (
    rf"(?:{_RUSSIAN_PLACE}[,.] ?{_RUSSIAN_DATE}|{_RUSSIAN_DATE}, {_RUSSIAN_PLACE})\.? ?(?:"
    rf"[/(][^/()]{{2,60}}[/)](?:{_DASH}|\.? ?)"  # МОСКВА, 5 марта. /ТАСС/.
    rf"|(?<=\. ){_RUSSIAN_NAME}(?:{_DASH}|(?<=[А-Я]{{3}})\. )"  # Москва. 5 марта. INTERFAX.RU -
    rf"|[-–—] ?{_RUSSIAN_NAME}(?:(?:,? |/){_RUSSIAN_NAME}){{0,7}} ?\. ?"  # ... — РИА Новости.
    rf"|(?:[-–—] ?|(?<=\. ))(?=[А-ЯЁ]))",
    # The same in a data set that was put in lower case.
    rf"(?=[а-яё]){_RUSSIAN_PLACE}, ?{_RUSSIAN_DATE}\.? ?[-–—] ?"
    r"[\w-]++(?:[ /][\w\"«»-]++){0,3}(?:, [\w-]++ [\w-]++){0,2} ?\. ?",
    rf"[А-ЯЁ][А-ЯЁ /-]{{2,40}}\([А-ЯЁA-Z][^()]{{1,30}}\){_DASH}",  # МОСКВА (Рейтер) -
)
_RUSSIAN = "|".join(_RUSSIAN_FORMS)

_REPORTER = r"[（(][^（()）]{0,12}(?:[记記]者|通讯员|作者|编辑|原标题|来源|文/)[^（()）]{0,80}[）)]"
_LONE_NAME = rf"[（(][{HAN}]{{2,3}}(?:[ 、][{HAN}]{{2,3}}){{0,3}}[）)]"
_CHINESE_DAY = r"(?:\d{4}年)?[\d一二三四五六七八九十]{1,2}月[\d一二三四五六七八九十]{1,3}日"
_CHINESE_FORMS = (
    rf"据?[{HAN}·]{{2,20}} ?{_CHINESE_DAY}"
    rf"(?:[{HAN}]{{0,4}}[专專][电電]|(?:[电電讯訊]|消息)(?![{HAN}]))",
    # With no gap after it, 电 may begin a word, as in 电力.
    rf"(?:新[华華][社网網]|中新[社网網]|人民[网網]|本[报報]|[{HAN}]{{2,4}}[社网報报](?=[{HAN}]{{2}}))"
    rf"[{HAN}]{{0,8}}(?<![于在将自从至到]){_CHINESE_DAY}[电電]"
    r"(?![力视影话网池动子信商梯厂站价量器])",
    r"本[报報台站网][讯訊]",
    r"据?(?:新[华華]|中新|中央|路透|美[联聯]|法新)社[电電讯訊](?=[ （(：，])",
    rf"(?:本[报報])?[记記]者[{HAN}]{{2,8}}(?:报道|報[道導]|报导)(?=[ ：])",
    r"〔[^〕]{0,12}[记記]者[^〕]{1,30}〕",
    rf"[{HAN}A-Za-z]{{2,10}}(?<![通资喜简电音视腾审警死])[讯訊](?=[ （(：，])",
    rf"(?:本报)?[记記]者 ?[{HAN}]{{2,3}}(?: [{HAN}]{{2,6}}){{0,2}}(?: ?报道[ ：]| )(?<=[ ：])",
    _REPORTER,
    r"【[^】]{1,30}】",
)
_CHINESE = rf"(?:{'|'.join(_CHINESE_FORMS)})[ ，：:]*+(?:(?:{_REPORTER}|{_LONE_NAME})[ ，：]*+)?"
_NOT_LATIN = re.compile(rf"[А-яё{HAN}]")
_FURTHER_SIGN = re.compile(r"[–—―_(\[/:|]|--|- |\d\. |\. (?:D[eia]|Ein|[IA]m |Bei|Nach)")
_SIGN_REACH = 80


def dateline_length(paragraph: str) -> int:
    """How many characters a dateline of any known form takes at the start of a paragraph."""
    head = paragraph[:_REACH]
    if not head.isascii() and _NOT_LATIN.search(head, 0, 12):
        match = (
            re.match(_RUSSIAN, head) or re.match(_CHINESE, head) or _CHINESE_DATELINE.match(head)
        )
        return match.end() if match else 0
    if not _FURTHER_SIGN.search(head, 0, _SIGN_REACH):
        return 0
    if match := re.match(_FURTHER, head) or re.match(_DATELINE, head):
        return 0 if _LIST_OF_NAMES.match(match[0]) else match.end()
    if (match := _SOURCE.match(head)) and is_site_name(match[1] or match[2]):
        return match.end()
    match = _BARE_PLACE.match(head)
    return match.end() if match and _opens_story(match, paragraph) else 0


def _opens_story(match: re.Match[str], paragraph: str) -> bool:
    """Whether a name and a dash are a dateline, rather than the start of an aside or a pair."""
    words = match["place"].lower().replace(",", "").split()
    if len(words) > 4 or words[0] in _INTERJECTIONS or (words[0] in STOP_WORDS and len(words) < 2):
        return False
    story = paragraph[match.end() : match.end() + 3 * _REACH]
    stop = _FIRST_STOP.search(story)
    if match["dash"] == ": " and "," not in match["place"]:
        # A speaker talks of "we" and "you", where a story reports an event.
        end = stop.end() if stop else 0
        is_story = _REPORTED.search(story, 0, end) and not _PERSONAL.search(story, 0, end)
        return bool(is_story) and len(words) < 3 and match["place"] not in paragraph[match.end() :]
    if len(_ASIDE_DASH.findall(story, 0, stop.start() if stop else len(story))) % 2:
        return False
    is_long = match["dash"].strip() not in ("-", "–", ":")
    if is_long and " " in match["dash"] and not story[0].isdigit():
        return True
    return story.partition(" ")[0] in SENTENCE_STARTERS or bool(_SUBJECT.match(story))


_CERTAIN = re.compile(
    r"(?=[^(]*+\()"  # which spares most paragraphs the search for a place
    rf"(?:{_PLACE},? ?(?:{_DATE} )?)?{_KNOWN_AGENCY}(?:{_DASH}| ?(?=[A-Z\"“]))"
    rf"|(?=[A-Z. ]{{4}}){_CAPITALS}{_REGIONS}(?:,? \(?{_DATE}\)?)?"
    rf"(?: {_AGENCY}| {_SLASHED_AGENCY})?"
    rf"{_DASH}(?:{_AGENCY}{_DASH})?{_STORY}"
)
_CAPITAL_WORD = re.compile(r"(?<!\S)[A-Z]{3}")
_AGENCY_INSIDE = re.compile(rf"{_KNOWN_AGENCY}(?:{_DASH}|(?<=CNN\))(?=[A-Z]))")
_PLACE_BEFORE = re.compile(rf"(?:[.!?][\"”)]? )((?:{_PLACE},? ?(?:{_DATE} )?)?)\Z")


def has_certain_dateline(paragraph: str) -> bool:
    """Whether a paragraph opens with a place in capitals or an agency, as only a story does."""
    return bool(_CERTAIN.match(paragraph, 0, _REACH))


def place_start(paragraph: str) -> int:
    """Where a dateline in capitals first stands in the head of a paragraph, or else 0."""
    starts = (word.start() for word in _CAPITAL_WORD.finditer(paragraph, 0, 3 * _REACH))
    return next((start for start in starts if _CERTAIN.match(paragraph, start, start + _REACH)), 0)


def inner_dateline_start(paragraph: str, reach: int) -> int:
    """Where an agency's dateline follows a sentence, within `reach` characters, or else 0."""
    agency = _AGENCY_INSIDE.search(paragraph, 0, reach)
    if agency is None:
        return 0
    before = _PLACE_BEFORE.search(paragraph, max(agency.start() - _SIGN_REACH, 0), agency.start())
    return before.start(1) if before else 0


# Bylines and time stamps

_ZONE = r"(?: \(?(?:[A-Z]{1,3}T|UTC|Eastern|Uhr)\)?)?"
_CLOCK = rf"(?:{_TIME}|\d\d? ?(?i:[ap]\.?m\.?)){_ZONE}"
_AGO = r"(?:\d+|an?) (?:min(?:ute)?|h(?:ou)?r|day|week|month|year)s? ago"
_STAMP = (
    r"(?:(?i:(?:first |originally )?published|(?:last )?(?:updated?|modified)|posted|date|stand)"
    r"(?i: on| at)?:? )?"
    rf"(?:(?:{_CLOCK},? (?:on )?)?{_ANY_DATE}(?:T[\d:.+Z-]++|(?:,| [|·/-])? (?:at )?{_CLOCK})?"
    rf"|{_CLOCK}(?:,? (?:on )?{_WEEKDAY})?|{_WEEKDAY},? (?:at )?{_CLOCK}|{_AGO})"
)
_BYLINE = rf"(?i:(?:written |reporting |posted )?by):? (?!{_WEEKDAY}\W)(?={_NAME_WORD} ){_NAME}"
_JOB_LINE = re.compile(
    rf"(?:{_NAME}, (?:{_NAME_WORD} ){{0,3}}|(?:{_NAME_WORD} ){{0,3}}(?i:staff|press|AP) )"
    r"(?i:writers?|reporters?|correspondent|editor|columnist|contributor)"
)
_MORE_CREDIT = (
    rf"(?:,| and| \|| [-–—•·/]| for| in| on)? (?:{_STAMP}|{_BYLINE}|\(?[\w.]*+@[\w.-]++\)?)"
    rf"|(?:,| and| \|| -| for| in) {_NAME}"
)
_CREDIT_LINE = re.compile(rf"(?:{_STAMP}|{_BYLINE})(?:{_MORE_CREDIT}){{0,4}}")
# Credits that run into the story need a clear end.
_LEADING_CREDITS = re.compile(
    rf"(?>(?:(?:{_BYLINE}(?:(?:,| and) {_NAME}){{0,2}}|{_STAMP}) [|•·–—-] ){{1,3}})(?!\d){_STORY}"
    rf"|By (?!{_WEEKDAY} )(?:[{_UPPER}](?:[\w'’-]++|\.) ){{1,3}}[{_UPPER}][\w'’-]++\. {_STORY}"
    rf"|{_STAMP}(?<=\d{{4}}) {_OPENER}"
)
_UPDATE_TIME = re.compile(
    rf"[\[(]?(?=(?i:update|published|posted|last )){_STAMP}[\])]?[.:]? {_STORY}"
)
# The Daily Mail's header, whose line breaks a well-known data set turned into full stops.
_DOTTED_HEADER = re.compile(
    r"(?:By (?:\. |(?=[^.]{1,90} \. \w++: \. ))[^.]{1,90} \. "
    r"(?:(?:and|,) (?:\. )?[^.]{1,90} \. |Follow @\S{1,30} \. ){0,4})?"
    r"(?:(?i:published:|updated:|created:|last updated at) (?:\. )?[^.]{1,50} \. |\| \. ){0,6}"
)
_OTHER_CREDIT_LINE = re.compile(
    rf"(?:来源|作者|编辑|责任编辑|原标题|发布时间)[：:].*"
    rf"|\d{{4}}年\d\d?月\d\d?日[\d: ]*+(?:来源.*)?"
    rf"|(?:Автор|Текст|Источник): .{{1,60}}|{_RUSSIAN_DATE}(?: г\.?| года)?(?:,? \d\d?:\d\d)?"
)


def is_credit_line(line: str) -> bool:
    """Whether a whole line is just a date, a time, a byline or the author's job."""
    if len(line) > _REACH:
        return False
    line = line.rstrip(".").strip("[]()") if line.startswith(("[", "(")) else line.rstrip(".")
    patterns = (_CREDIT_LINE, _JOB_LINE, _OTHER_CREDIT_LINE)
    return any(pattern.fullmatch(line) for pattern in patterns)


def credits_length(paragraph: str) -> int:
    """How many characters `By Ann Lee | May 3, 2019 |` takes, on one line with the story."""
    match = _LEADING_CREDITS.match(paragraph, 0, _REACH) or _UPDATE_TIME.match(paragraph, 0, _REACH)
    return match.end() if match else 0


def dotted_header_length(text: str) -> int:
    """How many characters `By . Ann Lee . PUBLISHED: . 09:14, 3 May 2019 .` takes."""
    match = _DOTTED_HEADER.match(text)
    return match.end() if match else 0
