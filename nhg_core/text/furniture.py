"""Page furniture: what a paragraph is, or opens with, when it is not the story.

Each function takes a paragraph on one line, and reads only a bounded part of it.
"""

import re

from nhg_core.text.blurbs import opens_with_blurb
from nhg_core.text.datelines import credits_length, is_credit_line
from nhg_core.text.scripts import FULL_STOPS
from nhg_core.text.word_lists import DANGLING_WORDS

LONGEST_FURNITURE = 900  # characters; a longer paragraph has the story in it

_WORD = r"[A-ZÀ-Þ][\w.'’&-]*+"
_NAME = rf"{_WORD}(?: (?:{_WORD}|de|van|von|la|for|and|of|the|via)){{0,7}}"


def _any(*shapes: str, ignore_case: bool = False) -> str:
    return f"(?{'i' if ignore_case else ''}:{'|'.join(shapes)})"


# Captions

_PICTURE = r"(?:photo(?:graph(?:er)?)?s?|images?|pictured?|illustration|foto|bild|фото)"
_CAPTION_START = re.compile(
    _any(
        r"[█■▲]|\(?(?:File photo|FILE PHOTO)\b|FILE ?[-–—:]|(?:Credit:|©) ?[A-Z]",
        r"Enlarge this image|(?:toggle|Hide) caption|(?:(?:prev|next) ){0,2}Image \d+ of \d",
        r"(?:Image|Media|Video|Photo) (?:copyright|caption|source)\b",
        rf"(?i:(?:{_PICTURE}|caption)(?: credits?)? ?:)",
        r"(?i:(?:photo|image)s? (?:illustration|courtesy|credit) (?:by|of|to)\b)",
        r"(?:Photo(?:graph)?|Image|Illustration)s? (?:by|via|courtesy) [A-Z]",
        r"In this [^;]{0,60}?\b(?:photo(?:graph)?|image|frame grab)"
        r"(?:,| (?:taken|provided|released|made|from))",
        r"This [^;]{0,30}?(?:\d{4},?|undated|file) (?:\w+ )?(?:photo|image)\b",
        # A video player's button, and the video's description.
        r"(?:CLOSE|Skip in Skip|Autoplay Show) (?=[A-Z\d\"“‘'][^A-Z]|[A-Z.]{2,5} \w*[a-z]|x )",
        r"(?:\w++ )?\w{0,20}?(?<![a-z] )(?:Getty Images|AP Photo) "
        r"(?!CEO|Chief|Chair|Inc|Holdings|Editor)[A-Z]",
        r"图为|资料图|图片来源",
    )
)
_CAPTION_MARKS = ("█", "■", "File", "(File", "FILE", "Image", "Media", "Photo", "Enlarge")
_PICTURE_SOURCE = (
    r"Getty(?: Images)?|AP Photos?|Shutterstock|iStock\w*|Pixabay|Unsplash|Flickr|Wikimedia|Alamy"
    r"|Dreamstime|Newscom|ZUMA|[Ss]creen ?(?:shot|grab)|SCREENSHOT"
)
_PRESS_AGENCY = (
    r"AP|AFP|Reuters|REUTERS|EPA|PA|Bloomberg|POLITICO|Politico|CNN|NPR|USA TODAY|YouTube"
)
_CREDIT = re.compile(
    rf"\b(?=\w)(?:(?:{_PICTURE_SOURCE}|via  ?(?:{_PRESS_AGENCY}))\b"
    rf"|(?:{_PRESS_AGENCY})(?: ?/| \w++:)"
    rf"|(?i:(?:{_PICTURE}|credit)(?: credit)?(?::| by\b| courtesy| via\b)))"
    rf"|/ ?(?:{_PRESS_AGENCY})\b|\|  ?(?:{_PRESS_AGENCY})\b|©"
)
_EMBEDDED_POST = re.compile(r"\(@\w{1,20}\) [A-Z][a-z]{2,8} \d\d?, \d{4}$")
_CREDIT_BY_FORM = re.compile(
    rf"{_WORD} {_NAME} ?/ ?{_NAME}|{_NAME} ?/ ?{_WORD} {_NAME}|(?i:courtesy|file photo).*"
    rf"|.*\b(?:[Pp]hoto|[Ii]mage|Handout|Pool)s?(?:/.*)?"
)
_FINAL_BRACKET = re.compile(r"[(\[]([^()\[\]]{2,120})[)\]]\.?$")
_LAST_STOP = re.compile(
    r".*[.!?](?:(?<=[^\W\dA-Z]{2}.)|(?<=[\d)].)|(?<=[A-Z]{2}.)|(?<=[A-Z]\.[A-Z].))[\"”’']? "
)
_CREDIT_AFTER_BAR = re.compile(
    rf"(?:^|(?<=[\w.!?\"”’)] )\| )(?:{_NAME} ?/ ?{_WORD}|AP Photo|Getty)"
)
_POSITION_IN_PICTURE = re.compile(
    r"[a-z], (?:(?:second |third )?from |far )?(?:left|right|cent(?:er|re)), (?:and|[a-z]+s) "
    r"| \((?:L|C|L-R|left|right|cent(?:er|re))\),? (?:and|[a-z]+s) "
)
_DATED_END = re.compile(
    r"(?:,| on) (?:\w+day, )?[A-Z][a-z]{2,8}\.? \d\d?, \d{4}(?:,? in [\w ,.]{2,30})?\.(?: |$)"
)
_POSE = re.compile(
    r" (?:speaks?|listens|talks|attends|arrives|walks|waves|shakes hands|gestures|poses|stands|sits"
    r"|looks on|delivers|addresses|greets|testifies|(?:is|are) (?:seen|pictured|shown)) "
)
_REPORTED = re.compile(
    r" (?:said|says|will|was|were|to speak|(?:peace|trade|the|of|in) talks|[a-z]{3,}ed) "
)
_LONGEST_CREDIT = 120
_FINAL_STOP = re.compile(
    rf"[.!?…。！？{FULL_STOPS}][\s\"'”’»«“)\]」』）]{{0,4}}(?:\[\d{{1,3}}\])?$"
)


