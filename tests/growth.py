"""Finding text on which a rule's work grows faster than the text does.

Neither `re` nor `regex` counts its steps, so work is this thread's CPU time. Only ratios of it are
judged: 16 times the text costs a linear rule 16 times as much, and a quadratic one 256 times.
"""

import gc
import random
import re
import signal
import time
import warnings
from contextlib import suppress
from functools import cache
from itertools import count, islice, product
from re import _parser
from string import ascii_lowercase
from typing import NamedTuple

SUSPECT = 14  # times the work, on 8 times the text
TOO_MUCH = 80  # times the work, on 16 times the text
CONFIRMED_AT = 4_096  # characters; beyond the reach of the rules that look a fixed way ahead
STUCK = 0.002  # seconds for each character of a short text, which only exponential work takes
WORD = "\N{SYMBOL FOR NULL}"  # in a unit, it stands for another word each time

UNITS = [
    *" \n\t\r\xa0\u200b\u200d.,;:!?-–—_*#@&/\\|'\"’“”«()[]{}<>=+%$~`^1aAİß新。，（《।กあ\ufffd",
    *["\u0301", "\u0316\u0301", "e\u0301", "\u0f73", "\uff9e", "कि", "\n\n", " \n", r"\n", "a\n"],
    *["a ", "A ", "a.", "A. ", "a-", "a'", "a,", "1,", "1.", "1 ", "Aa", "AA ", "Aa ", "A a. "],
    *["<a ", "<p>", "<!--", "&amp;", "&#1", "[a ", "[a](", "(a) ", "* ", '" ', ". ", "- ", "a: "],
    *["Mr. ", "U.S. ", "one ", "a://", "http://a", "a=", "a@", "新 ", "新桥。", "一", "Я. ", "a|"],
    *[f"{WORD} ", f"A{WORD} ", f"The {WORD}. ", f"A{WORD}\n\n", f"{WORD}-", f"1{WORD} "],
]
PREFIXES = ["", "", "The council of Harn said ", "HARN (AP) - ", "新桥", "<", "(", '"', "1", "A"]
SUFFIXES = ["", "!", "\0", " now.", "a", "\nA"]

_NEW_WORDS = map("".join, product(ascii_lowercase, repeat=6))  # which no cache holds
_CHARACTERS = " \n.,-:/\"'()<>[]=@_1aAé新\u0301"
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}
_PROPERTIES = {"L": "aA", "Lu": "A", "Ll": "a", "M": "\u0301", "N": "1", "Han": "新", "P": "."}


class Pump(NamedTuple):
    """A family of texts: the prefix, the unit as often as is needed, and the suffix."""

    prefix: str
    unit: str
    suffix: str

    def text(self, size):
        body = self.unit * (size // len(self.unit.replace(WORD, "abcdef")) + 1)
        if WORD in body:
            body = re.sub(WORD, lambda _: next(_NEW_WORDS), body)
        return self.prefix + body + self.suffix


class _OutOfTime(BaseException):
    pass


def _give_up(*_):
    raise _OutOfTime


def _work(rule, text, most):
    """The CPU seconds of one call, which is broken off after `most`."""
    start = time.thread_time()
    with suppress(_OutOfTime):
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, most)
            rule(text)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return time.thread_time() - start


@cache
def _clock_step():
    start = time.thread_time()
    while (now := time.thread_time()) == start:
        pass
    return now - start


def _grows(rule, pump, size, factor, ratio, tries):
    """Whether every try at `factor` times the text costs `ratio` times the best at `size`.

    Other programs can only add to a try's cost, so they cannot hide growth, and would have to
    slow every long try fivefold to feign it.
    """
    short = min(_work(rule, pump.text(size + n), STUCK * size) for n in range(tries))
    most = ratio * max(short, _clock_step())
    longer = (pump.text(factor * size + 16 * n) for n in range(tries))
    is_stuck = short > STUCK * size / 2
    return is_stuck or all(_work(rule, text, 1.2 * most + 0.02) > most for text in longer)


