"""Cookie, robot, paywall and error notices, which a scraper saves in place of a story."""

import re

# A story about cookies or robots speaks of them, and a notice speaks to its reader. Each shape is
# matched at the start of a text in lower case.
_SITE = r"(?:this|our) (?:web ?)?site"
_YOU_ARE = r"you(?: are|'re)"
_CANNOT = r"(?:could|can) ?(?:not|n?'t)"
_SORRY = r"(?:(?:oops|sorry|we're sorry|unfortunately)\W{1,3}(?:but )?)?"
_COOKIES = (
    rf"(?:we|{_SITE}|\S+\.\w{{2,3}}(?=[^.]*\byour?\b))\b[^.]{{0,60}}?"
    r"\b(?:uses?|using|stores?|sets?|place) [^.]{0,30}?\bcookies\b"
    r"(?:\.|,? (?:to|and|on your|for|in order|so|that|which|or)\b)",
    r"we (?:value|care about|respect) your privacy",
    r"by (?:continuing|using|clicking|browsing)\b[^.]{0,120}"
    r"\byou (?:agree|consent|accept|are agree)",
    r"(?:wir|diese (?:web)?s[ei]+te) [^.]{0,40}?(?:verwende[nt]|nutz(?:en|t)) [^.]{0,20}?cookies",
    r"(?:мы используем|(?:этот |наш )?сайт использует) (?:файлы )?(?:cookie|куки)",
    r"(?:本网站|我们)使用 ?cookie",
)
_BROWSER = (
    rf"{_SORRY}(?:please |you (?:must|need to) |to continue, (?:please )?)?"
    r"(?:(?:enable|turn on|activate|allow|accept) (?:all )?(?:javascript|js|cookies)\b"
    r"|(?:disable|turn off) (?:your |any )?ad[ -]?block)",
    r"(?:it (?:looks|seems|appears) (?:like|that) |we(?:'ve| have) (?:detected|noticed) that )?"
    r"(?:javascript|cookies) (?:is|are|must be|seems? to be) (?:currently )?"
    r"(?:disabled|required|not (?:enabled|available)|turned off|enabled)"
    r"(?:\.|$| (?:in|on|for|to) (?:your|this|view|use|continue))",
    rf"(?:{_SITE}|this page) (?:requires|needs) javascript",
    r"your (?:web )?browser (?:is|does not|doesn't) (?:not |no longer )?(?:support|out|blocking)",
    rf"(?:it (?:looks|seems) like )?{_YOU_ARE} using an (?:ad[ -]?block|outdated browser)",
    r"bitte aktivieren sie (?:javascript|cookies)|(?:пожалуйста, )?включите javascript",
    r"请(?:启用|开启) ?javascript",
)
_ROBOTS = (
    r"(?:to continue, )?please [^.]{0,80}"
    r"(?:not a robot|(?: are|'re) (?:a )?human|captcha|security check|supports javascript)",
    rf"(?:verify(?:ing)?|confirm|prove) (?:that )?{_YOU_ARE} (?:a human|human|not a (?:ro)?bot)",
    r"are you a (?:robot|human)\?$|checking (?:your browser|if the site connection)",
    r"(?:we(?:'ve| have)|our systems have) (?:detected|noticed) [^.]{0,40}?"
    r"(?:unusual (?:activity|traffic) from your|ad[ -]?block)",
    r"as you were browsing|this website is using a security service",
    rf"{_SORRY}you (?:have been blocked|(?:do not|don't) have permission to access)",
    r"access to this (?:page|site) (?:has been|is) denied",
    r"(?:пожалуйста, )?подтвердите, что (?:вы не робот|запросы)",
)
_PAYWALLS = (
    r"(?:please )?(?:subscribe|(?:log|sign) ?(?:in|up)|register)\b[^.]{0,50}?"
    r"\bto (?:(?:continue|keep) reading|(?:read|view|access|unlock) (?:this|the (?:full|rest)))",
    r"to (?:continue reading|(?:read|view) (?:this|the full) (?:article|story))\b[^.]{0,60}?"
    r"\b(?:subscri|log ?in|sign |register)",
    r"this (?:article|content|story) is (?:only |exclusively )?(?:available|reserved|for|exclusive)"
    r"\b[^.]{0,30}\b(?:subscribers|members)",
    r"you(?:'ve| have) (?:reached|read|used) [^.]{0,40}\b(?:free (?:article|stor)|article limit)",
    r"already (?:a subscriber|have an account)\?",
)
_ERRORS = (
    r"(?:error:? )?(?:[45]\d\d\W{0,3})?(?:error\W{0,3})?(?:(?:page |file )?not found|access denied"
    r"|(?<=\d )forbidden|bad gateway|service (?:temporarily )?unavailable|internal server error"
    r"|too many requests)(?:$|[.!]| (?:the|you|we|sorry|nginx)\b)",
    rf"{_SORRY}(?:the|this|that) (?:requested )?(?:page|url|article|content) "
    rf"(?:(?:that )?you[^.]{{0,30}} )?(?:{_CANNOT} be found|was not found|does(?: not|n't) exist"
    r"|is (?:not|no longer|currently un) ?available)",
    rf"{_SORRY}we {_CANNOT} find (?:the|that) page",
    rf"{_SORRY}{_SITE} is (?:currently )?(?:un|not )available",
    r"страница не найдена|(?:抱歉，|对不起，)?您?(?:访问的)?页面不存在",
)
_NOTICE = re.compile("|".join((*_COOKIES, *_BROWSER, *_ROBOTS, *_PAYWALLS, *_ERRORS)))
_TO_THE_READER = re.compile(
    r"\b(?:you|your|we|our|us|please|click|choose|accept|cookies?|browser|privacy|subscri\w+"
    r"|(?:log|sign) ?in|try again|reference|this (?:page|happen|process|server)|sie|вы)\b"
    r"|[您请]",
    re.IGNORECASE,
)
_REACH = 240


def opens_with_notice(text: str) -> bool:
    """Whether a text's first sentence is a notice."""
    return bool(_NOTICE.match(text[:_REACH].lower().replace("’", "'")))


def continues_notice(sentence: str) -> bool:
    """Whether a sentence that follows a notice still speaks to the reader."""
    return bool(_TO_THE_READER.search(sentence.replace("US", ""))) or opens_with_notice(sentence)