def is_caption(paragraph: str) -> bool:
    """Whether a paragraph describes a picture or credits one, or is an embedded post."""
    if len(paragraph) > LONGEST_FURNITURE:
        return False
    if _CAPTION_START.match(paragraph):
        return True
    if ("|" in paragraph or "/" in paragraph) and _has_credit_and_headline(paragraph):
        return True
    ending = paragraph[-_LONGEST_CREDIT - 3 :]
    if ending.endswith((")", "]", ").")) and (bracket := _FINAL_BRACKET.search(ending)):
        credit = bracket[1].strip()
        is_inside_sentence = ending.endswith(").") and not ending[: bracket.start()].endswith(". ")
        if not is_inside_sentence and (_CREDIT.search(credit) or _CREDIT_BY_FORM.fullmatch(credit)):
            return True
    has_stop = ends_with_stop(paragraph)
    if has_stop and ": " not in ending and " by " not in ending:
        return False
    stop = _LAST_STOP.match(ending)
    last = ending[stop.end() :] if stop else ending
    if has_stop:
        return bool(stop and _CAPTION_START.match(last))  # "The quay. Image: Ann Lee."
    if last.endswith(":"):
        return False
    if _EMBEDDED_POST.search(ending):
        return True
    return bool(_CREDIT.search(last) or (stop and _CREDIT_BY_FORM.fullmatch(last)))


def _has_credit_and_headline(paragraph: str) -> bool:
    """Whether a credit follows a bar or stands first, with the page's heading after it."""
    credit = _CREDIT_AFTER_BAR.search(paragraph)
    if credit is None:
        return False
    return credit.start() > 0 or ("/" in credit[0] and bool(_CREDIT.search(paragraph, 0, 50)))


