"""No rule that reads text takes more than linear time, on seeded strings that are built to hurt.

For a wider search, set NHG_TEST_EFFORT to 10 or more, and NHG_TEST_SEED to any number.
"""

import os
import re
from itertools import islice
from random import Random

import pytest
import regex

from tests.growth import WORD, Pump, general_pumps, pattern_pumps, superlinear
from tests.source_patterns import PACKAGES, SourcePattern, source_patterns
from tests.text_rules import text_rules

EFFORT, SEED = int(os.environ.get("NHG_TEST_EFFORT", 1)), os.environ.get("NHG_TEST_SEED", "0")

# These patterns see only a few hundred characters, and the functions that cut them are tested.
BOUNDED = {
    ("nhg_core.text.cleaning", "_SIGN_OFF"),
    ("nhg_core.text.datelines", "_CREDIT_LINE"),
    ("nhg_core.text.datelines", "_JOB_LINE"),
    ("nhg_core.text.furniture", "_CREDIT_BY_FORM"),
}
# Pumps that have hurt some rule, which every rule gets.
KNOWN = [
    Pump("The council of Harn said ", r"\n", "now."),
    Pump("The council of Harn said ", "\u0316\u0301", "now."),
    Pump("", "a", "!"),
]


def hurtful_pump(pattern, **options):
    rng = Random(f"{SEED} {pattern.name}")
    own = pattern_pumps(pattern.pattern, rng, 12 * EFFORT)[: 24 * EFFORT]
    return superlinear(
        pattern.apply, [*own, *islice(general_pumps(rng), 4 * EFFORT)], 256, **options
    )


@pytest.mark.parametrize("package", PACKAGES)
def test_every_regular_expression_is_linear(package):
    patterns = [
        pattern
        for pattern in source_patterns()
        if pattern.module.startswith(package) and (pattern.module, pattern.name) not in BOUNDED
    ]
    pumps = ((f"{each.module}.{each.name}", hurtful_pump(each)) for each in patterns)
    assert [(name, pump) for name, pump in pumps if pump] == []


def test_every_function_that_reads_text_is_linear():
    hurt = {}
    for name, rule in text_rules().items():
        pumps = [*KNOWN, *islice(general_pumps(Random(f"{SEED} {name}")), 6 * EFFORT)]
        if pump := superlinear(rule, pumps):
            hurt[name] = pump
    assert hurt == {}


@pytest.mark.parametrize(
    ("name", "pump"),
    [
        ("nhg_core.text.tokenise.segment_chinese", Pump("", "新", "")),
        ("nhg_core.credentials.find_credentials", Pump("", "a=", "")),
        ("nhg_core.credentials.find_credentials", Pump("secret='", "\\", "")),
        ("nhg_core.annotation.amr.split_graphs", Pump("(a", r"\"", "")),
    ],
    ids=["jieba", "assignments", "backslashes", "quotes"],
)
def test_a_rule_is_linear_on_the_text_that_is_hardest_for_it(name, pump):
    assert not superlinear(text_rules()[name], [pump], 1_024)


def test_the_search_reaches_patterns_and_functions_of_every_form():
    names = {(pattern.module, pattern.name) for pattern in source_patterns()}
    assert len(names) > 300
    assert names >= BOUNDED | {
        ("nhg_core.credentials", "_SHAPES"),  # in a dictionary
        ("nhg_core.text.postprocess", "_SPACING"),  # bound to its replacement
        ("nhg_core.text.scripts", "_UNIT"),  # of `regex`
        ("nhg_core.redaction", "_query"),  # written in a call
    }
    assert text_rules().keys() >= {
        "nhg_core.text.cleaning.clean_article",
        "nhg_core.text.tokenise.tokenise zh",
        "nhg_core.text.sentences.split_sentences de",
        "nhg_core.text.markup.to_plain",
        "data_prep.readers.dates.parse_date",
        "nhg_core.redaction.redact",
    }


@pytest.mark.parametrize(
    ("pattern", "method", "size"),
    [
        (re.compile(r"(?:\\n)+\s*[A-Z]"), "sub", 256),  # starts again inside its own run
        (re.compile(r"\[caption\b.*?\[/caption\]"), "sub", 1_024),  # never closed
        (re.compile(r"By: \w+\d+;"), "match", 256),  # two runs that share characters
        (regex.compile(r"\p{Han}+[ab]"), "search", 256),
    ],
    ids=["run", "unclosed", "overlap", "regex"],
)
def test_a_planted_quadratic_pattern_is_caught(pattern, method, size):
    planted = SourcePattern("planted", "planted", pattern, frozenset([method]))
    assert hurtful_pump(planted, confirmed_at=size)  # the usual size would take a minute


def test_a_planted_quadratic_function_is_caught():
    def without_repeats(text):
        words = text.split()
        return [word for number, word in enumerate(words) if word not in words[:number]]

    assert superlinear(without_repeats, [Pump("", f"{WORD} ", "")], 1_024, confirmed_at=1_024)
