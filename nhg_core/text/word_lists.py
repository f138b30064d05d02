"""What a word is, and every list of words that is general knowledge of a language.

A list is English and in lower case unless its name or comment says otherwise. The two long ones
are in `words.txt`. Tokens, rewards and generated headlines depend on these lists, so a change to
one changes what stored models write.
"""

import re
from importlib.resources import files

from nhg_core.text.scripts import normalize_unicode

# What a word is

HAN = "\u3400-\u4dbf\u4e00-\u9fff"  # Chinese characters, for use inside a character class
_LETTER = rf"[^\W_{HAN}]"
# Hyphens and apostrophes divide words, so each part of "anti-U.S." has its own case.
WORD = re.compile(
    rf"""(
        (?<![A-Za-z]['’]) [A-Za-z] (?>(?:\.[A-Za-z](?!{_LETTER}))+)     # U.S
      | (?<=[\w.])['’] (?i:s|t|re|ve|ll|d|m) (?!{_LETTER})              # 's
      | {_LETTER}++ (?>(?:[\u0300-\u036f]{_LETTER}*+|&{_LETTER}++)*)    # AT&T
    )""",
    re.VERBOSE,
)


def key_of(word: str) -> str:
    """The form in which a word is looked up: lower case, without accents."""
    return word.lower() if word.isascii() else without_accents(word).lower().replace("’", "'")