def describes_picture(paragraph: str) -> bool:
    """Whether a paragraph says who stands where, or tells of a past day in the present tense."""
    head = paragraph[:LONGEST_FURNITURE]
    if ", 20" in head and (dated := _DATED_END.search(head)):
        scene = f"{head[: dated.start()]} "
        if _POSE.search(scene) and not _REPORTED.search(scene):
            return True
    has_word = "left" in head or "right" in head or "cent" in head or " (" in head
    return has_word and bool(_POSITION_IN_PICTURE.search(head))


def ends_with_stop(paragraph: str) -> bool:
    """Whether a paragraph ends as a sentence does."""
    return paragraph.endswith(".") or bool(_FINAL_STOP.search(paragraph[-12:]))


def runs_on(paragraph: str, following: str) -> bool:
    """Whether a sentence goes on from one paragraph or line into the next."""
    if paragraph.endswith((",", ";", "-", "—", "–", "，")) or following[:1] in ",;.":
        return True
    first = following[:40].partition(" ")[0].rstrip(".,")
    return (first.isalpha() and first.islower()) or paragraph.rpartition(" ")[2] in DANGLING_WORDS


# Notes, plugs and headers

_PIECE = r"(?:article|story|post|piece|column|essay|report|op-ed|commentary|interview|transcript)"
_NOTE_LABEL = _any(
    r"(?:editor|author|publisher)['’]?s?['’]? note|ed\.? note|note(?: to (?:readers|editors))?",
    r"corrections?(?: (?:&|and) clarifications)?|clarification|disclaimer|disclosure",
    r"(?:content |trigger )?warning|spoiler alert",
    ignore_case=True,
)
_HISTORY = _any(
    r"has been (?:updated|corrected|edited|republished)|is more than \d|contains|will be updated",
    r"(?:was |is |has been )?(?:originally|first) (?:appear|publish|ran|post)",
    r"appear(?:s|ed) (?:in|on|as)",
    r"(?:is|was) (?:part of|adapted|excerpted|updated|available here)",
    r"(?:is|was) (?:being )?(?:re|co-)?(?:published|printed|produced|posted)",
)
_NOTE = re.compile(
    r"[\[(*]{0,2}"
    + _any(
        rf"{_NOTE_LABEL} ?(?:[:–—]|- |--)",
        rf"(?:This|The following|An? (?:\w+ )?version of this) (?:\w+ )?{_PIECE}\b[^.]{{0,40}}? "
        + _HISTORY,
        r"(?:This|The following) is (?:an? |the )?(?:\w+ )?(?:transcript|excerpt|web version of"
        r"|response to [“\"]"
        r"|(?:developing|breaking) (?:news )?story|guest (?:post|column)|opinion (?:piece|column)"
        r"|installment|part \w+ (?:of|in))",
        r"(?:The )?(?:[Oo]pinions|[Vv]iews)(?: and \w+)? expressed (?:here|in this|by (?:the )?"
        r"(?:author|columnist|contributor)|are)",
        r"(?:Reprinted|Republished|Cross-?posted|Excerpted|Adapted) (?:with permission|from)\b"
        r"(?![^.]{0,60}, (?:the|it|this) )",
        r"Originally (?:published|posted|appeared) (?:at|on|in|by)\b[^,]*+$",
        r"(?:Revised|Updated|Corrected) (?:to (?:include|add|reflect|correct|clarify)|throughout)",
        r"In an? (?:story|article) .{3,250}?, [A-Z][^,]{3,40} (?:reported )?"
        r"(?:erroneously|incorrectly|mis(?:spelled|identified|stated|quoted)|did not include)",
        r"This (?:originally|first) appeared\b|(?:Opinions|Views) do not necessarily\b",
        r"(?<=\()[^()]{0,100}\bthis (?:article|story)\b",
        r"Dear [Rr]eaders?\b(?:[^.]{0,90}|.{0,300},)$",
        r"An? (?:earlier|previous) version of this\b|Copyright (?:©|\(c\)|\d{4})",
        # How a newsletter or a broadcast introduces itself.
        r"(?:From|This is) [A-Z][\w ]{2,30}[,.!] I['’]m [A-Z]",
        r"Welcome(?: back)? to [A-Z][^.]{2,60}?"
        r"(?:, (?:our|your|a (?:daily|weekly))|['’]s (?:[A-Z]|daily|weekly))",
        r"An? (?:daily|weekly) (?:summary|roundup) of\b",
    )
)
_IN_BRACKETS = re.compile(r"\([^()]{20,}+\)|\[[^][]{20,}+\]")
_BIOGRAPHY = re.compile(
    rf"(?P<author>{_WORD}(?: {_WORD}){{1,3}})(?: \(@\w+\)|, [^,]{{3,120}},)? "
    r"(?:(?:writes|covers|reports on) [^.]{0,80}\bfor [A-Z]|is "
    r"(?!(?!contributing|managing|founding)\w+ing\b|not? )(?:(?!new |next |to )[\w.'’-]++ ){0,6}?"
    r"(?:writer|editor|correspondent|columnist|reporter|journalist|analyst|contributor|commentator"
    r"|fellow|scholar|professor|author|director|(?:co-)?founder|(?:co-)?host)"
    r"(?:-at-large|-in-chief)?"
    r"(?:[,.]| (?:at|for|of|to|with|and|in|based|living|covering|who covers)\b))"
)
_CALL_TO_ACT = _any(
    r"(?:click|tap) (?:here|to|for|on the)\b|sign up (?:for|to|here|now|today)\b",
    r"subscribe (?:to|now|here|today|for)\b|download (?:our|the) [\w ]{0,30}app\b",
    r"(?:follow|like) (?:@\w+|[\w .]{1,30}) on (?:twitter|facebook)",
    r"(?:listen to|share|print|email|save) (?:this |the )?(?:article|story|page|episode)\b(?! of)",
    r"(?:thank you|thanks) for (?:signing up|subscribing|reading|watching)",
    r"support (?:our|\w+) journalism\b|(?:please )?consider (?:donating|supporting|subscribing)",
    r"stay (?:up[ -]to[ -]date|informed) (?:with|on|by)\b|scroll down for\b",
    r"these are external links|reading time: |\d+ min(?:ute)?s? read$",
    r"story continues below|continue reading (?:below|the main)|skip to (?:main )?content",
    r"(?:th(?:e|is) )?video (?:will (?:start|auto-?play)|has been removed\.|is unavailable)",
    r"your browser does not support|please enable javascript to (?:watch|view|play)",
    r"(?:read(?: more| also| next)?|also read|see also|related(?: \w+)?|more|listen|don['’]t miss"
    r"|watch(?: live| now| below)?|vote now|urgent(?: poll)?|trending|special|читайте также) ?:",
    ignore_case=True,
)
_PROMOTION = re.compile(
    r"[\[(*•]{0,3} ?"
    + _any(
        _CALL_TO_ACT,
        r"(?:Want|Get|Receive|Ready|Stay|Keep|Never|Start|Like this|Enjoy|Don['’]t|Welcome|Join|Go"
        r"|For (?:more|the latest)|To (?:get|receive|read))\b.{0,160}?\b"
        r"(?:your inbox|(?:our|the|this|new) (?:[\w’']+ ){0,4}newsletter|(?:our|new) podcast\b"
        r"|[Ss]ign up (?:here|for|now)|[Cc]lick here|[Ss]ubscribe (?:to|here|now))",
        r"(?:Watch|Read|Listen to) (?:the|our|this) [^,;“\"]{5,100} (?:here|below|above|live)"
        r"\W{0,3}$",
        r"[^.?“\"]{5,160}+\? (?:Sign up|Subscribe|Click here|Vote (?:[Nn]ow|[Hh]ere|in))\b",
        r"(?:poster|src|href)=\"|https?://\S++$",
    )
)
# One of these words may be a story's subject, but a plug has several, and speaks to the reader.
_PLUG_WORD = re.compile(
    r"\b(?:newsletter|inbox|subscribe|sign(?:ing)? up|podcast|donate|chip in|privacy policy"
    r"|(?:our|independent) journalism|reader[ -]supported|click|here(?=[.!]))\b"
)
_READER = re.compile(r"\b(?:you|your|our|help us|we['’]ll)\b|!$")
_ENDS_WITH_LINK = (" Read more", " Read More", "Vote Now", "Click Here", "Vote Here")
_RELEASE_HEADER = re.compile(
    _any(
        r"for (?:immediate )?release\b|embargoed (?:until|for|to)\b|(?:medien|presse)mitteilung$",
        r"(?:press|news|media) (?:release|advisory|statement)(?::|$| [-–—|])",
        r"(?:(?:media|press) )?(?:contacts?|[ie]nquiries)(?: information)?(?::|$)",
        r"(?:e-?mail|phone|tel|cell|mobile|fax|office|[ecpt])\.?: ?\S*[\d@]",
        ignore_case=True,
    )
)
_CONTACT = re.compile(r"\w@[\w-]++\.\w|\d{3}[-.) ] ?\d{3}[-. ]\d{4}")
_LABELS = (
    "advertisement|sponsored|exclusive|breaking(?: news)?|just in|updated?(?: \\d)?|developing"
    "|analysis(?:/opinion)?|opinion|commentary|editorial|video|first on \\w+|flashback"
    "|why it matters"
)
_LABEL = re.compile(
    rf"(?i:{_LABELS}|story highlights)(?: \([^()]{{1,40}}\))?[:.]?$|Story [Hh]ighlights "
)


