"""Cookie, robot, paywall and error notices, which a scraper saves in place of a story."""

import re

# A story about cookies or robots speaks of them, and a notice speaks to its reader.
_NOTICE = re.compile(
    r"""
    (?:we|(?:this|our)\ (?:web\ ?)?site|\S+\.\w{2,3}(?=[^.]*\byour?\b))\b[^.]{0,60}?
        \b(?:uses?|using|stores?|sets?|place)\ [^.]{0,30}?\bcookies\b
        (?:\.|,?\ (?:to|and|on\ your|for|in\ order|so|that|which|or)\b)
  | we\ (?:value|care\ about|respect)\ your\ privacy
  | by\ (?:continuing|using|clicking|browsing)\b[^.]{0,120}\byou\ (?:agree|consent|accept|are\ agree)
  | (?:sorry,\ )?(?:please\ |you\ (?:must|need\ to)\ (?:have\ )?|to\ continue,\ (?:please\ )?)?
        (?:(?:enable|turn\ on|activate|allow|accept)\ (?:all\ )?(?:javascript|js|cookies)\b
          |(?:disable|turn\ off)\ (?:your\ |any\ )?ad[\ -]?block)
  | (?:it\ (?:looks|seems|appears)\ (?:like|that)\ |we(?:'ve|\ have)\ (?:detected|noticed)\ that\ )?
        (?:javascript|cookies)\ (?:is|are|must\ be|seems?\ to\ be)\ (?:currently\ )?
        (?:disabled|required|not\ (?:enabled|available)|turned\ off|enabled)
        (?:\.|$|\ (?:in|on|for|to)\ (?:your|this|view|use|continue))
  | (?:this|our)\ (?:(?:web\ ?)?site|page|app)\ (?:requires|needs)\ javascript
  | your\ (?:web\ )?browser\ (?:is|does\ not|doesn't)\ (?:not\ |no\ longer\ )?(?:support|out|blocking)
  | (?:please\ |to\ continue,\ please\ )[^.]{0,80}\b(?:not\ a\ robot|(?:are|'re)\ (?:a\ )?human
        |captcha|security\ check|supports\ javascript)
  | (?:verify(?:ing)?|confirm|prove)\ (?:that\ )?you(?:\ are|'re)\ (?:a\ human|human|not\ a\ (?:ro)?bot)
  | are\ you\ a\ (?:robot|human)\?$ | checking\ (?:your\ browser|if\ the\ site\ connection)
  | (?:we(?:'ve|\ have)|our\ systems\ have)\ (?:detected|noticed)\ [^.]{0,40}?
        (?:unusual\ (?:activity|traffic)\ from\ your|ad[\ -]?block)
  | (?:it\ (?:looks|seems)\ like\ )?you(?:\ are|'re)\ using\ an\ (?:ad[\ -]?block|outdated\ browser)
  | (?:as\ you\ were\ browsing|this\ website\ is\ using\ a\ security\ service)
  | (?:sorry,\ )?(?:you\ (?:have\ been\ blocked|(?:do\ not|don't)\ have\ permission\ to\ access)
        |access\ to\ this\ (?:page|site)\ (?:has\ been|is)\ denied)
  | (?:error:?\ )?(?:[45]\d\d\W{0,3})?(?:error\W{0,3})?(?:(?:page\ |file\ )?not\ found|access\ denied
        |(?<=\d\ )forbidden|bad\ gateway|service\ (?:temporarily\ )?unavailable
        |internal\ server\ error|too\ many\ requests)(?:$|[.!]|\ (?:the|you|we|sorry|nginx)\b)
  | (?:(?:oops|sorry|we're\ sorry|unfortunately)\W{1,3}(?:but\ )?)?
        (?:(?:the|this|that)\ (?:requested\ )?(?:page|url|article|content)
            \ (?:(?:that\ )?you[^.]{0,30}\ )?(?:(?:could|can)\ ?(?:not|n?'t)\ be\ found|was\ not\ found
            |does(?:\ not|n't)\ exist|is\ (?:not|no\ longer|currently\ un)\ ?available)
          |we\ (?:could|can)\ ?(?:not|n?'t)\ find\ (?:the|that)\ page
          |(?:our|this)\ (?:web\ ?)?site\ is\ (?:currently\ )?(?:un|not\ )available)
  | (?:please\ )?(?:subscribe|(?:log|sign)\ ?(?:in|up)|register)\b[^.]{0,50}?
        \bto\ (?:continue\ reading|keep\ reading|(?:read|view|access|unlock)\ (?:this|the\ (?:full|rest)))
  | to\ (?:continue\ reading|(?:read|view)\ (?:this|the\ full)\ (?:article|story))\b[^.]{0,60}?
        \b(?:subscri|log\ ?in|sign\ |register)
  | this\ (?:article|content|story)\ is\ (?:only\ |exclusively\ )?(?:available|reserved|for|exclusive)\b
        [^.]{0,30}\b(?:subscribers|members)
  | you(?:'ve|\ have)\ (?:reached|read|used)\ [^.]{0,40}\b(?:free\ (?:articles?|stories)|article\ limit)
  | already\ (?:a\ subscriber|have\ an\ account)\?
  | (?:wir|diese\ (?:web)?s[ei]+te)\ [^.]{0,40}?(?:verwende[nt]|nutz(?:en|t))\ [^.]{0,20}?cookies
  | bitte\ aktivieren\ sie\ (?:javascript|cookies)
  | (?:мы\ используем|(?:этот\ |наш\ )?сайт\ использует)\ (?:файлы\ )?(?:cookie|куки)
  | (?:пожалуйста,\ )?(?:включите\ javascript|подтвердите,\ что\ (?:вы\ не\ робот|запросы))
  | страница\ не\ найдена
  | (?:本网站|我们)使用\ ?cookie | 请(?:启用|开启)\ ?javascript | (?:抱歉，|对不起，)?您?(?:访问的)?页面不存在
    """,
    re.VERBOSE,
)
_TO_THE_READER = re.compile(
    r"\b(?:you|your|we|our|us|please|click|choose|accept|cookies?|browser|privacy|subscri\w+"
    r"|(?:log|sign) ?in|try again|reference|this (?:page|happen|process|server)|[Ss]ie|вы)\b|[您请]",
    re.IGNORECASE,
)
_REACH = 240


def opens_with_notice(text: str) -> bool:
    """Whether a text's first sentence is a notice."""
    return bool(_NOTICE.match(text[:_REACH].lower().replace("’", "'")))


def continues_notice(sentence: str) -> bool:
    """Whether a sentence that follows a notice still speaks to the reader."""
    return bool(_TO_THE_READER.search(sentence.replace("US", ""))) or opens_with_notice(sentence)