# These letters have no decomposition in Unicode.
_UNACCENTED = str.maketrans(
    dict(zip("łŁøØđĐðÐħĦŧŦıəƏŋŊ", "lLoOdDdDhHtTieEnN", strict=True))
    | {"ß": "ss", "ẞ": "SS", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe", "þ": "th", "Þ": "Th"}
)
_LATIN = re.compile(
    "[À-ÖØ-öø-\u024f\u0259\u1e00-\u1eff\ufb00-\ufb06][\u0300-\u036f]*|[A-Za-z][\u0300-\u036f]+"
)


def without_accents(text: str) -> str:
    """Remove the accents of Latin letters, so that "Lodz" and "Łódź" compare equal.

    Case is kept. So are digits, punctuation and other scripts.
    """
    return text if text.isascii() else _LATIN.sub(_unaccented, text)


def _unaccented(letter: re.Match[str]) -> str:
    parts = normalize_unicode(letter[0], "NFKD").translate(_UNACCENTED)
    return "".join(filter(str.isalpha, parts))


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Numbers

UNIT_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
TEEN_WORDS = (
    "ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen",
    "eighteen", "nineteen",
)  # fmt: skip
TENS_WORDS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
ORDINAL_WORDS = ("first", "second", "third", "fourth")
# Words that surely state a number. "One" is as often a pronoun, and "thousands" only an estimate.
NUMBER_WORDS = _words("zero hundred thousand million billion trillion").union(
    UNIT_WORDS[1:], TEEN_WORDS, TENS_WORDS
)
NUMBER_ABBREVIATIONS = {"mln": "million", "bln": "billion", "bn": "billion"}
CURRENCY_SIGNS = tuple("$£€¥₹")

CHINESE_DIGITS = "一二三四五六七八九"
# From two to ten. 一 is left out, as a part of too many words.
CHINESE_SMALL_NUMERALS = f"{CHINESE_DIGITS[1:]}两十"
CHINESE_NUMERALS = f"零〇{CHINESE_SMALL_NUMERALS}百千万亿"

# Dates

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
# News agencies write the other months out.
MONTH_ABBREVIATIONS = {
    short: month
    for short in ("jan", "feb", "aug", "sept", "oct", "nov", "dec")
    for month in MONTHS
    if month.startswith(short)
}

# Function words, from the shortest list to the longest

ARTICLES = _words("a an the")
NEGATIONS = _words("not n't never no")
# These carry no content, so a headline may repeat them.
FUNCTION_WORDS = ARTICLES | _words("and as at by for from in of on or to with")
# These stay in lower case inside a title.
MINOR_WORDS = FUNCTION_WORDS | _words("but en if into nor per v via vs")
# These are never an article's topic.
NON_TOPIC_WORDS = FUNCTION_WORDS | _words(
    """about after against also are be been before but could did do had has have he her his into
    is it its more not over said says she than that their they this was were when which while who
    will would n't"""
)
# Any text may have these, so they tell nothing of its subject, and a capital makes no name of one.
STOP_WORDS = _words(
    """above according across again ago all almost along already although am amid among another
    any around back because behind being below between both can despite does down during each
    earlier either even every few here him how however just last later least less many may me
    meanwhile might most much must my near nearly neither none nothing now off once only other
    our out several shall should since so some still such them then there these those though
    through today tomorrow tonight too under unless until up us very we what where whether whose
    why within without yesterday yet you your no"""
).union(NON_TOPIC_WORDS, MINOR_WORDS, UNIT_WORDS, TEEN_WORDS[:3], TENS_WORDS[:4])
CHINESE_FUNCTION_WORDS = frozenset("的了着在是和与及或也就都吗呢啊之将已被把")

# Words at the end and the start of a line

# A headline may end on one of these ("sworn in"), but more often it was cut short there.
MAYBE_DANGLING_WORDS = _words("after against by for in is on over")
# A headline never ends on one of these, since each promises more.
DANGLING_WORDS = (FUNCTION_WORDS - MAYBE_DANGLING_WORDS) | {"but", "into"}
# Every final token that suggests an unfinished headline.
LOOSE_ENDS = DANGLING_WORDS | MAYBE_DANGLING_WORDS | {"'s"}
# The same for a few other languages: articles, conjunctions, and prepositions that end no verb.
DANGLING_WORDS_BY_LANGUAGE = {
    "en": DANGLING_WORDS,
    "de": _words(
        """am beim das dass dem den der des die eine einem einen einer eines für gegen im in ins
        oder ohne sowie und vom von zum zur zwischen"""
    ),
    "es": _words("al con de del el en la las los para por que sin sobre un una y"),
    "fr": _words("à au aux dans de des du en et la le les ou par que sur un une"),
    "it": _words("a al alla con da dei del della di e gli il in la le nel nella per su un una"),
    "nl": _words("de een en het naar of van"),
    "pt": _words("ao com da das de do dos e em na no os para por que um uma"),
    "ru": _words("без в во для до за и из или к на над о об от по под при с со у что"),
    "uk": _words("без в від для до з за і із на по під при про та у що"),
    "hi": _words("और का के को ने या"),
}
# Words that a headline may repeat. With a capital, they start a sentence.
FUNCTION_WORDS_BY_LANGUAGE = {
    code: DANGLING_WORDS_BY_LANGUAGE[code] | _words(others)
    for code, others in {
        "de": """ab aber als an auch auf aus bei bis da dabei daher damit danach dazu denn deshalb
            dies diese diesem diesen dieser dieses doch durch ein er es ich ihr ihre ist mit nach
            nicht noch nun seit sein seine sich sie sind so soll über um unter vor während wegen
            wenn werden wie wir wird zu zudem""",
        "es": "como contra desde entre esta este es hasta lo no pero se según su sus tras",
        "fr": "après avec ce ces cette contre elle entre est il ils mais pas plus pour qui selon",
        "it": "che come contro dal dalla delle dopo è lo ma non questo secondo si sul sulla tra",
        "nl": "aan bij dat deze die dit door hij in is maar met niet om op over te tegen voor zij",
        "pt": "a após as como contra ele ela entre mas não o pela pelo se segundo sobre",
        "ru": "а его ее их как не но однако он она они после против ранее также через это этом",
        "uk": "а але він вона вони його не після проти також це через як",
        "hi": "की पर में लिए से है हैं",
    }.items()
}
# Verbs that tie a quotation to its speaker: "Who pays?" Venn asked.
SPEECH_VERBS = _words(
    """added adds asked asks called cried declared demanded exclaimed joked posted quipped recalled
    replied said says screamed shouted shouts told tells tweeted wondered wonders writes wrote
    yelled"""
)
# After "Inc." or "U.S." a capital proves no new sentence, but one of these words does.
SENTENCE_STARTERS = _words(
    """A According After Also Although An And As At But Despite During For He Her Here His How
    However I If In It Its Meanwhile Now On Our She Since So Some That The Their There These They
    This Those Under We What When While With Yet You"""
)

# Names and ordinary words


def _read_sections() -> dict[str, list[str]]:
    text = files(__package__).joinpath("words.txt").read_text(encoding="utf-8")
    sections = (section.partition("\n") for section in text.split("# ")[1:])
    return {title.partition(":")[0]: body.split() for title, _, body in sections}


_SECTIONS = _read_sections()
# The spelling of each name's words, by their keys.
PROPER_NAMES = {tuple(name.lower().split("_")): name.split("_") for name in _SECTIONS["names"]}
# These take a capital before a person's name.
JOB_TITLES = _words(
    """archbishop chancellor governor king mayor minister pope premier president prime prince
    princess queen senator vice"""
)
# Their exclamation mark ends no sentence.
NAMES_WITH_A_MARK = _words("yahoo jeopardy yum wham e")
# What each short form stands for, so that the two count as one word.
SHORT_FORMS = {"us": "america", "uk": "britain", "tv": "television"} | MONTH_ABBREVIATIONS
CHINESE_PLACE_NAMES = _words(
    """北京 天津 上海 重庆 河北 山西 辽宁 吉林 黑龙江 江苏 浙江 安徽 福建 江西 山东 河南
    湖北 湖南 广东 海南 四川 贵州 云南 陕西 甘肃 青海 台湾 内蒙古 广西 西藏 宁夏 新疆
    香港 澳门 广州 深圳 南京 杭州 武汉 成都 西安 郑州 长沙 青岛 厦门 苏州 沈阳 中国
    美国 英国 法国 德国 日本 韩国 朝鲜 印度 俄罗斯 巴西 加拿大 澳大利亚 意大利 西班牙 泰国 越南
    伊朗 欧洲 亚洲 非洲"""
)
_COMMON_WORDS = STOP_WORDS.union(JOB_TITLES, _SECTIONS["common"])


def is_common(key: str) -> bool:
    """Whether a word is a listed ordinary word, or its plural."""
    return key in _COMMON_WORDS or (
        len(key) > 3
        and (key.removesuffix("s") in _COMMON_WORDS or key[:-3] + "y" in _COMMON_WORDS)
        and key.endswith("s")
    )


# Words whose full stop belongs to them. The tokeniser and the sentence splitter must agree.

# These stand before a name or an example, so a sentence hardly ever ends with one.
LEADING_ABBREVIATIONS = _words(
    """adm amb asst atty brig capt cmdr col cpl det dr drs e.g fr gen gens gov govs hon i.e insp
    lieut lt maj messrs mlle mme mr mrs ms msgr mt pfc pres prof pvt rep reps ret rev rt sen sens
    sgt spc supt v vs wm"""
)
_OTHER_ABBREVIATIONS = _words(
    """approx assn ave bhd blvd bros cf cie co corp cos dept esq etc ft govt inc intl jr kft ltd
    mfg ph.d pte pty rd sr st ste univ
    jan feb apr jun jul aug sep sept oct nov dec tue tues thu thur thurs fri
    ariz calif colo conn fla ga kan kans ky md mich minn mont neb nev okla tenn va vt wis wisc wyo
    w.va ont"""
)
# Ordinary words, unless they have a capital: "He fell ill." against "Peoria, Ill."
_CAPITALISED_ABBREVIATIONS = _words("Ala Ark Del Ill Ind La Mar Mass Miss Mo Ore Pa Tex Wash")
_ABBREVIATIONS_BEFORE_NUMBER = _words("art fig no nos op pp vol")
_INITIALS = re.compile(r"(?:[A-Za-zÀ-ÿ]\.)*[A-Za-zÀ-ÿ]")


def is_abbreviation(word: str, before_number: bool = False) -> bool:
    """Whether a full stop after `word` is part of it. In `anti-U.S` the last piece decides."""
    word = word.rpartition("-")[2]
    lowered = word.lower()
    return (
        lowered in LEADING_ABBREVIATIONS
        or lowered in _OTHER_ABBREVIATIONS
        or word in _CAPITALISED_ABBREVIATIONS
        or (before_number and lowered in _ABBREVIATIONS_BEFORE_NUMBER)
        or _INITIALS.fullmatch(word) is not None
    )


# The lists above are part of version 1 of the rules, so the benchmarks' tokens hold them fixed.
# These are known from version 2. Those without a vowel need no list: see `text.abbreviations`.
MORE_ENGLISH_ABBREVIATIONS = _words("Adv Ald Asm Assoc Engr Hwy Pkwy Rte Secy Treas Twp")
MORE_ABBREVIATIONS_BEFORE_NUMBER = _words("Ch Chap Ext Prop Re Sec Sect Tel ca est ext pop")
# Of the other languages together. None is a word that often ends a sentence in one of them.
OTHER_LANGUAGES_ABBREVIATIONS = _words(
    """abs abt allg anm aufl bzgl ca co dipl ehem eidg etc evtl exkl geb gebr gem ggf inc ing inkl
    insb kap lic max mia min mio prof sog str tel univ usw verw vgl ziff zzgl
    habil iur jur oec phil pol rer
    feb febr apr aug sep sept okt nov dez
    av avv bd dott dra gral lda mevr mgr mlle mme núm pág sra sres srta ud uds env
    doc doç inż mld mln np tys tzw ul vb yrd
    акад англ вул гг ген гл грн дол долл ед зам им кв коп корп напр обл пер пл пос проф проц руб
    св см ст стр тел тис тыс ул чел
    κ κα εκατ δισ
    डॉ डा प्रो पं मो रु सं स्व ए बी सी डी एफ जी एच जे के एल एम एन ओ पी आर एस टी यू वी
    ড ডা মো ரூ திரு రూ డా ರೂ ಡಾ ഡോ ડૉ રૂ ਡਾ"""
)