def paragraph_kind(paragraph: str) -> str | None:
    """The kind of furniture that a whole paragraph is by its own words, if any."""
    if len(paragraph) > LONGEST_FURNITURE:
        return None
    if is_credit_line(paragraph):
        return "credit"
    if _LABEL.match(paragraph):
        return "label"
    if is_caption(paragraph):
        return "caption"
    if is_note(paragraph):
        return "note"
    if _PROMOTION.match(paragraph) or paragraph.endswith(_ENDS_WITH_LINK) or is_plug(paragraph):
        return "promotion"
    if opens_with_blurb(paragraph):
        return "promotion"
    is_contact = len(paragraph) < _LONGEST_CREDIT and not ends_with_stop(paragraph)
    if _RELEASE_HEADER.match(paragraph) or (is_contact and _CONTACT.search(paragraph)):
        return "release_header"
    return None


def is_plug(paragraph: str, least_words: int = 2) -> bool:
    """Whether a paragraph speaks to the reader, in no quotation, of subscribing or the like."""
    text = paragraph[:LONGEST_FURNITURE].lower()
    if not ("you" in text or " our " in text or " us " in text or text.endswith("!")):
        return False
    if " said" in text or " says" in text or not _READER.search(text):
        return False
    return len(set(_PLUG_WORD.findall(text))) >= least_words