def superlinear(rule, pumps, size=512, tries=4, confirmed_at=CONFIRMED_AT):
    """The first of `pumps` on which the work of `rule` grows too fast, or None."""
    handler = signal.signal(signal.SIGVTALRM, _give_up)
    gc.disable()
    try:
        rule("The first call may load something.")
        for pump in pumps:
            if _grows(rule, pump, size, 8, SUSPECT, 1) and _grows(
                rule, pump, max(size, confirmed_at), 16, TOO_MUCH, tries
            ):
                return pump
        return None
    finally:
        gc.enable()
        signal.signal(signal.SIGVTALRM, handler)


def general_pumps(rng):
    """Endless pumps of marks, spaces, brackets, digits and words: each alone, and then in pairs."""
    for unit in rng.sample(UNITS, len(UNITS)):
        yield Pump(rng.choice(PREFIXES), unit, rng.choice(SUFFIXES))
    for _ in count():
        unit = "".join(rng.choices(UNITS, k=rng.choice([1, 2, 2, 3])))
        yield Pump(rng.choice(PREFIXES), unit, rng.choice(SUFFIXES))


def pattern_pumps(pattern, rng: random.Random, samples):
    """Pumps that lead into each repetition of a pattern, stay in it, and then fail to match."""
    source = pattern.pattern
    source = source.decode("latin-1") if isinstance(source, bytes) else source
    source = re.sub(r"\\p\{(\w+)\}", lambda name: _PROPERTIES.get(name[1], "a"), source)
    try:
        with warnings.catch_warnings(action="ignore"):  # about the nested sets of `regex`
            tree = _parser.parse(source, pattern.flags & re.VERBOSE)
    except re.error:  # syntax that only `regex` has
        return list(islice(general_pumps(rng), 8 * samples))
    pumps = {}
    for _ in range(samples):
        loops = []
        text = _sample(tree, "", loops, rng)
        for start, end in loops:
            before, body = text[:start], text[start:end]
            for prefix, unit in (before, body), ("", before + body), ("", before), ("a", body):
                pumps.setdefault((prefix, unit), rng.choice([*SUFFIXES, text[end:-1]]))
    chosen = [Pump(*start, suffix) for start, suffix in pumps.items() if start[1]]
    return rng.sample(chosen, len(chosen))


def _sample(tree, text, loops, rng):
    """`text`, and something that `tree` is likely to match. `loops` gains its repeated spans."""
    for operator, value in tree:
        match operator.name:
            case "LITERAL":
                text += chr(value)
            case "ANY" | "NOT_LITERAL":
                text += rng.choice(text[:1] + _CHARACTERS)
            case "IN":
                text += _member(value, text[:1], rng)
            case "BRANCH":
                text = _sample(rng.choice(value[1]), text, loops, rng)
            case "SUBPATTERN":
                text = _sample(value[-1], text, loops, rng)
            case "ATOMIC_GROUP":
                text = _sample(value, text, loops, rng)
            case "ASSERT" | "ASSERT_NOT":
                inside = _sample(value[1], text, loops, rng)
                text = inside if rng.random() < 0.5 else text
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                least, most, body = value
                start = len(text)
                for _ in range(min(max(least, rng.choice([0, 1, 1, 1, 2])), most)):
                    text = _sample(body, text, loops, rng)
                if most > 3:
                    loops.append((start, len(text)))
    return text


def _member(items, first, rng):
    """A character of a class."""
    is_negated = items[0][0].name == "NEGATE"
    if not is_negated:
        operator, value = rng.choice(items)
        if operator.name != "CATEGORY":
            return chr(rng.choice(value) if operator.name == "RANGE" else value)
    members = [each for each in first + _CHARACTERS if _holds(items, each) != is_negated]
    return rng.choice(members or ["§"])


def _holds(items, character):
    for operator, value in items:
        if operator.name == "CATEGORY":
            is_in = bool(re.match(_CATEGORIES[value.name.rpartition("_")[2]], character))
            if is_in != ("_NOT_" in value.name):
                return True
        elif operator.name != "NEGATE":
            low, high = value if operator.name == "RANGE" else (value, value)
            if low <= ord(character) <= high:
                return True
    return False
