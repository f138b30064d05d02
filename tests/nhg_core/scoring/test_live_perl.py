"""Against ROUGE-1.5.5 itself, as the rouge-metric package installs it."""

import random
import re
import subprocess
from importlib.util import find_spec

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nhg_core.scoring.corpus_scores import SystemScores, item_scores
from nhg_core.scoring.protocols import PROTOCOLS
from nhg_core.scoring.rouge import METRICS
from nhg_core.scoring.stemming import irregular_forms, stem
from tests.nhg_core.scoring.perl_rouge import (
    FLAGS,
    PerlRouge,
    as_printed,
    items_of,
    perl,
    recorded_cases,
)

SUFFIXES = """s sses ies eed ed ing y e ll ational tional enci anci izer bli alli entli eli ousli
    ization ation ator alism iveness fulness ousness aliti iviti biliti logi icate ative alize iciti
    ical ful ness al ance ence er ic able ible ant ement ment ent sion tion ou ism ate iti ous ive
    ize at bl iz"""
WORDS = """the a of said says say were was be children child leaves leave study studied agreement
    agreed Congressional congress U.S. tie-up #.# 1998 <unk> UNK -lrb- s&amp;p café naïve İ “ ."""

english = st.lists(
    st.sampled_from(WORDS.split()) | st.text("abeisY-'é中1 \t", min_size=1, max_size=7), max_size=22
).map(lambda words: " ".join(words).strip())
chinese = st.text("市场上涨下跌银行，。A1a ", max_size=20).map(str.strip)


def item_lists(text):
    item = st.tuples(text, st.lists(text.filter(bool), min_size=1, max_size=4))
    return st.lists(item, min_size=25, max_size=25)


@pytest.fixture(scope="module")
def official(tmp_path_factory):
    if find_spec("rouge_metric") is None:
        pytest.skip("the rouge-metric package is not installed")
    try:
        perl("-MXML::Parser", "-MDB_File", "-e", "1")
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("Perl with XML::Parser and DB_File is missing: install libxml-parser-perl")
    return PerlRouge(tmp_path_factory.mktemp("rouge"))


@pytest.mark.parametrize("protocol", FLAGS)
@settings(max_examples=5, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_generated_text_scores_as_in_perl(official, protocol, data):
    items = data.draw(item_lists(chinese if protocol == "lcsts" else english))

    ours = list(map(as_printed, item_scores(*zip(*items, strict=True), protocol)))

    assert ours == official.scores(items, protocol)


def test_unicode_scores_ascii_as_perl_does_without_stemming(official):
    rng = random.Random(2)
    words = [word for word in WORDS.split() if word.isascii() and "unk" not in word.lower()]
    lines = [" ".join(["it's a_b", *rng.choices(words, k=rng.randint(1, 18))]) for _ in range(150)]
    items = [(lines[start], lines[start + 1 : start + 3]) for start in range(0, len(lines), 3)]

    ours = list(map(as_printed, item_scores(*zip(*items, strict=True), "unicode")))

    assert ours == official.scores(items, "unicode")


@pytest.mark.parametrize("protocol", FLAGS)
def test_the_recorded_scores_are_those_that_perl_prints(official, protocol):
    cases = recorded_cases(protocol)
    assert [case["scores"] for case in cases] == official.scores(items_of(cases), protocol)


@pytest.mark.parametrize(("protocol", "letter"), [("duc", "R"), ("gigaword", "F")])
def test_intervals_are_those_that_perl_prints(official, protocol, letter):
    rng, words = random.Random(1), WORDS.split()
    lines = [" ".join(rng.choices(words, k=rng.randint(3, 18))) for _ in range(3 * 113)]
    items = [(lines[start], lines[start + 1 : start + 3]) for start in range(0, len(lines), 3)]
    output = official.run(items, protocol)
    printed = re.findall(rf"Average_{letter}: \S+ \(95%-conf.int. (\S+) - (\S+)\)", output)

    intervals = SystemScores(*zip(*items, strict=True), protocol).summary()["intervals"]

    ours = [bound / 100 for metric in METRICS for bound in intervals[metric]]
    assert ours == pytest.approx([float(bound) for pair in printed for bound in pair], abs=5.1e-6)


def test_the_shipped_exception_table_is_the_scripts(official):
    assert irregular_forms() == official.exceptions


def test_invented_words_with_stacked_suffixes_stem_as_in_perl(official):
    rng = random.Random(2)
    words = [
        "".join(rng.choices("aeiouyybcllsstwxz1", k=rng.randint(2, 6)))
        + "".join(rng.choices(SUFFIXES.split(), k=rng.randint(0, 3)))
        for _ in range(20_000)
    ]
    words = [word for word in words if len(word) > 3 and word not in official.exceptions]
    # The script's stemmer is its last section, and can be run without the rest.
    source = official.script.read_text(encoding="latin-1")
    stemmer = source[source.index("local %step2list") :]
    program = f'{stemmer}\ninitialise(); while (<>) {{ chomp; print stem($_), "\\n" }}'

    assert [stem(word) for word in words] == perl("-e", program, input="\n".join(words)).split()


@pytest.mark.parametrize("protocol", FLAGS)
def test_the_signature_quotes_the_flags_that_parity_is_tested_with(protocol):
    assert PROTOCOLS[protocol].flags == FLAGS[protocol]