def is_note(paragraph: str) -> bool:
    """Whether a paragraph is about the article, as an editor's note or a disclaimer is."""
    return bool(_NOTE.match(paragraph) or _IN_BRACKETS.fullmatch(paragraph))


def is_interruption(paragraph: str) -> bool:
    """Whether a paragraph inside the story is a caption or an advertisement's label."""
    ending = paragraph[-_LONGEST_CREDIT:]
    if (
        "/" in ending
        or ": " in ending
        or ending.endswith(")")
        or paragraph.startswith(_CAPTION_MARKS)
    ):
        return is_caption(paragraph)
    return paragraph in ("Advertisement", "ADVERTISEMENT")


def biography_author(paragraph: str) -> str | None:
    """The surname in "Ann Lee is a staff writer at the Post", if the paragraph has that form."""
    match = _BIOGRAPHY.match(paragraph)
    return match["author"].rpartition(" ")[2] if match else None


# Furniture that shares its paragraph with the story

_RUN_INS = {
    "label": _any(
        r"[-–—•●*]++ ?(?![\d*])",
        rf"(?i:{_LABELS})(?: \([^()]{{1,40}}\))?(?::| [-–—|]|--| ?—) ?(?=\S)",
        r"ADVERTISEMENT |Advertisement (?=[A-Z])|(?:[A-Z]++ )?MEMBER ARTICLE ",
        r"Dear [Rr]eaders?[:,] (?=[A-Z])",
        r"(?:Good (?:morning|afternoon|evening)|Happy [A-Z][a-z]{2,5}day)(?:, [\w ]{1,30})?[.!] ",
    ),
    "promotion": _any(
        r"(?:By [^.]{1,120}? )?Share this with "
        r"(?:(?:Email|Facebook|Messenger|Twitter|Pinterest|WhatsApp|LinkedIn|Copy this link) )*",
        r"Media playback is (?:not |un)supported on \w+ device |LISTEN TO ARTICLE [\d:]++ ",
        r"(?:(?:SHARE THIS ARTICLE|Share|Tweet|Post|Email|Print|Pin) ){3,12}",
        r"Get breaking news alerts[^.]{0,60}\. [^.]{0,90}mornings\. ",
        r"NEW You can now listen to [^!]{1,30}! ",
    ),
    "release_header": r"(?i:for immediate release|press release(?=:| [-–—]))[ :–—-]++(?=\S)",
    "caption": r"[^()]{1,350}+(?<=[.!?] )\((?:AP Photo|Photo(?: by|:| credit)|Image:)[^()]{0,90}\) "
    r"(?=[A-Z\"“])",
}
_RUN_IN = re.compile(_any(*(f"(?P<{kind}>{shapes})" for kind, shapes in _RUN_INS.items())))
# Where the end of a note or a caption cannot be told, its marker at least is no part of a story.
_MARKER = re.compile(
    r"(?i:editor['’]s note: |story highlights )"
    r"|(?:Image copyright .{1,60}? )?(?:Image|Media) caption "
)
# A word that takes a capital only to start a sentence, unless it starts the title of a work.
_FUSED_STANDFIRST = re.compile(
    r"[^.!?:\"“‘(]{25,220}? (?!(?:called|(?:en)?titled|named|said|band|book|novel|film|song|play"
    r"|show|album|series|report|slogan|motto) )[a-z]{3,20} "
    r"(?=(?:The|An|Although|When|While|After|As|In|On|At|For|With|This|There|It) [a-z]{2})"
)


def run_in(paragraph: str) -> tuple[str, int]:
    """The kind and the length of the furniture that a paragraph opens with. The length may be 0."""
    if match := _RUN_IN.match(paragraph, 0, LONGEST_FURNITURE):
        return str(match.lastgroup), match.end()
    return "credit", credits_length(paragraph)


def fused_standfirst_length(paragraph: str) -> int:
    """How many characters a standfirst takes that runs into the story with no stop between."""
    match = _FUSED_STANDFIRST.match(paragraph)
    return match.end() if match else 0


def marker_length(paragraph: str) -> int:
    """How many characters a leading `Editor's note:` or `Image caption` takes."""
    match = _MARKER.match(paragraph)
    return match.end() if match else 0


# A card that pops up over a name: "Orla Venn Orla Mae VennVenn wins again MORE said".
_HOVER_CARD = re.compile(
    r" ([A-ZÀ-Þ][\w'’-]{1,30}+)(?:,? [JS]r\.| I{2,3})?"
    r"( (?:[\w.()'’\"-]{1,30}+ ){1,5}?\1(?:[A-ZÀ-Þ\d$#]|['‘\"“](?!s\b)\w)"  # links follow, no gap
    r"[^\n]{10,500}?(?<!READ) MORE)\b ?(?=(\W?))"
)


def without_hover_cards(text: str) -> tuple[str, str]:
    """A text without the lists of links that pop up over names, and the first such list."""
    if " MORE" not in text:
        return text, ""
    text = f" {text}"
    first = _HOVER_CARD.search(text)

    def name(card: re.Match[str]) -> str:
        gap = "" if card[3] and card[3] in ",.;:'’?!\n" else " "
        return text[card.start() : card.start(2)] + gap

    return _HOVER_CARD.sub(name, text)[1:], first[2] if first else ""
